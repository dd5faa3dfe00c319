import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.maze.rules import Action
from engine.sokoban.editing import clear_level, move_object, paint_cell
from engine.sokoban.generation import generate_level
from engine.sokoban.levels import read_bundled_levels
from engine.sokoban.rules import BOX_ON_TARGET, BOXES, PLAYERS, TARGETS, WALL, Level
from engine.sokoban.validation import find_cornered_boxes, validate_level
from tests.sokoban_solver import solve_level

CELLS = st.tuples(st.integers(0, 9), st.integers(0, 9))


@pytest.mark.parametrize(
    ("before", "after", "expected_reward"),
    [
        ("@ $.", " @$.", -0.1),
        ("+.$$", ".+$$", -0.1),
        ("@#$.", "@#$.", -0.1),
        ("@$#.", "@$#.", -0.1),
        ("@$$..", "@$$..", -0.1),
        (".@$", ".@$", -0.1),
        ("@$ .", " @$.", -0.1),
        ("@$.$.", " @*$.", 0.9),
        ("@* $.", " +$$.", -1.1),
        ("@*.$", " +*$", -0.1),
        ("@$.*", " @**", 10.9),
    ],
)
def test_apply_action_moves_and_rewards(before, after, expected_reward):
    assert Level((before,)).apply_action(Action.RIGHT) == (Level((after,)), pytest.approx(expected_reward))


def test_actions_are_up_down_left_right():
    level = Level(("$  ", " @ ", "  ."))
    assert [level.apply_action(action).level.player for action in range(4)] == [(0, 1), (2, 1), (1, 0), (1, 2)]


@given(st.integers(0, 1000), st.lists(st.integers(0, 3), max_size=60))
def test_play_conserves_objects_and_rewards_net_boxes_on_targets(seed, actions):
    level = start = generate_level(seed)
    total_reward = 0
    for action in actions:
        level, reward = level.apply_action(action)
        total_reward += reward
    assert (level.find_cells(WALL), level.find_cells(TARGETS)) == (start.find_cells(WALL), start.find_cells(TARGETS))
    assert (level.count_cells(BOXES), level.count_cells(PLAYERS)) == (4, 1)
    assert total_reward == pytest.approx(level.count_cells(BOX_ON_TARGET) - 0.1 * len(actions), abs=1e-9)


@pytest.mark.parametrize(("shape", "expected"), [((5, 5), 120), ((10, 10), 120), ((5, 15), 180), ((20, 20), 480)])
def test_default_episode_limit_grows_beyond_standard_size(shape, expected):
    assert Level(("@$.",)).resize_to(shape).default_episode_limit == expected


@pytest.mark.parametrize(("seed", "box_count", "side"), [(0, 1, 6), (1, 2, 6), (2, 3, 8), (3, 4, 10), (4, 4, 10)])
def test_generated_level_is_solvable_within_episode_limit(seed, box_count, side):
    level = generate_level(seed, box_count, side)
    assert (level.shape, level.count_cells("$")) == ((side, side), box_count)
    actions = solve_level(level)
    assert len(actions) <= 120
    for action in actions:
        level = level.apply_action(action).level
    assert level.is_solved


def test_generate_level_depends_only_on_seed():
    levels = [generate_level(seed) for seed in range(20)]
    assert len(set(levels)) == 20
    assert generate_level(7) == levels[7]


def test_bundled_levels_rise_in_box_count():
    box_counts = [level.count_cells(BOXES) for level in read_bundled_levels()]
    assert box_counts == sorted(box_counts)
    assert set(box_counts) == {1, 2, 3, 4}


@given(st.integers(0, 20), st.lists(st.integers(0, 3), max_size=30), st.data())
def test_move_object_is_undone_by_moving_back(seed, actions, data):
    level = generate_level(seed)
    for action in actions:
        level = level.apply_action(action).level
    source = data.draw(st.sampled_from(level.find_cells(BOXES + TARGETS)) | st.sampled_from(level.find_cells(WALL)))
    destination = data.draw(st.sampled_from(level.find_cells(" ")))
    moved = move_object(level, source, destination)
    assert moved != level
    assert move_object(moved, destination, source) == level


@pytest.mark.parametrize(
    ("source", "destination", "message"),
    [
        (0, 9, "outside"),
        (0, -1, "outside"),
        (1, 2, "Only a wall, a box or a target"),
        (0, 0, "already on that cell"),
        (0, 4, "empty floor"),
        (3, 1, "empty floor or an empty target"),
        (3, 4, "would solve the level"),
        (4, 3, "no box or target"),
    ],
)
def test_move_object_rejects_with_reason(source, destination, message):
    with pytest.raises(InputError, match=message):
        move_object(Level(("#@ $.",)), (0, source), (0, destination))


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [(2, ".", "#@*. "), (3, "$", "#@$* "), (3, "@", "# $+ "), (0, ".", ".@$. "), (3, " ", "#@$  "), (2, "#", "#@#. ")],
)
def test_paint_cell_combines_targets_and_moves_player(column, kind, expected):
    assert paint_cell(Level(("#@$. ",)), (0, column), kind).rows == (expected,)


@given(CELLS)
def test_clear_level_returns_solvable_room(shape):
    level = clear_level(Level(("#",)).resize_to((shape[0] + 1, shape[1] + 1)))
    validate_level(level)
    assert solve_level(level) == [Action.RIGHT]


def test_find_cornered_boxes_ignores_boxes_on_targets_and_along_walls():
    assert find_cornered_boxes(Level(("$ $ *", "  @  ", ". .  "))) == [(0, 0)]
