"""A run is a directory: run.json, metrics.csv, edits.jsonl and checkpoints/."""

import dataclasses
import json
import platform
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
lazy from send2trash import send2trash

from engine.data_directory import get_runs_directory
from engine.errors import InputError
from engine.runs.atomic_io import TEMPORARY_SUFFIX, FileInUseError, write_text_atomic
from engine.runs.checkpoints import CheckpointStore
from engine.runs.display_names import sanitize_name
from engine.runs.inventory import Inventory
from engine.runs.learner import Json

RUN_FORMAT = 2
MANIFEST_FILE, LOCK_FILE = "run.json", "lock"
RECORDED_LIBRARIES = ("lookahead-lab", "torch", "numpy", "gymnasium", "imagehash", "numba")
MAX_DEMO_RUNS = 3


@cache
def get_library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in RECORDED_LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@dataclass(frozen=True)
class Manifest:
    """run.json: everything that is needed, with the edits, to reproduce the run."""

    kind: str
    name: str
    settings: Json
    # What the run learns from, such as the maze's rows, so that it needs no other file.
    inputs: Json
    # The step at which training stops; None trains until it is stopped.
    budget: int | None = None
    # Started by launching the window, and not edited or reopened since.
    demo: bool = False
    # For a fork, the path of the run that it branched from and the step at which it did.
    parent: str | None = None
    fork_step: int | None = None
    # The training time after which it stops, if it has not reached its budget by then.
    seconds: float | None = None
    created: str = field(default_factory=lambda: datetime.now().astimezone().isoformat(timespec="milliseconds"))
    versions: dict[str, str] = field(default_factory=get_library_versions)
    format: int = RUN_FORMAT

    def validate_fields(self) -> Self:
        """Raise ValueError or TypeError if a required field of a stored manifest is invalid."""
        datetime.fromisoformat(self.created)
        if not (isinstance(self.name, str) and isinstance(self.inputs, dict) and "seed" in dict(self.settings)):
            raise ValueError("it needs a name, inputs and settings with a seed")
        if not all(isinstance(limit, int | float | None) for limit in (self.budget, self.seconds, self.fork_step)):
            raise ValueError("budget, seconds and fork_step must be numbers")
        return self


class RunDirectory:
    """Anyone may read a run; only the holder of its lock writes to it."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path.absolute()
        self.manifest = manifest
        self.checkpoints = CheckpointStore(self.path / "checkpoints")
        self.metrics_path = self.path / "metrics.csv"
        self.edits_path = self.path / "edits.jsonl"
        self.inventory = Inventory(self.path)
        # Changes to run.json that wait for another program to close it.
        self._pending_changes: Json = {}
        self._lock = FileLock(self.path / LOCK_FILE, timeout=0, thread_local=False)

    @classmethod
    def create_new(
        cls, manifest: Manifest, path: Path | None = None, populate: Callable[[RunDirectory], None] = lambda run: None
    ) -> Self:
        """Create and lock a run at `path`, or in the data directory. run.json is written after `populate` returns."""
        if path is not None:
            require_unused_directory(path)
        try:
            run = cls(path or _create_unique_directory(manifest.kind), manifest)
            run.path.mkdir(parents=True, exist_ok=True)
            with ExitStack() as rollback:
                run.acquire_lock()
                rollback.callback(run.release_lock)
                # Another process may have created a run here since the first check.
                require_unused_directory(run.path)
                rollback.callback(run._delete_partial_files)
                populate(run)
                if manifest.demo:
                    run.inventory.start_tracking()
                run.update_manifest()
                rollback.pop_all()
        except OSError as error:
            raise InputError(f"Cannot write a run to {path or get_runs_directory()}: {error.strerror}.") from error
        return run

    @classmethod
    def open_existing(cls, path: Path) -> Self:
        file = path / MANIFEST_FILE
        if not file.is_file():
            raise InputError(f"{path} is not a run: it has no {MANIFEST_FILE}.")
        try:
            fields = json.loads(file.read_bytes())
            is_newer_format = fields["format"] > RUN_FORMAT
            manifest = None if is_newer_format else Manifest(**fields).validate_fields()
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{file} is damaged: {error}.") from error
        if manifest is None:
            raise InputError(
                f"{path} has run format {fields['format']}, and this version reads up to {RUN_FORMAT}. "
                "Upgrade Lookahead Lab to open it."
            )
        return cls(path, manifest)

    def find_parent(self) -> RunDirectory | None:
        """Return a fork's parent, unless it has been moved or deleted, or replaced by another run."""
        fork = self.manifest
        with suppress(InputError, OSError):
            parent = RunDirectory.open_existing(Path(fork.parent)) if fork.parent else None
            if parent and (parent.manifest.settings, parent.manifest.inputs) == (fork.settings, fork.inputs):
                return parent
        return None

    @property
    def last_checkpoint_step(self) -> int:
        """The step of the last checkpoint."""
        return max(self.checkpoints.list_steps(), default=0)

    def acquire_lock(self) -> None:
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
        except Timeout as error:
            raise InputError(f"The run {self.path} is in use by another window or command.") from error
        except OSError as error:
            raise InputError(f"Cannot write to the run {self.path}: {error.strerror}.") from error

    def release_lock(self) -> None:
        try:
            self.write_pending_changes()
        finally:
            self._lock.release()

    def update_manifest(self, **changes: Any) -> None:
        """Apply `changes` to the stored run.json, not to `self.manifest`: a run may be renamed while it trains."""
        stored = self.open_existing(self.path).manifest if (self.path / MANIFEST_FILE).exists() else self.manifest
        changes = self._pending_changes | changes
        manifest = dataclasses.replace(stored, **changes)
        if not manifest.demo:
            self.inventory.stop_tracking()
        try:
            with self.inventory.track_writes(self.path / MANIFEST_FILE):
                write_text_atomic(self.path / MANIFEST_FILE, json.dumps(dataclasses.asdict(manifest), indent=1) + "\n")
        except FileInUseError:
            # Only the holder of the lock writes again later.
            if not (self._lock.is_locked and changes):
                raise
            self._pending_changes = changes
        else:
            self._pending_changes = {}
        self.manifest = manifest

    def write_pending_changes(self) -> None:
        if self._pending_changes:
            with suppress(FileInUseError):
                self.update_manifest()

    def upgrade_format(self) -> None:
        """Call before writing a checkpoint, so that versions that cannot read it reject the run by its format."""
        if self.manifest.format < RUN_FORMAT:
            self.update_manifest(format=RUN_FORMAT)

    def clear_demo_flag(self) -> None:
        """Exempt the run from `clear_old_demos`, since the user has interacted with it."""
        if self.manifest.demo:
            self.update_manifest(demo=False)

    def set_name(self, name: str) -> None:
        if not (name := sanitize_name(name)):
            raise InputError("A run's name cannot be empty.")
        self.update_manifest(name=name, demo=False)

    def _delete_partial_files(self) -> None:
        self.inventory.stop_tracking()
        for path in (
            *map(self.checkpoints.get_path, self.checkpoints.list_steps()),
            self.metrics_path,
            self.edits_path,
        ):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.checkpoints.path.rmdir()


def move_to_trash(run: RunDirectory) -> None:
    """Move a run that nobody is training to the system's trash."""
    run.acquire_lock()
    run.release_lock()
    send2trash(run.path)


def require_unused_directory(path: Path) -> None:
    if (path / MANIFEST_FILE).exists():
        raise InputError(
            f"{path} already holds a run. Continue it with `lookahead resume`, or choose another directory."
        )
    # A run that failed or was killed during creation leaves these files.
    leftovers = {path / LOCK_FILE, *path.glob(f"{MANIFEST_FILE}*{TEMPORARY_SUFFIX}")}
    if path.exists() and not (path.is_dir() and leftovers.issuperset(path.iterdir())):
        raise InputError(f"{path} is not an empty directory. Choose a new or empty one for the run.")


def find_runs(directories: Iterable[Path]) -> list[RunDirectory]:
    """Return the readable runs in `directories` and up to two levels below them, newest first."""
    runs = {}
    for directory in directories:
        for file in (*directory.glob("*/" * depth + MANIFEST_FILE) for depth in range(3)):
            with suppress(InputError, OSError):
                runs[file.resolve()] = RunDirectory.open_existing(file.parent)
    return sorted(runs.values(), key=lambda run: (run.manifest.created, run.path.name), reverse=True)


def clear_old_demos() -> None:
    """Launching the window starts a run; keep only the last `MAX_DEMO_RUNS` unmodified ones."""
    demos = [run for run in find_runs([get_runs_directory()]) if run.manifest.demo]
    unmodified_demos = [run for run in demos if run.inventory.list_unmodified_files(run.path / LOCK_FILE)]
    for run in unmodified_demos[MAX_DEMO_RUNS:]:
        with suppress(InputError, OSError):
            _delete_demo(run)


def _delete_demo(run: RunDirectory) -> None:
    """Delete its recorded files one by one and then the empty directories, so that a file added meanwhile survives."""
    run.acquire_lock()
    try:
        # Checked again, now that no other window can write to it.
        if not (files := run.inventory.list_unmodified_files(run.path / LOCK_FILE)):
            return
        # If another program has a file open, run.json and the inventory remain, and the next call continues.
        with run.inventory.track_writes():
            for file in sorted(files, key=lambda file: (file.name == MANIFEST_FILE, file.parent == run.path)):
                file.unlink()
                if file.parent != run.path and not any(file.parent.iterdir()):
                    file.parent.rmdir()
        run.inventory.stop_tracking()
    finally:
        run.release_lock()
    (run.path / LOCK_FILE).unlink(missing_ok=True)
    run.path.rmdir()


def _create_unique_directory(kind: str) -> Path:
    stem = f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"
    get_runs_directory().mkdir(parents=True, exist_ok=True)
    for attempt in count(1):
        path = get_runs_directory() / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path
