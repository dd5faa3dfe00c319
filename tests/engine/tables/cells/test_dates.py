import datetime

import pytest

from tests.engine.tables.examples import make_table, read_column_values, run_on_column, select_rows


@pytest.mark.parametrize(
    "cell",
    "1985-02-24|1985/2/24|24/02/1985|2/24/85|24.02.1985|24-Feb-85|February 24th, 1985|Sun, 24 Feb 1985|"  # noqa: SIM905
    "24. Februar 1985|24 de febrero de 1985|1985年2月24日|1985년 2월 24일|1985-02-24T09:30:00Z|2/24/1985 9:30 PM".split(
        "|"
    ),
)
def test_date_formats_are_parsed(cell):
    assert read_column_values([cell], "date") == ["1985-02-24"]


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (["01/02/1985", "24/02/1985"], ["1985-02-01", "1985-02-24"]),
        (["01/02/1985", "02/24/1985"], ["1985-01-02", "1985-02-24"]),
        (["24/02/1985", "03/25/1985"], ["1985-02-24", "1985-03-25"]),
        (["1990", "May 1990", "27 September", "March"], [1990, "1990-05-xx", "xxxx-09-27", "xxxx-03-xx"]),
        (["1999-00", "2001-02", "2012-13"], None),
        (["1500", "35", "72000"], None),
        (["31/31/2020"], None),
    ],
)
def test_date_format_is_inferred_from_whole_column(cells, dates):
    assert read_column_values(cells, "date") == dates


def read_numbers(header, cells):
    column = make_table(header, cells).get_column_format(1).typed_columns["num"]
    return [column.numbers[code] if code >= 0 else None for code in column.codes]


def test_two_digit_birth_year_is_not_in_the_future():
    year = datetime.date.today().year
    cells = [f"24/03/{(year + offset) % 100:02}" for offset in (1, -1)]
    assert run_on_column("Date of birth", cells, "(hop all_rows DATE)").get_answer() == [
        f"{year - 99}-03-24",
        f"{year - 1}-03-24",
    ]
    assert select_rows("Date of birth", cells, f'(filter_= all_rows ["{cells[0]}"] DATE)') == [0]


@pytest.mark.parametrize(
    ("header", "years", "expected"),
    [
        ("Due", [30, 45, 55], [2030, 2045, 2055]),
        ("Day", [98, 24, 35], [1998, 2024, 2035]),
        ("Day", [48, 62, 88], [1948, 1962, 1988]),
    ],
)
def test_two_digit_years_follow_the_header_and_the_column(header, years, expected):
    assert read_numbers(header, [f"24/03/{year}" for year in years]) == expected
