"""The run settings dialog and the maze editor."""

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QMessageBox

from desktop.maze.dialogs.run_settings import RunSettingsDialog
from engine.maze.rules import FLOOR, WALL
from engine.maze.text_format import read_maze

OK_BUTTON = QDialogButtonBox.StandardButton.Ok


@pytest.fixture
def settings_dialog(driver):
    driver.click_action_button(driver.maze_workspace.world_actions.settings_action)
    return driver.get_visible_dialog()


@pytest.fixture
def editor(driver):
    driver.click_action_button(driver.maze_workspace.world_actions.edit_action)
    editor = driver.get_visible_dialog()
    driver.wait_until(lambda: editor.canvas.drawn_frame_count)
    return editor


def paint_corridor(driver, editor):
    """Paint floor in column 2, from row 2 to row 8."""
    driver.click_action_button(editor.brush_actions[FLOOR])
    driver.drag_between_cells(editor.canvas, (2, 2), (8, 2))


def test_settings_dialog_validates_a_field_as_it_is_typed(driver, settings_dialog):
    driver.enter_text(settings_dialog.settings_form.field_editors["size"], "8")
    assert "Size must be odd" in settings_dialog.error_label.text()
    assert not settings_dialog.button_box.button(OK_BUTTON).isEnabled()
    driver.enter_text(settings_dialog.settings_form.field_editors["size"], "9")
    assert settings_dialog.button_box.button(OK_BUTTON).isEnabled()


def test_settings_dialog_rejects_an_environment_without_images(driver, settings_dialog):
    combo_box = settings_dialog.environment_combo
    driver.enter_text(combo_box.lineEdit(), "CartPole-v1\r")
    driver.wait_until(lambda: "not an image" in settings_dialog.error_label.text())
    assert settings_dialog.isVisible()
    driver.enter_text(combo_box.lineEdit(), combo_box.itemText(0))
    assert settings_dialog.error_label.text() == ""


def test_settings_dialog_starts_a_run_with_the_entered_settings(driver, settings_dialog):
    driver.enter_text(settings_dialog.settings_form.field_editors["size"], "9")
    settings_dialog.settings_form.field_editors["agent"].setFocus()
    driver.wait_until(settings_dialog.isActiveWindow)
    driver.press_keys("Down")
    driver.click_widget(settings_dialog.button_box.button(OK_BUTTON))
    score_view = driver.run_panels.tree_panel.score_view
    driver.wait_until(
        lambda: not driver.window.findChildren(RunSettingsDialog) and driver.snapshot and score_view.score_rows
    )
    assert driver.maze_workspace.live_run.manifest.name == "perfect 9x9, DQN"
    assert [name for name, _ in score_view.score_rows] == ["up", "down", "left", "right"]


def test_editor_rejects_a_blocked_maze_until_undo(driver, editor):
    driver.click_widget(editor.canvas, editor.canvas.get_cell_center(editor.maze.shortest_route[3].cell))
    assert "no way through" in editor.validation_label.text()
    assert not editor.button_box.button(OK_BUTTON).isEnabled()
    driver.click_action_button(editor.undo_action)
    assert editor.button_box.button(OK_BUTTON).isEnabled()


def test_editor_paints_at_the_keyboard_cursor(editor):
    cell = editor.maze.shortest_route[0].cell
    editor.canvas.set_hovered_cell((1, 1))
    for key in (Qt.Key.Key_Down if cell == (2, 1) else Qt.Key.Key_Right, Qt.Key.Key_Space):
        QTest.keyClick(editor.canvas, key)
    assert editor.maze[cell] == WALL


def test_editor_stays_open_on_enter_and_on_a_declined_discard(driver, editor):
    paint_corridor(driver, editor)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    assert editor.isVisible()
    QTimer.singleShot(
        0, lambda: driver.click_widget(editor.findChild(QMessageBox).button(QMessageBox.StandardButton.No))
    )
    QTest.keyClick(editor, Qt.Key.Key_Escape)
    assert editor.isVisible()


def test_edited_maze_is_trained_on_and_saved(driver, editor, tmp_path, monkeypatch):
    paint_corridor(driver, editor)
    edited_maze = editor.maze
    assert [edited_maze[row, 2] for row in range(2, 9)] == [FLOOR] * 7
    driver.click_widget(editor.button_box.button(OK_BUTTON))
    driver.wait_until(lambda: driver.snapshot)
    monkeypatch.setattr("desktop.maze.dialogs.maze_editor.ask_save_path", lambda *_: tmp_path / "edited.txt")
    driver.press_keys("Ctrl+S")
    assert driver.run_panels.maze_view.maze == read_maze(tmp_path / "edited.txt") == edited_maze
