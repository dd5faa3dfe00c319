"""Event subgoals, their order and level edits, in a world where the agent searches."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox

from agents.run_lifecycle import start_run
from desktop.maze.dialogs.event_picker import EventPickerDialog
from engine.data_directory import get_runs_directory
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import create_manifest, find_off_route_cell


@pytest.fixture(scope="module")
def door_key_path(tmp_path_factory):
    runner = start_run(create_manifest("MiniGrid-DoorKey-5x5-v0"), tmp_path_factory.mktemp("door_key") / "run")
    runner.run(300)
    return runner.run_directory.path


@pytest.fixture
def search_driver(launch, door_key_path):
    """A paused window whose list shows at least two discovered events."""
    driver = launch(RunDirectory.open_existing(shutil.copytree(door_key_path, get_runs_directory() / "door_key")))
    driver.pause_training()
    driver.wait_until(lambda: len(driver.run_panels.subgoal_panel.subgoals) >= 2)
    return driver


def get_labels(driver):
    return [subgoal.placement.label for subgoal in driver.run_panels.subgoal_panel.subgoals]


def get_edit_labels(driver):
    return [edit.label for edit in driver.run_panels.published_state.edits]


def drag_object(driver, source, target):
    driver.run_panels.move_objects_action.setChecked(True)
    driver.drag_between_cells(driver.run_panels.maze_view, source, target)


def move_goal(driver):
    """Drag a maze's goal to a dead end, and return its new cell."""
    maze = driver.run_panels.maze_view.maze
    target = find_off_route_cell(maze)
    drag_object(driver, maze.shortest_route[-1].cell, target)
    driver.wait_until(driver.maze_workspace.subgoal_editor.undo_action.isEnabled)
    return target


def test_list_describes_each_event_with_its_reach_rate(search_driver):
    panel = search_driver.run_panels.subgoal_panel
    item = panel.subgoal_table.topLevelItem(0)
    assert (item.text(1), item.text(3)) == ("Holds: key\ndiscovered", f"{panel.subgoals[0].reach_rate:.2f}")


def test_event_picker_adds_the_selected_event(search_driver):
    driver, expected_event = search_driver, search_driver.snapshot.addable_events[1].placement.event
    driver.click_action_button(driver.maze_workspace.search_edits.add_event_action)
    dialog = driver.get_visible_dialog()
    driver.click_row(dialog.event_table, 1)
    driver.click_widget(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok))
    driver.wait_until(lambda: driver.user_subgoals)
    assert [subgoal.placement.event for subgoal in driver.user_subgoals] == [expected_event]


def test_event_picker_lists_indistinguishable_events_once(search_driver):
    events = search_driver.snapshot.addable_events[:2]
    assert EventPickerDialog(events * 3, search_driver.window).event_table.topLevelItemCount() == 2


def test_click_on_a_cell_adds_a_subgoal(search_driver):
    search_driver.click_cell((2, 1))
    search_driver.wait_until(lambda: search_driver.user_subgoals)
    assert [subgoal.cell for subgoal in search_driver.user_subgoals] == [(2, 1)]


def test_undo_reverses_a_change_of_order(search_driver):
    driver = search_driver
    first, second, *others = get_labels(driver)
    driver.click_row(driver.run_panels.subgoal_panel.subgoal_table, 0)
    driver.press_keys("Alt+Down")
    driver.wait_until(lambda: get_labels(driver) == [second, first, *others])
    driver.press_keys("Ctrl+Z")
    driver.wait_until(lambda: get_labels(driver) == [first, second, *others])
    assert get_edit_labels(driver) == ["reorder subgoals"] * 2


def test_undo_returns_a_deleted_event_to_its_index(search_driver):
    driver, labels = search_driver, get_labels(search_driver)
    driver.click_row(driver.run_panels.subgoal_panel.subgoal_table, 0)
    driver.press_keys("Del")
    driver.wait_until(lambda: get_labels(driver) == labels[1:])
    driver.press_keys("Ctrl+Z")
    driver.wait_until(lambda: get_labels(driver) == labels)
    assert not driver.maze_workspace.subgoal_editor.undo_action.isEnabled()


def test_selected_search_node_has_no_frame_to_make_a_subgoal(search_driver):
    view = search_driver.run_panels.tree_panel.tree_view
    search_driver.click_widget(view, view.get_node_rect(1).center().toPoint(), Qt.MouseButton.LeftButton)
    assert (view.selected_index, search_driver.maze_workspace.add_node_subgoal_action.isEnabled()) == (1, False)


def test_refused_level_edit_shows_its_reason(driver):
    driver.pause_training()
    drag_object(driver, (0, 2), driver.snapshot.player_cell)
    driver.wait_until(lambda: "agent" in driver.toast_message and "planned" not in driver.toast_message)
    assert not get_edit_labels(driver)


def test_undo_reverses_a_level_edit(driver):
    driver.pause_training()
    original_image = driver.snapshot.observation_image
    target = move_goal(driver)
    driver.wait_until(lambda: (driver.snapshot.observation_image[target] != original_image[target]).any())
    driver.press_keys("Ctrl+Z")
    driver.wait_until(lambda: get_edit_labels(driver) == ["change the level"] * 2)
    assert (driver.snapshot.observation_image == original_image).all()


def test_level_edit_replaces_a_frozen_tree_with_the_new_plan(driver):
    driver.pause_training()
    panel = driver.run_panels.tree_panel
    driver.wait_until(lambda: panel.snapshot is driver.snapshot)
    driver.click_widget(panel.tree_view, panel.tree_view.get_node_rect(0).center().toPoint())
    target = move_goal(driver)
    driver.wait_until(lambda: not panel.snapshot.uses_layout)
    assert (panel.tree_view.tree.images[0][target] == driver.snapshot.observation_image[target]).all()


def test_level_edit_cannot_be_undone_after_its_episode(launch):
    driver = launch(create_manifest(size=11, episode_limit=60))
    driver.pause_training()
    move_goal(driver)
    episode_count = driver.snapshot.episode_count
    driver.run_unthrottled(lambda snapshot: snapshot.episode_count > episode_count)
    assert not driver.maze_workspace.subgoal_editor.undo_action.isEnabled()


def test_undo_of_a_reorder_in_a_fixed_maze_restores_nearest_first(driver):
    driver.pause_training()
    maze = driver.run_panels.maze_view.maze
    taken_cells = [subgoal.cell for subgoal in driver.snapshot.subgoals]
    for cell in [position.cell for position in maze.reachable_positions if position.cell not in taken_cells][-2:]:
        driver.click_cell(cell)
    driver.wait_until(lambda: get_labels(driver)[:2] == ["A", "B"])
    driver.press_keys("Alt+Up")
    driver.wait_until(lambda: get_labels(driver)[:2] == ["B", "A"])
    driver.press_keys("Ctrl+Z")
    driver.wait_until(lambda: get_labels(driver)[:2] == ["A", "B"])
    assert driver.snapshot.visit_order == ()
