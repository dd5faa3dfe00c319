import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.tables.language.interpreter import run_program
from engine.tables.limits import MAX_ROWS
from engine.tables.readers import column_building
from engine.tables.readers.loading import parse_table, read_table
from tests.engine.tables.examples import CLEAN, EUROPEAN, assert_reads_as_clean

HEADER, BODY = CLEAN.split("\n", 1)
TABS = "City\tDate\tAmount\nZürich\t1/24/24\t$1,234.50\nLeeds, UK\t2/3/24\t($20.25)\nMálaga\t11/5/23\t$7.00\n"
FILE_VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs and accounting": TABS,
    "separator line": "sep=;\n" + EUROPEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Sales report\nExported by the finance team\n\n" + CLEAN,
    "padded title": "Sales report,,\n,,\n" + CLEAN,
    "title with a comma": "Sales, 2024\n" + EUROPEAN,
    "labelled lines": "Period:,2024\nCurrency:,EUR\n\n" + CLEAN,
    "labelled line with no gap": "Period:,2024\n" + CLEAN,
    "group headers": "Place,,Money\n" + CLEAN,
    "units": f"{HEADER}\n,,(EUR)\n{BODY}",
    "dashes for units": f"{HEADER}\n,,-\n{BODY}",
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "spaces after separators": CLEAN.replace(",2", ", 2").replace(",D", ", D").replace('"Leeds', ' "Leeds'),
    "header again on a new page": CLEAN.replace("Málaga", f"{HEADER}\nMálaga"),
    "footnotes": CLEAN + "\nAll amounts in euros\nSource: ledger,,\n",
    "footnote with no gap": CLEAN + "* provisional,,\n",
    "total": CLEAN + "Total,,1221.25\n",
    "total and footnote": CLEAN + "Total,,1221.25\nUnaudited figures\n",
    "everything quoted": '"Sales"\n"City","Date","Amount"\n"Zürich","2024-01-24","1234.5"\n'
    '"Leeds, UK","2024-02-03","-20.25"\n"Málaga","2023-11-05","7"\n"Source: ledger"\n',
    "Markdown": "| City | Date | Amount |\n|---|---|--:|\n| Zürich | 24 Jan 2024 | 1 234.5 |\n"
    "| Leeds, UK | 3 Feb 2024 | −20.25 |\n| Málaga | 5 Nov 2023 | 7 |\n",
}


def get_rows(table):
    return [[column.header for column in table.columns], *map(table.get_row, range(table.size))]


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_read_like_clean_file(variant, save_file):
    assert_reads_as_clean(read_table(save_file(FILE_VARIANTS[variant])))
    assert_reads_as_clean(parse_table(FILE_VARIANTS[variant]))


@pytest.mark.parametrize("batch_bytes", [0, 3000, column_building.BATCH_BYTES])
def test_rows_are_independent_of_batch_size(batch_bytes, monkeypatch):
    monkeypatch.setattr(column_building, "CHUNK_CELLS", 0)
    monkeypatch.setattr(column_building, "BATCH_BYTES", batch_bytes)
    rows = [["Order", "City"], *([f"order {index}", f"city {index % 7}"] for index in range(1050))]
    assert get_rows(parse_table("\n".join(map(",".join, rows)))) == rows


@pytest.mark.parametrize(
    "rows",
    [
        [["", "Capital"], ["France", "Paris"], ["Peru", "Lima"]],
        [["", "", "Q1", "Q2"], ["North", "Desks", "4", "5"], ["South", "Lamps", "6", "7"]],
        [["Name", "Score", "Note"], ["Oak", "", ""], ["Elm", "4", "tall"], ["Ash", "", ""]],
        [["Name", "Score", "Note"], ["Elm", "4", "tall"], ["The very old oak by the mill", "", ""]],
        [["Name", "2023", "2024"], ["Elm", "-", "-"], ["Oak", "4", "5"]],
        [["Name", "Path"], ["a", "C:\\new\\photos"], ["b", "\\\\nas\\public"], ["c", "CORP\\press"]],
        [["Name", "Path"], ["a", "C:\\data\\"], ["b", 'the 5" disk']],
        [["Name", "Tags"], ["a", "x;y;z"], ["b", "two\nlines"]],
        [["Name"], ["Smith, Ann"], ["Doe, Jo"]],
        [["Name", "Size"]],
    ],
)
@pytest.mark.parametrize("dialect", [{}, {"quoting": csv.QUOTE_ALL}, {"delimiter": "\t"}, {"delimiter": ";"}])
def test_unusual_valid_tables_are_read_unchanged(rows, dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    assert get_rows(parse_table(text.getvalue())) == rows


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a,b,c\n1,2\n3,4,5\n6\n", [["a", "b", "c"], ["1", "2", ""], ["3", "4", "5"], ["6", "", ""]]),
        ("Amount\n1,200\n3,400\n", [["Amount"], ["1,200"], ["3,400"]]),
        ("Amount\n$1,200\n$3,400\nn/a\n", [["Amount"], ["$1,200"], ["$3,400"], ["n/a"]]),
        ("Weight\n1,5 kg\n3,4 kg\n", [["Weight"], ["1,5 kg"], ["3,4 kg"]]),
        ('Song\tYear\n"Help" (live)\t1965\n', [["Song", "Year"], ['"Help" (live)', "1965"]]),
        ('"a","b"\n"say \\"hi\\"","x\\\\y"\n', [["a", "b"], ['say "hi"', "x\\y"]]),
        ("Area\\n(km)\tName\n5\tA\\pB\n", [["Area\n(km)", "Name"], ["5", "A|B"]]),
    ],
)
def test_handwritten_and_wtq_dialects_are_parsed(text, rows):
    assert get_rows(parse_table(text)) == rows


def test_titles_and_footnotes_are_listed_in_skipped_lines():
    assert parse_table("Sales,,\n" + CLEAN + "\nSource: ledger\n").skipped_lines == ["Sales", "Source: ledger"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n \n", "is empty"),
        ('a,b\n1,2\n"x,3\n4,5\n', "Line 3 .* never closed"),
        ('a,b\n"x,3\n"y",5\n6,7\n', "Line 2 .* never closed"),
        ('a,b\n1,"x', "Line 2 .* never closed"),
        ("a,b\nx,5\ny,1,200\nz,7\n", r"3 cells, but the header has 2: 'y \| 1 \| 200'"),
        ("a,b\n" + "x" * 200_000 + ",1\n", "Line 2 .* characters"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
        (b"PK\x03\x04 truncated", "damaged"),
        (b"\xd0\xcf\x11\xe0 truncated", "damaged"),
        ("<html><body><table><tr><td>1</td></tr></table>", "HTML or XML"),
        ("a,b\n" + "1,2\n" * (MAX_ROWS + 1), "more than 2,000,000 rows"),
        ("a," * 3000 + "a\n", "more than 2,000 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_files_are_rejected_with_cause(content, message, save_file):
    with pytest.raises(InputError, match=message):
        read_table(save_file(content))


@pytest.mark.parametrize(("limit", "message"), [("limits.MAX_CELLS", "cells"), ("readers.loading.MAX_BYTES", "bytes")])
def test_cells_and_bytes_are_limited(limit, message, save_file, monkeypatch):
    monkeypatch.setattr(f"engine.tables.{limit}", 8)
    with pytest.raises(InputError, match=f"more than 8 {message}"):
        read_table(save_file(CLEAN))


def test_read_table_rejects_missing_file_and_directory(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_table(path)


def test_read_table_rejects_sheet_for_text_file(save_file):
    with pytest.raises(InputError, match="no sheet 'Sales'"):
        read_table(save_file(CLEAN), "Sales")


def test_multiline_cells_are_read_across_chunks(save_file):
    table = read_table(save_file("n,note\n" + "".join(f'{index},"line\n{index % 7}"\n' for index in range(30_000))))
    assert run_program(table, "(sum all_rows r.n-num)").get_answer() == [sum(range(30_000))]
    assert table.get_row(29_999) == ["29999", f"line\n{29_999 % 7}"]


@given(st.text('ab1,;\t|"\\\n\r .-:\0é', max_size=40))
def test_any_text_is_a_table_or_an_input_error(text):
    try:
        table = parse_table(text)
    except InputError:
        return
    assert table.columns
    assert all(len(column.codes) == table.size for column in table.get_typed_columns())
