"""The user's edits to a run, one JSON line each."""

import json
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError
from engine.runs.atomic_io import append_at_offset, read_complete_lines
from engine.runs.learner import Json


class RecordedEdit(NamedTuple):
    """An edit, applied when the learner had taken `step` steps."""

    step: int
    episode: int
    seconds: float
    label: str
    edit: Json


class EditLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        lines = read_complete_lines(path)
        self._length = len(lines)
        try:
            self.edits = tuple(RecordedEdit(**json.loads(line)) for line in lines.splitlines())
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}.") from error

    def append_edit(self, edit: RecordedEdit) -> None:
        self._length = append_at_offset(self._path, self._length, json.dumps(edit._asdict()) + "\n")
        self.edits += (edit,)
