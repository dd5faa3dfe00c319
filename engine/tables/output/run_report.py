"""Formats a program's steps and answer for the command line."""

import os.path
from pathlib import Path
from typing import Any

lazy from rich.cells import cell_len

from engine.errors import InputError
from engine.pluralization import format_count
from engine.tables.language.ambiguity import require_unambiguous_answer
from engine.tables.language.explanation import explain_step, find_emptying_step, format_preview
from engine.tables.language.interpreter import Interpreter, Step, run_program
from engine.tables.language.syntax import ProgramError
from engine.tables.model.columns import ValueType
from engine.tables.model.table import Table
from engine.tables.output.result_table import build_result_table, format_answer_cell, get_headers
from engine.tables.readers.loading import read_text

# A step's JSON lists this many of its items; the answer is never truncated.
MAX_STEP_ITEMS = 100
CONTEXT_CHARACTERS = 50
# The columns of a result table are aligned up to this width.
MAX_PADDED_WIDTH = 40
# The notes list this many summary rows, and count the rest.
MAX_LISTED_ROWS = 5
# A step's `type` in JSON. These names are part of the command line's interface.
JSON_TYPE_NAMES = {
    ValueType.ROWS: "rows",
    ValueType.TEXT: "text",
    ValueType.NUMBER: "number",
    ValueType.DATE: "date",
    ValueType.AGGREGATE: "figure",
    ValueType.GROUPS: "groups",
    ValueType.SELECTION: "table",
    ValueType.COLUMN: "column",
    ValueType.BOOLEAN: "boolean",
}


def read_program_argument(argument: str) -> str:
    """Return the contents of the file that `argument` names, or else `argument` itself."""
    # Unlike Path.is_file, this accepts a text that is too long to be a file name.
    is_file = os.path.isfile(argument)  # noqa: PTH113
    return read_text(Path(argument)) if is_file or ("(" not in argument and len(argument.split()) == 1) else argument


def run_validated_program(table: Table, program: str) -> Interpreter:
    """Run `program`. Raise InputError if it has an error, or if its answer depends on an ambiguous column format."""
    try:
        run = run_program(table, program)
    except ProgramError as error:
        raise InputError(format_program_error(error, program)) from None
    require_unambiguous_answer(run)
    return run


def format_program_error(error: ProgramError, program: str) -> str:
    """Return the message, followed by the program's line with carets under the token."""
    before = program[: error.start].rpartition("\n")[2]
    rest = program[error.start :].partition("\n")[0]
    token = rest[: min(error.end - error.start, CONTEXT_CHARACTERS)]
    line_number = program.count("\n", 0, error.start) + 1
    excerpt = (before[-CONTEXT_CHARACTERS:] + rest[: len(token) + CONTEXT_CHARACTERS]).replace("\t", " ")
    carets = " " * cell_len(before[-CONTEXT_CHARACTERS:].replace("\t", " ")) + "^" * max(1, cell_len(token))
    return f"Line {line_number}, character {len(before) + 1}: {error}" + (
        f"\n  {excerpt}\n  {carets}" if excerpt.strip() else ""
    )


def collect_notes(run: Interpreter) -> list[str]:
    """Return the notes on the answer: the rows that it excludes, and the reason if it is empty."""
    table = run.table
    notes = [f"Left out as a title or note: {line[:100]}" for line in table.skipped_lines] + table.notes
    summary_rows = range(table.length, table.size)
    for row in summary_rows[:MAX_LISTED_ROWS]:
        cells = " | ".join(filter(None, table.get_row(row)))
        notes.append(f"Left out as a total, unless you pass --keep-total: {' '.join(cells.split())[:100]}")
    if unlisted := summary_rows[MAX_LISTED_ROWS:]:
        notes.append(f"Left out likewise: {format_count(len(unlisted), 'more summary row')}.")
    if step := find_emptying_step(run.steps):
        notes.append(f"The answer is empty because {step.variable}, {step.text}, found nothing.")
    return notes


def _step_to_json(step: Step, table: Table) -> dict[str, Any]:
    return {
        "variable": step.variable,
        "expression": step.text,
        "explanation": explain_step(step, table),
        "type": JSON_TYPE_NAMES[step.result.type],
        "size": step.result.size,
        "value": step.result.to_answer(table, MAX_STEP_ITEMS),
    }


def run_to_json(run: Interpreter) -> dict[str, Any]:
    return {
        "answer": run.get_answer(),
        "columns": get_headers(run.steps[-1], run.table),
        "steps": [_step_to_json(step, run.table) for step in run.steps],
        "total_row_left_out": run.table.length < run.table.size,
        "notes": collect_notes(run),
    }


def format_run(run: Interpreter) -> str:
    lines = [f"{step.variable} = {step.text}\n     {explain_step(step, run.table)}" for step in run.steps]
    return "\n".join([*lines, *collect_notes(run), _format_answer(run.steps[-1], run.table)])


def _format_answer(step: Step, table: Table) -> str:
    result = build_result_table(step, table)
    rows = [[" ".join(format_answer_cell(cell).split()) for cell in row] for row in result.rows]
    if rows and len(result.headers) > 1 and step.result.type is not ValueType.ROWS:
        rows.insert(0, result.headers)
        widths = [min(MAX_PADDED_WIDTH, max(map(cell_len, cells))) for cells in zip(*rows, strict=True)]
        rows = [
            [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows
        ]
    items = [" | ".join(row).rstrip() for row in rows] or [format_preview(step.result, table)]
    return f"Answer: {items[0]}" if len(items) == 1 else "\n  ".join(["Answer:", *items])
