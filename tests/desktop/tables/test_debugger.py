"""Stepping through a program. The page opens on the medals sample with a three-step program."""

from desktop.tables.grid.cell_highlights import ROW_DROPPED, ROW_KEPT, ROW_UNUSED
from engine.tables.datasets.samples import SAMPLE_QUESTIONS_PATH, SAMPLES
from engine.tables.datasets.wtq import parse_questions
from engine.tables.language.functions import PAPER_FUNCTIONS
from engine.tables.language.interpreter import run_program
from engine.tables.readers.loading import read_table


def test_sample_examples_use_every_function():
    runs = [run_program(read_table(sample.path), example.program) for sample in SAMPLES for example in sample.examples]
    assert {step.function.name for run in runs for step in run.steps} >= set(PAPER_FUNCTIONS)


def test_sample_questions_cover_every_sample_table():
    questions = parse_questions(SAMPLE_QUESTIONS_PATH.read_text("utf-8"), "questions")
    assert {question.table for question in questions} == {sample.file for sample in SAMPLES}


def test_step_button_highlights_kept_rows(driver):
    assert (driver.debugger.position, driver.get_rows_in_state(ROW_KEPT)) == (0, [])
    driver.user.click_action_button(driver.debugger.step_controls.step_action)
    assert driver.get_rows_in_state(ROW_KEPT) == [4, 5, 6, 8, 9, 13, 14]


def test_argmax_step_highlights_dropped_rows_and_used_cells(driver):
    driver.user.press_keys("F8", "F8")
    assert driver.get_rows_in_state(ROW_KEPT) == [6]
    assert driver.get_rows_in_state(ROW_DROPPED) == [4, 5, 8, 9, 13, 14]
    assert len(driver.get_rows_in_state(ROW_UNUSED)) == 8
    highlights = driver.table_view.highlights
    assert (highlights.column_index, highlights.used_mask.sum()) == (6, 7)


def test_last_step_highlights_result_cell(driver):
    driver.user.press_keys("F9")
    assert driver.table_view.highlights.result_mask.nonzero()[0].tolist() == [6]
    assert driver.get_answer() == "Great Britain"


def test_start_key_returns_to_position_zero(driver):
    driver.user.press_keys("F9", "F6")
    assert (driver.debugger.position, driver.get_rows_in_state(ROW_KEPT)) == (0, [])


def test_clicking_step_shows_variables_at_that_position(driver):
    step_list, variable_table = driver.debugger.step_list, driver.debugger.variables_panel.variable_table
    driver.user.click_widget(step_list.viewport(), step_list.visualItemRect(step_list.item(1)).center())
    assert variable_table.topLevelItem(1).text(3).startswith("rows 5, 6")
    assert variable_table.topLevelItem(2).text(3) == "step 2 assigns it"


def test_step_key_works_after_switching_workspaces(driver):
    driver.user.press_keys("Ctrl+4", "Ctrl+2", "F8")
    assert driver.debugger.position == 1


def test_editing_step_reruns_program_from_that_step(driver):
    first_result = driver.page.session.trace.steps[0].result
    start = driver.editor.program_text.index("argmax")
    driver.editor.replace_span((start, start + len("argmax")), "argmin")
    assert (driver.get_answer(), driver.debugger.position) == ("Spain", 2)
    assert driver.page.session.trace.steps[0].result is first_result


def test_empty_answer_names_emptying_step(driver):
    driver.type_program("(first all_rows) (filter_> v0 [99] r.gold-num) (hop v1 r.nation-str)")
    assert driver.get_answer() == "Empty from step 2 on"
