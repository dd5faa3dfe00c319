"""The summary of a study: charts and a table, small enough to bundle."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from engine.errors import InputError
from engine.runs.comparison import Band, Chart
from engine.runs.learner import Json

# The exceptions that parsing a corrupt results file can raise.
CORRUPT_RESULT_ERRORS = ValueError, KeyError, TypeError, AttributeError


@contextmanager
def translate_result_errors(location: object) -> Iterator[None]:
    try:
        yield
    except CORRUPT_RESULT_ERRORS as error:
        raise InputError(
            f"The results in {location} are damaged ({error}). Run the study again to replace them."
        ) from error


@dataclass(frozen=True)
class StudyReport:
    caption: str
    charts: list[Chart]
    columns: list[str]
    rows: list[list[str]]
    # The error message of each failed job, by job id.
    failures: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        return cls.from_dict(json.loads(text))

    @classmethod
    def from_dict(cls, fields: Json) -> Self:
        charts = [Chart(**chart | {"bands": [Band(**band) for band in chart["bands"]]}) for chart in fields["charts"]]
        return replace(cls(**fields), charts=charts)

    def to_records(self) -> list[dict[str, str]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def format_table(self) -> str:
        return format_aligned_table([self.columns, *self.rows])


def format_aligned_table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
