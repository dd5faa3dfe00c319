import csv
import hashlib
import json
from collections import defaultdict
from copy import deepcopy
from pathlib import Path

from agents.catalogue import build_learner
from agents.gats.manifests import build_manifest_from_flags
from agents.gats.subgoal_edits import SubgoalEdit, SubgoalPlacement
from agents.run_lifecycle import resume_run
from agents.studies.maze_study import is_solved
from engine.runs.edit_log import EditLog
from engine.runs.run_directory import RunDirectory

ROOT = Path(__file__).parent.parent
# By a run's settings and inputs, its learner's states by step.
_cached_states = defaultdict(dict)


def create_manifest(env=None, budget=None, levels=None, **settings):
    return build_manifest_from_flags(settings, None, env, budget, levels)


def create_trained_learner(steps, env=None, **settings):
    return train_steps(build_learner(create_manifest(env, **settings), trusted=True), steps)


def restore_trained_learner(steps, env=None, **settings):
    """As `create_trained_learner`, but continues from the latest state that any test has cached for these settings."""
    manifest = create_manifest(env, **settings)
    learner, states = build_learner(manifest, trusted=True), _cached_states[str((manifest.settings, manifest.inputs))]
    if cached_steps := [step for step in states if step <= steps]:
        learner.set_state(deepcopy(states[max(cached_steps)]))
    if steps not in states:
        states[steps] = deepcopy(train_steps(learner, steps - learner.step_count).get_state())
    return learner


def train_until_solved(learner, max_steps, interval_steps=500):
    """Return whether the greedy route is the shortest at any multiple of `interval_steps`, up to `max_steps`."""
    return any(
        is_solved(train_steps(learner, interval_steps).compute_result()) for _ in range(max_steps // interval_steps)
    )


def train_steps(learner, steps):
    for _ in range(steps):
        learner.step()
    return learner


def train_episodes(learner, episodes):
    last = learner.episode_count + episodes
    while learner.episode_count < last:
        learner.step()
    return learner


def create_add_edit(cell, label="A", pinned=False):
    return SubgoalEdit(None, SubgoalPlacement(cell, label=label, is_pinned=pinned)).to_json()


def apply_edit(learner, edit):
    """Validate and apply as the runner does, after a JSON round trip as in a replay."""
    edit = json.loads(json.dumps(edit))
    learner.validate_edit(edit)
    learner.apply_edit(edit)


def find_off_route_cell(maze):
    """The reachable cell that lies furthest from the start without being on the shortest route."""
    route = {position.cell for position in maze.shortest_route}
    return [position.cell for position in maze.reachable_positions if position.cell not in route][-1]


def hash_learner_state(learner):
    """Hash the weights, replay buffer, subgoals and random generator."""
    text = json.dumps(learner.get_state(), default=lambda array: array.tobytes().hex(), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def read_run_outcome(path, trusted=False):
    """Return the run's learner hash, metrics and edits, without timestamps."""
    runner = resume_run(RunDirectory.open_existing(path), trusted)
    runner.run_directory.release_lock()
    with runner.run_directory.metrics_path.open() as file:
        rows = [row[:2] + row[3:] for row in csv.reader(file)]
    return (
        hash_learner_state(runner.learner),
        rows,
        [(e.step, e.edit) for e in EditLog(runner.run_directory.edits_path).edits],
    )
