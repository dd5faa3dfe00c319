"""The Sokoban editor, driven with the mouse and the keyboard."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QDialogButtonBox

from desktop.maze.dialogs.sokoban_editor import SokobanEditorDialog
from engine.sokoban.levels import format_levels, parse_levels, read_bundled_levels, read_levels
from engine.sokoban.rules import BOX, TARGET

LEVELS = parse_levels("; Room\n#######\n#     #\n# @$. #\n#     #\n#     #\n#######\n\n#####\n#@$.#\n#####\n")
MODULE = "desktop.maze.dialogs.sokoban_editor"


@pytest.fixture
def driver(launch):
    return launch()


@pytest.fixture
def editor(driver):
    editor = SokobanEditorDialog(LEVELS, driver.window)
    editor.open()
    driver.wait_until(lambda: editor.canvas.drawn_frame_count)
    return editor


def get_train_button(editor):
    return editor.button_box.button(QDialogButtonBox.StandardButton.Ok)


def paint_cell(driver, editor, kind, cell):
    driver.click_action_button(editor.brush_actions[kind])
    driver.click_widget(editor.canvas, editor.canvas.get_cell_center(cell))


def test_box_without_target_blocks_training_and_saving(driver, editor):
    paint_cell(driver, editor, BOX, (3, 2))
    assert "2 boxes and 1 target" in editor.validation_label.text()
    assert not get_train_button(editor).isEnabled()
    assert not editor.save_button.isEnabled()


def test_train_button_returns_edited_collection(driver, editor):
    paint_cell(driver, editor, BOX, (3, 2))
    paint_cell(driver, editor, TARGET, (3, 4))
    results = []
    editor.finished.connect(lambda result: results.append((result, editor.levels)))
    driver.click_widget(get_train_button(editor))
    expected = LEVELS[0].replace_cell((3, 2), BOX).replace_cell((3, 4), TARGET), LEVELS[1]
    assert results == [(QDialog.DialogCode.Accepted, expected)]


def test_cornered_box_is_reported_from_another_level(driver, editor):
    paint_cell(driver, editor, BOX, (1, 1))
    paint_cell(driver, editor, TARGET, (3, 4))
    QTest.keyClick(editor.level_spin_box, Qt.Key.Key_Up)
    assert editor.grid == LEVELS[1]
    assert "Level 1: The box at row 2, column 2 is in a corner" in editor.validation_label.text()


def test_undo_reverts_a_whole_stroke(driver, editor):
    driver.drag_between_cells(editor.canvas, (4, 1), (4, 4))
    assert editor.grid.rows[4] == "##### #"
    driver.click_action_button(editor.undo_action)
    assert editor.levels == LEVELS
    assert not editor.undo_action.isEnabled()


def test_stroke_that_changes_nothing_is_not_an_undo_step(driver, editor):
    driver.drag_between_cells(editor.canvas, (0, 0), (0, 4))
    assert not editor.undo_action.isEnabled()


def test_shrinking_removes_cursor_outside_level(driver, editor):
    editor.canvas.set_hovered_cell((5, 6))
    driver.enter_text(editor.size_spin_boxes[0], "4\r")
    QTest.keyClick(editor.canvas, Qt.Key.Key_Space)
    assert (editor.grid.rows, editor.canvas.hovered_cell) == (LEVELS[0].rows[:4], None)


def test_add_and_remove_level_change_collection(driver, editor):
    driver.click_action_button(editor.add_action)
    assert [level.shape for level in editor.levels] == [(6, 7), (10, 10), (3, 5)]
    driver.click_action_button(editor.remove_action)
    assert editor.levels == LEVELS


def test_random_replaces_only_shown_level(driver, editor):
    driver.click_action_button(editor.random_action)
    assert [level.shape for level in editor.levels] == [(10, 10), (3, 5)]


def test_opened_collection_is_saved_unchanged(driver, editor, tmp_path, monkeypatch):
    (source := tmp_path / "source.xsb").write_text(format_levels(read_bundled_levels()))
    monkeypatch.setattr(f"{MODULE}.QFileDialog.getOpenFileName", lambda *_, **__: (str(source), ""))
    monkeypatch.setattr(f"{MODULE}.ask_save_path", lambda *_: tmp_path / "saved.xsb")
    driver.click_action_button(editor.open_action)
    driver.click_widget(editor.save_button)
    assert read_levels(tmp_path / "saved.xsb") == read_bundled_levels()


def test_invalid_file_shows_error_and_keeps_levels(editor, tmp_path):
    (path := tmp_path / "open.xsb").write_text("#####\n#@$.\n#####\n")
    editor.open_file(path)
    assert "can leave at line 2, column 5" in editor.validation_label.text()
    assert editor.levels == LEVELS
