"""Showing, running and stopping a study."""

import pytest

from desktop.runs.studies_view import BUNDLED_RESULT_TITLE, USER_RESULT_TITLE
from desktop.runs.workspace import STUDIES_PAGE_INDEX
from tests.desktop.runs.page_driver import show_runs_workspace

BUNDLED_SEED_COUNTS = [10] * 6


@pytest.fixture
def driver(launch, short_study):
    return show_runs_workspace(launch(), 0)


def get_seed_counts(view):
    return [band.count for band in view.charts[0].bands]


def start_study(driver, step_count):
    view = driver.runs_workspace.studies_view
    driver.click_tab(driver.runs_workspace.page_tab_bar, STUDIES_PAGE_INDEX)
    assert get_seed_counts(view) == BUNDLED_SEED_COUNTS
    driver.enter_text(view.seed_count_spin_box, "1\r")
    driver.enter_text(view.step_count_spin_box, f"{step_count}\r")
    driver.click_action_button(view.start_stop_action)
    assert view.start_stop_action.text() == "Stop"
    return view


def test_preloading_fills_the_charts_with_the_bundled_result(driver):
    list(driver.runs_workspace.preload_pages())
    assert get_seed_counts(driver.runs_workspace.studies_view) == BUNDLED_SEED_COUNTS


@pytest.mark.usefixtures("in_process")
def test_completed_study_replaces_the_bundled_result(driver):
    view = start_study(driver, 1000)
    driver.wait_until(lambda: view.start_stop_action.text() == "Run")
    # Preloading must not restore the bundled result.
    list(driver.runs_workspace.preload_pages())
    assert view.result_source_combo.currentText() == USER_RESULT_TITLE
    assert get_seed_counts(view) == [1, 1]


def test_stopped_study_leaves_the_bundled_result(driver):
    view = start_study(driver, 1_000_000)
    driver.wait_until(lambda: "of 2 runs done" in view.controls_panel.caption_label.full_text)
    driver.click_action_button(view.start_stop_action)
    driver.wait_until(lambda: view.start_stop_action.text() == "Run")
    assert view.result_source_combo.currentText() == BUNDLED_RESULT_TITLE
    assert get_seed_counts(view) == BUNDLED_SEED_COUNTS
