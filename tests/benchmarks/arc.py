"""Trains an agent with the large action set for 60 s on each tuning task. Optional arguments: agent and seed."""

import sys
from time import process_time

from agents.catalogue import build_learner
from agents.dreamer.manifests import build_manifest
from agents.dreamer.settings import DEFAULT_TIME_BUDGET_SECONDS, ArcSettings
from engine.arc.library import TUNING_TASKS, find_task
from tests.benchmarks.common import BenchmarkReport

TARGETS = {1: ("90%", 0.9), 2: ("60%", 0.6), 3: ("some", 0.01)}


def train_on_task(task_id, **settings):
    """Uses CPU time, so that other load on the machine does not affect the result."""
    learner, start_time = (
        build_learner(build_manifest(ArcSettings.from_values(**settings), find_task(task_id))),
        process_time(),
    )
    while not learner.finished and process_time() - start_time < DEFAULT_TIME_BUDGET_SECONDS:
        learner.step()
    return {"seconds": process_time() - start_time} | learner.compute_result()


if __name__ == "__main__":
    report, (agent, seed) = BenchmarkReport(), [*sys.argv[1:], *["dreamer", 0][len(sys.argv) - 1 :]]
    for length, task_ids in TUNING_TASKS.items():
        results = []
        for task_id in task_ids.split():
            results.append(result := train_on_task(task_id, actions="large", agent=agent, seed=int(seed)))
            status = "right" if result["test_correct"] else "wrong" if result["demonstrations_solved"] else "unsolved"
            label = f"{task_id} {status:<8} {result['seconds']:5.1f} s {result['steps']:>12,} steps"
            report.add_measurement(label, "; ".join(result["solution"]))
        correct_count, (target, min_fraction) = sum(result["test_correct"] for result in results), TARGETS[length]
        report.check_target(
            f"Length {length}",
            f"{correct_count} of {len(results)}",
            target,
            correct_count >= min_fraction * len(results),
        )
    report.exit_with_status()
