import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.tables.readers.loading import LayoutOptions, parse_table

SALES = "Shop,Sales\nOak,10\nElm,20\n"
SALES_ROWS = [["Shop", "Sales"], ["Oak", "10"], ["Elm", "20"]]
STAFF_ROWS = [["Role", "Pay"], ["Cook", "300"], ["Guard", "500"]]


def get_rows(table):
    return [[column.header for column in table.columns], *map(table.get_row, range(table.size))]


def split_rows(text):
    return [row for row in csv.reader(io.StringIO(text)) if any(row)]


@pytest.mark.parametrize(
    "text",
    [
        "Oak,2024-03-01,10\nElm,2024-03-02,20\n",
        "1,Oak,4.5\n2,Elm,3.5\n3,Ash,2\n",
        "5.1,3.5,1.4\n4.9,3.0,1.4\n4.7,3.2,1.3\n",
        "Oak,2019\nElm,2021\nAsh,2017\n",
        "Oak,2000,4\nElm,1500,9\nAsh,70,2\n",
        "Oak,North\nElm,South\nAsh,North\n",
        "Oak,oak@example.org\nElm,elm@example.org\n",
        "SKU-101,Desk\nSKU-102,Lamp\n",
        "Oak,12 kg\nElm,7 kg\nAsh,9 kg\n",
        "Oak,n/a,15%\nElm,4,20%\nAsh,5,7%\n",
        "Oak,,15\nElm,tall,20\nAsh,short,7\n",
        "12\n15\n19\n",
    ],
)
def test_parse_table_keeps_first_row_of_headerless_text(text):
    table = parse_table(text)
    assert get_rows(table)[1:] == split_rows(text)
    assert table.column_names[0] == "column_1"
    assert "--header" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "Country,2022,2023\nPeru,1500,1600\nChad,70,80\n",
        "Country,1990,2000,2015\nPeru,1500,1600,1800\nChad,70,80,95\n",
        "Item,2024-01-01,2024-02-01\nOak,7,5\nElm,4,4\n",
        ",0,1\n0,5,6\n1,7,8\n",
        "Age,0-9,10-19,20+\nOak,7,9,1\nElm,4,8,2\n",
        "Shop,2022/23,2023/24\nOak,7,9\nElm,4,8\n",
        "% of sales,Name\n7,Oak\n4,Elm\n",
        "Measure,Value\nSales,7\n% change,4\n",
        "Name,25%,75%\nOak,7,9\nElm,4,8\n",
        "Name,City\nOak,Lima\nElm,Oslo\n",
        "Status,Name\nopen,Oak\nclosed,Elm\n",
        "#,Name\n1,Oak\n2,Elm\n",
        "# of items,Name\n1,Oak\n2,Elm\n",
        "#id,name\n1,Oak\n2,Elm\n",
        "Rank,Name\n#1,Oak\n#2,Elm\n",
        "Rank,Name\n# 1,Oak\n# 2,Elm\n",
        "Color,Name\n#ff0000,red\nnone,clear\n",
        "Result,Name\n#N/A,\n4,Elm\n",
        "Tag\n#rain\n#sun\n",
        'Name,Text\nOak,"first\n# second"\n',
        "[id],[name]\n1,Oak\n",
        "Shop,Sales\nOak,10\nElm,20\n\nAsh,30\nYew,40\n",
        "Shop,Sales\nOak,10\nElm,20\n\nAsh,n/a\nYew,40\n",
        "Shop,Sales\nOak,10\nElm,20\n\nAsh,2000\nYew,40\n",
        "Shop,City,Sales\nOak,Lima,10\nElm,Oslo,20\n\nAsh,Lima,\nYew,Bern,\nFir,Baku,\n",
        "Shop,City\nOak,Lima\nElm,Oslo\n\nAsh,Rome\nYew,Bern\n",
        "Shop,Sales,,Note\nOak,10,,\nElm,20,,late\n",
    ],
)
def test_parse_table_keeps_header_and_rows_of_regular_table(text):
    table = parse_table(text)
    rows = split_rows(text)
    assert get_rows(table) == [list(row) for row in zip(*filter(any, zip(*rows, strict=True)), strict=True)]
    assert table.notes == []


@pytest.mark.parametrize(
    "text",
    [
        "Country,2023\nPeru,1500\nChad,70\n",
        "Team,1,2,3\nOak,7,5,9\nElm,4,4,8\n",
        "Size,10,20,50,100\nOak,1.5,2.5,3.1,4.2\nElm,1.1,2.2,3.3,4.9\n",
    ],
)
def test_ambiguous_header_is_kept_and_flag_is_named(text):
    table = parse_table(text)
    assert get_rows(table) == split_rows(text)
    assert "--no-header" in table.notes[0]


def test_has_header_option_overrides_detection():
    assert parse_table("Oak,10\nElm,20\n", LayoutOptions(has_header=True)).size == 1
    assert parse_table("Oak,Lima\nElm,Oslo\n", LayoutOptions(has_header=False)).get_row(0) == ["Oak", "Lima"]


@pytest.mark.parametrize(
    "text",
    [
        "# written by the till, build 7\n" + SALES,
        "#source,till\n" + SALES,
        '# a 5" disk; a; b; c\n#\n## more\n\n' + SALES,
        "// exported, today\n" + SALES,
        "% exported, today\n" + SALES,
        "Shop,Sales\nOak,10\n#till reset, ignore\nElm,20\n",
        "# padded,\n" + SALES,
        "Shop,Sales\nOak,10\n# checked, twice, today\nElm,20\n#end of file\n",
        "Shop,Sales\nOak,10\n# Ash,15\nElm,20\n",
        "# one, two\n# three, four\n# five, six\n# seven, eight\nShop;Sales\nOak;10\nElm;20\n",
    ],
)
def test_parse_table_skips_and_lists_comment_lines(text):
    table = parse_table(text)
    assert get_rows(table) == SALES_ROWS
    assert table.skipped_lines[0].startswith(("#", "//", "%"))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Shop,2023,,2024,\n,Units,Sales,Units,Sales", "Shop,2023 Units,2023 Sales,2024 Units,2024 Sales"),
        (",2023,,2024,\nShop,Units,Sales,Units,Sales", "Shop,2023 Units,2023 Sales,2024 Units,2024 Sales"),
        (",2023,2023,2024,2024\nShop,Units,Sales,Units,Sales", "Shop,2023 Units,2023 Sales,2024 Units,2024 Sales"),
        ("Shop,Units,,Sales,\n,2023,2024,2023,2024", "Shop,Units 2023,Units 2024,Sales 2023,Sales 2024"),
        ("Report\n\nShop,East,,West,\n,In,Out,In,Out", "Shop,East In,East Out,West In,West Out"),
        ("Shop,Staff,Sales,,\n,,Q1,Q2,Q3", "Shop,Staff,Sales Q1,Sales Q2,Sales Q3"),
        ("Shop,Sales,,,\n,Q1,Q2,Q3,Q4", "Shop,Sales Q1,Sales Q2,Sales Q3,Sales Q4"),
        (",2024,,,\n,H1,,H2,\nShop,In,Out,In,Out", "Shop,H1 In,H1 Out,H2 In,H2 Out"),
        ("Shop,Units,Unit,Tax,Total\n,sold,price,rate,cost", "Shop,Units sold,Unit price,Tax rate,Total cost"),
        (",A,,B,\n,In,Out,In,Out\nShop,,,,", "Shop,A In,A Out,B In,B Out"),
        ("Exported by the till, v2, a, b, c\nShop,A,B,C,D", "Shop,A,B,C,D"),
        (",Report 2024,,,\nShop,Q1,Q2,Q3,Q4", "Shop,Q1,Q2,Q3,Q4"),
    ],
)
def test_parse_table_joins_header_rows(header, expected):
    body = "Oak,1,17,5,90\nElm,2,25,6,30\n"
    assert get_rows(parse_table(f"{header}\n{body}")) == split_rows(f"{expected}\n{body}")


@pytest.mark.parametrize(
    ("text", "second_rows"),
    [
        (SALES + "\nRole,Pay\nCook,300\nGuard,500\n", STAFF_ROWS),
        (SALES + ",\n,\nPayroll,\nRole,Pay\nCook,300\nGuard,500\n", STAFF_ROWS),
        (SALES + "\nLast year\nShop,Sales\nOak,7\n", [["Shop", "Sales"], ["Oak", "7"]]),
        (SALES + "\nRole,2023,2024\nCook,3,9\n", [["Role", "2023", "2024"], ["Cook", "3", "9"]]),
        (SALES + "\nRole,Site,Pay,Tax,Net\nCook,A,9,2,7\n", split_rows("Role,Site,Pay,Tax,Net\nCook,A,9,2,7")),
        (SALES + "\nRole,Site\nCook,Lima\n", [["Role", "Site"], ["Cook", "Lima"]]),
        ("Shop,Sales,,Role,Pay\nOak,10,,Cook,300\nElm,20,,Guard,500\n", STAFF_ROWS),
        ("Shop,Sales,,Role,Pay\nOak,10,,Cook,300\nElm,20,,,\n", STAFF_ROWS[:2]),
        ("Shop,Sales,,Id,Role\nOak,10,,1,Cook\nElm,20,,,\n", [["Id", "Role"], ["1", "Cook"]]),
        ("Shop,Sales,,,\nOak,10,,Role,Pay\nElm,20,,Cook,300\n,,,Guard,500\n", STAFF_ROWS),
    ],
)
def test_parse_table_reads_first_table_and_offers_second(text, second_rows):
    first = parse_table(text)
    assert get_rows(first) == SALES_ROWS
    assert "table 1 of 2" in first.notes[0]
    assert get_rows(parse_table(text, LayoutOptions(table_number=2))) == second_rows


def test_parse_table_finds_second_table_below_long_table():
    text = "Shop,Sales\n" + "".join(f"shop {index},{index}\n" for index in range(500)) + "\nRole,Pay\nCook,300\n"
    assert parse_table(text).size == 500


def test_parse_table_keeps_numeric_columns_after_spacer():
    table = parse_table("Shop,Q1,,Q2,Q3\nOak,1,,5,9\nElm,2,,6,7\nAsh,3,,,\n")
    assert table.column_names == ["shop", "q1", "q2", "q3"]


@pytest.mark.parametrize(
    "second_table",
    [
        "Role,Pay\nCook,300\nClerk,200\n",
        "Staff,,\nRole,Pay,\nCook,300,\nClerk,200,\n",
        "Role,Pay,Site\nCook,300,Cork\nClerk,200,Lyon\n",
        "Role,Pay,Bonus,Days\nCook,300,5,20\nClerk,200,6,21\n",
        "Name,Pay,Bonus\nCook,300,5\nClerk,200,6\n",
    ],
)
def test_table_directly_under_another_is_separate(second_table):
    text = "Name,Units,Price\nTea,5,2.50\nJam,7,3.10\nOil,2,8.00\n" + second_table
    assert parse_table(text).size == 3
    assert parse_table(text, LayoutOptions(table_number=2)).get_row(1)[:2] == ["Clerk", "200"]


@pytest.mark.parametrize("row", ["Rum,sold out,ask", "Rum,n/a,n/a", "Rum,unknown,", "Drinks,,", "Name,Units,Price"])
def test_row_of_words_does_not_start_table(row):
    table = parse_table(f"Name,Units,Price\nTea,5,2.50\nJam,7,3.10\nOil,2,8.00\n{row}\nGin,1,9.00\nAle,4,2.20\n")
    assert len(table.table_titles) == 1


def test_table_number_all_disables_splitting():
    assert parse_table(SALES + "\nRole,Pay\nCook,300\n", LayoutOptions(table_number="all")).size == 4


def test_unknown_table_number_is_rejected():
    with pytest.raises(InputError, match=r"Table 2 not found .* has 1 table"):
        parse_table(SALES, LayoutOptions(table_number=2))


def test_fully_quoted_csv_drops_footnotes_and_repeated_headers():
    text = '"Shop","Sales"\n"Oak","10"\n"Shop","Sales"\n"Elm","20"\n"Source: till",""\n'
    assert get_rows(parse_table(text)) == SALES_ROWS


@given(st.lists(st.text('ab\\",', max_size=6).map("x{}".format), min_size=1, max_size=4))
def test_fully_quoted_csv_keeps_backslashes(cells):
    rows = [["Path", "Size"], *([cell, "7"] for cell in cells)]
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    assert get_rows(parse_table(text.getvalue())) == rows


CELLS = st.sampled_from(["", "", "a", "b", "Total", "1", "2023", "2024", "# x", "n/a", "x:", "5%"])


@given(
    st.lists(st.lists(CELLS, max_size=6), max_size=9),
    st.builds(LayoutOptions, st.none() | st.booleans(), st.sampled_from([None, 2, "all"])),
)
def test_any_grid_gives_table_or_input_error(rows, options):
    try:
        table = parse_table("\n".join(map(",".join, rows)), options)
    except InputError:
        return
    assert table.columns
    assert all(len(column.codes) == table.size for column in table.columns)
