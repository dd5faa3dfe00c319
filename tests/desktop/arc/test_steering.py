"""Inspecting and steering runs on the `cells` action set."""

import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest

from agents.catalogue import build_learner, get_run_note
from agents.dreamer.manifests import build_manifest
from agents.dreamer.settings import SELECTOR_DEFAULTS, ArcSettings
from agents.run_lifecycle import start_run
from desktop.arc.gallery.solved_runs import find_hashes_solved_without_test_hints
from desktop.arc.training.attempt_cards import PREDICTION_CARD_INDEX, build_attempt_cards
from desktop.arc.training.attempt_panel import AttemptPanel
from desktop.arc.training.window_settings import WindowSettings
from desktop.arc.workspace import MANUAL_PLAY_PAGE_INDEX, SOLUTION_PAGE_INDEX
from desktop.side_by_side.spec import MemberSpec, SideBySideSpec
from desktop.widgets.controls.settings_form import SettingsForm
from engine.arc.tasks import parse_task
from engine.data_directory import get_data_directory, get_runs_directory
from engine.runs.edit_log import EditLog
from engine.runs.run_directory import RunDirectory, find_runs
from engine.runs.run_table import EDITS_COLUMN, RunScanner
from tests.desktop.arc.page_driver import INPUT_GRIDS, create_recoloring_json, open_page
from tests.desktop.window_driver import LEFT_BUTTON

RED_TASK = parse_task("<b>red", create_recoloring_json())
CELL_SETTINGS = ArcSettings(search_state_count=1)
TEST_GRID_INDEX = 2


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    """The data directory of a finished run on RED_TASK, and the run's last snapshot."""
    directory = tmp_path_factory.mktemp("finished_run")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("LOOKAHEAD_HOME", str(directory))
        runner = start_run(build_manifest(CELL_SETTINGS, RED_TASK))
        runner.run(should_stop=runner.is_done)
    return directory, runner.create_view().snapshot


@pytest.fixture
def page(finished_run, user):
    """The training page, paused on a finished run. At one round a second, a resumed run costs little."""
    shutil.copytree(finished_run[0], get_data_directory(), dirs_exist_ok=True)
    user.window.open_target(RunDirectory.open_existing(next(get_runs_directory().glob("*/run.json")).parent))
    page = user.window.arc_workspace.training_page
    page.run_controls.speed_slider.setValue(0)
    user.wait_until(lambda: page.panels.episode_panel.displayed_attempt)
    return page


@pytest.fixture
def attempt_panel(finished_run, qtbot):
    qtbot.addWidget(panel := AttemptPanel(QAction(checkable=True)))
    panel.show_attempts(RED_TASK, finished_run[1].cells, 0, "")
    return panel


def click_test_prediction(attempt_panel, cell):
    strip = attempt_panel.grid_strip
    QTest.mouseClick(strip, LEFT_BUTTON, pos=strip.get_cell_center(TEST_GRID_INDEX, PREDICTION_CARD_INDEX, cell))


def read_stored_edits(member):
    return [recorded.edit for recorded in EditLog(member.last_runner.run_directory.edits_path).edits]


def paint_cells(user, play_page, cells):
    user.wait_until(lambda: play_page.episode)
    for cell in cells:
        user.click_widget(play_page.grid_editor, play_page.grid_editor.get_cell_center(cell))


def test_test_input_shows_heat_map_of_selection_and_prediction(attempt_panel):
    _, heat_card, attempt_card, _ = attempt_panel.grid_strip.card_groups[TEST_GRID_INDEX]
    assert np.array_equal(heat_card.grid > 0.5, np.equal(INPUT_GRIDS[2], 1))
    assert np.array_equal(attempt_card.grid, RED_TASK.test_outputs[0])


def test_heat_map_is_zero_where_no_source_changes_color():
    pair = {"input": [[1, 2], [2, 3]], "output": [[2, 2], [2, 2]]}
    task = parse_task("fill", {"train": [pair], "test": [pair]})
    learner = build_learner(build_manifest(CELL_SETTINGS, task))
    while not learner.create_snapshot().cells.attempts:
        learner.step()
    heat_card = build_attempt_cards(task, learner.create_snapshot().cells, 0, 0, None)[0][1]
    assert (heat_card.grid > 0).tolist() == [[True, False], [False, True]]


def test_clicking_predicted_cell_explains_it(attempt_panel):
    click_test_prediction(attempt_panel, (1, 2))
    explanation = attempt_panel.operation_label.full_text
    assert explanation.startswith("Row 2, column 3 is red. Step 1 painted it")
    assert "Source: red. Conditions: " in explanation


def test_solution_page_counts_arcle_steps(user, page):
    table = open_page(user, SOLUTION_PAGE_INDEX).step_table
    user.wait_until(table.topLevelItemCount)
    assert [table.topLevelItem(1).text(column) for column in (1, 3, 4)] == ["Paint", "2", "1"]


def test_side_by_side_shows_the_round_that_holds_the_requested_step(finished_run, launch):
    user, (run,) = launch(), find_runs([finished_run[0]])
    step = run.last_checkpoint_step - 1
    user.press_keys("Ctrl+4")
    user.runs_workspace.show_side_by_side(SideBySideSpec("", (MemberSpec("Run", run),), step))
    page = user.runs_workspace.side_by_side_page
    page.run_controls.set_paused(True)
    user.wait_until(lambda: page.group.is_at_target)
    assert page.group.views[0].step_count == run.last_checkpoint_step
    assert page.boards[0].caption_label.full_text.startswith("Solves 2 of 2 demonstrations")
    assert page.chart.lines[0].yData[-1] == 2


def test_marking_cell_wrong_resumes_run_that_no_longer_counts_as_solved(user, page):
    thumbnail_list = user.window.arc_workspace.gallery_page.thumbnail_list
    user.wait_until(lambda: thumbnail_list.solved_fingerprints)
    assert find_hashes_solved_without_test_hints()
    click_test_prediction(page.panels.episode_panel, (1, 2))
    user.wait_until(lambda: page.panels.rollout_panel.title_label.text() == "Rollout of test 1")
    user.click_action_button(page.panels.episode_panel.mark_wrong_action)
    user.wait_until(lambda: "with a test hint" in page.status_list.member_buttons[0].text())
    assert [(edit["kind"], edit["index"], edit["cell"]) for edit in read_stored_edits(page.selected_member)] == [
        ("wrong_cell", TEST_GRID_INDEX, [1, 2])
    ]
    assert not page.run_controls.is_paused
    assert not find_hashes_solved_without_test_hints()
    (entry,) = RunScanner(get_run_note).scan_runs(find_runs([get_runs_directory()]))
    assert entry.results[EDITS_COLUMN].text == "1, test hint"
    solution_page = open_page(user, SOLUTION_PAGE_INDEX)
    user.wait_until(lambda: "used a hint on a test input" in solution_page.result_label.text())


def test_prior_switch_is_marked_on_curves_with_undo_and_redo(user, page):
    editor, action = page.hint_editor, page.panels.hints_panel.prior_actions["symmetry"]
    for edit_count, clicked_action in enumerate((action, editor.undo_action, editor.redo_action), 1):
        user.wait_until(clicked_action.isEnabled)
        user.click_action_button(clicked_action)
        user.wait_until(lambda count=edit_count: len(page.selected_member.published_state.edits) == count)
        assert ("symmetry" in page.snapshot.cells.enabled_priors) == (clicked_action is editor.undo_action)
    markers = page.panels.training_charts.active_panel.chart_views[0].edit_markers
    user.wait_until(lambda: len(markers.xvals) == 3)


def test_painted_subgoal_is_listed_until_removed(user, page):
    hints_panel, play_page = page.panels.hints_panel, user.window.arc_workspace.manual_play_page
    user.click_action_button(hints_panel.paint_subgoal_action)
    paint_cells(user, play_page, [(0, 1)])
    user.click_action_button(play_page.hint_actions["subgoal"])
    user.wait_until(lambda: hints_panel.entries)
    assert [(entry.grid_index, entry.grid.tolist()) for entry in hints_panel.entries] == [(0, [[1, 1, 3], [0, 1, 0]])]
    hints_panel.hint_list.setCurrentRow(0)
    user.click_action_button(hints_panel.remove_action)
    user.wait_until(lambda: not page.snapshot.cells.hints)


def test_attempt_starts_all_three_agents_with_each_of_its_grids(user):
    page = user.window.arc_workspace.training_page
    page.run_controls.speed_slider.setValue(0)
    QTest.keyClick(page.agent_combo, Qt.Key.Key_End)
    play_page = open_page(user, MANUAL_PLAY_PAGE_INDEX)
    user.wait_until(lambda: play_page.episode)
    user.press_keys("P")
    paint_cells(user, play_page, [(0, 1), (0, 2), (1, 1)])
    user.press_keys("Ctrl+Z")
    user.click_action_button(play_page.hint_actions["attempt"])
    user.wait_until(page.hint_editor.undo_action.isEnabled)
    grids = [INPUT_GRIDS[2], [[1, 1, 0], [3, 0, 1]], [[1, 1, 1], [3, 0, 1]]]
    expected_edit = {"kind": "attempt", "index": TEST_GRID_INDEX, "grids": grids, "remove": False}
    assert [read_stored_edits(member) for member in page.run_group.members] == [[expected_edit]] * 3


def test_settings_form_follows_values_that_action_set_implies(qtbot):
    qtbot.addWidget(form := SettingsForm(WindowSettings()))
    QTest.keyClick(form.field_editors["actions"], Qt.Key.Key_End)
    expected_values = SELECTOR_DEFAULTS | {"stop_when_solved": False}
    assert form.read_settings().to_json().items() >= expected_values.items()
    QTest.keyClick(form.field_editors["actions"], Qt.Key.Key_Home)
    assert form.read_settings().to_json() == ArcSettings().to_json()
