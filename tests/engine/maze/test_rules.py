import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.maze.editing import clear_maze, paint_cell
from engine.maze.env import MazeEnv, find_player
from engine.maze.generation import generate_maze
from engine.maze.rules import DOOR, FLOOR, GOAL, KEY, START, WALL, Action, Maze

sizes = st.integers(4, 15).map(lambda half: 2 * half + 1)
seeds = st.integers(0, 10_000)
mazes = st.builds(generate_maze, st.sampled_from(["perfect", "loops", "key-door"]), sizes, seeds)


def count_passages(maze):
    cells = set(maze.find_cells(FLOOR + START + GOAL))
    return len(cells), sum(((r + 1, c) in cells) + ((r, c + 1) in cells) for r, c in cells)


@given(sizes, seeds)
def test_a_perfect_maze_is_a_tree_from_corner_to_corner(size, seed):
    maze = generate_maze("perfect", size, seed)
    cells, edges = count_passages(maze)
    assert (len(maze.reachable_positions), edges) == (cells, cells - 1)
    assert (maze.shape, maze.start.cell, maze.goal) == ((size, size), (1, 1), (size - 2, size - 2))


@given(sizes, seeds)
def test_loops_has_several_routes(size, seed):
    cells, edges = count_passages(generate_maze("loops", size, seed))
    assert edges >= cells


@given(sizes, seeds)
def test_key_door_cannot_be_solved_without_a_detour_for_the_key(size, seed):
    maze = generate_maze("key-door", size, seed)
    assert not maze.replace_cell(maze.find_cells(KEY)[0], FLOOR).shortest_route
    assert len(maze.shortest_route) > len(maze.replace_cell(maze.find_cells(DOOR)[0], FLOOR).shortest_route)


@given(mazes, st.lists(st.sampled_from(Action), max_size=200))
def test_any_action_sequence_obeys_rules(maze, actions):
    env = MazeEnv(maze)
    before = find_player(env.reset()[0])
    for action in actions:
        frame, reward, terminated, _, _ = env.step(action)
        cell = find_player(frame)
        assert maze[cell] != WALL
        assert maze[cell] != DOOR or env.position.has_key
        assert tuple(np.subtract(cell, before)) in ((0, 0), [(-1, 0), (1, 0), (0, -1), (0, 1)][action])
        assert (reward, terminated) == ((1, True) if maze[cell] == GOAL else (-0.001, False))
        if terminated:
            break
        before = cell


@given(mazes)
def test_frame_is_unique_per_position(maze):
    env = MazeEnv(maze)
    assert len({env.render_position(position).tobytes() for position in maze.reachable_positions}) == len(
        maze.reachable_positions
    )


def test_maze_env_passes_gymnasium_checker():
    check_env(MazeEnv(), skip_render_check=True)


def test_episode_is_truncated_at_limit():
    env = MazeEnv(Maze(("S.G",)), episode_limit=3)
    assert [env.step(Action.UP)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]


def test_default_episode_limit_scales_with_maze():
    assert MazeEnv(generate_maze("perfect", 11, 0)).episode_limit == 1000
    assert MazeEnv(generate_maze("perfect", 63, 0)).episode_limit == 4 * 1921


def test_episode_limit_below_shortest_route_is_rejected():
    with pytest.raises(InputError, match="shortest route takes 2"):
        MazeEnv(Maze(("S.G",)), episode_limit=1)


def test_unreachable_cell_reports_reason():
    maze = Maze(("S#.", ".G."))
    assert maze.get_unreachable_reason((1, 0)) is None
    assert "wall" in maze.get_unreachable_reason((0, 1))
    assert "behind the goal" in maze.get_unreachable_reason((1, 2))
    assert "outside" in maze.get_unreachable_reason((5, 0))


def test_paint_cell_moves_start():
    assert paint_cell(Maze(("S..", "..G")), (0, 2), START).rows == ("..S", "..G")


def test_resize_to_crops_and_pads_with_walls():
    assert Maze(("S..", "..G")).resize_to((1, 4)).rows == ("S..#",)


def test_clear_maze_returns_empty_room():
    assert clear_maze(Maze(("S..", "..G"))).rows == ("####", "#S.#", "#.G#", "####")
