import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.maze.gym_episodes import GymConfig
from engine.maze.gym_world import GymWorld
from engine.maze.observations import ObservationEncoder, detect_state_format
from engine.maze.seeding import FIRST_TRAINING_SEED, compute_episode_seed
from tests.envs import RandomActions

EMPTY_ROOM = "MiniGrid-Empty-5x5-v0"
DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
ROUTE = 2, 2, 1, 2, 2
WRAPPED = "tests.minigrid_envs:{}-v0".format
STOCHASTIC_IDS = [
    "tests.envs:Lake-v0",
    "tests.envs:Slippery-v0",
    WRAPPED("Slipping"),
    "MiniGrid-Dynamic-Obstacles-6x6-v0",
    *(f"tests.envs:Random-{source}-v0" for source in RandomActions.SOURCES),
]


def make_world(env_id, episode_limit=None, dynamics_seed=0, layout_seed=0, **options):
    return GymWorld(GymConfig(env_id, layout_seed, dynamics_seed, episode_limit, **options))


def run_actions(world, actions):
    world.reset()
    return [world.step(action)[1:] for action in actions]


def record_frames(world, episode_index, max_steps=30, action=0, is_evaluation=False):
    frames = [world.reset(episode_index, is_evaluation).tobytes()]
    for _ in range(max_steps):
        frame, _, terminated, truncated = world.step(action)
        frames.append(frame.tobytes())
        if terminated or truncated:
            break
    return tuple(frames)


def test_minigrid_reward_wrapper_is_applied():
    assert run_actions(make_world(WRAPPED("Penalty")), ROUTE)[-1] == (-5.0, True, False)


def test_minigrid_action_wrapper_is_applied():
    world = make_world(WRAPPED("ForwardFirst"))
    assert world.action_names == ("action 0", "action 1", "action 2")
    assert run_actions(world, (0, 0, 1, 0, 0))[-1] == (pytest.approx(0.955), True, False)


def test_minigrid_observation_wrapper_is_applied():
    plain, hidden = make_world(EMPTY_ROOM, shows_full_grid=True).reset(), make_world(WRAPPED("HiddenGoal")).reset()
    assert np.argwhere((plain != hidden).any(2)).tolist() == [[3, 3]]


@pytest.mark.parametrize(("name", "side"), [("SmallView", 3), ("Inverted", 5), ("Pixels", 5)])
def test_minigrid_custom_observation_is_not_replaced(name, side):
    frame = make_world(WRAPPED(name)).reset()
    assert frame.shape == (side, side, 3)
    assert not np.array_equal(frame, make_world(EMPTY_ROOM).reset())


@pytest.mark.parametrize("options", [{"shows_full_grid": True}, {"adapter_version": 2}, {"adapter_version": 1}])
def test_minigrid_default_view_is_replaced_by_full_grid(options):
    world = make_world(WRAPPED("ImageOnly"), **options)
    assert np.array_equal(world.reset(), make_world(EMPTY_ROOM, **options).reset())
    assert world.locate_player(world.step(2)[0]) == (1, 2)


def test_full_view_rejects_changed_partial_view():
    with pytest.raises(InputError, match="--full-view"):
        make_world(WRAPPED("SmallView"), shows_full_grid=True)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_adapter_versions_show_minigrid_in_rgb(version):
    assert make_world(EMPTY_ROOM, adapter_version=version).reset()[1, 1:3].tolist() == [[36, 116, 255], [232, 236, 242]]


def test_partial_view_faces_up_and_is_not_mirrored():
    # The agent starts in the top left corner, facing right: the top wall is on its left, the goal ahead on its right.
    world = make_world(EMPTY_ROOM)
    view = world.reset()
    assert [world.name_cells(0, tuple(view[cell].tolist())) for cell in ((6, 2), (6, 4), (4, 5))] == [
        "wall",
        "empty cell",
        "goal",
    ]
    assert world.get_agent_pose() == ((1, 1), 1, (5, 5))


def test_minigrid_sprites_match_its_own_rendering():
    world = make_world(DOOR_KEY, shows_full_grid=True)
    assert np.array_equal(world.render_cells(world.reset()), world.render_image())


@pytest.mark.parametrize("turn_count", [0, 1])
def test_minigrid_picture_matches_get_frame_within_rounding(turn_count):
    world = make_world("MiniGrid-LavaGapS5-v0")
    world.reset()
    for _ in range(turn_count):
        world.step(1)
    assert np.abs(world.render_image() - world.env.unwrapped.get_frame().astype(int)).max() <= 1


def test_minigrid_cells_have_distinct_colors():
    world = make_world(DOOR_KEY)
    cells = np.unique(np.concatenate([world.reset(), world.step(0)[0], world.step(0)[0]]).reshape(-1, 3), axis=0)
    assert len(np.unique(world.colorize_cells(cells), axis=0)) == len(cells) > 3


@pytest.mark.parametrize(("channel", "name"), [(0, "door"), (1, "yellow object"), (2, "locked door")])
def test_minigrid_names_each_channel(channel, name):
    assert make_world(DOOR_KEY).name_cells(channel, (4, 4, 2)) == name


@pytest.mark.parametrize("env_id", [DOOR_KEY, "MiniGrid-Dynamic-Obstacles-6x6-v0", "FrozenLake-v1", "Taxi-v4"])
def test_evaluation_episode_matches_registered_environment(env_id):
    world, env = make_world(env_id, layout_seed=None), gym.make(env_id)
    encoder = ObservationEncoder(world.observation_format)
    assert np.array_equal(world.reset(3_000_000, True), encoder.encode_observation(env.reset(seed=3_000_000)[0]))
    for action in [0, 1, 1, 0, 2] * 4:
        image, *outcome = world.step(action)
        observation, *expected_outcome, _ = env.step(action)
        assert (image.tobytes(), outcome) == (encoder.encode_observation(observation).tobytes(), expected_outcome)
        if any(outcome[1:]):
            break


def test_layout_changes_every_episode_without_layout_seed():
    world = make_world(DOOR_KEY, layout_seed=None, shows_full_grid=True)
    assert len({world.reset(index).tobytes() for index in range(10)}) > 7
    assert not world.is_layout_fixed


@given(*[st.integers(0, 2**31 - 1)] * 4)
def test_training_and_evaluation_seeds_never_overlap(run_seed, other_run_seed, training_index, evaluation_index):
    assert compute_episode_seed(other_run_seed, evaluation_index, True) < FIRST_TRAINING_SEED
    assert FIRST_TRAINING_SEED <= compute_episode_seed(run_seed, training_index, False) < 2**31


@pytest.mark.parametrize(("env_id", "state_count"), [("Taxi-v4", 500), ("Blackjack-v1", 704)])
def test_discrete_observation_is_one_hot_row(env_id, state_count):
    world = make_world(env_id, layout_seed=None)
    state = np.ravel_multi_index(np.ravel(gym.make(env_id).reset(seed=5)[0]), world.observation_format.state_sizes)
    image = world.reset(5, is_evaluation=True)
    assert (image.shape, world.locate_player(image)) == ((1, state_count, 3), (0, state))


def test_large_discrete_space_is_rejected():
    with pytest.raises(InputError, match="10,000 states"):
        detect_state_format(gym.spaces.MultiDiscrete([100, 100]))


def test_discrete_world_renders_present_state():
    world = make_world("CliffWalking-v1")
    world.reset()
    first_image = world.render_image()
    world.step(0)
    assert not np.array_equal(world.render_image(), first_image)


def test_tile_encoder_handles_many_cell_kinds_in_changing_layouts():
    world, env = make_world("tests.envs:Mosaic-v0", layout_seed=None), gym.make("Mosaic-v0")
    pairs = set()
    for index in range(10):
        image, codes = world.reset(index, True), env.reset(seed=index)[0]
        pairs |= set(zip(codes.ravel().tolist(), map(bytes, image.reshape(-1, 3)), strict=True))
    assert len(pairs) == len(dict(pairs)) == len({color for _, color in pairs}) > 200


@pytest.mark.parametrize(
    ("env_id", "expected"),
    [
        ("FrozenLake-v1", ("left", "down", "right", "up")),
        ("tests.envs:WithMeanings-v0", ("east", "south", "west", "north")),
        ("tests.envs:WithEnum-v0", ("go east", "go south", "go west", "go north")),
        ("tests.envs:OneBased-v0", ("action 1", "action 2", "action 3", "action 4")),
    ],
)
def test_actions_take_declared_names(env_id, expected):
    assert make_world(env_id).action_names == expected


def test_probe_does_not_advance_stateful_wrappers():
    assert run_actions(make_world(WRAPPED("Bonus")), [0])[0][0] == 1.0


@pytest.mark.parametrize(
    ("env_id", "episode_limit", "expected_length"),
    [
        (WRAPPED("Limited"), None, 7),
        (WRAPPED("Limited"), 150, 150),
        (EMPTY_ROOM, None, 100),
        (EMPTY_ROOM, 30, 30),
        (EMPTY_ROOM, 150, 150),
        ("BabyAI-GoToRedBallNoDists-v0", 150, 150),
        ("tests.envs:ShortRoom-v0", None, 5),
        ("tests.envs:ShortRoom-v0", 40, 40),
        ("tests.envs:LongRoom-v0", None, 1200),
        ("tests.envs:Room-rgb-v0", None, 1000),
        ("engine.maze.env:LookaheadMaze-v0", 1100, 1100),
    ],
)
def test_episode_is_truncated_at_limit(env_id, episode_limit, expected_length):
    assert len(record_frames(make_world(env_id, episode_limit), 0, 2000, action=3)) - 1 == expected_length


def test_minigrid_goal_reward_stays_positive_under_raised_limit():
    assert run_actions(make_world(EMPTY_ROOM, 400), [3] * 295 + [*ROUTE])[-1] == (pytest.approx(0.325), True, False)


@pytest.mark.parametrize("env_id", STOCHASTIC_IDS)
def test_episodes_share_layout_but_not_dynamics(env_id):
    world = make_world(env_id)
    episodes = [record_frames(world, index) for index in range(10)]
    assert len({frames[0] for frames in episodes}) == 1
    assert len(set(episodes)) > 5


@pytest.mark.parametrize("layout_seed", [0, None])
@pytest.mark.parametrize("env_id", STOCHASTIC_IDS)
def test_episode_is_reproduced_from_its_index(env_id, layout_seed):
    world, other = (make_world(env_id, layout_seed=layout_seed) for _ in range(2))
    assert [record_frames(world, index) for index in range(4)][-1] == record_frames(other, 3)


def test_dynamics_differ_by_seed_and_in_evaluation():
    env_id = "tests.envs:Random-generator-v0"
    world, other = make_world(env_id), make_world(env_id, dynamics_seed=1)
    assert len({record_frames(world, 0), record_frames(other, 0), record_frames(world, 0, is_evaluation=True)}) == 3


def test_adapter_version_1_repeats_training_episodes_only():
    world = make_world("tests.envs:Lake-v0", adapter_version=1)
    assert len({record_frames(world, index) for index in range(10)}) == 1
    assert len({record_frames(world, index, is_evaluation=True) for index in range(10)}) > 5
