"""Copied and exported text must not run as a spreadsheet formula."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from desktop.tables.query import result_exporter
from engine.tables.output.export import format_for_clipboard


@pytest.fixture
def driver(driver):
    driver.paste_table("Note\tN\n=1+1\t-2\n<b>x</b>\t3\n")
    driver.type_program("(hop all_rows r.note-str)")
    return driver


def test_copy_answer_escapes_formulas(driver):
    driver.user.click_action_button(driver.debugger.copy_answer_action)
    driver.user.wait_until(lambda: "Copied" in driver.user.toast_message)
    assert QApplication.clipboard().text() == "'=1+1\n<b>x</b>"


def test_copy_cells_escapes_formulas(driver):
    driver.user.click_widget(driver.table_view.viewport(), QPoint(10, 10))
    driver.user.press_keys("Ctrl+C")
    driver.user.wait_until(lambda: "Copied" in driver.user.toast_message)
    assert QApplication.clipboard().text() == "'=1+1"


def test_export_answer_escapes_formulas(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(result_exporter, "ask_save_path", lambda *_: tmp_path / "answer.csv")
    driver.user.press_keys("Ctrl+E")
    driver.user.wait_until(lambda: "Exported" in driver.user.toast_message)
    assert (tmp_path / "answer.csv").read_text("utf-8-sig") == "Note\n'=1+1\n<b>x</b>\n"


def test_export_menu_writes_report_and_code_of_current_program(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(result_exporter, "ask_save_path", lambda *arguments: tmp_path / f"export.{arguments[-1]}")
    menu = driver.debugger.export_menu
    for action in menu.actions()[1:]:
        menu.popup(QPoint())
        driver.click_menu_item(menu, action.text())
    expected_texts = {"md": "(hop all_rows r.note-str)", "sql": "SELECT", "py": "import pandas"}
    driver.user.wait_until(lambda: all((tmp_path / f"export.{suffix}").exists() for suffix in expected_texts))
    for suffix, text in expected_texts.items():
        assert text in (tmp_path / f"export.{suffix}").read_text("utf-8")


def test_format_for_clipboard_escapes_formulas_but_not_negative_numbers():
    assert format_for_clipboard([["-1,200.5", "-2+3", " @x", -4]]) == "-1,200.5\t'-2+3\t' @x\t-4"
