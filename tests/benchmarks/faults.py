"""Repeatedly kills each kind of run and command, and compares the outcome with an uninterrupted one. Linux only.

Arguments select trials by name, and `--kills` sets the number of kills.
"""

import argparse
import os
import random
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, cycle, permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from agents.dreamer import manifests as arc_manifests
from agents.dreamer.hints import Hint, HintEdit
from agents.gats.manifests import parse_manifest_maze
from agents.gats.subgoal_edits import LevelEdit, OrderEdit, SubgoalEdit
from agents.mapo import cli as table_operations
from agents.mapo.snapshot import create_watch_edit
from engine.errors import InputError
from engine.runs.edit_log import EditLog
from engine.runs.run_directory import RunDirectory
from engine.runs.runner import CHECKPOINT_SECONDS
from tests.benchmarks.command_faults import COMMAND_TRIALS
from tests.benchmarks.common import SEEDS, BenchmarkReport
from tests.custom_agents import Q_LEARNING
from tests.maze_factories import create_add_edit, create_manifest, read_run_outcome
from tests.processes import train_and_kill, train_with_edits

KILL_COUNT = 10
UNLIMITED_STEPS = 10**12
EDIT_STEPS = [20 * index**2 for index in range(1, 31)]


def create_pin_edit(learner):
    """Pin or unpin the first subgoal. While there is none, the edit only makes the agent plan again."""
    if not (subgoals := learner.create_snapshot().subgoals):
        return OrderEdit((), ()).to_json()
    placement = subgoals[0].placement
    return SubgoalEdit(placement, replace(placement, is_pinned=not placement.is_pinned)).to_json()


def create_level_edit(learner):
    """Return a valid move of a wall or an object, in a level of at least 9x9 cells."""
    moves = list(permutations(product(range(1, 8), repeat=2), 2))
    for source, target in random.Random(learner.step_count).sample(moves, len(moves)):
        with suppress(InputError):
            learner.validate_edit(edit := LevelEdit(source, target).to_json())
            return edit
    raise AssertionError("the level allows no move")


def create_maze_case():
    manifest = create_manifest(size=31, seed=SEEDS[0])
    cells = [position.cell for position in parse_manifest_maze(manifest).reachable_positions][1::5]
    return manifest, {step: create_add_edit(cell, f"S{step}") for step, cell in zip(EDIT_STEPS, cells, strict=False)}


def create_grid_case(edit_factories, **settings):
    return create_manifest(seed=SEEDS[0], **settings), dict(zip(EDIT_STEPS, cycle(edit_factories)))


def create_table_case():
    manifest = table_operations.build_manifest_from_flags({"seed": SEEDS[0]}, None, None, None, True, None)
    return manifest, {step: create_watch_edit(step) for step in range(3, 99, 7)}


def create_arc_case(action_set):
    settings = {"seed": SEEDS[0], "actions": action_set}
    manifest = arc_manifests.build_manifest_from_flags(settings, "00d62c1b", "arc-agi-1", UNLIMITED_STEPS, None)
    if action_set != "cells":
        return manifest, {}
    task = arc_manifests.parse_manifest_task(manifest)
    source, target = task.demonstrations[0]
    halfway = np.where(np.arange(len(source))[:, None] < len(source) // 2, target, source)
    hints = [
        Hint("prior", prior="symmetry"),
        Hint("subgoal", 0, (halfway,)),
        Hint("attempt", 1, tuple(task.demonstrations[1])),
        Hint("wrong_cell", len(task.demonstrations), (task.test_outputs[0],), (0, 0)),
    ]
    edits = [HintEdit(hint, is_removal).to_json() for is_removal in (False, True) for hint in hints]
    return manifest, dict(zip(count(1, 400), edits))


# By name, a function that returns a manifest with the default networks, and edits by step.
RUN_CASES = {
    "maze": create_maze_case,
    "minigrid": partial(create_grid_case, [create_pin_edit], env="MiniGrid-KeyCorridorS3R3-v0"),
    "sokoban": partial(create_grid_case, [create_level_edit, create_pin_edit], layout="sokoban"),
    "own-agent": partial(create_grid_case, [create_level_edit], agent=Q_LEARNING),
    "stateless-agent": partial(create_grid_case, [create_level_edit], agent="tests.custom_agents:CountingAgent"),
    "table": create_table_case,
    "arc-cells": partial(create_arc_case, "cells"),
    "arc-large": partial(create_arc_case, "large"),
}


def measure_run_recovery(report, name, directory, kill_count):
    manifest, edits = RUN_CASES[name]()
    runs = [RunDirectory.create_new(manifest, directory / run_name) for run_name in ("killed", "reference")]
    for run in runs:
        run.release_lock()
    killed_run, reference_run = runs
    rng, lost_seconds, lost_edit_count, max_step = random.Random(SEEDS[0]), [], 0, 0
    for index in range(kill_count):
        # Every other process does little but write checkpoints, so that some are partially written.
        checkpoint_seconds, max_delay = (0, 1) if index % 2 else (CHECKPOINT_SECONDS, 2 * CHECKPOINT_SECONDS)
        progress = train_and_kill(
            killed_run.path, UNLIMITED_STEPS, edits, 0, rng.uniform(0, max_delay), checkpoint_seconds
        )
        checkpoint = killed_run.checkpoints.load_latest()
        lost_seconds.append(progress.seconds - (checkpoint["seconds"] if checkpoint else 0))
        logged_steps = [edit.step for edit in EditLog(killed_run.edits_path).edits]
        lost_edit_count += progress.last_edit_step not in (0, *logged_steps)
        max_step = max(max_step, int(progress.step_count), killed_run.last_checkpoint_step)
    budget = max_step + max_step // 10 + 2
    for run in runs:
        train_with_edits(run.path, budget, edits)
    is_equal = read_run_outcome(killed_run.path, True) == read_run_outcome(reference_run.path, True)
    label, max_lost_seconds = f"{name}: max work lost in {kill_count} kills", max(lost_seconds)
    if name == "table":
        # Its checkpoints are minutes apart, and no process of this trial lives that long.
        report.add_measurement(label, f"{max_lost_seconds:.1f} s")
    else:
        report.check_target(label, f"{max_lost_seconds:.1f} s", "10 s", max_lost_seconds <= 10)
    edit_count = len(EditLog(reference_run.edits_path).edits)
    report.check_target(f"{name}: edits lost", f"{lost_edit_count} of {edit_count}", "0", not lost_edit_count)
    report.check_target(
        f"{name}: state and metrics at step {budget:,}", "same" if is_equal else "differ", "as uninterrupted", is_equal
    )


def main():
    trials = dict.fromkeys(RUN_CASES, measure_run_recovery) | COMMAND_TRIALS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=trials)
    parser.add_argument("--kills", type=int, default=KILL_COUNT)
    arguments, report = parser.parse_args(), BenchmarkReport()
    for name in arguments.names or trials:
        with TemporaryDirectory() as directory:
            os.environ["LOOKAHEAD_HOME"] = f"{directory}/home"
            trials[name](report, name, Path(directory), arguments.kills)
    report.exit_with_status()


if __name__ == "__main__":
    main()
