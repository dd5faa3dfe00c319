"""The default agent on ten 31x31 mazes."""

from statistics import mean, median

from agents.studies.maze_study import is_solved
from tests.benchmarks.common import SEEDS, BenchmarkReport, TimedLearner

if __name__ == "__main__":
    report, early_accuracies, results, seconds, stable_count = BenchmarkReport(), [], [], [], 0
    for seed in SEEDS:
        trial = TimedLearner.create_untrained(size=31, seed=seed)
        early_accuracies.append(trial.train_to(200)["generator_accuracy"])
        results.append(trial.train_to(10_000))
        seconds.append(trial.seconds)
        stable_count += all(is_solved(trial.train_to(step)) for step in range(15_000, 50_001, 5_000))
    first, solved = median(result["first_goal_step"] or 10**9 for result in results), sum(map(is_solved, results))
    report.check_target("First goal, median", f"{first:,.0f} steps", "<= 2,000", first <= 2000)
    report.check_target("Within 1.1 x shortest at 10,000 steps", f"{solved} of 10", "10 of 10", solved == 10)
    report.check_target("Time for 10,000 steps, median", f"{median(seconds):.1f} s", "<= 30 s", median(seconds) <= 30)
    report.check_target(
        "Still solved at every 5,000 steps to 50,000", f"{stable_count} of 10", "10 of 10", stable_count == 10
    )
    report.add_measurement(
        "Longest greedy route / shortest", max(len(r["route"]) / r["shortest_route"] for r in results)
    )
    report.add_measurement("Generator accuracy on actions never taken, at step 200", f"{mean(early_accuracies):.2%}")
    report.add_measurement("The same at step 10,000", f"{mean(result['generator_accuracy'] for result in results):.2%}")
    report.exit_with_status()
