"""Solving a task manually. The test input of both tasks is INPUT_GRIDS[2]."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from desktop.arc.manual.toolbox import PAINT_TOOL
from desktop.arc.workspace import MANUAL_PLAY_PAGE_INDEX
from engine.arc.actions import Operation
from engine.arc.palette import PALETTE
from tests.desktop.arc.page_driver import INPUT_GRIDS, RED, assert_toolbar_fits, open_page, select_gallery_task


def open_manual_page(user):
    page = open_page(user, MANUAL_PLAY_PAGE_INDEX)
    user.wait_until(lambda: page.episode)
    return page


@pytest.fixture
def page(user):
    return open_manual_page(user)


def click_cell(user, page, cell):
    user.click_widget(page.grid_editor, page.grid_editor.get_cell_center(cell))


def paint_top_row(user, page):
    user.click_action_button(page.toolbox.tool_actions[PAINT_TOOL])
    user.click_action_button(page.toolbox.color_actions[RED])
    user.drag_between_cells(page.grid_editor, (0, 0), (0, 4))


def test_toolbar_fits_default_window_width(user, page):
    assert_toolbar_fits(user.window)


def test_submit_rejects_wrong_grid(user, page):
    user.click_action_button(page.submit_action)
    assert "not the output" in page.message_label.full_text


def test_paint_tool_colors_dragged_cells(user, page):
    paint_top_row(user, page)
    assert page.grid_editor.grid.tolist() == [[RED] * 3, INPUT_GRIDS[2][1]]


def test_undo_restores_previous_grid(user, page):
    paint_top_row(user, page)
    user.press_keys("Ctrl+Z")
    assert (page.grid_editor.grid.tolist(), page.episode.can_redo) == (INPUT_GRIDS[2], True)


def test_submit_accepts_grid_solved_with_fill_and_select_tools(user, page):
    user.press_keys("F", str(RED))
    click_cell(user, page, (0, 0))
    user.press_keys("S")
    click_cell(user, page, (1, 2))
    user.press_keys(str(RED), "Ctrl+Return")
    assert page.message_label.full_text == "✓ Correct! Solved in 2 moves."


def test_digits_button_draws_digit_in_cell(user, page):
    def get_cell_colors():
        image, center = page.grid_editor.grab().toImage(), page.grid_editor.get_cell_center((0, 0))
        return {image.pixelColor(center.x() + x, center.y() + y).name() for x in range(-9, 9) for y in range(-9, 9)}

    assert get_cell_colors() == {QColor(*PALETTE[INPUT_GRIDS[2][0][0]].tolist()).name()}
    user.click_action_button(user.window.arc_workspace.show_digits_action)
    assert len(get_cell_colors()) > 1


def test_submit_reports_missing_test_output(user):
    select_gallery_task(user, 1)
    page = open_manual_page(user)
    user.click_action_button(page.submit_action)
    assert "cannot be checked" in page.message_label.full_text


def test_episode_is_kept_while_another_task_is_open(user, page):
    paint_top_row(user, page)
    select_gallery_task(user, 1)
    assert open_manual_page(user).episode.move_count == 0
    select_gallery_task(user, 0)
    assert open_manual_page(user).episode.move_count == 1


def test_operation_without_selection_shows_message(user, page):
    user.click_action_button(page.toolbox.operation_actions[Operation.FLIP_H])
    assert "needs a selection" in page.message_label.full_text


def test_cells_moved_outside_grid_can_be_moved_back(user, page):
    user.drag_between_cells(page.grid_editor, (0, 0), (1, 0))
    user.press_keys("Left", "Right", "Right")
    assert page.grid_editor.grid.tolist() == [[0, 1, 0], [0, 3, 1]]


def test_paste_fills_column_added_by_crop(user, page):
    user.drag_between_cells(page.grid_editor, (0, 0), (1, 0))
    user.press_keys("Ctrl+C")
    user.drag_between_cells(page.grid_editor, (0, 0), (1, 3))
    user.click_action_button(page.toolbox.operation_actions[Operation.CROP])
    click_cell(user, page, (0, 3))
    user.press_keys("Ctrl+V")
    assert page.grid_editor.grid.tolist() == [[1, 3, 0, 1], [3, 0, 1, 3]]


def test_set_size_button_crops_grid(user, page):
    user.enter_text(page.toolbox.row_count_spin_box, "1")
    user.click_action_button(page.toolbox.set_size_action)
    assert page.grid_editor.grid.tolist() == INPUT_GRIDS[2][:1]


def test_demonstration_pair_highlights_mismatched_cells(user, page):
    QTest.keyClick(page.pair_combo, Qt.Key.Key_Down)
    user.wait_until(lambda: page.episode)
    assert np.array_equal(page.grid_editor.mismatch_mask, np.equal(INPUT_GRIDS[0], 1))
