"""Editing subgoals with the mouse and the keyboard."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QMenu

from engine.runs.edit_log import EditLog
from tests.maze_factories import create_manifest, find_off_route_cell


def wait_for_user_subgoals(driver, *expected):
    """`expected` holds a (cell, is_pinned) pair for each subgoal."""
    driver.wait_until(
        lambda: tuple((subgoal.cell, subgoal.placement.is_pinned) for subgoal in driver.user_subgoals) == expected
    )


def train_two_episodes(driver):
    last_episode = driver.snapshot.episode_count + 2
    driver.run_unthrottled(lambda snapshot: snapshot.episode_count >= last_episode)


def test_undo_and_redo_reverse_each_kind_of_edit(trained_driver):
    driver, workspace, view = trained_driver, trained_driver.maze_workspace, trained_driver.run_panels.maze_view
    first_cell, second_cell = view.maze.shortest_route[0].cell, find_off_route_cell(view.maze)
    driver.click_cell(first_cell)
    wait_for_user_subgoals(driver, (first_cell, False))
    driver.drag_between_cells(view, first_cell, second_cell)
    wait_for_user_subgoals(driver, (second_cell, False))
    driver.wait_until(workspace.pin_action.isEnabled)
    driver.click_action_button(workspace.pin_action)
    wait_for_user_subgoals(driver, (second_cell, True))
    driver.click_action_button(workspace.delete_action)
    wait_for_user_subgoals(driver)
    driver.press_keys("Ctrl+Z")
    wait_for_user_subgoals(driver, (second_cell, True))
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    wait_for_user_subgoals(driver, (first_cell, False))
    driver.wait_until(workspace.subgoal_editor.redo_action.isEnabled)
    driver.click_action_button(workspace.subgoal_editor.redo_action)
    wait_for_user_subgoals(driver, (second_cell, False))
    labels = [edit.label for edit in EditLog(workspace.live_run.active_runner.run_directory.edits_path).edits]
    assert labels == ["add A", "move A", "pin A", "delete A", "add A", "unpin A", "move A", "move A"]


def test_curves_show_a_marker_at_the_step_of_each_edit(trained_driver):
    for position in trained_driver.run_panels.maze_view.maze.shortest_route[:2]:
        trained_driver.click_cell(position.cell)
    markers = trained_driver.run_panels.curves_panel.chart_views[0].edit_markers
    trained_driver.wait_until(lambda: len(markers.xvals) == 2)
    assert list(markers.xvals) == [trained_driver.snapshot.step_count] * 2


def test_agent_reaches_a_subgoal_added_off_its_route(trained_driver):
    cell = find_off_route_cell(trained_driver.run_panels.maze_view.maze)
    trained_driver.click_cell(cell)
    wait_for_user_subgoals(trained_driver, (cell, False))
    train_two_episodes(trained_driver)
    assert trained_driver.user_subgoals[0].reach_count > 0


def test_subgoal_on_a_wall_is_rejected_with_the_reason(driver):
    driver.click_cell((0, 0))
    driver.wait_until(lambda: "is a wall" in driver.toast_message)
    driver.pause_training()
    assert not driver.user_subgoals
    assert not driver.maze_workspace.subgoal_editor.undo_action.isEnabled()


def test_context_menu_pins_a_discovered_subgoal(trained_driver):
    driver, view, cell = trained_driver, trained_driver.run_panels.maze_view, trained_driver.snapshot.subgoals[0].cell
    driver.click_widget(view, view.get_cell_center(cell), Qt.MouseButton.RightButton)
    menu = next(menu for menu in driver.maze_workspace.findChildren(QMenu) if menu.isVisible())
    driver.click_widget(menu, menu.actionGeometry(driver.maze_workspace.pin_action).center())
    panel = driver.run_panels.subgoal_panel
    driver.wait_until(lambda: any(subgoal.placement.is_pinned for subgoal in panel.subgoals))
    assert [subgoal.cell for subgoal in panel.subgoals if subgoal.placement.is_pinned] == [cell]


def test_delete_key_removes_the_subgoal_selected_in_the_list(trained_driver):
    driver, panel = trained_driver, trained_driver.run_panels.subgoal_panel
    initial_count = len(driver.snapshot.subgoals)
    driver.wait_until(lambda: panel.subgoals is driver.snapshot.subgoals)
    driver.click_row(panel.subgoal_table, 1)
    deleted_cell = driver.run_panels.selected_subgoal.cell
    driver.press_keys("Del")
    driver.wait_until(lambda: len(driver.snapshot.subgoals) == initial_count - 1)
    assert deleted_cell not in [subgoal.cell for subgoal in driver.snapshot.subgoals]


def test_enter_adds_a_subgoal_at_the_keyboard_cursor(driver):
    driver.pause_training()
    driver.run_panels.maze_view.set_hovered_cell((1, 1))
    cell = driver.run_panels.maze_view.maze.shortest_route[0].cell
    driver.press_keys("Shift+Down" if cell == (2, 1) else "Shift+Right", "Return")
    driver.wait_until(lambda: driver.user_subgoals)
    assert [subgoal.cell for subgoal in driver.user_subgoals] == [cell]


@pytest.mark.parametrize("env_id", ["tests.envs:Room-large-v0", "MiniGrid-Empty-5x5-v0"])
def test_frame_picker_adds_a_reachable_subgoal_in_a_gym_environment(launch, env_id):
    driver = launch(create_manifest(env_id, full_view=True))
    driver.run_unthrottled(lambda snapshot: snapshot.step_count > 300)
    driver.click_action_button(driver.maze_workspace.add_frame_subgoal_action)
    dialog = driver.get_visible_dialog()
    frame_list = dialog.frame_list
    driver.click_widget(frame_list.viewport(), frame_list.visualRect(frame_list.model().index(4)).center())
    driver.click_widget(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok))
    driver.wait_until(lambda: driver.user_subgoals)
    assert driver.user_subgoals[0].placement.frame == driver.snapshot.replay_frames[4]
    train_two_episodes(driver)
    assert driver.user_subgoals[0].reach_count > 0
    assert len(driver.snapshot.lookahead_tree.nodes) > 1
