"""Breadth-first search to depth 3 on the 400 training tasks."""

from collections import Counter
from math import inf

from engine.arc.baselines import run_baseline
from engine.arc.library import list_tasks
from tests.benchmarks.common import BenchmarkReport

if __name__ == "__main__":
    report = BenchmarkReport()
    results = [run_baseline(task, "breadth-first", inf, "large", 3) for task in list_tasks()]
    solution_lengths = {
        result["task"]: len(result["solution"]) for result in results if result["demonstrations_solved"]
    }
    for length, count in sorted(Counter(solution_lengths.values()).items()):
        correct_count = sum(
            result["test_correct"] for result in results if solution_lengths.get(result["task"]) == length
        )
        report.add_measurement(
            f"Length {length}", f"{count} fit the demonstrations, {correct_count} correct on the test"
        )
    report.add_measurement("Time for all", f"{sum(result['seconds'] for result in results):.0f} s")
    report.exit_with_status()
