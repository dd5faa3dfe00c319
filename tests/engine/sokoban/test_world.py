import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from engine.errors import InputError
from engine.maze.rules import Action
from engine.sokoban.env import CELL_COLORS, SokobanEnv, render_level
from engine.sokoban.levels import parse_levels, read_bundled_levels
from engine.sokoban.rules import BOX, WALL, Level
from engine.sokoban.world import SokobanWorld

TEXT = "#####\n#@$.#\n#####\n\n ###\n## ####\n#+$   #\n#######\n"
SMALL, RAGGED = parse_levels(TEXT)


def collect_levels(world, is_evaluation, count):
    return [world.select_level(index, is_evaluation) for index in range(count)]


def test_registered_env_passes_gymnasium_checker():
    check_env(gym.make("engine.sokoban.env:LookaheadSokoban-v0").unwrapped)


def test_each_channel_distinguishes_all_seven_kinds():
    assert [len(set(channel)) for channel in zip(*CELL_COLORS.values(), strict=True)] == [7, 7, 7]


def test_env_pads_levels_and_fills_exterior_with_wall(tmp_path):
    (path := tmp_path / "set.xsb").write_text(TEXT)
    env = SokobanEnv(str(path))
    expected = [("#######", "#@$.###", "#######", "#######"), ("#######", "## ####", "#+$   #", "#######")]
    for index, rows in enumerate(expected):
        assert np.array_equal(env.reset(options={"level": index})[0], render_level(Level(rows)))


def test_last_box_terminates_episode():
    assert SokobanEnv([SMALL]).step(Action.RIGHT)[1:4] == (pytest.approx(10.9), True, False)


@pytest.mark.parametrize(("episode_limit", "expected"), [(None, 120), (3, 3)])
def test_episode_is_truncated_at_limit(episode_limit, expected):
    env = SokobanEnv([SMALL], episode_limit)
    assert [env.step(Action.UP)[3] for _ in range(expected)] == [False] * (expected - 1) + [True]


def test_env_rejects_empty_collection():
    with pytest.raises(InputError, match="levels is empty"):
        SokobanEnv([])


@pytest.mark.parametrize("levels", [None, read_bundled_levels()], ids=["generated", "collection"])
def test_reset_depends_only_on_arguments_and_seed(levels):
    used = SokobanWorld(levels, 1, None)
    used.reset(5)
    used.step(Action.LEFT)
    assert np.array_equal(used.reset(3_000_000), SokobanWorld(levels, 1, None).reset(3_000_000))
    assert collect_levels(used, False, 5) != collect_levels(SokobanWorld(levels, 2, None), False, 5)


def test_generated_evaluation_levels_differ_from_training_levels():
    world = SokobanWorld(None, 0, None)
    assert not set(collect_levels(world, True, 10)) & set(collect_levels(world, False, 10))


def test_training_never_plays_held_out_levels_or_their_duplicates():
    levels = read_bundled_levels()
    world = SokobanWorld(levels + levels[::-1], 0, None)
    training, evaluation = set(collect_levels(world, False, 36)), set(collect_levels(world, True, 50))
    assert world.is_evaluation_held_out
    assert (len(training), len(evaluation), training | evaluation) == (36, 4, set(levels))


def test_small_collection_is_not_held_out():
    world = SokobanWorld([SMALL, RAGGED], 0, None)
    assert not world.is_evaluation_held_out
    assert set(collect_levels(world, False, 2)) == set(collect_levels(world, True, 2)) == {SMALL, RAGGED}


def test_evaluate_all_levels_plays_collection_in_order():
    levels = read_bundled_levels()
    assert tuple(collect_levels(SokobanWorld(levels, 0, None, evaluate_all_levels=True), True, len(levels))) == levels


@pytest.mark.parametrize("levels", [None, [SMALL, RAGGED]])
def test_fixed_level_seed_repeats_one_level(levels):
    world = SokobanWorld(levels, 0, None, fixed_level_seed=3)
    assert world.is_layout_fixed
    assert len({*collect_levels(world, False, 4), *collect_levels(world, True, 4)}) == 1


def test_moved_wall_blocks_player_until_reset():
    world = SokobanWorld([RAGGED], 0, None)
    first_image = world.reset()
    assert tuple(world.move_object((0, 0), (2, 3))[2, 3]) == CELL_COLORS[WALL]
    assert world.locate_player(world.step(Action.RIGHT)[0]) == (2, 1)
    assert np.array_equal(world.reset(1), first_image)
    assert world.locate_player(world.step(Action.RIGHT)[0]) == (2, 2)


def test_name_cells_reads_one_channel():
    assert SokobanWorld([SMALL], 0, None).name_cells(1, (0, CELL_COLORS[BOX][1], 0)) == "box"
