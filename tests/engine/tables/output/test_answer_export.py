"""An exported answer says whether it is a guess."""

import pytest

from engine.tables.language.interpreter import run_program
from engine.tables.output.answer_export import ANSWER_SUFFIXES, GUESS_NOTE, write_export
from engine.tables.readers.loading import read_table


@pytest.mark.parametrize("is_guess", [True, False])
@pytest.mark.parametrize("suffix", ANSWER_SUFFIXES)
def test_write_export_marks_only_guesses(tmp_path, suffix, is_guess):
    table_path, export_path = tmp_path / "shops.csv", tmp_path / f"answer{suffix}"
    table_path.write_text("Shop,Sales\nNorth,1\nSouth,2\n", "utf-8")
    run = run_program(read_table(table_path), "(count all_rows)")
    write_export(run, export_path, table_path, "How many shops?", is_guess)
    assert (GUESS_NOTE in export_path.read_text("utf-8")) == is_guess
