"""Groups, rankings and Booleans in the stepper."""

import numpy as np
import pytest
from PySide6.QtCore import QRectF

from desktop.tables.grid.band_bar import list_bands
from desktop.tables.grid.cell_highlights import ROW_KEPT, CellHighlights
from desktop.tables.grid.result_view import compute_bar_rect
from desktop.tables.state.trace import trace_program
from engine.tables.model.table import Table

SALES_TSV = "Shop\tRegion\tSales\nAsh\tSouth\t11\nElm\tNorth\t25\nFir\tSouth\t7\nOak\tNorth\t90\nYew\tWest\t40\n"
HEADER, *ROWS = (line.split("\t") for line in SALES_TSV.splitlines())
TABLE = Table.from_rows(HEADER, ROWS)
TOTAL_BY_REGION = "(group all_rows r.region-str) (sum v0 r.sales-num)"


def test_group_bands_collapse_into_result_table(driver):
    driver.paste_table(SALES_TSV)
    driver.program_panel.set_program("", TOTAL_BY_REGION)
    driver.wait_until_idle()
    driver.user.click_action_button(driver.debugger.step_controls.step_action)
    assert driver.get_displayed_cells(0) == ["Elm", "Oak", "Ash", "Fir", "Yew"]
    driver.user.click_action_button(driver.debugger.step_controls.step_action)
    view = driver.table_panel.result_view
    assert (view.isVisible(), view.preview.rows) == (True, [["North", 115], ["South", 18], ["West", 40]])
    view.collapse_animation.setCurrentTime(1)
    assert view.rowHeight(0) > view.rowHeight(2)
    view.collapse_animation.setCurrentTime(view.collapse_animation.duration())
    assert view.rowHeight(0) == view.rowHeight(2)


def test_bands_follow_order_of_ranked_groups():
    step = trace_program(TABLE, f"{TOTAL_BY_REGION} (top v1 [2] v1)").steps[-1]
    assert list_bands(step.result) == [(0, "North", 2), (2, "West", 1)]


def test_group_keeps_its_color_after_ranking():
    preview = trace_program(TABLE, f"{TOTAL_BY_REGION} (bottom v1 [2] v1)").previews[-1]
    assert ([row[0] for row in preview.rows], preview.group_ids) == (["South", "West"], [1, 2])


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (TOTAL_BY_REGION, {1: [115, 18, 40]}),
        (f"{TOTAL_BY_REGION} (top v1 [2] v1) (select v2 r.region-str)", {1: [115, 40]}),
        ("(sort_asc all_rows r.sales-num) (head v0 [2]) (select v1 r.sales-num r.shop-str)", {0: [7, 11]}),
        ("(top all_rows [2] r.sales-num)", {2: [90, 40]}),
        ("(sort_asc all_rows r.shop-str) (select v0 r.shop-str r.sales-num)", {}),
    ],
)
def test_chart_shows_aggregates_or_ranking_column(program, expected):
    preview = trace_program(TABLE, program).previews[-1]
    assert {index: values.tolist() for index, values in preview.chart_values.items()} == expected


def test_bars_extend_from_zero_in_both_directions():
    rects = [compute_bar_rect(np.array([30, -10, np.nan]), index, QRectF(0, 0, 80, 20)) for index in range(3)]
    assert [(rect.left(), rect.right()) for rect in rects] == [(20, 80), (0, 20), (20, 20)]


@pytest.mark.parametrize(("is_user_sorted", "expected"), [(False, [3, 4, 0]), (True, [0, 3, 4])])
def test_ranked_rows_come_first_unless_user_sorts(is_user_sorted, expected):
    highlights = CellHighlights(TABLE, trace_program(TABLE, "(top all_rows [3] r.sales-num)").steps[0])
    assert highlights.order_rows(np.array([0, 3, 4]), is_user_sorted).tolist() == expected


def test_share_keeps_only_rows_of_its_numerator():
    step = trace_program(TABLE, "(filter_> all_rows [30] r.sales-num) (share all_rows v0)").steps[-1]
    assert np.flatnonzero(CellHighlights(TABLE, step).row_states == ROW_KEPT).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(filter_> all_rows [99] r.sales-num) (any v0)", "No"),
        ("(count all_rows) (is_> v0 [2])", "Yes"),
        ("(min all_rows r.sales-num) (count all_rows) (combine v0 v1)", "7, 5"),
        (TOTAL_BY_REGION, "A table of 3 rows"),
    ],
)
def test_answer_text_summarizes_booleans_and_tables(program, expected):
    assert trace_program(TABLE, program).answer_text == expected
