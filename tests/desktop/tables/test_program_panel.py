"""Editing, completing and saving programs."""

from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from desktop.tables.program import program_panel
from engine.data_directory import get_data_directory
from engine.tables.datasets.samples import SAMPLE_DIRECTORY
from engine.tables.language.completion import get_completions
from engine.tables.model.table import Table
from tests.desktop.tables.page_driver import QueryPageDriver

SPACE_PROBES_SAMPLE_INDEX = 2


def test_tab_accepts_completions_into_valid_program(driver):
    driver.type_program("(filter_= ")
    for prefix in ("", "", "jap", "", "(cou", ""):
        QTest.keyClicks(driver.editor, prefix)
        driver.wait_until_idle()
        assert driver.editor.completion_popup.isVisible()
        driver.user.press_keys("Tab")
        driver.wait_until_idle()
    assert driver.editor.program_text == '(filter_= all_rows ["Japan"] r.nation-str)(count v0)'
    assert driver.get_answer() == "1"


@pytest.mark.parametrize(
    ("text_with_cursor", "expected_labels"),
    [
        ("(sum all_rows ^", ["r.size-num"]),
        ("(first all_rows) (last ^", ["all_rows", "v0"]),
        ('(filter_in all_rows ["key (tur)^', ['"Turkey (TUR)"']),
        ("(filter_> all_rows [1^] r.size-num)", ["14"]),
        ('(filter_in all_rows ["Peru" "^"] r.land-str)', ['"Turkey (TUR)"', '"Peru"']),
        ("(nonsense ^", []),
        ("; (cou^", []),
    ],
)
def test_get_completions_lists_only_valid_tokens(text_with_cursor, expected_labels):
    table = Table.from_rows(["Land", "Size"], [["Turkey (TUR)", "3"], ["Peru", "14"]])
    completions = get_completions(table, text_with_cursor.replace("^", ""), text_with_cursor.index("^"))
    assert [completion.label for completion in completions] == expected_labels


@pytest.mark.parametrize(
    ("platform", "key", "modifier"),
    [
        ("linux", Qt.Key.Key_Space, Qt.KeyboardModifier.ControlModifier),
        ("darwin", Qt.Key.Key_Escape, Qt.KeyboardModifier.AltModifier),
    ],
)
def test_platform_shortcut_opens_completions(launch, monkeypatch, platform, key, modifier):
    monkeypatch.setattr(program_panel, "sys", SimpleNamespace(platform=platform))
    driver = QueryPageDriver(launch())
    driver.type_program("(count all_rows)")
    assert not driver.editor.completion_popup.isVisible()
    QTest.keyClick(driver.editor, key, modifier)
    driver.wait_until_idle()
    assert driver.editor.completion_popup.isVisible()


def enter_misspelled_program(driver):
    """The emoji is two UTF-16 code units, so Qt's offsets after it differ from Python's."""
    driver.editor.insertPlainText("; 🥇\n")
    driver.editor.replace_span((4, len(driver.editor.program_text)), "(sum all_rows r.glod-num)")
    driver.wait_until_idle()


def test_unknown_column_is_underlined(driver):
    enter_misspelled_program(driver)
    assert [selection.cursor.selectedText() for selection in driver.editor.extraSelections()] == ["r.glod-num"]


def test_suggestion_button_corrects_unknown_column(driver):
    enter_misspelled_program(driver)
    driver.user.click_action_button(driver.program_panel.apply_suggestion_action)
    assert driver.get_answer() == "238"


def test_edited_program_runs_on_next_opened_table(driver):
    driver.type_program("(count all_rows)")
    driver.drop_file(SAMPLE_DIRECTORY / "orders.csv")
    assert driver.get_answer() == "16"


def test_canceling_save_prompt_keeps_program_and_window(driver, monkeypatch):
    driver.type_program("(count all_rows)")
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: QMessageBox.StandardButton.Cancel)
    driver.page.samples_menu.actions()[SPACE_PROBES_SAMPLE_INDEX].trigger()
    assert not driver.user.window.close()
    assert driver.get_answer() == "15"


def test_save_prompt_writes_program_that_reopens(driver, tmp_path, monkeypatch):
    driver.type_program("(count all_rows)")
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: QMessageBox.StandardButton.Save)
    monkeypatch.setattr(program_panel, "ask_save_path", lambda *_: tmp_path / "count.program")
    driver.page.samples_menu.actions()[SPACE_PROBES_SAMPLE_INDEX].trigger()
    assert driver.get_answer() == "Mariner 4"
    driver.drop_file(tmp_path / "count.program")
    assert driver.get_answer() == "18"


def test_forced_close_writes_unsaved_program_to_data_directory(driver):
    driver.type_program("(count")
    driver.user.window.force_close()
    assert [path.read_text() for path in get_data_directory().glob("unsaved-*")] == ["(count"]
