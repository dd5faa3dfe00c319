"""The random search, on development mazes, that chose the settings in peers.py."""

import random
from math import prod

from engine.maze.generation import generate_maze
from tests.benchmarks.sb3 import train_peer

SPACES = {
    "DQN": {
        "learning_rate": (1e-3, 3e-3, 1e-2),
        "gamma": (0.9, 0.95, 0.99),
        "batch_size": (64, 128, 256),
        "envs": (1, 4, 8),
        "train_freq": (1, 2, 4),
        "target_update_interval": (50, 100, 200),
        "explore_steps": (500, 3_000, 20_000),
        "exploration_final_eps": (0.02, 0.1, 0.3),
        "layers": ((), (64,), (64, 64)),
    },
    "PPO": {
        "learning_rate": (1e-3, 3e-3, 1e-2),
        "gamma": (0.95, 0.99),
        "envs": (4, 8, 16),
        "n_steps": (32, 64, 128),
        "batch_size": (128,),
        "n_epochs": (4, 10),
        "ent_coef": (0.0, 0.01, 0.03),
        "layers": ((64,), (64, 64)),
    },
}
BONUSES = 0.01, 0.03, 0.1, 0.3
CANDIDATES = 24
# Each round: its candidate count, its mazes as (size, seed), and its step limit.
ROUNDS = (CANDIDATES, ((11, 0), (11, 1)), 16_000), (5, ((11, 2), (15, 0), (15, 1), (21, 0)), 80_000)


def tune_settings(algorithm, with_bonus):
    rng = random.Random(0)
    space = SPACES[algorithm] | ({"bonus": BONUSES} if with_bonus else {})
    candidates = [{name: rng.choice(values) for name, values in space.items()} for _ in range(CANDIDATES)]
    for candidate_count, mazes, max_steps in ROUNDS:
        costs = []
        for settings in candidates[:candidate_count]:
            trials = [
                train_peer(algorithm, generate_maze("perfect", *maze), maze[1], max_steps, **settings) for maze in mazes
            ]
            # Steps and seconds count alike, and so does each maze; a failure counts as twice the cap.
            costs.append(prod(steps * seconds * (1 if solved else 4) for solved, steps, seconds in trials))
            print(algorithm, settings, [(solved, steps, round(seconds, 1)) for solved, steps, seconds in trials])
        candidates = [candidates[index] for index in sorted(range(candidate_count), key=costs.__getitem__)]
    return candidates[0]


if __name__ == "__main__":
    for with_bonus in (True, False):
        for algorithm in SPACES:
            print("BEST", algorithm, tune_settings(algorithm, with_bonus), flush=True)
