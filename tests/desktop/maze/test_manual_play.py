"""Playing each kind of world with the keyboard."""

from itertools import pairwise

import pytest

from desktop.maze.world_manifests import build_gym_manifest, build_sokoban_manifest
from engine.maze.rules import OFFSETS
from engine.sokoban.levels import parse_levels

KEYS_BY_OFFSET = dict(zip(OFFSETS, ["Up", "Down", "Left", "Right"], strict=True))
LEVELS = parse_levels("; First\n######\n#@ $.#\n######\n\n; Second\n#####\n#.$@#\n#####\n")


def start_playing(launch, manifest):
    driver = launch()
    driver.window.open_target(manifest)
    driver.press_keys("P")
    panel = driver.maze_workspace.manual_play.panel
    driver.wait_until(lambda: panel.session)
    return driver, panel


def test_reaching_the_goal_reports_the_step_count(driver):
    maze = driver.run_panels.maze_view.maze
    cells = [position.cell for position in (maze.start, *maze.shortest_route)]
    for (row, column), (next_row, next_column) in pairwise(cells):
        driver.press_keys(KEYS_BY_OFFSET[next_row - row, next_column - column])
    assert f"You reached the goal in {len(maze.shortest_route)} steps" in driver.toast_message
    assert driver.maze_workspace.run_controls.is_paused


def test_escape_ends_manual_play_and_resumes_training(driver):
    driver.press_keys("Down")
    assert driver.maze_workspace.run_controls.is_paused
    assert driver.run_panels.maze_view.manual_player is not None
    driver.press_keys("Esc")
    assert not driver.maze_workspace.run_controls.is_paused
    assert driver.run_panels.maze_view.manual_player is None


def test_solving_a_sokoban_level_shows_the_moves_and_the_reward(launch):
    driver, panel = start_playing(launch, build_sokoban_manifest(LEVELS))
    driver.press_keys("Right", "Right", "Left")
    assert panel.status_label.text().startswith("Solved in 2 moves")
    assert panel.metrics_view.metrics["Total reward"] == "10.8"


@pytest.mark.parametrize(
    ("key", "expected_title", "expected_actions"),
    [("U", "First", [3]), ("Ctrl+Z", "First", [3]), ("R", "First", []), ("N", "Second", [])],
)
def test_sokoban_keys_undo_restart_and_advance(launch, key, expected_title, expected_actions):
    driver, panel = start_playing(launch, build_sokoban_manifest(LEVELS))
    driver.press_keys("Right", "Right", key)
    session = panel.session
    assert (session.title, session.actions, session.is_finished) == (expected_title, expected_actions, False)


def test_digit_takes_an_action_instead_of_toggling_a_layer(launch):
    driver, panel = start_playing(launch, build_gym_manifest("Taxi-v4"))
    driver.press_keys("1")
    assert (panel.key_labels["1"], panel.session.actions) == ("Pick up", [4])
    assert driver.run_panels.layer_actions["visits"].isChecked()


def test_escape_in_the_play_panel_resumes_training(launch):
    driver, panel = start_playing(launch, build_gym_manifest("FrozenLake-v1"))
    assert driver.maze_workspace.run_controls.is_paused
    driver.press_keys("Esc")
    assert not panel.isVisible()
    assert not driver.maze_workspace.run_controls.is_paused


def test_environment_error_ends_play_with_a_message(launch, monkeypatch):
    driver, panel = start_playing(launch, build_gym_manifest("FrozenLake-v1"))
    monkeypatch.setattr(panel.session.world, "step", lambda action: 1 / 0)
    driver.press_keys("Down")
    assert "ZeroDivisionError" in driver.toast_message
    assert not panel.isVisible()
