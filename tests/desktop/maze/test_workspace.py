"""The lifecycle of a run in the Maze workspace: pause, restart, fork, failure and close."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QSplitter

from desktop.style.theme_manager import theme_manager
from engine.runs.run_directory import RunDirectory, find_runs
from tests.maze_factories import create_manifest


def test_step_button_and_shortcut_each_take_one_step(driver):
    driver.pause_training()
    initial_step = driver.snapshot.step_count
    driver.click_action_button(driver.maze_workspace.run_controls.step_action)
    driver.press_keys(".")
    driver.pause_training()
    assert driver.snapshot.step_count == initial_step + 2


def test_space_resumes_a_paused_run(driver):
    driver.pause_training()
    initial_step = driver.snapshot.step_count
    driver.press_keys("Space")
    assert not driver.maze_workspace.run_controls.is_paused
    driver.wait_until(lambda: driver.snapshot.step_count > initial_step + 5)


def test_restart_and_new_maze_save_the_previous_run(trained_driver, home):
    driver, maze = trained_driver, trained_driver.run_panels.maze_view.maze
    trained_step_count = driver.snapshot.step_count
    driver.click_action_button(driver.maze_workspace.world_actions.restart_action)
    driver.wait_until(lambda: driver.snapshot)
    assert driver.run_panels.maze_view.maze == maze
    driver.click_action_button(driver.maze_workspace.world_actions.new_run_action)
    driver.wait_until(lambda: driver.snapshot)
    runs = find_runs([home])
    assert (len(runs), runs[-1].last_checkpoint_step) == (3, trained_step_count)
    assert runs[0].manifest.settings["maze_seed"] is not None


def test_fork_of_the_live_run_starts_at_its_current_step(driver):
    driver.wait_until(lambda: driver.snapshot.step_count)
    parent = driver.maze_workspace.live_run.active_runner
    driver.click_action_button(driver.maze_workspace.fork_action)
    driver.wait_until(lambda: driver.snapshot)
    assert driver.snapshot.step_count == parent.learner.step_count == driver.maze_workspace.live_run.manifest.fork_step


def test_learner_error_is_shown_as_plain_text_and_the_window_stays_usable(launch):
    driver = launch(create_manifest("tests.envs:Failing-v0"))
    run_path = driver.maze_workspace.live_run.active_runner.run_directory.path
    driver.wait_until(lambda: driver.snapshot.step_count)
    driver.pause_training()
    driver.press_keys("F", "Space")
    driver.wait_until(lambda: "the <b>simulator</b> crashed" in driver.toast_message)
    assert driver.window.toast.message_label.textFormat() == Qt.TextFormat.PlainText
    assert RunDirectory.open_existing(run_path).last_checkpoint_step > 0
    driver.click_action_button(driver.maze_workspace.world_actions.pick_action)
    picker = driver.get_visible_dialog()
    picker.kind_list.setCurrentRow(0)
    picker.accept()
    driver.wait_until(lambda: driver.run_panels.maze_view.maze)
    driver.wait_until(lambda: driver.snapshot and driver.maze_workspace.run_controls.start_pause_action.isEnabled())
    assert not driver.toast_message


def test_invalid_maze_file_shows_an_error_and_training_continues(driver, tmp_path):
    (tmp_path / "blocked.txt").write_text("S#G")
    driver.window.open_path(tmp_path / "blocked.txt")
    assert "no way through" in driver.toast_message
    step_count = driver.snapshot.step_count
    driver.wait_until(lambda: driver.snapshot.step_count > step_count)


def test_close_saves_the_run_and_its_queued_edits(launch, trained_driver):
    driver, initial_step = trained_driver, trained_driver.snapshot.step_count
    runner = driver.maze_workspace.live_run.active_runner
    driver.press_keys("Space")
    driver.wait_until(lambda: driver.snapshot.step_count > initial_step)
    cells = [position.cell for position in driver.run_panels.maze_view.maze.shortest_route[:2]]
    for cell in cells:
        driver.click_cell(cell)
    driver.window.close()
    reopened = launch(RunDirectory.open_existing(runner.run_directory.path))
    assert reopened.snapshot.step_count == runner.learner.step_count
    assert [subgoal.cell for subgoal in reopened.user_subgoals] == cells


def test_close_saves_the_theme_the_splitters_and_the_layers(launch, driver):
    driver.press_keys("2")
    driver.window.theme_actions["dark"].trigger()
    splitter = driver.run_panels.findChild(QSplitter)
    initial_sizes = splitter.sizes()
    splitter.moveSplitter(620, 1)
    expected_sizes = splitter.sizes()
    driver.window.close()
    theme_manager.set_theme("light")
    reopened = launch(create_manifest(size=11))
    assert reopened.run_panels.findChild(QSplitter).sizes() == expected_sizes != initial_sizes
    assert theme_manager.theme.name == "dark"
    assert reopened.run_panels.layer_actions["values"].isChecked()


def test_close_while_runs_are_starting_reports_no_error_and_releases_their_locks(launch, home):
    driver = launch(create_manifest(size=5))
    for size in (7, 9, 11):
        driver.window.open_target(create_manifest(size=size))
    driver.window.close()
    # Deliver any error that a worker queued. The toast is hidden with its window, but retains its last message.
    QApplication.processEvents()
    assert driver.window.toast.message_label.text() == ""
    runs = find_runs([home])
    assert runs
    for run in runs:
        run.acquire_lock()
        run.release_lock()
