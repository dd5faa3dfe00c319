"""A user's corrections, stored as one JSON file each. `docs/formats.md` has the format."""

import json
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from agents.mapo.text.tokenization import tokenize_question
from engine.data_directory import get_data_directory
from engine.errors import InputError
from engine.runs.atomic_io import write_text_atomic
from engine.runs.learner import Json
from engine.tables.cells.normalization import fold_text
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table

CORRECTION_FORMAT_VERSION = 1


@dataclass(frozen=True)
class ProgramCorrection:
    """`program` answers `question`."""

    question: str
    program: str

    def resolve_in_table(self, table: Table) -> ProgramCorrection:
        """Return the correction with `program` on one line. Raises InputError if it does not run on `table`."""
        tokenize_question(self.question)
        if not (steps := run_program(table, self.program).steps):
            raise InputError("The program to teach is empty.")
        return ProgramCorrection(self.question.strip(), " ".join(step.text for step in steps))

    @property
    def description(self) -> str:
        return f"“{self.question}” is answered by {self.program}"


@dataclass(frozen=True)
class LinkCorrection:
    """`phrase` means the column `header` or, with `cell`, that value in it."""

    phrase: str
    header: str
    cell: str | None = None

    def find_column_index(self, table: Table) -> int:
        headers = [column.header for column in table.columns]
        return _find_text_index(headers, self.header, f"The table has no column “{self.header}”.")

    def resolve_in_table(self, table: Table) -> LinkCorrection:
        """Return the correction with the header and cell as `table` has them. Raises InputError if it has not."""
        if not any(map(str.isalnum, self.phrase)):
            raise InputError("The phrase to link has no word.")
        tokenize_question(self.phrase)
        column, cell = table.columns[self.find_column_index(table)], self.cell
        if cell is not None:
            texts = [text for text in column.raw_texts if text]
            cell = texts[_find_text_index(texts, cell, f"Column “{column.header}” has no cell “{cell}”.")]
        return LinkCorrection(self.phrase.strip(), column.header, cell)

    @property
    def description(self) -> str:
        target = "the column" if self.cell is None else f"“{self.cell}” in the column"
        return f"“{self.phrase}” means {target} “{self.header}”"


type Feedback = ProgramCorrection | LinkCorrection


def _find_text_index(texts: list[str], requested: str, error_message: str) -> int:
    """An exact match precedes one that differs in case or spacing."""
    if requested in texts:
        return texts.index(requested)
    if (folded := fold_text(requested)) in (folded_texts := list(map(fold_text, texts))):
        return folded_texts.index(folded)
    raise InputError(error_message)


@dataclass(frozen=True)
class Correction:
    id: int
    # The name and the headers of the table on which it was taught.
    title: str
    headers: tuple[str, ...]
    created: str
    feedback: Feedback

    @property
    def description(self) -> str:
        return self.feedback.description

    def applies_to_table(self, table: Table) -> bool:
        return set(map(fold_text, self.headers)) <= {fold_text(column.header) for column in table.columns}

    def to_json(self) -> Json:
        record = {"id": self.id, "table": self.title, "headers": list(self.headers), "created": self.created}
        return record | asdict(self.feedback)


class CorrectionStore:
    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or get_data_directory() / "corrections"

    def add_correction(self, table: Table, title: str, feedback: Feedback) -> Correction:
        feedback, headers = feedback.resolve_in_table(table), tuple(column.header for column in table.columns)
        self.directory.mkdir(parents=True, exist_ok=True)
        with FileLock(self.directory / "write.lock"):
            correction_id = max(self._list_ids(), default=0) + 1
            correction = Correction(
                correction_id, title, headers, datetime.now(UTC).isoformat("T", "seconds"), feedback
            )
            record = {"format": CORRECTION_FORMAT_VERSION} | correction.to_json()
            write_text_atomic(self._get_path(correction_id), json.dumps(record, indent=1) + "\n")
        return correction

    def list_corrections(self, table: Table | None = None) -> list[Correction]:
        """Return the corrections, oldest first: all of them, or those whose headers `table` has."""
        corrections = map(self._read_correction, self._list_ids())
        return [correction for correction in corrections if table is None or correction.applies_to_table(table)]

    def remove_correction(self, correction_id: int) -> Correction:
        if correction_id not in self._list_ids():
            raise InputError(f"There is no correction {correction_id}.")
        correction = self._read_correction(correction_id)
        self._get_path(correction_id).unlink(missing_ok=True)
        return correction

    def _get_path(self, correction_id: int) -> Path:
        return self.directory / f"{correction_id}.json"

    def _list_ids(self) -> list[int]:
        stems = (path.stem for path in self.directory.glob("[1-9]*.json"))
        return sorted(int(stem) for stem in stems if stem.isascii() and stem.isdecimal())

    def _read_correction(self, correction_id: int) -> Correction:
        path = self._get_path(correction_id)
        try:
            record = json.loads(path.read_bytes())
            if record["format"] > CORRECTION_FORMAT_VERSION:
                raise InputError(f"{path} has correction format {record['format']}. Upgrade Lookahead Lab to read it.")
            feedback_type = ProgramCorrection if "program" in record else LinkCorrection
            values = {field.name: record[field.name] for field in fields(feedback_type)}
            texts = [value for name, value in values.items() if (name, value) != ("cell", None)]
            if not all(
                isinstance(text, str) for text in (*texts, record["table"], record["created"], *record["headers"])
            ):
                raise TypeError("a value is not text")
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"The correction {path} is damaged ({error}). Repair or delete that file.") from None
        return Correction(
            correction_id, record["table"], tuple(record["headers"]), record["created"], feedback_type(**values)
        )
