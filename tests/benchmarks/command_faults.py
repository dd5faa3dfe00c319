"""The kill trials of `faults.py` for what is not one run: a sweep, `arc predict` and corrections."""

import json
import random
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count

import numpy as np
import psutil

from agents.mapo.teaching.corrections import CorrectionStore, ProgramCorrection
from agents.studies.jobs import RESULTS_FILE_NAME
from engine.tables.model.table import Table
from tests.arc_factories import create_task_data
from tests.benchmarks.common import SEEDS
from tests.custom_agents import Q_LEARNING
from tests.maze_factories import ROOT
from tests.processes import context

WORKER_EXIT_TIMEOUT_SECONDS = 5
# The maximum time between the end of a job and the kill.
MAX_KILL_DELAY_SECONDS = 0.2


def start_command(arguments):
    command = [sys.executable, ROOT / "main.py", *map(str, arguments), "--jobs", "1", "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def complete_command(arguments):
    with start_command(arguments) as process:
        output = process.communicate()[0]
    assert process.returncode == 0, arguments
    return json.loads(output)


def get_job_timestamps(directory):
    """Return the modification time of each finished job's results, by path."""
    paths = (path for name in ("runs", "jobs") for path in directory.glob(f"**/{name}/*/{RESULTS_FILE_NAME}"))
    return {path: path.stat().st_mtime_ns for path in paths}


def kill_after_next_job(arguments, directory, delay):
    """Kill the command but not its workers, as the system does. Return how many of them outlive it."""
    finished_count = len(get_job_timestamps(directory))
    with start_command(arguments) as process:
        while len(get_job_timestamps(directory)) == finished_count:
            assert process.poll() is None, "the command has too few jobs for the number of kills"
            time.sleep(0.05)
        time.sleep(delay)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    orphan_count = 0
    for worker in psutil.wait_procs(workers, WORKER_EXIT_TIMEOUT_SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            orphan_count += worker.status() != psutil.STATUS_ZOMBIE
            worker.kill()
    return orphan_count


def measure_job_recovery(report, name, directory, kill_count, arguments, read_outcome):
    """`arguments` lacks `--out`. `read_outcome` takes the command's JSON, and returns what must be reproduced."""
    rng, timestamps, orphan_count = random.Random(SEEDS[0]), {}, 0
    killed_arguments = [*arguments, "--out", directory / "killed"]
    for _ in range(kill_count):
        orphan_count += kill_after_next_job(killed_arguments, directory, rng.uniform(0, MAX_KILL_DELAY_SECONDS))
        timestamps = get_job_timestamps(directory) | timestamps
    outcome = read_outcome(complete_command(killed_arguments))
    repeated_count = len(timestamps.items() - get_job_timestamps(directory).items())
    is_equal = outcome == read_outcome(complete_command([*arguments, "--out", directory / "reference"]))
    report.check_target(
        f"{name}: finished jobs lost in {kill_count} kills",
        f"{repeated_count} of {len(timestamps)}",
        "0",
        not repeated_count,
    )
    report.check_target(f"{name}: processes left", str(orphan_count), "0", not orphan_count)
    report.check_target(f"{name}: results", "same" if is_equal else "differ", "as uninterrupted", is_equal)


def measure_sweep_recovery(report, name, directory, kill_count):
    def read_summary(result):
        return [row | {"runs": len(row["runs"])} for row in result["rows"]]

    arguments = ["study", "sweep", "--size", 7, "--steps", 1500, "--agent", Q_LEARNING]
    arguments += ["--vary", "alpha=0.1,0.5", "--seeds", kill_count + 1]
    measure_job_recovery(report, name, directory, kill_count, arguments, read_summary)


def measure_submission_recovery(report, name, directory, kill_count):
    def read_submission(result):
        return result["task_count"], (directory / result["file"]).read_text()

    tasks = {f"task-{seed}": create_task_data(np.fliplr, seed=seed) for seed in range(3 * kill_count)}
    (challenges_file := directory / "challenges.json").write_text(json.dumps(tasks))
    arguments = ["arc", "predict", challenges_file, "--steps", 10**6]
    measure_job_recovery(report, name, directory, kill_count, arguments, read_submission)


def add_corrections_forever(directory, confirmed_id):
    table, store = Table.from_rows(["Region"], [["North"]]), CorrectionStore(directory)
    for index in count():
        confirmed_id.value = store.add_correction(
            table, "sales", ProgramCorrection(f"How many {index}?", "(count all_rows)")
        ).id


def measure_correction_recovery(report, name, directory, kill_count):
    rng, confirmed_id = random.Random(SEEDS[0]), context.RawValue("i", 0)
    for _ in range(kill_count):
        previous_id = confirmed_id.value
        (process := context.Process(target=add_corrections_forever, args=(directory, confirmed_id))).start()
        while confirmed_id.value == previous_id:
            assert process.is_alive()
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        process.join()
    # A partially written correction would raise InputError.
    stored_ids = {correction.id for correction in CorrectionStore(directory).list_corrections()}
    lost_count = len(set(range(1, confirmed_id.value + 1)) - stored_ids)
    report.check_target(
        f"{name}: lost in {kill_count} kills", f"{lost_count} of {confirmed_id.value}", "0", not lost_count
    )


COMMAND_TRIALS = {
    "sweep": measure_sweep_recovery,
    "arc-predict": measure_submission_recovery,
    "corrections": measure_correction_recovery,
}
