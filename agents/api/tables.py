"""Programs, questions and corrections on one table."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from agents.api.table_models import parse_model
from agents.keyword_arguments import PathArgument, parse_count, parse_keywords, parse_path
from engine.runs.learner import Json
from engine.tables.cli_options import DataFrame, TableOptions, open_table
lazy from agents.mapo import cli as table_operations
lazy from agents.mapo.teaching import corrections
lazy from engine.tables.language.interpreter import Interpreter
lazy from engine.tables.model.table import Table
lazy from engine.tables.output import run_report
lazy from engine.tables.output.answer_export import write_export
lazy from engine.tables.readers.loading import read_text


class TableResult(dict[str, Any]):
    """The dictionary that `--json` prints, with the command's plain output as `text`."""

    def __init__(self, values: Json, text: str) -> None:
        super().__init__(values)
        self.text = text


def run_program(
    file: PathArgument | DataFrame, program: PathArgument, *, export: PathArgument | None = None, **options: Any
) -> TableResult:
    """Run `program`, which is program text or the path of a file that holds it, on the table in `file`.

    `export` is a new file for the answer (.csv, .tsv, .json or .md), or for the program as SQL or pandas (.sql, .py).
    """
    text = _read_program(program)
    run = run_report.run_validated_program(_open_table(file, options), text)
    _export_run(run, export, file)
    return TableResult(run_report.run_to_json(run), run_report.format_run(run))


def ask_table(
    file: PathArgument | DataFrame,
    question: str,
    *,
    previous: TableResult | None = None,
    export: PathArgument | None = None,
    model: PathArgument | None = None,
    encoder: PathArgument | None = None,
    **options: Any,
) -> TableResult:
    """Answer an English `question` about the table in `file`. Each model is loaded once per process.

    A follow-up, such as "and in 2020?", edits the program of the earlier result `previous`.
    """
    table, title = _open_table(file, options), _get_table_title(file)
    result = TableResult(
        *table_operations.answer_question(table, question, *parse_model(model, encoder), title, previous)
    )
    if export is not None:
        run = run_report.run_validated_program(table, result["program"])
        _export_run(run, export, file, question, is_guess=not result["confident"])
    return result


def teach_program(file: PathArgument | DataFrame, question: str, program: PathArgument, **options: Any) -> TableResult:
    """Store that `program` answers `question` on any table with the headers of `file`, and return the correction."""
    return _add_correction(file, corrections.ProgramCorrection(question, _read_program(program)), options)


def teach_link(
    file: PathArgument | DataFrame, phrase: str, column: str, cell: object = None, **options: Any
) -> TableResult:
    """Store that `phrase` means the column with the header `column`, or its value `cell`, and return the correction."""
    return _add_correction(
        file, corrections.LinkCorrection(phrase, column, None if cell is None else str(cell)), options
    )


def list_corrections() -> list[TableResult]:
    """Return every stored correction, oldest first."""
    return list(map(_describe_correction, corrections.CorrectionStore().list_corrections()))


def undo_correction(correction_id: int) -> TableResult:
    """Remove the correction whose `id` is `correction_id`, and return it."""
    return _describe_correction(corrections.CorrectionStore().remove_correction(parse_count("id", correction_id)))


def _export_run(
    run: Interpreter,
    export: PathArgument | None,
    file: PathArgument | DataFrame,
    question: str = "",
    is_guess: bool = False,
) -> None:
    if export is not None:
        table_path = None if isinstance(file, DataFrame) else parse_path(file)
        write_export(run, parse_path(export), table_path, question, is_guess)


def _add_correction(file: PathArgument | DataFrame, feedback: corrections.Feedback, options: Json) -> TableResult:
    table, title = _open_table(file, options), _get_table_title(file)
    return _describe_correction(corrections.CorrectionStore().add_correction(table, title, feedback))


def _describe_correction(correction: corrections.Correction) -> TableResult:
    return TableResult(
        correction.to_json(), f"{correction.id} ({correction.title or 'DataFrame'}): {correction.description}"
    )


def _read_program(program: PathArgument) -> str:
    return run_report.read_program_argument(program) if isinstance(program, str) else read_text(parse_path(program))


def _get_table_title(file: PathArgument | DataFrame) -> str:
    return "" if isinstance(file, DataFrame) else Path(file).stem


def _open_table(file: PathArgument | DataFrame, options: Json) -> Table:
    options = parse_keywords(options, [field.name for field in fields(TableOptions)])
    return open_table(file if isinstance(file, DataFrame) else parse_path(file), TableOptions(**options))
