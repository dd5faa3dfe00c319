"""Large text files go through Arrow, and must give the same table or error as through the csv module."""

import csv
import io
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.tables.cells import digit_patterns, numbers
from engine.tables.model import arrow_columns, columns
from engine.tables.model.table import Table
from engine.tables.readers import arrow_tokenizer, delimited, loading
from engine.tables.readers.loading import LayoutOptions, read_table
from engine.tables.readers.row_blocks import RowBlock

HEADER = "Name,Region,Amount\n"
ROWS = [f'Item {index},{("North", "Süd")[index % 2]},"{index * 37:,}.5"\n' for index in range(340)]
INSERTIONS = {
    "empty line": "\n",
    "empty cells": ",,\n",
    "repeated header": HEADER,
    "comment": "# checked, twice, today\n",
    "short row": "Nail,North\n",
    "long row": "Nail,North,1,200\n",
    "lone cell": "Source: ledger,,\n",
    "line breaks in a cell": '"a\r\nb\rc' + "\nd,e,f" * 300 + '",North,1\n',
    "stray quote": 'Pipe 5",North,1\n',
    "unclosed quote": '"Pipe,North,1\n',
    "quote after a space": 'Nail, "North",1\n',
    "padded cells": " Item 3 ,\xa0North, 7\n",
    "NUL": "Na\0il,North,1\n",
    "subtotal": "Subtotal,,5\n",
    "second table": "\nRole,Pay\nCook,300\nClerk,200\n",
    "adjacent table": "Name,Age,Town\nAnn,31,Cork\nBob,45,Lyon\nEve,52,Bern\n" + "Tom,20,Oslo\n" * 150,
    "row without digits": "Nail,North,none\n",
    "tag": "#1001,North,1\n",
    "oversized cell": "x" * 140_000 + ",North,1\n",
}


def describe_table(table):
    typed = [
        (column.token, [(list(column.texts) or column.exact_numbers)[code] for code in column.codes if code >= 0])
        for column in table.get_typed_columns()
    ]
    return list(map(table.get_row, range(table.size))), table.summary_rows, table.skipped_lines, table.notes, typed


def read_both_ways(path, **keywords):
    results = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "SAMPLE_CHARACTERS", 200)
        patch.setattr(arrow_tokenizer, "SEGMENT_BYTES", 1000)
        patch.setattr(arrow_columns, "MAX_ENCODED_TEXTS", 20)
        for min_bytes in (0, 10**9):
            patch.setattr(loading, "MIN_ARROW_BYTES", min_bytes)
            try:
                results.append(describe_table(read_table(path, **keywords)))
            except InputError as error:
                results.append(str(error))
    return results


@pytest.mark.parametrize("insertion", INSERTIONS)
def test_irregular_rows_are_read_as_by_csv_module(insertion, save_file):
    text = "".join(["Sales\n\n", HEADER, *ROWS[:170], INSERTIONS[insertion], *ROWS[170:], "\nSource: ledger\n"])
    actual, expected = read_both_ways(save_file(text))
    assert actual == expected


@pytest.mark.parametrize(
    ("line_end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\n", "utf-16"), ("\r\r\n", "cp1252")]
)
def test_line_ends_and_encodings_are_read_as_by_csv_module(line_end, encoding, save_file):
    text = "".join([HEADER, *ROWS]).replace("\n", line_end)
    actual, expected = read_both_ways(save_file(text.encode(encoding)), encoding=encoding)
    assert actual == expected
    assert len(actual[0]) == len(ROWS)


def test_table_beside_another_is_read_as_by_csv_module(save_file):
    lines = [f"City {index},{index},,Town {index},{index * 3}\n" for index in range(300)]
    path = save_file("".join(["Name,Size,,Name,Cost\n", *lines]))
    actual, expected = read_both_ways(path, options=LayoutOptions(table_number=2))
    assert actual == expected
    assert actual[0][-1] == ["Town 299", "897"]


def test_invalid_byte_after_sample_is_rejected(save_file):
    actual, _ = read_both_ways(save_file("".join([HEADER, *ROWS * 2]).encode() + b"\xff,a,1\n"), encoding="utf-8")
    assert "is not all utf-8" in actual


def test_ordinary_rows_stay_in_one_block(monkeypatch):
    monkeypatch.setattr(delimited, "SAMPLE_CHARACTERS", 200)
    monkeypatch.setattr(arrow_tokenizer, "SEGMENT_BYTES", 1000)
    text = "".join([HEADER, *ROWS])
    rows = delimited.DelimitedReader(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), "sales", allows_arrow=True)
    assert [len(row.table) > 200 for row in rows if isinstance(row, RowBlock)] == [True]


@given(
    st.lists(st.sampled_from(["a", ",", ",", '"', '""', '"a"', "\n", "\r", " ", "#", "é"]), max_size=12).map("".join)
)
def test_segment_that_arrow_takes_has_rows_of_csv_module(text):
    for segment in arrow_tokenizer.tokenize_segments(io.BytesIO(text.encode()), arrow_tokenizer.Syntax(",", True)):
        if segment.table is not None:
            expected = csv.reader(io.StringIO(text, newline=None), skipinitialspace=True)
            width = segment.table.num_columns
            assert [[cell.strip() for cell in row.values()] for row in segment.table.to_pylist()] == [
                [cell.strip() for cell in row or [""] * width] for row in expected
            ]


@pytest.mark.parametrize(
    "pattern",
    [
        *("-9,999.99", "$99999999999.9999", "(9.999,9)", "9999-99-99 99:99", "9 kg", "Ab9", "9e9", ",99"),
        *("-9.99999999999999999", "9,9 million", "€9 à 9½", "no digits in this text"),
    ],
)
def test_long_column_is_parsed_as_short_column(pattern):
    rng = random.Random(0)
    rows = [["".join(rng.choice("012") if char == "9" else char for char in pattern)] for _ in range(30)]
    expected = describe_table(Table.from_rows(["value"], rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numbers, "MIN_MATRIX_TEXTS", 1)
        patch.setattr(digit_patterns, "MIN_ARROW_TEXTS", 1)
        patch.setattr(columns, "MIN_ARROW_TEXTS", 1)
        assert describe_table(Table.from_rows(["value"], rows)) == expected


def test_table_adjacent_to_a_block_is_found(save_file):
    path = save_file("".join([HEADER, *ROWS, INSERTIONS["adjacent table"]]))
    actual, expected = read_both_ways(path, options=LayoutOptions(table_number=2))
    assert actual == expected
    assert actual[0][0] == ["Ann", "31", "Cork"]


@pytest.mark.parametrize(("line", "is_taken"), [("#1001,a\n", True), ("# note,a\n", False), ("//1,a\n", False)])
def test_arrow_takes_tags_but_no_comments(line, is_taken):
    (segment,) = arrow_tokenizer.tokenize_segments(io.BytesIO(line.encode()), arrow_tokenizer.Syntax(",", True, True))
    assert (segment.table is not None) == is_taken


def test_arrow_path_does_not_import_pandas(save_file):
    path = save_file("".join([HEADER, *(f"Item {index},North,{index}.5\n" for index in range(21_000))]))
    script = (
        "import pathlib, sys; from engine.tables.readers import loading; loading.MIN_ARROW_BYTES = 0;"
        "loading.read_table(pathlib.Path(sys.argv[1])).get_typed_columns();"
        "print('pyarrow' in sys.modules, 'pandas' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, path], cwd=Path(__file__).parents[4], text=True)
    assert output.split() == ["True", "False"]
