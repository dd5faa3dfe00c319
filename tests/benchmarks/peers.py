"""The default agent beside Stable-Baselines3, to a greedy route within 1.1 x shortest."""

from statistics import median_low

from engine.maze.generation import generate_maze
from tests.benchmarks.common import SEEDS, BenchmarkReport, TimedLearner
from tests.benchmarks.sb3 import train_peer

SIZES = 11, 15, 21
MAZES = SEEDS[:3]
MAX_STEPS = 200_000
CHECK_INTERVAL_STEPS = 10

# The best settings from tune_peers.py.
_DQN = {"learning_rate": 1e-3, "gamma": 0.9, "train_freq": 1, "explore_steps": 20_000, "exploration_final_eps": 0.02}
_PPO = {"batch_size": 128, "ent_coef": 0.03}
PEERS = {
    "DQN": _DQN | {"envs": 8, "batch_size": 64, "target_update_interval": 200},
    "DQN + count bonus": _DQN | {"envs": 1, "batch_size": 256, "target_update_interval": 50, "bonus": 0.03},
    "PPO": _PPO | {"envs": 16, "n_steps": 32, "n_epochs": 4, "learning_rate": 3e-3, "gamma": 0.99},
    "PPO + count bonus": _PPO | {"envs": 8, "n_steps": 64, "learning_rate": 1e-3, "gamma": 0.95, "bonus": 0.1},
}


def train_ours(size, seed):
    trial = TimedLearner.create_untrained(size=size, seed=seed)
    return trial.train_until_solved(CHECK_INTERVAL_STEPS, MAX_STEPS), trial.learner.step_count, trial.seconds


def run_peer_trials(name, size):
    """Stop once most trials have failed, since the median is then MAX_STEPS."""
    trials = []
    for seed in MAZES:
        if sum(not solved for solved, _, _ in trials) <= len(MAZES) / 2:
            trials.append(train_peer(name[:3], generate_maze("perfect", size, seed), seed, MAX_STEPS, **PEERS[name]))
    return trials


def report_trials(report, name, trials):
    """Prints and returns median steps and seconds, and the sign that marks them as a lower bound."""
    solved, steps, seconds = zip(*trials, strict=True)
    bound = "" if sum(solved) > len(trials) / 2 else "> "
    steps, seconds = median_low(steps), median_low(seconds)
    report.add_measurement(
        name, f"{sum(solved)} of {len(trials)} solved, {bound}{steps:,} steps, {bound}{seconds:.2f} s"
    )
    return steps, seconds, bound


if __name__ == "__main__":
    report = BenchmarkReport()
    # Neither side is charged for torch's first calls.
    train_ours(7, 0)
    for name, settings in PEERS.items():
        train_peer(name[:3], generate_maze("perfect", 7, 0), 0, 1000, **settings)
    for size in SIZES:
        title = f"{size}x{size}"
        ours = report_trials(report, f"{title} Lookahead Lab", [train_ours(size, seed) for seed in MAZES])
        peers = [report_trials(report, f"{title} {name}", run_peer_trials(name, size)) for name in PEERS]
        for column, (measure, target) in enumerate([("steps", 10), ("time", 5)]):
            best, bound = min((peer[column], peer[2]) for peer in peers)
            ratio = best / ours[column]
            report.check_target(
                f"{title} best peer's {measure} / ours", f"{bound}{ratio:.1f}x", f">= {target}x", ratio >= target
            )
    report.exit_with_status()
