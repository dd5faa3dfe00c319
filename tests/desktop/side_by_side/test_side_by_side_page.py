from itertools import pairwise

import pytest

from desktop.side_by_side.spec import build_stored_runs_spec
from desktop.side_by_side.step_clock import StepClock
from engine.errors import InputError
from engine.maze.rules import Action
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import create_manifest


@pytest.fixture
def user(launch):
    user = launch(create_manifest(size=5))
    user.pause_training()
    return user


def seek_to_step(user, page, step):
    page.run_controls.set_paused(True)
    page.group.seek_to_step(step)
    user.wait_until(lambda: page.group.is_at_target)
    return [board.maze_view.snapshot for board in page.boards if board.isVisible()]


def test_one_click_trains_with_and_without_subgoals_at_the_same_step(user):
    user.click_action_button(user.maze_workspace.side_by_side.subgoals_action)
    page = user.runs_workspace.side_by_side_page
    user.wait_until(lambda: page.group.displayed_step)
    assert [view.step_count for view in page.group.views] == [page.group.displayed_step] * 2
    user.press_keys("Space")
    step = page.group.target_step + 3
    trained_trails = [snapshot.recent_cells for snapshot in seek_to_step(user, page, step)]
    seek_to_step(user, page, step + 2)
    assert [snapshot.recent_cells for snapshot in seek_to_step(user, page, step)] == trained_trails
    runs = [RunDirectory.open_existing(path) for path in page.open_run_paths]
    assert [run.manifest.settings["subgoals"] for run in runs] == ["stable", "none"]
    user.window.force_close()
    assert [run.last_checkpoint_step for run in runs] == [step + 2] * 2


def test_each_move_of_the_user_is_one_step_of_the_agent(user):
    maze = user.run_panels.maze_view.maze
    user.maze_workspace.side_by_side.player_action.trigger()
    page = user.runs_workspace.side_by_side_page
    user.wait_until(lambda: page.player and page.group.views)
    keys = [
        next(action.name.title() for action in Action if maze.apply_action(position, action) == next_position)
        for position, next_position in pairwise([maze.start, *maze.shortest_route])
    ]
    user.press_keys(*keys)
    user.wait_until(lambda: page.group.is_at_target)
    assert page.group.views[0].step_count == page.group.spec.start_step + len(keys)
    assert page.boards[1].caption_label.full_text == f"Last episode: {len(keys)} steps"
    assert user.toast_message.startswith(
        f"You: return {1 - (len(keys) - 1) / 1000:.3g} in {len(keys)} steps. The agent"
    )


def test_fork_and_parent_start_at_the_fork_step_and_only_the_fork_has_its_edit(user):
    parent = user.maze_workspace.live_run.active_runner
    user.click_action_button(user.maze_workspace.fork_action)
    user.wait_until(lambda: user.snapshot)
    user.click_cell(user.run_panels.maze_view.maze.goal)
    user.wait_until(lambda: user.user_subgoals)
    user.maze_workspace.side_by_side.fork_action.trigger()
    page = user.runs_workspace.side_by_side_page
    assert page.group.target_step == parent.learner.step_count
    snapshots = seek_to_step(user, page, parent.learner.step_count + 1)
    assert [any(each.placement.origin == "user" for each in snapshot.subgoals) for snapshot in snapshots] == [
        True,
        False,
    ]


def test_stored_runs_are_labeled_by_what_differs(tmp_path):
    runs = [RunDirectory(tmp_path, create_manifest(size=5, depth=depth)) for depth in (1, 4)]
    assert [member.label for member in build_stored_runs_spec(runs).members] == ["depth 1", "depth 4"]


def test_stored_runs_that_differ_only_in_seed_are_labeled_by_it(tmp_path):
    runs = [RunDirectory(tmp_path / str(seed), create_manifest(size=5, seed=seed)) for seed in (3, 4)]
    assert [member.label for member in build_stored_runs_spec(runs).members] == ["seed 3", "seed 4"]


@pytest.mark.parametrize("run_count", [1, 5])
def test_stored_runs_spec_rejects_too_few_or_too_many_runs(run_count, tmp_path):
    with pytest.raises(InputError, match="Select 2 to 4"):
        build_stored_runs_spec([RunDirectory(tmp_path, create_manifest(size=5))] * run_count)


@pytest.mark.parametrize("steps_per_second", [1, 30, 120])
def test_step_clock_keeps_the_requested_speed(steps_per_second):
    clock = StepClock(0.0)
    assert sum(clock.take_batch(index / 32, steps_per_second) for index in range(1, 321)) == 10 * steps_per_second


def test_step_clock_has_no_burst_after_a_pause():
    assert StepClock(0.0).take_batch(600.0, 8) == 2
