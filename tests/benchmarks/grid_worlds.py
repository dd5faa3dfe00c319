"""The default agent on unseen seeds and levels, through the Python API. Times are the process's CPU time.

Arguments select sections (minigrid, sokoban, classic, ppo, ablation); by default all run.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean
from time import process_time
from typing import NamedTuple

import gymnasium as gym
import minigrid  # noqa: F401

from agents import api
from engine.sokoban.env import SokobanEnv
from engine.sokoban.levels import read_levels
from tests.benchmarks.common import SEEDS, BenchmarkReport
from tests.maze_factories import ROOT

BOXOBAN = ROOT.parent / "shared/data/Boxoban"
SOKOBAN = "Boxoban unfiltered"
# Training never uses a seed below 2 ** 30, and development used none of these.
EVALUATION_SEEDS = range(2_000_000, 2_000_200)
# By id: training steps, and the target success rate or mean return.
MINIGRID = {
    "MiniGrid-DoorKey-8x8-v0": (5000, 0.95),
    "MiniGrid-MultiRoom-N6-v0": (20_000, 0.9),
    "MiniGrid-LavaCrossingS9N1-v0": (20_000, 0.9),
    "MiniGrid-KeyCorridorS3R3-v0": (20_000, 0.9),
    "MiniGrid-UnlockPickup-v0": (20_000, 0.9),
}
CLASSIC = {"FrozenLake-v1": (20_000, 0.65), "CliffWalking-v1": (20_000, -13), "Taxi-v4": (20_000, 7)}
MAX_TRAINING_SECONDS, MIN_SPEEDUP, MAX_PPO_STEPS = 120, 10, 1_000_000
ABLATION_STEPS, ABLATION_EPISODES = 5000, 50
ABLATIONS = {"default": {}, "no subgoals": {"subgoals": "none"}, "8-state search": {"search_nodes": 8}}


class Score(NamedTuple):
    success_rate: float
    mean_return: float
    mean_length: float
    seconds_per_episode: float


def iterate_episodes(world, episode_count):
    """Yield an environment and a seed for each evaluation episode."""
    if world == SOKOBAN:
        levels = read_levels(BOXOBAN / "unfiltered-valid-000.txt")[-episode_count:]
        yield from ((SokobanEnv(levels=[level]), 0) for level in levels)
    else:
        env = gym.make(world, max_episode_steps=gym.spec(world).max_episode_steps or 1000)
        yield from ((env, seed) for seed in EVALUATION_SEEDS[:episode_count])


def score_policy(policy, world, episode_count=200):
    rows = []
    for env, seed in iterate_episodes(world, episode_count):
        observation, rewards, has_ended, start_time = env.reset(seed=seed)[0], [], False, process_time()
        policy.reset()
        while not has_ended:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            rewards.append(reward)
            has_ended = terminated or truncated
        rows.append((terminated and reward > 0, sum(rewards), len(rewards), process_time() - start_time))
    return Score(*map(fmean, zip(*rows, strict=True)))


def train_policy(world, step_count, seed, **settings):
    """Return the policy, and the seconds of the whole call, with its evaluations and checkpoints."""
    source = {"levels": BOXOBAN / "unfiltered-train-002.txt"} if world == SOKOBAN else {"env": world}
    with tempfile.TemporaryDirectory() as directory:
        start_time = process_time()
        run = api.train_maze(**source, steps=step_count, seed=seed, output_directory=Path(directory), **settings)
        seconds = process_time() - start_time
        return api.load_policy(run.directory), seconds


def check_world(report, world, step_count, target, field="success_rate"):
    """Return the slowest seed's training seconds, and the scores."""
    trained = [train_policy(world, step_count, seed) for seed in SEEDS[:3]]
    scores = [score_policy(policy, world) for policy, _ in trained]
    values, seconds = [getattr(score, field) for score in scores], max(seconds for _, seconds in trained)
    figures = ", ".join(f"{value:.3f}" for value in values)
    report.check_target(f"{world}: {field} at {step_count:,}", figures, f">= {target}", min(values) >= target)
    report.add_measurement("  training seconds", ", ".join(f"{seconds:.1f}" for _, seconds in trained))
    return seconds, scores


def check_ppo(report, world, target, own_seconds):
    """PPO trains for MIN_SPEEDUP times our time, and is evaluated whenever its training episodes near the target."""
    from tests.benchmarks.ppo import PpoPolicy

    policy, success_rate = PpoPolicy(world, SEEDS[0]), 0.0
    while policy.seconds < MIN_SPEEDUP * own_seconds and policy.step_count < MAX_PPO_STEPS and success_rate < target:
        if policy.train_briefly() >= target - 0.1:
            success_rate = score_policy(policy, world).success_rate
    success_rate = success_rate or score_policy(policy, world, ABLATION_EPISODES).success_rate
    figure = f"{success_rate:.0%} at {policy.step_count:,} steps, {policy.seconds:.0f} s"
    is_met = success_rate < target or policy.seconds >= MIN_SPEEDUP * own_seconds
    report.check_target("  PPO", figure, f"{MIN_SPEEDUP}x our {own_seconds:.0f} s", is_met)


if __name__ == "__main__":
    sections, report = sys.argv[1:] or ["minigrid", "sokoban", "classic", "ppo", "ablation"], BenchmarkReport()
    # Loads torch and the compiled search, which is start-up.
    train_policy("MiniGrid-Empty-5x5-v0", 200, 0)
    for world, (step_count, target) in MINIGRID.items() if "minigrid" in sections else ():
        seconds, _ = check_world(report, world, step_count, target)
        report.check_target(
            "  slowest", f"{seconds:.0f} s", f"<= {MAX_TRAINING_SECONDS} s", seconds <= MAX_TRAINING_SECONDS
        )
        if "ppo" in sections:
            check_ppo(report, world, target, seconds)
    if "sokoban" in sections and BOXOBAN.is_dir():
        seconds = max(score.seconds_per_episode for score in check_world(report, SOKOBAN, 50_000, 0.9)[1])
        report.check_target("  mean time per level", f"{seconds:.3f} s", "<= 2 s", seconds <= 2)
    for world, (step_count, target) in CLASSIC.items() if "classic" in sections else ():
        check_world(report, world, step_count, target, "mean_return")
    for world in [*MINIGRID, *[SOKOBAN] * BOXOBAN.is_dir()] if "ablation" in sections else ():
        for name, settings in ABLATIONS.items():
            score = score_policy(train_policy(world, ABLATION_STEPS, SEEDS[0], **settings)[0], world, ABLATION_EPISODES)
            figure = (
                f"{score.success_rate:.0%}, {score.mean_length:.1f} steps, {1000 * score.seconds_per_episode:.0f} ms"
            )
            report.add_measurement(f"{world}, {name}", figure)
    report.exit_with_status()
