"""Teaching on the medals sample."""

import pytest
from PySide6.QtCore import QPoint

from agents.mapo.teaching.corrections import CorrectionStore

QUESTION = "How many shiny ones has Japan?"
PROGRAM = '(filter_= all_rows ["Japan"] r.nation-str) (hop v0 r.silver-num)'


@pytest.fixture
def driver(driver, bundled_model):
    driver.question_panel.model_loader.loaded_model = bundled_model
    return driver


def click_teach_item(driver, index):
    (menu := driver.question_panel.teach_menu).popup(QPoint())
    driver.click_menu_item(menu, menu.actions()[index].text())


def wait_for_new_answer(driver, trigger):
    panel = driver.question_panel
    previous_prediction = panel.prediction
    trigger()
    driver.user.wait_until(lambda: panel.prediction is not previous_prediction)
    return panel.prediction.answer


def test_taught_program_answers_question_until_undone(driver):
    untaught_answer = driver.ask_question(QUESTION).answer
    driver.editor.setPlainText(PROGRAM)
    assert wait_for_new_answer(driver, lambda: click_teach_item(driver, 0)) == [12] != untaught_answer
    click_teach_item(driver, 2)
    dialog = driver.user.get_visible_dialog()
    driver.user.wait_until(dialog.correction_table.topLevelItemCount)
    assert wait_for_new_answer(driver, lambda: driver.user.click_widget(dialog.undo_button)) == untaught_answer
    assert CorrectionStore().list_corrections() == []


def test_link_dialog_links_phrase_to_selected_cell(driver):
    driver.ask_question("How many gold medals did Nippon win?")
    driver.table_view.setCurrentIndex(driver.table_view.model().index(2, 1))
    click_teach_item(driver, 1)
    dialog = driver.user.get_visible_dialog()
    driver.user.enter_text(dialog.phrase_combo.lineEdit(), "Nippon")
    assert wait_for_new_answer(driver, dialog.accept) == [20]


def test_link_dialog_stays_open_and_names_missing_cell(driver):
    click_teach_item(driver, 1)
    dialog = driver.user.get_visible_dialog()
    dialog.phrase_combo.setCurrentText("Nippon")
    dialog.cell_combo.setCurrentText("Jpan")
    dialog.accept()
    driver.user.wait_until(dialog.error_label.isVisible)
    assert "Jpan" in dialog.error_label.text()
    dialog.reject()
