"""Sorting and searching the grid."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtWidgets import QApplication

from desktop.tables.state.row_arrangement import RowArrangement, SortKey, arrange_rows
from engine.tables.model.table import Table


def sort_cells(cells, is_descending=False):
    table = Table.from_rows(["Id", "Value"], [[f"item {index}", cell] for index, cell in enumerate(cells)])
    return [table.get_row(row)[1] for row in arrange_rows(table, RowArrangement(SortKey(1, is_descending)))]


@pytest.mark.parametrize(
    "expected",
    [
        ["$9", "$80", "$1,200"],
        ["apple", "Éclair", "Zest"],
        ["9 May 2019", "3 April 2020", "1 June 2020"],
        ["2024-01-05 09:30", "2024-01-05 14:00", "2024-01-06 01:00"],
        ["900 g", "2 kg", "11 kg"],
    ],
)
def test_sort_follows_column_format(expected):
    assert sort_cells(expected[::-1]) == expected


@settings(max_examples=20)
@given(st.lists(st.integers(1000, 1009), min_size=2, max_size=6), st.booleans())
def test_sort_puts_blank_cells_last_in_either_direction(numbers, is_descending):
    expected = [*map(str, sorted(numbers, reverse=is_descending)), ""]
    assert sort_cells(["", *map(str, numbers)], is_descending) == expected


def test_sort_keeps_summary_row_last():
    table = Table.from_rows(["Shop", "Sales"], [["Ash", "11"], ["Elm", "25"], ["Fir", "7"], ["Total", "43"]])
    assert arrange_rows(table, RowArrangement(SortKey(1, True))).tolist() == [1, 0, 2, 3]


def test_search_requires_every_word_and_ignores_case_and_accents():
    table = Table.from_rows(["Item", "Shop"], [["Café", "Ash"], ["Tea", "Ash"], ["cafe latte", "Elm"]])
    assert arrange_rows(table, RowArrangement(search_text="CAFE ash")).tolist() == [0]


def test_sort_and_search_change_displayed_rows_but_not_answer(driver):
    driver.paste_table("Shop\tSales\nAsh\t11\nElm east\t7\nElm west\t25\n")
    driver.type_program("(first all_rows) (hop v0 r.shop-str)")
    driver.table_panel.show_column_menu(1)
    driver.click_menu_item(QApplication.activePopupWidget(), "Sort descending")
    driver.user.enter_text(driver.table_panel.arrangement_controls.search_edit, "elm")
    assert (driver.get_displayed_cells(0), driver.get_answer()) == (["Elm west", "Elm east"], "Ash")


def test_opening_another_table_clears_search(driver):
    driver.user.enter_text(driver.table_panel.arrangement_controls.search_edit, "japan")
    driver.paste_table("Shop\tSales\nAsh\t11\nElm\t7\n")
    assert driver.get_displayed_cells(0) == ["Ash", "Elm"]
