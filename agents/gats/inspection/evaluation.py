"""Evaluation metrics. They may use the simulator, and their results never reach the agent."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.inspection.snapshot import GeneratorAccuracy
from agents.gats.memory.frames import Frame, FrameCodec
from agents.gats.memory.reward_scale import RewardScale
from agents.gats.planning.layout_planner import LayoutPlanner
from engine.maze.rules import Action, Maze
from engine.maze.worlds import MazeWorld, World
from engine.runs.learner import Json, MetricSample

EVALUATION_EPISODES = 100
# No further evaluation episode starts after this many steps,
MAX_EVALUATION_STEPS = 50_000
# or after this many if all episodes so far were identical, or if the caller is waiting to exit.
MIN_EVALUATION_STEPS = 2000
# Where layouts change, the policy plays a few unseen ones at this interval. None starts after PERIODIC_MAX_STEPS.
EVALUATION_INTERVAL_STEPS, PERIODIC_EPISODE_COUNT, PERIODIC_MAX_STEPS = 500, 5, 200
FIRST_PERIODIC_EPISODE = 1_000_000
# After this many steps, a model that predicts less than this fraction of new transitions is reported.
MIN_WARNING_STEPS, MIN_ACCURACY = 1000, 0.6


class GreedyEpisode(NamedTuple):
    # In the environment's own action numbers.
    route: tuple[int, ...]
    # The last step's reward, and whether it terminated the episode.
    final_outcome: tuple[float, bool]
    episode_return: float
    frame_checksum: int


class GreedyPolicy:
    """Maps images of cells to action indices, with learning and exploration off, in any layout."""

    def __init__(self, agent: GatsAgent, max_nodes: int | None = None) -> None:
        """`max_nodes` lowers the search budget of the agent's settings."""
        self._agent = agent
        self._max_nodes = max_nodes
        self._cached_actions: dict[Frame, int] = {}
        self.reset()

    def reset(self) -> None:
        # Its generator only breaks deadlocks, and is seeded so that equal observations give equal actions.
        self._navigator = self._agent.create_navigator(np.random.default_rng(0), False, self._max_nodes)
        self._uses_layout: bool | None = None
        self._last_action = 0

    def select_action(self, image: np.ndarray) -> int:
        agent, is_first = self._agent, self._uses_layout is None
        if is_first:
            self._uses_layout = not agent.can_navigate or (agent.is_layout_fixed and agent.is_known_layout(image))
        if not self._uses_layout:
            if is_first:
                self._navigator.begin_episode(image)
            else:
                self._navigator.observe_transition(self._last_action, image, None, False)
            self._last_action = self._navigator.select_action()
        # An image of another shape or with an unknown color has no frame, so the previous action is repeated.
        elif (frame := agent.layout.frame_codec.try_encode_image(image)) is not None:
            if frame not in self._cached_actions:
                self._cached_actions[frame] = agent.layout.select_greedy_action(frame)
            self._last_action = self._cached_actions[frame]
        return self._last_action


def evaluate_policy(
    agent: GatsAgent,
    world: World,
    episode_indices: Iterable[int] | None = None,
    max_steps: float | None = None,
    max_nodes: int | None = None,
    check_interrupt: Callable[[], None] = lambda: None,
) -> Json:
    """Run episodes with learning and exploration off, on seeds that training never uses, and return the result's keys.

    No episode starts after `max_steps`. By default there are up to EVALUATION_EPISODES, and fewer if all are alike.
    `route` and `reached_goal` describe the episode of median length among those with the more frequent outcome.
    `check_interrupt` is called before each action, and may raise.
    """
    policy = GreedyPolicy(agent, max_nodes)
    indices = episode_indices or range(get_default_episode_count(world))
    with agent.dynamics.discard_new_classes():
        episodes = (_run_greedy_episode(policy, world, index, check_interrupt) for index in indices)
        return summarize_episodes(episodes, agent.reward_scale, max_steps)


def get_default_episode_count(world: World) -> int:
    return min(world.evaluation_level_count or EVALUATION_EPISODES, EVALUATION_EPISODES)


def select_periodic_episodes(step_count: int) -> range:
    """Return the indices of a few episodes that neither training nor the final evaluation uses."""
    first_index = FIRST_PERIODIC_EPISODE + step_count + 1
    return range(first_index, first_index + PERIODIC_EPISODE_COUNT)


def build_periodic_samples(result: Json) -> list[MetricSample]:
    return [
        MetricSample("evaluation/success", result["success_rate"]),
        MetricSample("evaluation/return", result["mean_return"]),
    ]


def summarize_episodes(lazy_episodes: Iterable[GreedyEpisode], scale: RewardScale, max_steps: float | None) -> Json:
    """Take episodes from `lazy_episodes` until `max_steps`, and return the keys that `evaluate_policy` describes."""
    episodes: list[GreedyEpisode] = []
    step_count, is_stochastic = 0, False
    for episode in lazy_episodes:
        episodes.append(episode)
        step_count += len(episode.route)
        is_stochastic |= episode != episodes[0]
        default_max_steps = MAX_EVALUATION_STEPS if is_stochastic or len(episodes) == 1 else MIN_EVALUATION_STEPS
        if step_count >= (max_steps or default_max_steps):
            break
    # A positive terminal reward that the replay buffer lacks also shows that other terminations are not the goal.
    terminal_rewards = [reward for reward, terminated in (episode.final_outcome for episode in episodes) if terminated]
    scale = replace(scale, max_terminal_reward=max([scale.max_terminal_reward, *terminal_rewards]))
    success_rate = fmean(scale.is_goal(*episode.final_outcome) for episode in episodes)
    reached_goal = success_rate > 0.5
    routes = sorted(
        (episode.route for episode in episodes if scale.is_goal(*episode.final_outcome) == reached_goal), key=len
    )
    return {
        "reached_goal": reached_goal,
        "route": list(routes[len(routes) // 2]),
        "success_rate": success_rate,
        "mean_return": fmean(episode.episode_return for episode in episodes),
        "episode_count": len(episodes),
        "stochastic": is_stochastic,
    }


def _run_greedy_episode(
    policy: GreedyPolicy, world: World, episode_index: int, check_interrupt: Callable[[], None]
) -> GreedyEpisode:
    image = world.reset(episode_index, is_evaluation=True)
    policy.reset()
    route, episode_return, checksum = [], 0.0, 0
    while True:
        check_interrupt()
        action = policy.select_action(image)
        route.append(world.first_action + action)
        image, reward, terminated, truncated = world.step(action)
        episode_return, checksum = episode_return + reward, zlib.crc32(image.tobytes(), checksum)
        if terminated or truncated:
            return GreedyEpisode(tuple(route), (reward, terminated), episode_return, checksum)


def format_model_warning(agent: GatsAgent) -> str:
    """Return a sentence if the model still mispredicts many new transitions, and otherwise an empty string."""
    history = agent.prediction_correctness
    if agent.step_count < MIN_WARNING_STEPS or not (agent.sees_grid and history) or fmean(history) >= MIN_ACCURACY:
        return ""
    consequence = "the agent relies on the transitions that it has stored" if agent.uses_layout else "plans often fail"
    return (
        f"The generator has not learned this world: it predicts {fmean(history):.0%} of recent transitions, so "
        f"{consequence}. Its rules cover only what an action does within two cells of the agent."
    )


def compute_generator_accuracy(
    agent: GatsAgent, world: World, max_positions: int | None = None
) -> GeneratorAccuracy | None:
    """In a maze, evaluate every untaken action from up to `max_positions` positions.

    Other worlds cannot be set to a state, so there the most recent new transitions are evaluated.
    """
    if not agent.uses_lookahead or not agent.sees_grid:
        return None
    correctness = (
        _evaluate_untaken_transitions(agent.layout, world, max_positions)
        if isinstance(world, MazeWorld)
        else agent.prediction_correctness
    )
    return GeneratorAccuracy(sum(correctness) / len(correctness), len(correctness)) if correctness else None


def _evaluate_untaken_transitions(agent: LayoutPlanner, world: MazeWorld, max_positions: int | None) -> list[bool]:
    stored_transitions, codec = agent.replay_buffer.transitions, agent.frame_codec
    correctness = []
    for frame, next_frames in _encode_transitions(world, world.maze, codec, len(codec), max_positions):
        if frame is None:
            # From a frame in colors never seen the generator has no prediction, which counts as wrong.
            correctness += [False] * len(Action)
        elif actions := [
            action for action in Action if frame not in stored_transitions or not stored_transitions[frame][action]
        ]:
            (predicted,) = agent.world_model.generate_transitions([frame])
            correctness += [predicted[action].next_frame == next_frames[action] for action in actions]
    return correctness


@lru_cache(4)
def _encode_transitions(
    world: MazeWorld, maze: Maze, codec: FrameCodec, color_count: int, max_positions: int | None
) -> list[tuple[Frame | None, list[Frame | None]]]:
    """Return each position's frame, and its next frame for each action. `maze` and `color_count` key the cache."""
    positions = [position for position in maze.reachable_positions if position.cell != maze.goal]
    positions = positions[:: -(-len(positions) // max_positions) if max_positions else 1]
    encode_position = cache(lambda position: codec.try_encode_image(world.env.render_position(position)))
    return [
        (encode_position(position), [encode_position(maze.apply_action(position, action)) for action in Action])
        for position in positions
    ]
