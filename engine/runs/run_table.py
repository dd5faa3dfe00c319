"""The table of runs: a column for each setting that differs and each result, with sorting and filtering."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from engine.errors import InputError
from engine.runs.comparison import compute_final_value
from engine.runs.display_names import sanitize_name
from engine.runs.edit_log import EditLog
from engine.runs.labels import DefaultsGetter, NoteGetter, find_differing_settings, format_setting_value, list_settings
from engine.runs.metrics import read_curves
from engine.runs.run_directory import RunDirectory
from engine.runs.statistics import format_number

# By column title: the metric whose final value it shows, and that value's format.
RESULT_COLUMNS = {
    "Return": ("episode/return", ".3g"),
    "Length": ("episode/length", ",.0f"),
    "Success": ("evaluation/success", ".0%"),
    "Solved": ("greedy/demonstrations_solved", ".3g"),
    "Accuracy": ("dev/accuracy", ".1%"),
}
NAME_COLUMN, SEED_COLUMN, STEPS_COLUMN, START_COLUMN = "Name", "Seed", "Steps", "Started"
EDITS_COLUMN = "Edits"
# A scan reads metrics for this long, and leaves those of the remaining runs to the next.
MAX_READ_SECONDS = 0.3
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_TERM_PATTERN = re.compile(r"(?P<name>[\w-]+)\s*(?P<operator><=|>=|!=|==?|<|>)\s*(?P<value>\S*)|(?P<word>\S+)")


class Cell(NamedTuple):
    text: str
    # For sorting and comparisons, if the cell is numeric.
    number: float | None = None


class RunEntry(NamedTuple):
    """A run's values at the time of a scan."""

    run: RunDirectory
    name: str
    step_count: int
    # By column title, the edits and the final values; None if they have not been read yet.
    results: dict[str, Cell] | None


class RunScanner:
    """Caches each run's results until it is saved or edited again. One thread at a time may use it."""

    def __init__(self, get_note: NoteGetter = lambda run: "") -> None:
        self._get_note = get_note
        self._results: dict[tuple[Path, str, int, int], dict[str, Cell]] = {}

    def scan_runs(self, runs: Sequence[RunDirectory]) -> list[RunEntry]:
        entries, results, deadline = [], {}, monotonic() + MAX_READ_SECONDS
        for run in runs:
            key = run.path, run.manifest.created, run.last_checkpoint_step, _get_file_size(run.edits_path)
            if key in self._results or monotonic() < deadline:
                results[key] = self._results[key] if key in self._results else _read_results(run, self._get_note)
            entries.append(RunEntry(run, run.manifest.name, key[2], results.get(key)))
        self._results = results
        return entries


class RunTable(NamedTuple):
    columns: list[str]
    entries: list[RunEntry]
    # For each entry, its cells by column title. A run has no cell for what does not apply to it.
    rows: list[dict[str, Cell]]


def build_run_table(
    entries: Sequence[RunEntry],
    get_defaults: DefaultsGetter,
    query: str = "",
    sort_column: str = "",
    is_descending: bool = False,
) -> RunTable:
    """Keep the entries that match `query`. Empty cells come last in either order; ties keep that of `entries`."""
    terms = list(_TERM_PATTERN.finditer(query.casefold()))
    pairs = [(entry, _build_cells(entry, get_defaults)) for entry in entries]
    pairs = [(entry, cells) for entry, cells in pairs if all(_matches_term(cells, term) for term in terms)]
    differences = find_differing_settings([entry.run.manifest for entry, _ in pairs], get_defaults)
    setting_columns = sorted({name for settings in differences for name in settings})
    result_columns = [title for title in RESULT_COLUMNS if any(title in cells for _, cells in pairs)]
    edit_columns = [EDITS_COLUMN] * any(EDITS_COLUMN in cells for _, cells in pairs)
    columns = [NAME_COLUMN, *edit_columns, *setting_columns, SEED_COLUMN, STEPS_COLUMN, *result_columns, START_COLUMN]
    if sort_column in columns:
        pairs.sort(key=lambda pair: _get_sort_key(pair[1].get(sort_column, Cell(""))), reverse=is_descending)
        pairs.sort(key=lambda pair: sort_column not in pair[1])
    return RunTable(columns, [entry for entry, _ in pairs], [cells for _, cells in pairs])


def _get_file_size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _read_results(run: RunDirectory, get_note: NoteGetter) -> dict[str, Cell]:
    """A run with damaged files is still listed. Selecting it reports the error."""
    cells = {}
    with suppress(InputError, OSError):
        if edit_count := len(EditLog(run.edits_path).edits):
            cells[EDITS_COLUMN] = Cell(f"{edit_count:,}, {get_note(run)}".removesuffix(", "), edit_count)
        curves = read_curves(run.metrics_path)
        for title, (name, number_format) in RESULT_COLUMNS.items():
            if name in curves:
                value = compute_final_value(curves[name].get_points())
                cells[title] = Cell(format_number(value, number_format), value)
    return cells


def _build_cells(entry: RunEntry, get_defaults: DefaultsGetter) -> dict[str, Cell]:
    manifest = entry.run.manifest
    started_at = datetime.fromisoformat(manifest.created).astimezone()
    cells = {
        name: Cell(format_setting_value(value), value if type(value) in (int, float) else None)
        for name, value in list_settings(manifest, get_defaults).items()
    }
    cells |= entry.results or {}
    return cells | {
        NAME_COLUMN: Cell(sanitize_name(entry.name)),
        SEED_COLUMN: cells["seed"],
        STEPS_COLUMN: Cell(f"{entry.step_count:,}", entry.step_count),
        START_COLUMN: Cell(f"{started_at:%d %b, %H:%M}", started_at.timestamp()),
    }


def _get_sort_key(cell: Cell) -> tuple[bool, float, str]:
    return cell.number is None, cell.number or 0, cell.text.casefold()


def _matches_term(cells: dict[str, Cell], term: re.Match[str]) -> bool:
    """A word must be in the run's name. A comparison may use any setting, whether or not it is a column."""
    if term["word"] or not term["value"]:
        return not term["word"] or term["word"] in cells[NAME_COLUMN].text.casefold()
    name = term["name"].lstrip("-").replace("-", "_")
    if (cell := next((cell for title, cell in cells.items() if title.casefold() == name), None)) is None:
        return False
    compare, value = _COMPARISONS[term["operator"].replace("==", "=")], term["value"]
    with suppress(ValueError):
        if cell.number is not None:
            return compare(cell.number, float(value.replace(",", "").removesuffix("%")) / (100 if "%" in value else 1))
    return compare in (operator.eq, operator.ne) and compare(cell.text.casefold(), value)
