"""Training a table model, and opening its stored runs."""

import shutil

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from agents.mapo.manifests import build_manifest
from agents.mapo.settings import TableSettings
from agents.run_lifecycle import start_run
from desktop.tables.training.watch_panel import BUFFER_TAB_INDEX
from desktop.tables.workspace import TRAINING_PAGE_INDEX
from engine.data_directory import get_data_directory, get_runs_directory
from engine.runs.run_directory import RunDirectory
from engine.tables.datasets.samples import SAMPLE_DIRECTORY
from tests.desktop.tables.page_driver import QueryPageDriver, open_page

STORED_STEP_COUNT = 5


@pytest.fixture(scope="module")
def settings(tiny_encoder):
    return TableSettings(encoder=str(tiny_encoder), hidden_size=16, ensemble_size=1, synthetic_questions_per_table=0)


@pytest.fixture(scope="module")
def stored_data_directory(settings, tmp_path_factory):
    """A data directory with one short run."""
    directory = tmp_path_factory.mktemp("stored_run")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("LOOKAHEAD_HOME", str(directory))
        start_run(build_manifest(settings)).run(STORED_STEP_COUNT)
    return directory


@pytest.fixture
def stored_run(stored_data_directory):
    shutil.copytree(stored_data_directory, get_data_directory(), dirs_exist_ok=True)
    return RunDirectory.open_existing(next(get_runs_directory().glob("*/run.json")).parent)


def open_stored_run(user, run):
    user.window.open_target(run)
    page = user.window.tables_workspace.training_page
    user.wait_until(lambda: page.snapshot)
    return page


def test_start_button_trains_and_plots_reward(launch, settings):
    user = launch()
    page = open_page(user, TRAINING_PAGE_INDEX)
    page.settings = settings
    user.click_action_button(page.run_controls.start_pause_action)
    reward_line = page.panels.curves_panel.chart_views[0].smoothed_lines["train/reward"]
    user.wait_until(lambda: reward_line.getData()[0] is not None and len(reward_line.getData()[0]))
    assert not page.run_controls.is_paused


def test_buffer_program_of_selected_question_opens_in_debugger(launch, stored_run):
    user = launch()
    page = open_stored_run(user, stored_run)
    user.click_action_button(page.run_controls.start_pause_action)
    QTest.keyClicks(page.question_list_panel.search_edit, "rank of canada")
    list_view = page.question_list_panel.list_view
    user.wait_until(list_view.model().rowCount)
    user.click_widget(list_view.viewport(), list_view.visualRect(list_view.model().index(0, 0)).center())
    user.wait_until(lambda: page.watch_panel.question_label.full_text == "What is the rank of Canada?")
    user.click_action_button(page.run_controls.start_pause_action)
    user.click_tab(page.watch_panel.tab_bar, BUFFER_TAB_INDEX)
    user.click_row(page.watch_panel.program_table, 0)
    assert user.window.tables_workspace.query_page.isVisible()
    expected_answer = page.snapshot.questions[page.snapshot.watched_question.question_index].answer[0]
    assert QueryPageDriver(user).get_answer() == expected_answer


def test_use_model_button_sends_questions_to_trained_model(launch, stored_run, settings):
    user = launch()
    page = open_stored_run(user, stored_run)
    user.wait_until(page.use_model_action.isEnabled)
    user.click_action_button(page.use_model_action)
    user.wait_until(user.window.tables_workspace.query_page.isVisible)
    driver = QueryPageDriver(user)
    assert driver.ask_question("Who is first?").candidates
    assert len(driver.question_panel.model_loader.loaded_model.ensemble) == settings.ensemble_size


def test_stored_run_opens_paused_at_its_last_step(launch, stored_run):
    page = open_stored_run(launch(), stored_run)
    assert (page.isVisible(), page.run_controls.is_paused) == (True, True)
    assert page.snapshot.watched_question.step == STORED_STEP_COUNT


def test_runs_workspace_plots_dev_accuracy_of_table_run(launch, stored_run):
    user = launch()
    user.click_tab(user.window.workspace_tab_bar, user.window.workspaces.index(user.runs_workspace))
    chart_panel = user.runs_workspace.comparison_page.chart_panel
    user.wait_until(lambda: chart_panel.chart_view.chart.bands)
    assert chart_panel.metric_combo.currentText() == "dev/accuracy"


def test_run_with_moved_data_resumes_from_chosen_directory(launch, settings, tmp_path, monkeypatch):
    question_directory = shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "data")
    run = RunDirectory.create_new(build_manifest(settings, question_directory), tmp_path / "run")
    run.release_lock()
    moved_directory = question_directory.rename(tmp_path / "moved")
    monkeypatch.setattr("desktop.tables.training.page.ask_choice", lambda *_: 0)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(moved_directory))
    open_stored_run(launch(), run)
    assert RunDirectory.open_existing(run.path).manifest.inputs["data"] == str(moved_directory)


def test_timeline_shows_any_question_at_an_earlier_step_and_forks_there(stored_run, launch):
    user = launch()
    user.press_keys("Ctrl+4")
    user.wait_until(lambda: user.runs_workspace.comparison_page.selected_runs)
    user.press_keys("Alt+2", "F7")
    timeline, step = user.runs_workspace.timeline_page, STORED_STEP_COUNT - 1
    panels = timeline.replay_view
    user.wait_until(lambda: panels.snapshot)
    list_view = panels.question_list_panel.list_view
    user.click_widget(list_view.viewport(), list_view.visualRect(list_view.model().index(2, 0)).center())
    user.wait_until(lambda: panels.snapshot.watched_question.question_index == 2)
    assert panels.snapshot.watched_question.step == step
    assert not stored_run.edits_path.exists()
    user.click_action_button(timeline.fork_action)
    page = user.window.tables_workspace.training_page
    user.wait_until(lambda: page.snapshot)
    assert (page.live_run.manifest.fork_step, page.snapshot.watched_question.step) == (step, step)
    parent_line = page.panels.curves_panel.chart_views[0].parent_line
    user.wait_until(lambda: parent_line.xData is not None and len(parent_line.xData))
