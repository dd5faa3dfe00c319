from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from engine import chunks
from engine.tables.language.interpreter import run_program
from engine.tables.model.column_format import FormatOverride
from engine.tables.model.table import Table
from engine.tables.readers.loading import parse_table


def test_column_without_evidence_uses_format_of_other_columns():
    table = parse_table("a;b;c;d\n01/02/2024;24/02/2024;1.234;2,5\n")
    assert run_program(table, "(hop all_rows r.a-date)").get_answer() == ["2024-02-01"]
    assert run_program(table, "(hop all_rows r.c-num)").get_answer() == [1234]
    assert not any(
        table.get_column_format(index).is_order_ambiguous or table.get_column_format(index).is_decimal_ambiguous
        for index in range(4)
    )


def test_with_options_reuses_formats_of_other_columns():
    table = parse_table("a;b\n1.234;5\n")
    expected = table.get_column_format(1)
    assert table.with_options({0: FormatOverride(decimal=".")}).get_column_format(1) is expected


def test_with_options_does_not_modify_original_table():
    table = parse_table("a;b\n1.234;5\n")
    changed = table.with_options({0: FormatOverride(decimal=".")})
    assert (table.get_column_format(0).is_decimal_ambiguous, changed.get_column_format(0).is_decimal_ambiguous) == (
        True,
        False,
    )


def test_text_only_override_removes_other_typed_columns():
    table = parse_table("a;b\n1.234;5\n")
    assert list(table.with_options({1: FormatOverride(is_text_only=True)}).get_column_format(1).typed_columns) == [
        "str"
    ]


@given(st.lists(st.sampled_from(["", " É  x ", "1,200.5", "3-4", "(7)", "8 July 1982", "a[1]", "5½", "x"]), min_size=1))
def test_typed_columns_are_independent_of_chunk_size(cells):
    def parse_in_chunks(chunk_size):
        with patch.object(chunks, "CHUNK_SIZE", chunk_size):
            columns = Table.from_rows(["a"], [[cell] for cell in cells]).get_typed_columns()
        return [
            (column.token, column.codes.tolist(), list(column.texts), column.numbers.tolist()) for column in columns
        ]

    assert parse_in_chunks(2) == parse_in_chunks(len(cells))
