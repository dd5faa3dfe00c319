import datetime
import zipfile

import openpyxl
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from engine.errors import InputError
from engine.tables.language.ambiguity import apply_default_formats
from engine.tables.language.interpreter import run_program
from engine.tables.readers.loading import read_table
from engine.tables.readers.sheet_selection import AmbiguousSheetError

ORDERS = [
    ["Orders of the year"],
    [],
    ["Item", "Day", "Weight", "Price as text", "Year"],
    ["Desk", datetime.date(2024, 2, 1), 1.234, "12,50", 2019],
    ["Lamp", datetime.date(2024, 3, 2), 2.125, "7,25", 2021],
    ["Pin", datetime.date(2023, 1, 5), 0.1 + 0.2, "1.200", 2024],
]


def write_xlsx(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def write_xls(path, sheets):
    book, date_style = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row_index, row in enumerate(rows):
            for column_index, cell in enumerate(row):
                sheet.write(row_index, column_index, cell, *[date_style] * isinstance(cell, datetime.date))
    book.save(path)


def write_ods(path, sheets):
    book = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := Table(name=name))
        for row in rows:
            sheet.addElement(table_row := TableRow())
            for value in row or [""]:
                if isinstance(value, str):
                    cell = TableCell(valuetype="string")
                    cell.addElement(P(text=value))
                elif isinstance(value, datetime.date):
                    cell = TableCell(valuetype="date", datevalue=value.isoformat())
                else:
                    cell = TableCell(valuetype="float", value=value)
                table_row.addElement(cell)
    book.save(path)


@pytest.fixture(params=[write_xlsx, write_xls, write_ods])
def workbook(request, tmp_path):
    def save_workbook(**sheets):
        path = tmp_path / f"book.{request.param.__name__.removeprefix('write_')}"
        request.param(str(path), sheets)
        return path

    return save_workbook


def get_column_values(table, column):
    return run_program(table, f"(hop all_rows r.{column})").get_answer()


def test_only_nonempty_sheet_is_read_with_dates_and_numbers(workbook):
    path = workbook(Blank=[], Orders=ORDERS)
    table = read_table(path)
    assert get_column_values(table, "day-date") == ["2024-02-01", "2024-03-02", "2023-01-05"]
    assert get_column_values(table, "weight-str") == ["1.234", "2.125", "0.3"]
    assert get_column_values(table, "year-date") == [2019, 2021, 2024]
    assert get_column_values(table, "price_as_text-num") == [12.5, 7.25, 1200]


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_ignore_the_decimal_mark_of_text(workbook, decimal):
    path = workbook(Sheet=[["Weight", "Mixed"], [1.234, 1.234], [2.125, "2,5"], [-1e-7, "3,75"]])
    table = apply_default_formats(read_table(path), decimal)
    assert get_column_values(table, "weight-num") == [1.234, 2.125, -1e-7]
    assert get_column_values(table, "mixed-num") == [1.234, 2.5, 3.75]
    assert not table.get_column_format(0).is_decimal_ambiguous


def test_several_sheets_raise_ambiguous_sheet_error(workbook):
    path = workbook(Orders=ORDERS, Costs=[["Cost"], [5]])
    with pytest.raises(AmbiguousSheetError, match=r"'Orders', 'Costs'.*--sheet"):
        read_table(path)


def test_sheet_name_is_case_insensitive(workbook):
    path = workbook(Orders=ORDERS, Costs=[["Cost"], [5]])
    assert get_column_values(read_table(path, "costs"), "cost-num") == [5]


def test_unknown_sheet_is_rejected(workbook):
    path = workbook(Orders=ORDERS, Costs=[["Cost"], [5]])
    with pytest.raises(InputError, match="no sheet 'Sales', only 'Orders', 'Costs'"):
        read_table(path, "Sales")


def test_empty_workbook_is_rejected(workbook):
    path = workbook(Blank=[])
    with pytest.raises(InputError, match="is empty"):
        read_table(path)


def test_truncated_workbook_is_rejected(workbook):
    path = workbook(Blank=[])
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


def test_times_booleans_and_long_numbers_are_formatted(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["At", "Took", "Done", "Card"])
    book.active.append([datetime.datetime(2024, 5, 6, 7, 8), datetime.timedelta(hours=26), True, 4000123412341230])
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").get_row(0) == [
        "2024-05-06 07:08:00",
        "26:00:00",
        "TRUE",
        "4000123412341230",
    ]


def test_hidden_sheet_is_not_selectable(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Item"])
    book.create_sheet("Lists").append(["hidden"])
    book["Lists"].sheet_state = "hidden"
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").column_names == ["item"]


@pytest.mark.parametrize("file_name", ["book.xlsb", "book.xlsx"])
def test_binary_workbook_is_rejected_by_format_name(tmp_path, file_name):
    with zipfile.ZipFile(tmp_path / file_name, "w") as archive:
        archive.writestr("xl/workbook.bin", b"\x83\x01\x00")
    with pytest.raises(InputError, match=r"binary workbook \(xlsb\).*Save it as xlsx"):
        read_table(tmp_path / file_name)


def test_text_file_with_xls_suffix_is_read_as_text(tmp_path):
    (tmp_path / "export.xls").write_text("Item\tCost\nDesk\t5\n")
    assert read_table(tmp_path / "export.xls").get_row(0) == ["Desk", "5"]
