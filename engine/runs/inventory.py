"""The checksums of the files that the app wrote into a launch demo, which prove that nobody has changed it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engine.data_directory import get_runs_directory
from engine.runs.atomic_io import write_text_atomic

INVENTORY_FILE = "demo-files.json"


class Inventory:
    """A directory without a readable inventory counts as modified, so an error here never causes a deletion."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._path = directory / INVENTORY_FILE

    def start_tracking(self) -> None:
        self._write_checksums({})

    def stop_tracking(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    @contextmanager
    def track_writes(self, *paths: Path) -> Iterator[None]:
        """Record what the block writes to `paths`, and the recorded files that it deletes."""
        checksums = self._read_checksums()
        names = [path.relative_to(self._directory).as_posix() for path in paths]
        if checksums is not None and (
            any(checksums.get(name) != self._compute_checksum(name) for name in names)
            or not all((self._directory / name).exists() for name in checksums)
        ):
            self.stop_tracking()
            checksums = None
        try:
            yield
        finally:
            if checksums is not None:
                checksums |= {name: checksum for name in names if (checksum := self._compute_checksum(name))}
                self._write_checksums(
                    {name: value for name, value in checksums.items() if (self._directory / name).exists()}
                )

    def list_unmodified_files(self, lock_path: Path) -> list[Path] | None:
        """The recorded files. None if the directory was renamed or moved, or any entry added, removed or changed."""
        directory, checksums = self._directory, self._read_checksums()
        if checksums is None or directory.parent != get_runs_directory().absolute() or directory.is_symlink():
            return None
        files = [directory / name for name in checksums]
        expected = {*files, *(file.parent for file in files)} - {directory}
        entries = {parent / name for parent, directories, names in directory.walk() for name in (*directories, *names)}
        if entries - {self._path, lock_path} != expected or any(entry.is_symlink() for entry in entries):
            return None
        return files if all(self._compute_checksum(name) == value for name, value in checksums.items()) else None

    def _compute_checksum(self, name: str) -> str | None:
        try:
            with (self._directory / name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None

    def _read_checksums(self) -> dict[str, str] | None:
        """The checksums by relative path, if they were recorded under the directory's current name."""
        try:
            return dict(json.loads(self._path.read_bytes())[self._directory.name])
        except OSError, ValueError, LookupError, TypeError:
            return None

    def _write_checksums(self, checksums: dict[str, str]) -> None:
        with suppress(OSError):
            write_text_atomic(self._path, json.dumps({self._directory.name: checksums}, indent=1) + "\n")
