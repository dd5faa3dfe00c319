"""Asking questions about the medals sample."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from desktop.tables.query.question_panel import PROGRAM_EDITED_MESSAGE
from engine.errors import InputError

CONFIDENT_QUESTION = "How many gold medals did Japan win?"
UNMATCHED_NAME_QUESTION = "How many medals did <b>Narnia</b> win?"


@pytest.fixture
def model_driver(driver, bundled_model):
    """A driver whose window shares the session's bundled model instead of loading it again."""
    driver.question_panel.model_loader.loaded_model = bundled_model
    return driver


def test_first_question_loads_model_and_shows_confident_answer(driver, bundled_model):
    driver.ask_question(CONFIDENT_QUESTION)
    assert driver.question_panel.answer_label.text().startswith("Confident")
    assert (driver.get_answer_heading(), driver.get_answer(), driver.debugger.position) == ("Answer", "20", 2)


def test_link_highlights_linked_cells(model_driver):
    prediction = model_driver.ask_question(CONFIDENT_QUESTION)
    model_driver.question_panel.links_label.linkActivated.emit(str(len(prediction.candidates[0].links) - 1))
    table, highlights = model_driver.get_table(), model_driver.table_view.highlights
    assert [table.get_row(row)[highlights.column_index] for row in highlights.result_mask.nonzero()[0]] == ["Japan"]


def test_unmatched_name_is_shown_as_low_confidence_reason(model_driver):
    model_driver.ask_question(UNMATCHED_NAME_QUESTION)
    assert model_driver.question_panel.answer_label.text().startswith("A guess to check")
    assert "Narnia" in model_driver.question_panel.reasons_label.text()


def test_reasons_beyond_display_limit_are_counted_and_shown_in_tooltip(model_driver, monkeypatch):
    monkeypatch.setattr("desktop.tables.query.question_panel.MAX_DISPLAYED_REASONS", 1)
    reasons = model_driver.ask_question("Which coastal nation of Narnia won most gold?").low_confidence_reasons
    label = model_driver.question_panel.reasons_label
    assert label.text() == f"{reasons[0]} ({len(reasons) - 1} more in the tooltip)"
    assert "coastal" in label.toolTip()


def test_clicking_candidate_opens_it_in_debugger(model_driver):
    prediction = model_driver.ask_question(UNMATCHED_NAME_QUESTION)
    model_driver.user.click_row(model_driver.question_panel.program_table, 1)
    assert model_driver.get_answer_heading().startswith("A guess")
    assert model_driver.editor.program_text.replace("\n", " ") == prediction.candidates[1].program


def test_clicking_beam_node_steps_its_branch_to_that_expression(model_driver):
    panel, user = model_driver.question_panel, model_driver.user
    model_driver.ask_question(CONFIDENT_QUESTION)
    user.click_action_button(panel.show_beam_action)
    index, node = next((index, node) for index, node in enumerate(panel.beam_view.tree.nodes) if not node.is_chosen)
    user.click_widget(panel.beam_view, panel.beam_view.get_node_rect(index).center().toPoint())
    model_driver.wait_until_idle()
    step = model_driver.page.session.trace.get_step_at(model_driver.debugger.position)
    assert (step.text, model_driver.debugger.position) == (node.description, node.depth)


def test_follow_up_edits_program_in_editor(model_driver):
    model_driver.ask_question(CONFIDENT_QUESTION)
    model_driver.ask_question("and China?")
    assert model_driver.get_answer() == "40"
    assert CONFIDENT_QUESTION in model_driver.question_panel.reasons_label.text()


def test_history_repeats_follow_up_with_its_question(model_driver):
    panel = model_driver.question_panel
    for question in (CONFIDENT_QUESTION, "and China?", "How many nations are there?"):
        model_driver.ask_question(question)
    panel.history_menu.item_selected.emit(panel.history_menu.recent_items.read_items()[1])
    model_driver.user.wait_until(lambda: panel.prediction.question == "and China?")
    assert model_driver.get_answer() == "40"


def test_question_asked_while_table_opens_is_answered_on_it(model_driver, tmp_path):
    (path := tmp_path / "shops.csv").write_text("Shop,Sales\nAsh,11\nElm,25\n")
    model_driver.page.open_path(path)
    model_driver.question_panel.ask_question("How many shops are there?")
    model_driver.user.wait_until(lambda: model_driver.question_panel.prediction)
    assert model_driver.question_panel.prediction.answer == [2]


def ask_and_edit_program(driver):
    driver.ask_question(CONFIDENT_QUESTION)
    QTest.keyClick(driver.editor, Qt.Key.Key_End, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(driver.editor, "(count all_rows)")
    driver.wait_until_idle()
    return driver.question_panel


def test_editing_program_clears_answer_banner(model_driver):
    panel = ask_and_edit_program(model_driver)
    assert (panel.answer_label.text(), panel.links_label.isVisible()) == (PROGRAM_EDITED_MESSAGE, False)


def test_undoing_edit_restores_answer_banner(model_driver):
    panel = ask_and_edit_program(model_driver)
    while model_driver.program_panel.has_unsaved_changes:
        model_driver.editor.undo()
    assert panel.answer_label.text().startswith("Confident")


def test_missing_encoder_is_reported_and_debugger_still_works(driver, monkeypatch):
    def raise_missing_encoder(name, progress):
        raise InputError("The text encoder is not on this machine.")

    monkeypatch.setattr("agents.mapo.encoding.encoder_loading.fetch_encoder", raise_missing_encoder)
    driver.submit_question("Who won?")
    driver.user.wait_until(lambda: "text encoder" in driver.user.toast_message)
    driver.user.click_action_button(driver.debugger.step_controls.go_to_end_action)
    assert (driver.question_panel.progress_task.is_busy, driver.debugger.position) == (False, 3)
