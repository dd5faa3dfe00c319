"""DreamerV3 on `cells`: the time to a first prediction, memory on the largest grids, and transformed tasks."""

import resource
from itertools import pairwise
from time import process_time

import numpy as np

from agents.catalogue import build_learner
from agents.dreamer.manifests import build_manifest
from agents.dreamer.settings import STUDY_TIME_BUDGET_SECONDS, ArcSettings
from agents.studies.arc.experiment_plan import sample_tasks
from engine.arc.library import list_tasks
from engine.arc.tasks import COLOR_COUNT, Pair, Task
from tests.benchmarks.common import BenchmarkReport

LARGE_TASK_COUNT, TRANSFORMED_TASK_COUNT = 5, 25


def count_cells(task):
    return sum(max(pair.input.size, pair.output.size) for pair in task.demonstrations)


def transform_task(task, rng):
    """Return `task` transposed and flipped, with all ten colors permuted and its demonstrations reversed."""
    colors = rng.permutation(COLOR_COUNT).astype(np.int8)

    def transform_grids(grids):
        return tuple(np.ascontiguousarray(colors[grid.T[::-1]]) for grid in grids)

    demonstrations = tuple(Pair(*transform_grids(pair)) for pair in task.demonstrations[::-1])
    return Task(task.id, demonstrations, transform_grids(task.test_inputs), transform_grids(task.test_outputs))


def train_on_task(task):
    """Return the result, with the CPU times of the first trained prediction and of each chance to apply an edit."""
    edit_times, first_prediction_time = [process_time()], None
    learner = build_learner(build_manifest(ArcSettings(), task))
    learner.check_interrupt = lambda: edit_times.append(process_time())
    while not learner.finished and process_time() - edit_times[0] < STUDY_TIME_BUDGET_SECONDS:
        if learner.step() and first_prediction_time is None:
            learner.create_snapshot()
            first_prediction_time = process_time() - edit_times[0]
        edit_times.append(process_time())
    delays = [end - start for start, end in pairwise(edit_times)]
    return learner.compute_result() | {"first_prediction": first_prediction_time or np.inf, "edit_delays": delays}


def report_timings(report, name, results):
    times = [result["first_prediction"] for result in results]
    summary = f"{np.median(times):.1f} s, {max(times):.1f} s"
    report.check_target(f"{name}: first prediction, median and worst", summary, "3 s", max(times) <= 3)
    delays = 1000 * np.concatenate([result["edit_delays"] for result in results])
    # An edit arrives during a delay with a probability that is proportional to its length.
    median, high = np.quantile(delays, [0.5, 0.95], weights=delays, method="inverted_cdf")
    report.add_measurement(
        f"{name}: work that an edit waits for: median, 95%, worst", f"{median:.0f}, {high:.0f}, {delays.max():.0f} ms"
    )


if __name__ == "__main__":
    report, tasks, rng = BenchmarkReport(), list_tasks(), np.random.default_rng(0)
    train_on_task(min(tasks, key=count_cells))
    report_timings(report, "Largest tasks", [*map(train_on_task, sorted(tasks, key=count_cells)[-LARGE_TASK_COUNT:])])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    report.check_target("Peak memory", f"{megabytes:.0f} MB", "1,500 MB", megabytes < 1500)
    sample = sample_tasks(tasks, TRANSFORMED_TASK_COUNT)
    for name, versions in (("Sample", sample), ("Transformed", [transform_task(task, rng) for task in sample])):
        results = [*map(train_on_task, versions)]
        report_timings(report, name, results)
        unsolved_ids = [task.id for task, result in zip(sample, results, strict=True) if not result["test_correct"]]
        report.add_measurement(f"{name}: solved of {len(sample)}", f"{len(sample) - len(unsolved_ids)} {unsolved_ids}")
    report.exit_with_status()
