import datetime
import zipfile

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P
from openpyxl.utils import get_column_letter

from engine.errors import InputError
from engine.tables.language.explanation import explain_step
from engine.tables.language.interpreter import run_program
from engine.tables.readers.loading import parse_table, read_table
from engine.tables.readers.sheet_metadata import format_address

REGION_ROWS = [["North", "Oak", "15%"], ["North", "Elm", "7.25%"], ["South", "Ash", "120%"]]


def get_rows(table):
    return list(map(table.get_row, range(table.size)))


@pytest.fixture
def save_xlsx(tmp_path):
    def write_workbook(rows, merges=(), formats=(), hidden_rows=(), replacements=()):
        book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
        for row in rows:
            book.active.append(row)
        for cell_range in merges:
            book.active.merge_cells(cell_range)
        for address, code in dict(formats).items():
            book.active[address].number_format = code
        for row_number in hidden_rows:
            book.active.row_dimensions[row_number].hidden = True
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        for old, new in replacements:
            assert old in parts["xl/worksheets/sheet1.xml"]
            parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(old, new)
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        return path

    return write_workbook


@pytest.fixture
def regions_xlsx(save_xlsx):
    rows = [[], [None, "Region", "Shop", "Margin"], [None, "North", "Oak", 0.15], [None, None, "Elm", 0.0725]]
    formats = {"D3": "0%", "D4": "0.0%;[Red]-0.0%", "D5": "0.00%"}
    return save_xlsx([*rows, [None, "South", "Ash", 1.2]], ["B3:B4"], formats, hidden_rows=[1, 4])


@pytest.fixture
def regions_xls(tmp_path):
    book, percent = xlwt.Workbook(), xlwt.easyxf(num_format_str="0.0%")
    sheet = book.add_sheet("Regions")
    for index, name in enumerate(["Region", "Shop", "Margin"], 1):
        sheet.write(1, index, name)
    sheet.write_merge(2, 3, 1, 1, "North")
    sheet.write(4, 1, "South")
    for index, (shop, margin) in enumerate([("Oak", 0.15), ("Elm", 0.0725), ("Ash", 1.2)], 2):
        sheet.write(index, 2, shop)
        sheet.write(index, 3, margin, percent)
    sheet.row(3).hidden = True
    book.save(tmp_path / "book.xls")
    return tmp_path / "book.xls"


def make_text_cell(text, **attributes):
    cell = TableCell(valuetype="string", **attributes)
    cell.addElement(P(text=text))
    return cell


def save_ods(path, rows, hidden_index=None):
    book = OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := Table(name="Regions"))
    for index, cells in enumerate(rows):
        sheet.addElement(row := TableRow(visibility="collapse" if index == hidden_index else "visible"))
        for cell in [TableCell(), *cells]:
            row.addElement(make_text_cell(cell) if isinstance(cell, str) else cell)
    book.save(str(path))
    return path


@pytest.fixture
def regions_ods(tmp_path):
    margins = [TableCell(valuetype="percentage", value=value) for value in (0.15, 0.0725, 1.2)]
    rows = [
        [],
        ["Region", "Shop", "Margin"],
        [make_text_cell("North", numberrowsspanned=2), "Oak", margins[0]],
        [CoveredTableCell(), "Elm", margins[1]],
        ["South", "Ash", margins[2]],
    ]
    return save_ods(tmp_path / "book.ods", rows, hidden_index=3)


@pytest.fixture(params=["regions_xlsx", "regions_xls", "regions_ods"])
def regions_table(request):
    return read_table(request.getfixturevalue(request.param))


def test_read_table_fills_merged_cells_and_scales_percentages(regions_table):
    assert get_rows(regions_table) == REGION_ROWS


def test_read_table_reports_hidden_rows(regions_table):
    assert regions_table.notes == ["The sheet has 1 hidden row (sheet row 4). Hidden rows are counted like any other."]


def test_percentages_equal_those_of_csv(regions_xlsx):
    program, text = "(sum all_rows r.margin-num)", "Margin,Shop\n15%,Oak\n7.25%,Elm\n120%,Ash\n"
    assert (
        run_program(read_table(regions_xlsx), program).get_answer()
        == run_program(parse_table(text), program).get_answer()
    )


@pytest.mark.parametrize("code", ['0"%"', "0\\%"])
def test_literal_percent_sign_does_not_scale_value(save_xlsx, code):
    assert read_table(save_xlsx([["Margin"], [15]], formats={"A2": code})).get_row(0) == ["15"]


def test_percent_cell_without_address_is_located(save_xlsx):
    replacements = [(b' r="A2"', b""), (b' r="B2"', b""), (b'<row r="2"', b"<row")]
    path = save_xlsx([["Count", "Margin"], [3, 0.5]], formats={"B2": "0%"}, replacements=replacements)
    assert read_table(path).get_row(0) == ["3", "50%"]


def test_merged_title_and_footnote_stay_outside_table(save_xlsx):
    rows = [["Sales report"], [], ["Shop", "City", "Sales"], ["Oak", "closed"], ["Elm", "Oslo", 4], ["Source: till"]]
    table = read_table(save_xlsx(rows, ["A1:C2", "B4:C4", "A6:C6"]))
    assert get_rows(table) == [["Oak", "closed", "closed"], ["Elm", "Oslo", "4"]]
    assert table.skipped_lines == ["Sales report", "Source: till"]


@pytest.mark.parametrize(
    ("header", "merges", "expected"),
    [
        (
            [["Shop", 2023, None, 2024], [None, "In", "Out", "In", "Out"]],
            ["A1:A2", "B1:C1", "D1:E1"],
            ["Shop", "2023 In", "2023 Out", "2024 In", "2024 Out"],
        ),
        (
            [["Report"], ["Shop", "Sales", None, None, "Staff"], [None, "Q1", "Q2", "Q3"]],
            ["A1:E1", "A2:A3", "B2:D2", "E2:E3"],
            ["Shop", "Sales Q1", "Sales Q2", "Sales Q3", "Staff"],
        ),
        (
            [[None, 2024], ["Shop", "In", "Out", "Net", "Staff"]],
            ["B1:D1"],
            ["Shop", "2024 In", "2024 Out", "2024 Net", "Staff"],
        ),
        ([["Report 2024"], ["Shop", "Q1", "Q2", "Q3", "Q4"]], ["A1:E1"], ["Shop", "Q1", "Q2", "Q3", "Q4"]),
    ],
)
def test_merged_header_rows_are_joined(save_xlsx, header, merges, expected):
    table = read_table(save_xlsx([*header, ["Oak", 1, 17, 5, 90], ["Elm", 2, 25, 6, 30]], merges))
    assert ([column.header for column in table.columns], table.size) == (expected, 2)


@pytest.fixture
def rents_table(save_xlsx):
    rows = [
        ["Year", "Shop", "Rent", "Staff"],
        [2023, "Oak", 900, 1],
        [None, "Elm", None, 2],
        [None, "Ash", 900, 4],
        [None, "Subtotal", 1800, 7],
        [2024, "Fir", "$300", 8],
        [None, "Yew", None, 16],
    ]
    return read_table(save_xlsx(rows, ["A2:A4", "A6:A7", "C2:C3", "C6:C7"]))


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(sum all_rows r.rent-num)", [2100]),
        ("(average all_rows r.rent-num)", [700]),
        ('(filter_= all_rows ["Elm" "Ash"] r.shop-str) (sum v0 r.rent-num)', [1800]),
    ],
)
def test_aggregate_counts_merged_amount_once(rents_table, program, expected):
    assert run_program(rents_table, program).get_answer() == expected


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(filter_= all_rows [2024] r.year-num) (sum v0 r.staff-num)", [24]),
        ("(mode all_rows r.year-num)", [2023]),
        ("(last all_rows) (hop v0 r.rent-num)", [300]),
    ],
)
def test_merged_value_applies_to_every_row(rents_table, program, expected):
    assert run_program(rents_table, program).get_answer() == expected


def test_explanation_says_that_merged_amount_counts_once(rents_table):
    step = run_program(rents_table, "(sum all_rows r.rent-num)").steps[0]
    assert explain_step(step, rents_table) == "Added up Rent over 5 rows, counting each merged cell once: 2100."


def test_total_of_merged_amounts_is_summary_row(save_xlsx):
    rows = [["Shop", "Rent"], ["Oak", 900], ["Elm"], ["Ash", 200], ["All shops", 1100]]
    assert read_table(save_xlsx(rows, ["B2:B3"])).summary_rows == [3]


def test_error_cells_are_text_and_not_numbers(save_xlsx):
    table = read_table(save_xlsx([["Shop", "Ratio"], ["Oak", 3], ["Elm", "#DIV/0!"], ["Ash", "#N/A"]]))
    assert table.columns[1].raw_texts == ["3", "#DIV/0!", "#N/A"]
    assert run_program(table, "(min all_rows r.ratio-num)").get_answer() == [3]


def test_formulas_without_stored_value_are_computed(save_xlsx):
    rows = [["Count", "Share", "Double"], [2, "=A2/8", "=A2*2"], [0, "=1/A3", '=IF(A3>0,A3*2,"none")']]
    table = read_table(save_xlsx(rows, formats={"B2": "0%"}))
    assert get_rows(table) == [["2", "25%", "4"], ["0", "#DIV/0!", "none"]]


def test_placeholder_zero_of_formula_is_recomputed(save_xlsx):
    path = save_xlsx([["Count", "Double"], [2, "=A2*2"]], replacements=[(b"<v></v>", b"<v>0</v>")])
    assert read_table(path).get_row(0) == ["2", "4"]


def test_stored_formula_value_is_kept(save_xlsx):
    path = save_xlsx([["Count", "A", "B"], [2, "=A2*2", "=A2*3"]], replacements=[(b"2</f><v></v>", b"2</f><v>5</v>")])
    assert read_table(path).get_row(0) == ["2", "5", "6"]


@pytest.mark.parametrize("formula", ["=NOSUCH(A2)", "=IFERROR(NOSUCH(A2),0)", "=B2+1"])
def test_uncomputable_formula_is_rejected_with_its_address(save_xlsx, formula):
    with pytest.raises(InputError, match=r"Cell B2 .* no stored value.* save it"):
        read_table(save_xlsx([["Count", "Result"], [2, formula]]))


def test_xls_formula_without_stored_value_is_rejected(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("Sums")
    sheet.write(0, 0, "Sum")
    sheet.write(1, 0, xlwt.Formula("1+2"))
    book.save(tmp_path / "book.xls")
    with pytest.raises(InputError, match="Cell A2 "):
        read_table(tmp_path / "book.xls")


def test_ods_formula_without_stored_value_is_rejected(tmp_path):
    with pytest.raises(InputError, match="Cell B2 "):
        read_table(save_ods(tmp_path / "book.ods", [["Sum"], [TableCell(formula="of:=1+2")]]))


def test_times_keep_milliseconds(save_xlsx):
    row = [
        datetime.timedelta(hours=25, milliseconds=250),
        datetime.time(0, 1, 9, 580_000),
        datetime.time(14, 5),
        datetime.datetime(2024, 5, 6, 7, 8, 9, 120_000),
    ]
    expected = ["25:00:00.250", "00:01:09.580", "14:05:00", "2024-05-06 07:08:09.120"]
    assert read_table(save_xlsx([["Total", "Lap", "Start", "Logged"], row])).get_row(0) == expected


def test_long_integers_keep_every_digit(save_xlsx):
    path = save_xlsx([["Id", "Mass"], [77, 6e24]], replacements=[(b"<v>77<", b"<v>1790000000000000003<")])
    assert read_table(path).get_row(0) == ["1790000000000000003", "6" + "0" * 24]


@given(st.integers(0, 10**6), st.integers(0, 16_383))
def test_format_address_agrees_with_openpyxl(row_index, column_index):
    assert format_address((row_index, column_index)) == f"{get_column_letter(column_index + 1)}{row_index + 1}"
