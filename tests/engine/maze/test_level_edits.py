import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.maze.env import MazeEnv
from engine.maze.gym_episodes import GymConfig
from engine.maze.gym_world import GymWorld
from engine.maze.rules import Action
from engine.maze.text_format import parse_maze
from engine.maze.worlds import MazeWorld

MAZE = parse_maze("#######\n#S..#G#\n#K..D.#\n#...#.#\n#######")
CELLS = st.tuples(st.integers(-1, 5), st.integers(-1, 7))


def create_maze_world(*actions):
    world = MazeWorld(MAZE, None)
    world.reset()
    for action in actions:
        world.step(action)
    return world


def create_minigrid_world(env_id="MiniGrid-Empty-5x5-v0", **options):
    world = GymWorld(GymConfig(env_id, 0, 0, None, **options))
    world.reset()
    return world


def test_moved_goal_ends_episode():
    world = create_maze_world()
    world.move_object((1, 5), (1, 2))
    assert world.level_rows[1] == "#SG.#.#"
    assert world.step(Action.RIGHT)[1:3] == (1.0, True)


def test_reset_undoes_maze_edit():
    world = create_maze_world()
    world.move_object((1, 4), (3, 3))
    assert np.array_equal(world.reset(), MazeEnv(MAZE).reset()[0])
    assert (world.maze, world.level_rows) == (MAZE, None)


def test_subgoal_frames_show_unedited_maze():
    world = create_maze_world()
    world.move_object((1, 4), (3, 3))
    assert np.array_equal(world.render_positions_at((1, 2)), create_maze_world().render_positions_at((1, 2)))


@given(st.lists(st.sampled_from(Action), max_size=4), st.sampled_from(MAZE.find_cells("#KDG")), CELLS)
def test_maze_move_is_refused_or_undone_by_moving_back(actions, source, target):
    world = create_maze_world(*actions)
    expected = world.env.render_position(world.env.position)
    try:
        world.validate_move(source, target)
    except InputError:
        assert world.level_rows is None
        return
    assert not np.array_equal(world.move_object(source, target), expected)
    assert parse_maze("\n".join(world.level_rows)) == world.maze
    assert np.array_equal(world.move_object(target, source), expected)
    assert world.level_rows is None


@pytest.mark.parametrize(
    ("actions", "source", "target", "reason"),
    [
        ((), (1, 2), (1, 3), "nothing to move"),
        ((), (1, 4), (2, 4), "holds a door"),
        ((), (1, 4), (9, 9), "outside"),
        ((Action.RIGHT,), (1, 4), (1, 2), "standing"),
        ((), (2, 1), (3, 5), "no way to the goal"),
        ((Action.DOWN, Action.RIGHT), (2, 1), (3, 3), "taken the key"),
    ],
)
def test_invalid_maze_move_is_refused_with_reason(actions, source, target, reason):
    with pytest.raises(InputError, match=reason):
        create_maze_world(*actions).validate_move(source, target)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("MiniGrid-Empty-5x5-v0", {}),
        ("MiniGrid-Empty-5x5-v0", {"shows_full_grid": True}),
        ("MiniGrid-Empty-5x5-v0", {"adapter_version": 2}),
        ("tests.minigrid_envs:Pixels-v0", {}),
    ],
)
def test_minigrid_move_returns_next_observation(env_id, options):
    world = create_minigrid_world(env_id, **options)
    original = world.reset()
    edited = world.move_object((3, 3), (1, 2))
    assert not np.array_equal(edited, original)
    assert np.array_equal(world.step(6)[0], edited)
    assert world.step(2)[2]
    assert np.array_equal(world.reset(), original)


def test_moving_back_undoes_minigrid_wall_move():
    world = create_minigrid_world(shows_full_grid=True)
    original = world.reset()
    world.move_object((0, 0), (2, 2))
    assert np.array_equal(world.move_object((2, 2), (0, 0)), original)


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ((2, 2), (1, 2), "nothing to move"),
        ((3, 3), (0, 0), "grey wall"),
        ((3, 3), (1, 1), "standing"),
        ((3, 3), (-1, 2), "outside"),
        ((0, 2), (2, 2), "inside the grid"),
    ],
)
def test_invalid_minigrid_move_is_refused_with_reason(source, target, reason):
    with pytest.raises(InputError, match=reason):
        create_minigrid_world().validate_move(source, target)


def test_other_environment_refuses_moves():
    with pytest.raises(InputError, match="cannot be changed"):
        GymWorld(GymConfig("FrozenLake-v1", None, 0, None)).validate_move((0, 0), (0, 1))
