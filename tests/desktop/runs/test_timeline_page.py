"""Replaying, exporting and forking a stored maze run."""

import shutil

import pytest
from PIL import Image

from desktop.runs.workspace import TIMELINE_PAGE_INDEX
from engine.data_directory import get_runs_directory
from engine.runs.run_directory import RunDirectory
from tests.desktop.runs.page_driver import export_to_path, show_runs_workspace, train_stored_run
from tests.maze_factories import create_add_edit, create_trained_learner, find_off_route_cell


@pytest.fixture(scope="module")
def trained_run_path(tmp_path_factory):
    return train_stored_run(400, tmp_path_factory.mktemp("trained") / "run").run_directory.path


@pytest.fixture
def run_path(trained_run_path):
    """A copy of the trained run in the data directory."""
    return shutil.copytree(trained_run_path, get_runs_directory() / "trained")


def show_timeline(driver):
    show_runs_workspace(driver, 1).click_tab(driver.runs_workspace.page_tab_bar, TIMELINE_PAGE_INDEX)
    return driver.runs_workspace.timeline_page


def get_subgoal_labels(panels):
    return [subgoal.placement.label for subgoal in panels.subgoal_panel.subgoals]


def test_seek_shows_the_replayed_step_in_every_panel(launch):
    runner = train_stored_run(100)
    runner.submit_edit(create_add_edit(find_off_route_cell(runner.learner.environment.maze)))
    runner.run(120)
    driver = launch()
    page = show_timeline(driver)
    panels = page.replay_view.run_panels
    driver.wait_until(lambda: "A" in get_subgoal_labels(panels))
    driver.enter_text(page.step_spin_box, "79\r")
    driver.press_keys("Tab")
    page.step_slider.setFocus()
    driver.press_keys("Right")
    cursor_line = panels.curves_panel.chart_views[0].cursor_line
    driver.wait_until(lambda: panels.tree_panel.snapshot.step_count == cursor_line.value() == 80)
    driver.wait_until(lambda: "A" not in get_subgoal_labels(panels))
    expected = create_trained_learner(80, size=11).create_snapshot()
    assert panels.maze_view.snapshot.player_cell == expected.player_cell
    assert panels.tree_panel.snapshot.node_frames == expected.node_frames


@pytest.mark.usefixtures("run_path")
def test_gif_export_has_a_frame_for_each_state_of_the_episode_at_the_cursor(launch, tmp_path):
    driver = launch()
    page = show_timeline(driver)
    driver.enter_text(page.step_spin_box, "280\r")
    export_to_path(driver, page.export_menu.gif_action, tmp_path / "episode")
    with Image.open(tmp_path / "episode.gif") as gif:
        assert gif.n_frames == len(page.replay_view.run_panels.maze_view.maze.shortest_route) + 1


def test_edited_fork_is_plotted_beside_its_unchanged_parent(launch, run_path):
    driver = launch()
    page = show_timeline(driver)
    driver.enter_text(page.step_spin_box, "350\r")
    driver.click_action_button(page.fork_action)
    view = driver.run_panels.maze_view
    driver.wait_until(lambda: driver.snapshot and view.drawn_frame_count)
    assert (driver.snapshot.step_count, driver.maze_workspace.run_controls.is_paused) == (350, True)
    driver.click_cell(find_off_route_cell(view.maze))
    driver.wait_until(lambda: driver.user_subgoals and driver.maze_workspace.pin_action.isEnabled())
    driver.click_action_button(driver.maze_workspace.pin_action)
    driver.wait_until(lambda: driver.user_subgoals[0].placement.is_pinned)
    driver.run_unthrottled(lambda snapshot: snapshot.step_count > 1500)
    chart = driver.run_panels.curves_panel.chart_views[1]
    driver.wait_until(lambda: len(chart.parent_line.xData) and chart.parent_line.xData[-1] > 1400)
    fork_length, parent_length = chart.smoothed_lines["episode/length"].yData[-1], chart.parent_line.yData[-1]
    assert fork_length > parent_length == len(view.maze.shortest_route)
    assert RunDirectory.open_existing(run_path).last_checkpoint_step == 400
