"""What the window opens at launch, or when a file is dropped on it."""

import re
from pathlib import Path

from agents.gats.manifests import build_manifest
from agents.gats.settings import MazeSettings
from desktop.maze.world_manifests import read_sokoban_manifest
from engine.errors import InputError
from engine.maze.text_format import read_maze
from engine.runs.run_directory import MANIFEST_FILE, Manifest, RunDirectory
from engine.sokoban.detection import is_sokoban_file
from engine.tables.output.export import PROGRAM_SUFFIX
from engine.tables.readers.file_contents import read_signature
from engine.tables.readers.loading import TABLE_SUFFIXES

# The manifest of a new run, a stored run, or a path for the Tables or the ARC workspace.
type LaunchTarget = Manifest | RunDirectory | Path

TASK_SAMPLE_BYTES = 100_000
# The start of a list of pairs, or of a grid.
_TASK_KEYS = re.compile(rb'"(?:train|test)"\s*:\s*\[\s*(?:\]|\{\s*"(?:input|output)")|"(?:input|output)"\s*:\s*\[\s*\[')


def _has_task_keys(path: Path) -> bool:
    """Whether a JSON file is meant as an ARC task, even an invalid one, and not as a table."""
    # Without its zero bytes, ASCII text in UTF-16 matches too.
    return bool(_TASK_KEYS.search(read_signature(path, TASK_SAMPLE_BYTES).replace(b"\0", b"")))


def is_arc_task_path(path: Path) -> bool:
    """Whether `path` is an ARC task file, or a directory of task files and not of runs."""
    if not path.is_dir():
        return path.suffix.lower() == ".json" and path.name != MANIFEST_FILE and _has_task_keys(path)
    json_paths = (*path.glob("*/" * depth + "*.[jJ][sS][oO][nN]") for depth in range(3))
    return not (path / MANIFEST_FILE).exists() and next(json_paths, path / MANIFEST_FILE).name != MANIFEST_FILE


def is_sokoban_path(path: Path) -> bool:
    """Whether `path` is a readable Sokoban level file, with no suffix that selects another format."""
    if path.suffix.lower() in (*TABLE_SUFFIXES, f".{PROGRAM_SUFFIX}"):
        return False
    try:
        return path.is_file() and is_sokoban_file(path)
    except OSError:
        return False


def resolve_launch_target(path: Path) -> LaunchTarget:
    """Tables and tasks are returned as paths, which the window reads on a background thread."""
    if not path.exists():
        raise InputError(f"{path} is neither a file, a directory nor a command. See `lookahead --help`.")
    if is_arc_task_path(path):
        return path
    if path.is_dir() or path.name == MANIFEST_FILE:
        return RunDirectory.open_existing(path if path.is_dir() else path.parent)
    if path.suffix.lower() in (*TABLE_SUFFIXES, f".{PROGRAM_SUFFIX}"):
        return path
    if is_sokoban_path(path):
        return read_sokoban_manifest(path)
    return build_manifest(MazeSettings(), read_maze(path), path.stem)


def create_demo_manifest() -> Manifest:
    return build_manifest(MazeSettings(), is_demo=True)
