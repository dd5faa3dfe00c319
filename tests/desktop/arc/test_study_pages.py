"""The task map, the agent comparison, and running a study."""

import shutil

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox

from agents.studies.arc.priors.reports import build_prior_report
from agents.studies.arc.results import (
    BUNDLED_DIRECTORY,
    CLUSTERS_FILE_NAME,
    PRIORS_FILE_NAME,
    ROWS_FILE_NAME,
    PriorProfile,
    PriorResults,
)
from desktop.arc.study.comparison_page import CLUSTERS_TAB_INDEX, PRIORS_TAB_INDEX, TASKS_TAB_INDEX
from desktop.arc.study.task_map_page import COLOR_BY_PRIOR, COLOR_BY_SOLVED, COLOR_BY_TIME_ADVANTAGE
from desktop.arc.workspace import COMPARISON_PAGE_INDEX, TASK_MAP_PAGE_INDEX, TRAINING_PAGE_INDEX
from desktop.style.theme_manager import theme_manager
from tests.arc_factories import write_tasks
from tests.desktop.arc.page_driver import click_thumbnail, get_task_ids, open_page

BUNDLED_TASK_COUNT = 400


@pytest.fixture
def user(launch, monkeypatch):
    """The pages start with the bundled results of the large action set."""
    monkeypatch.setattr("desktop.arc.study.controller.find_bundled_studies", lambda: [BUNDLED_DIRECTORY])
    return launch()


@pytest.fixture
def map_page(user):
    page = open_page(user, TASK_MAP_PAGE_INDEX)
    user.wait_until(lambda: len(page.scatter_plot.markers) == BUNDLED_TASK_COUNT)
    return page


@pytest.fixture
def comparison_page(user):
    page = open_page(user, COMPARISON_PAGE_INDEX)
    user.wait_until(lambda: page.agent_report_list.charts)
    return page


def count_marker_colors(page):
    return len({marker.color.name() for marker in page.scatter_plot.markers})


def get_marker_point(page, task_id):
    positions = page.scatter_plot.compute_marker_positions()
    return QPoint(*positions[page.task_map.task_ids.index(task_id)].round().astype(int))


def hover_over_task(user, page, task_id):
    """Return the index of the selected marker, which may be another one that overlaps that of `task_id`."""
    QTest.mouseMove(page.scatter_plot, QPoint(1, 1))
    QTest.mouseMove(page.scatter_plot, get_marker_point(page, task_id))
    task_index = page.scatter_plot.hovered_index
    user.wait_until(lambda: page.selected_task.id == page.task_map.task_ids[task_index])
    return task_index


def test_map_colors_markers_by_cluster(map_page):
    assert count_marker_colors(map_page) == len(map_page.task_map.representative_indices)


def test_map_colors_markers_by_solved(map_page):
    map_page.color_mode_combo.setCurrentIndex(COLOR_BY_SOLVED)
    markers = map_page.scatter_plot.markers
    assert all((marker.color.name() == theme_manager.theme.good) == marker.is_solved for marker in markers)


def test_map_colors_markers_by_time_advantage(map_page):
    map_page.color_mode_combo.setCurrentIndex(COLOR_BY_TIME_ADVANTAGE)
    assert count_marker_colors(map_page) > 20


def test_hovering_marker_shows_its_neighbors_and_cluster(user, map_page):
    task_index, task_map = hover_over_task(user, map_page, "25ff71a9"), map_page.task_map
    expected_ids = [task_map.task_ids[index] for index in task_map.neighbor_indices[task_index]]
    assert get_task_ids(map_page.similar_task_list) == expected_ids
    assert map_page.cluster_combo.currentIndex() == task_map.cluster_labels[task_index]
    assert "using" in map_page.operations_label.text()


def test_clicking_neighbor_thumbnail_selects_its_task(user, map_page):
    neighbor_id = get_task_ids(map_page.similar_task_list)[0]
    click_thumbnail(user, map_page.similar_task_list, 0)
    assert map_page.selected_task.id == neighbor_id


def test_arrow_key_selects_marker_in_that_direction(user, map_page):
    def get_selected_x():
        task_index = map_page.task_map.task_ids.index(map_page.selected_task.id)
        return map_page.scatter_plot.compute_marker_positions()[task_index][0]

    map_page.scatter_plot.setFocus()
    initial_x = get_selected_x()
    key, expected_sign = ("Left", -1) if initial_x > map_page.scatter_plot.width() / 2 else ("Right", 1)
    user.press_keys(key)
    assert np.sign(get_selected_x() - initial_x) == expected_sign


def test_clicking_marker_trains_on_its_task(user, map_page):
    task_id = map_page.task_map.task_ids[hover_over_task(user, map_page, "25ff71a9")]
    user.click_widget(map_page.scatter_plot, get_marker_point(map_page, "25ff71a9"))
    workspace = user.window.arc_workspace
    assert (workspace.page_tab_bar.currentIndex(), workspace.training_page.task.id) == (TRAINING_PAGE_INDEX, task_id)


def test_agents_tab_lists_every_method(comparison_page):
    _, report_view = comparison_page.agent_report_list.sections[0]
    assert len(report_view.result_table.displayed_rows) == 8


def test_clusters_tab_shows_four_validation_reports(user, comparison_page):
    user.click_tab(comparison_page.tab_bar, CLUSTERS_TAB_INDEX)
    sections = comparison_page.cluster_report_list.sections
    assert [bool(report_view.result_table.displayed_rows) for _, report_view in sections] == [True] * 4


def sort_by_dreamer_time(user, page):
    header = page.task_table.header()
    user.click_widget(header.viewport(), QPoint(header.sectionViewportPosition(1) + 30, 8))


def test_header_click_toggles_sort_order(user, comparison_page):
    user.click_tab(comparison_page.tab_bar, TASKS_TAB_INDEX)
    for is_descending in (False, True):
        sort_by_dreamer_time(user, comparison_page)
        cells = [row[1] for row in comparison_page.task_table.displayed_rows]
        solved_count = sum(cell.endswith(" s") for cell in cells)
        seconds = [float(cell.split()[1]) for cell in cells[:solved_count]]
        assert (len(cells), solved_count > 20) == (BUNDLED_TASK_COUNT, True)
        assert seconds == sorted(seconds, reverse=is_descending)


def test_row_click_shows_task_result(user, comparison_page):
    user.click_tab(comparison_page.tab_bar, TASKS_TAB_INDEX)
    sort_by_dreamer_time(user, comparison_page)
    user.click_widget(comparison_page.task_table.viewport(), QPoint(20, 8))
    assert comparison_page.selected_task.id == comparison_page.task_table.displayed_rows[0][0]
    assert "DreamerV3 solved it" in comparison_page.result_label.text()


def load_prior_profile(user, page, directory):
    """Show the bundled results with a profile that has two necessary priors, for the first task."""
    profile = PriorProfile(False, ["local", "objects"], [])
    for name in (ROWS_FILE_NAME, CLUSTERS_FILE_NAME):
        shutil.copy(BUNDLED_DIRECTORY / name, directory)
    results = PriorResults({"007bbfb7": profile}, {"The priors": build_prior_report([profile])})
    (directory / PRIORS_FILE_NAME).write_text(results.to_json())
    page.study_controller.result_sources.append(directory)
    page.study_controller.select_source(directory)
    user.wait_until(lambda: page.study_controller.results.prior_profiles)


def test_map_shows_each_necessary_prior_of_task(user, map_page, tmp_path):
    load_prior_profile(user, map_page, tmp_path)
    map_page.color_mode_combo.setCurrentIndex(COLOR_BY_PRIOR)
    map_page.scatter_plot.marker_selected.emit(0)
    marker = map_page.scatter_plot.markers[0]
    assert (
        tuple(color.name() for color in (marker.color, *marker.other_colors))
        == theme_manager.theme.series_colors[0:3:2]
    )
    assert "Priors needed: local, objects." in map_page.result_label.text()


def test_priors_tab_lists_every_prior(user, comparison_page, tmp_path):
    load_prior_profile(user, comparison_page, tmp_path)
    user.click_tab(comparison_page.tab_bar, PRIORS_TAB_INDEX)
    assert len(comparison_page.prior_report_list.sections[0][1].result_table.displayed_rows) == 8


def start_study(user, task_directory):
    user.click_action_button(user.window.arc_workspace.study_controller.start_stop_action)
    dialog = user.get_visible_dialog()
    user.enter_text(dialog.task_directory_field.path_edit, str(task_directory))
    for spin_box in (dialog.seconds_spin_box, dialog.seed_count_spin_box, dialog.process_count_spin_box):
        user.enter_text(spin_box, "1\t")
    user.click_widget(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok))


def test_study_of_missing_directory_restores_bundled_results(user, comparison_page, tmp_path):
    controller = comparison_page.study_controller
    start_study(user, tmp_path / "nowhere")
    user.wait_until(lambda: "nowhere" in user.toast_message and controller.results)
    assert (controller.result_sources, len(controller.results.tasks)) == ([BUNDLED_DIRECTORY], BUNDLED_TASK_COUNT)


def test_study_results_are_shown_incrementally(user, comparison_page, in_process, tmp_path):
    controller, row_counts = comparison_page.study_controller, []
    user.click_tab(comparison_page.tab_bar, TASKS_TAB_INDEX)
    controller.results_changed.connect(
        lambda: controller.results and row_counts.append(len(controller.results.rows_by_task["<b>same"]))
    )
    start_study(user, write_tasks(tmp_path / "mine", {"<b>same": np.copy}))
    user.wait_until(lambda: "finished" in user.toast_message)
    assert row_counts[0] < row_counts[-1] == 6
    assert comparison_page.result_source_combo.currentText() == "Yours: mine, cells"
    assert comparison_page.task_table.displayed_rows[0][0] == "<b>same"
    assert comparison_page.task_table.displayed_rows[0][1].startswith("✓")
