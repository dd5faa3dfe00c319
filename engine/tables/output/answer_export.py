"""Saves an answer with its question and program, or the program as code."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from engine.errors import InputError
from engine.runs.atomic_io import open_atomic
from engine.tables.language.interpreter import Interpreter
from engine.tables.output.export import Line, iterate_result_lines, write_lines
from engine.tables.output.pandas_export import export_pandas
from engine.tables.output.result_table import build_result_table, format_answer_cell
from engine.tables.output.run_report import collect_notes, run_to_json
from engine.tables.output.sql_export import export_sql

# By file suffix, the function that returns a program as code.
CODE_EXPORTERS: dict[str, Callable[[Interpreter, Path | None], str]] = {".sql": export_sql, ".py": export_pandas}
ANSWER_SUFFIXES = (".csv", ".tsv", ".json", ".md")
GUESS_NOTE = "This answer is a guess. Check that the program matches the question."
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|&~$!#]|(?<=\w):(?=//)")


def write_export(
    run: Interpreter, path: Path, table_path: Path | None, question: str = "", is_guess: bool = False
) -> None:
    """Write the answer or the code that the suffix of `path` selects."""
    suffix, suffixes = path.suffix.lower(), (*ANSWER_SUFFIXES, *CODE_EXPORTERS)
    if suffix not in suffixes:
        raise InputError(f"The export file must end in one of {', '.join(suffixes)}, not {path.name!r}.")
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or delete it.")
    if suffix in CODE_EXPORTERS:
        _write_text(CODE_EXPORTERS[suffix](run, table_path), path)
    else:
        write_answer(run, path, question, is_guess)


def write_answer(run: Interpreter, path: Path, question: str = "", is_guess: bool = False) -> None:
    """Write JSON, Markdown, TSV or else CSV, by the suffix of `path`."""
    program, notes = "\n".join(step.text for step in run.steps), [GUESS_NOTE] * is_guess + collect_notes(run)
    if path.suffix.lower() == ".json":
        document = {"question": question, "program": program, **run_to_json(run), "notes": notes}
        _write_text(json.dumps(document, ensure_ascii=False, indent=2) + "\n", path)
    elif path.suffix.lower() == ".md":
        _write_text(_format_markdown(run, question, program, notes), path)
    else:
        context: list[Line] = [["Question", question]] if question else []
        context += [["Program", program.replace("\n", " ")], *(["Note", note] for note in notes), []]
        write_lines([*context, *iterate_result_lines(run.steps[-1], run.table, include_header=True)], path)


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def _format_markdown(run: Interpreter, question: str, program: str, notes: list[str]) -> str:
    result = build_result_table(run.steps[-1], run.table)
    rows = [result.headers, ["---"] * len(result.headers), *(map(format_answer_cell, row) for row in result.rows)]
    table = "\n".join(f"| {' | '.join(map(_escape_markdown, row))} |" for row in rows)
    code = "\n".join(f"    {line}" for line in program.splitlines())
    blocks = [f"# {_escape_markdown(question) or 'Answer'}", table, *map(_escape_markdown, notes), "## Program", code]
    return "\n\n".join(blocks) + "\n"


def _write_text(text: str, path: Path) -> None:
    with open_atomic(path) as file:
        file.write(text.encode(errors="replace"))
