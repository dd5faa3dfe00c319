import random

import numpy as np
import pytest

from engine.tables.language.interpreter import run_program
from engine.tables.model import columns
from engine.tables.model.table import Table

ROW_COUNT = columns.IDENTIFIER_SAMPLE_SIZE


def get_suffixes(cells):
    return set(Table.from_rows(["value"], [[cell] for cell in cells]).get_column_format(0).typed_columns)


def generate_hashes():
    rng = random.Random(0)
    return [f"{rng.getrandbits(128):x}" for _ in range(ROW_COUNT)]


def test_long_column_of_hashes_is_text_only():
    assert get_suffixes(generate_hashes()) == {"str"}


def test_numbers_among_hashes_are_read():
    assert "num" in get_suffixes(generate_hashes() + ["12.5"] * (ROW_COUNT // 3))


def test_long_column_of_codes_with_one_pattern_has_numbers():
    assert "num" in get_suffixes([f"SO-{index:05}" for index in range(ROW_COUNT)])


@pytest.mark.parametrize("cells", [["3", "-2", "3.0", "0", "7"], ["1", "1.5", "2"], ["1", "900"]])
def test_levels_of_long_column_are_its_sorted_numbers(cells, monkeypatch):
    monkeypatch.setattr(columns, "MIN_ARROW_TEXTS", 1)
    column = Table.from_rows(["value"], [[cell] for cell in cells]).get_column_format(0).typed_columns["num"]
    numbers = list(map(float, cells))
    assert column.numbers.tolist() == np.unique(numbers).tolist()
    assert column.numbers[column.codes].tolist() == numbers


def test_serial_day_numbers_under_date_header_are_dates():
    table = Table.from_rows(["OrderDate"], [["45292.75"], [""], ["36585"]])
    assert run_program(table, "(hop all_rows r.orderdate-date)").get_answer() == ["2024-01-01", "2000-02-29"]
    assert run_program(table, "(hour r.orderdate-date) (max all_rows v0)").get_answer() == [18]


@pytest.mark.parametrize(("header", "cell"), [("Sales to date", "45292"), ("Salary", "45292"), ("Date", "12")])
def test_other_numbers_are_not_serial_dates(header, cell):
    assert "date" not in Table.from_rows([header], [[cell], ["45300"]]).get_column_format(0).typed_columns
