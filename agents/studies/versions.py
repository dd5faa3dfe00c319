"""The version of the code that computes a study's results, and the archiving of results from other versions."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from agents.catalogue import KINDS
from engine.runs.atomic_io import write_text_atomic
from engine.runs.run_directory import get_library_versions

SEARCH = "search"
# Of the ARC search baselines. Increment it with any change to their results.
SEARCH_ALGORITHM_VERSION = 1
# The code version of a study directory that has no VERSION_FILE.
FIRST_RELEASE = "0.1.0"
VERSION_FILE, ARCHIVE_DIRECTORY = "version.txt", "previous"


def get_code_version(*kinds: str) -> str:
    """Return the release and the algorithm version of each run kind, such as `0.1.0-maze2`.

    Version 1 is omitted, so that jobs stored by the first release stay valid until their algorithm changes.
    """
    algorithm_versions = {kind: entry.algorithm_version for kind, entry in KINDS.items()}
    algorithm_versions[SEARCH] = SEARCH_ALGORITHM_VERSION
    suffixes = [f"{kind}{algorithm_versions[kind]}" for kind in kinds if algorithm_versions[kind] > 1]
    return "-".join([get_library_versions().get("lookahead-lab", FIRST_RELEASE), *suffixes])


def archive_stale_results(directory: Path, code_version: str, file_names: Iterable[str]) -> bool:
    """If another code version wrote `file_names`, copy them to `previous/VERSION` and return True."""
    version_file = directory / VERSION_FILE
    stored_version = version_file.read_text("utf-8").strip() if version_file.exists() else FIRST_RELEASE
    if stored_version == code_version:
        return False
    archive_directory = directory / ARCHIVE_DIRECTORY / Path(stored_version).name
    for name in file_names:
        if (directory / name).is_file():
            archive_directory.mkdir(parents=True, exist_ok=True)
            shutil.copy2(directory / name, archive_directory)
    write_text_atomic(version_file, code_version)
    return True
