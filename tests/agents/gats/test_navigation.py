"""Runs in changing layouts: resuming, snapshots, event subgoals and level edits."""

import json
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from agents.gats.perception.grid_state import PADDING, GridState, pad_view
from agents.gats.planning.route_search import search_route
from agents.gats.subgoal_edits import LevelEdit, OrderEdit, SubgoalEdit
from engine.errors import InputError
from tests.maze_factories import (
    apply_edit,
    create_add_edit,
    create_trained_learner,
    hash_learner_state,
    restore_trained_learner,
    train_episodes,
    train_steps,
)

DOOR_KEY = {"env": "MiniGrid-DoorKey-6x6-v0"}
TRAINING_STEPS = 490


def restore_door_key():
    return train_episodes(restore_trained_learner(TRAINING_STEPS, **DOOR_KEY), 1)


def copy_through_json(state):
    """Return `state` as a checkpoint gives it back, with lists in place of tuples."""
    arrays = []
    text = json.dumps(state, default=lambda array: arrays.append(array.copy()) or {"$array": len(arrays) - 1})
    return json.loads(text, object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node)


@pytest.mark.parametrize("source", [DOOR_KEY, {"layout": "sokoban"}, {"env": "FrozenLake-v1"}], ids=str)
def test_resumed_and_watched_run_matches_an_unbroken_one(source):
    learner = create_trained_learner(0, **source)
    for _ in range(4):
        state = copy_through_json(train_steps(learner, 43).get_state())
        learner = create_trained_learner(0, **source)
        learner.set_state(state)
        learner.create_snapshot()
    assert hash_learner_state(learner) == hash_learner_state(create_trained_learner(4 * 43, **source))


def test_search_does_not_expand_a_state_off_the_grid():
    agent = create_trained_learner(0, layout="sokoban").agent
    cells = pad_view(agent.navigator.view)
    state = GridState(cells, len(agent.navigator.view[0]) + 2 * PADDING, position=len(cells) - 1)
    assert search_route(agent.dynamics, agent.navigator.build_problem(state), 100).actions == []


def test_success_on_unseen_seeds_is_logged_during_training():
    learner = restore_trained_learner(TRAINING_STEPS, **DOOR_KEY)
    samples = dict(sample for _ in range(10) for sample in learner.step())
    assert samples["evaluation/success"] == 1


def test_snapshot_map_agrees_with_the_true_grid_where_seen():
    learner = train_steps(restore_door_key(), 3)
    snapshot, world = learner.create_snapshot(), learner.environment
    true_colors = world.colorize_cells(world.env.unwrapped.grid.encode().swapaxes(0, 1))
    is_compared = ~snapshot.unseen_cells
    is_compared[snapshot.player_cell] = False
    assert snapshot.player_cell == world.get_agent_pose().cell
    assert 3 < is_compared.sum() < is_compared.size - 1
    assert np.array_equal(snapshot.observation_image[is_compared], true_colors[is_compared])


def test_deleted_event_subgoal_is_not_discovered_again():
    learner = restore_door_key()
    placement = learner.create_snapshot().subgoals[0].placement
    apply_edit(learner, SubgoalEdit(placement, None).to_json())
    subgoals = train_episodes(learner, 22).create_snapshot().subgoals
    assert placement.event not in [subgoal.placement.event for subgoal in subgoals]


def list_adjacent_floor_cells(learner):
    world, image = learner.environment, learner.create_snapshot().observation_image
    row, column = world.locate_player(image)
    cells = (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)
    return [cell for cell in cells if world.name_cells(0, tuple(image[cell].tolist())) == "floor"]


def test_cell_subgoals_are_visited_in_list_order():
    learner = train_episodes(restore_trained_learner(600, layout="sokoban"), 1)
    while len(floor_cells := list_adjacent_floor_cells(learner)) < 2:
        train_episodes(learner, 1)
    for cell, label in zip(floor_cells, "AB", strict=False):
        apply_edit(learner, create_add_edit(cell, label))
    assert learner.create_snapshot().imagined_path[-1] == floor_cells[0]
    apply_edit(learner, OrderEdit(("A", "B"), ("B", "A")).to_json())
    assert train_steps(learner, 1).create_snapshot().player_cell == floor_cells[1]


def test_event_that_never_happened_is_rejected():
    learner = restore_door_key()
    placement = replace(learner.create_snapshot().subgoals[0].placement, event=(0, 0, 200, 1), origin="user")
    with pytest.raises(InputError, match="never happened"):
        learner.validate_edit(SubgoalEdit(None, placement).to_json())


@pytest.fixture
def moved_goal():
    learner = train_episodes(restore_trained_learner(1500, size=15, seed=1), 1)
    maze = learner.environment.maze
    target = maze.shortest_route[5].cell
    apply_edit(learner, LevelEdit(maze.goal, target).to_json())
    return learner


def test_agent_replans_after_a_level_edit(moved_goal):
    moved_goal_cell = moved_goal.environment.maze.goal
    learner = train_episodes(moved_goal, 1)
    assert moved_goal_cell != learner.environment.maze.goal
    assert learner.last_episode_length < len(learner.environment.maze.shortest_route)


def test_level_edit_is_restored_with_the_episode(moved_goal):
    restored = create_trained_learner(0, size=15, seed=1)
    restored.set_state(deepcopy(train_steps(moved_goal, 2).get_state()))
    assert hash_learner_state(train_steps(restored, 20)) == hash_learner_state(train_steps(moved_goal, 20))


@pytest.mark.parametrize(("steps", "source"), [(TRAINING_STEPS, DOOR_KEY), (1500, {"size": 15, "seed": 1})], ids=str)
def test_last_move_is_cleared_when_an_episode_begins(steps, source):
    learner = train_episodes(restore_trained_learner(steps, **source), 1)
    assert not learner.create_snapshot().last_transition_images
    assert train_steps(learner, 1).create_snapshot().last_transition_images


@pytest.mark.parametrize(("settings", "expected"), [({}, False), ({"maze_seed": 1}, True)])
def test_sokoban_starts_with_frames_only_on_a_single_level(settings, expected):
    assert create_trained_learner(0, layout="sokoban", **settings).agent.uses_layout is expected


def test_cells_that_come_into_view_are_not_shown_as_mispredicted():
    learner, unseen_counts = restore_door_key(), set()
    for _ in range(5):
        snapshot = train_steps(learner, 1).create_snapshot()
        unseen_counts.add(snapshot.unseen_cells.sum())
        assert np.array_equal(*snapshot.last_transition_images)
    assert len(unseen_counts) > 1


def test_last_move_of_discrete_states_is_compared_with_the_stored_outcome():
    learner = create_trained_learner(0, env="CliffWalking-v1")
    layout = learner.agent.layout
    while not (stored := layout.replay_buffer.transitions[layout.current_frame][learner.agent.action]) or (
        stored.next_frame == layout.current_frame or stored.is_terminal
    ):
        learner.step()
    assert np.array_equal(*train_steps(learner, 1).create_snapshot().last_transition_images)
