"""The default agent in mazes with loops, with a key and of 63x63 cells."""

from agents.studies.maze_study import is_solved
from tests.benchmarks.common import SEEDS, BenchmarkReport, TimedLearner

if __name__ == "__main__":
    report = BenchmarkReport()
    for layout in ("loops", "key-door"):
        solved = sum(
            is_solved(TimedLearner.create_untrained(layout=layout, seed=seed).train_to(10_000)) for seed in SEEDS
        )
        report.check_target(
            f"{layout} 21x21 within 1.1 x shortest at 10,000 steps", f"{solved} of 10", "9 of 10", solved >= 9
        )
    trials = [TimedLearner.create_untrained(size=63, seed=seed) for seed in SEEDS]
    slowest = max(trial.seconds if trial.train_until_solved(500, 100_000) else float("inf") for trial in trials)
    report.check_target("63x63 within 1.1 x shortest, slowest of ten", f"{slowest:.1f} s", "<= 300 s", slowest <= 300)
    report.exit_with_status()
