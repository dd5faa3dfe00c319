"""Small synthetic ARC tasks, and arcle's environment as a reference implementation."""

import json

import numpy as np

from agents.catalogue import build_learner
from agents.dreamer.manifests import build_manifest
from agents.dreamer.settings import ArcSettings
from engine.arc.env import ArcEnv
from engine.arc.tasks import parse_task

SMALL_SETTINGS = {
    "memory": 32,
    "hidden": 32,
    "latents": 8,
    "guided": 16,
    "branches": 256,
    "episode_limit": 2,
    "horizon": 2,
}


def create_task_data(rule, shape=(3, 4), pairs=3, seed=0):
    grids = np.random.default_rng(seed).integers(0, 5, (pairs + 1, *shape))
    examples = [{"input": grid.tolist(), "output": rule(grid).tolist()} for grid in grids]
    return {"train": examples[:-1], "test": examples[-1:]}


def create_task(rule, **options):
    return parse_task("synthetic", create_task_data(rule, **options))


def rotate_180(grid):
    return np.rot90(grid, 2)


def mirror_and_recolor(grid):
    return np.fliplr(np.where(grid == 1, 7, grid))


def write_tasks(directory, rules):
    """Write one task file for each entry of `rules`, which maps names to grid transformations."""
    directory.mkdir(parents=True)
    for name, rule in rules.items():
        (directory / f"{name}.json").write_text(json.dumps(create_task_data(rule, seed=list(name.encode()))))
    return directory


def create_manifest(task, **settings):
    return build_manifest(ArcSettings.from_values(**SMALL_SETTINGS | {"actions": "small"} | settings), task)


def train_learner(task, max_rounds=0, **settings):
    """Train for `max_rounds` rounds, or until the demonstrations are solved."""
    learner = build_learner(create_manifest(task, **settings))
    while learner.trainer.round_count < max_rounds and not learner.is_solved:
        learner.step()
    return learner


def replay_arcle_steps(task, steps):
    """Return the grid that `steps`, as a result lists them, give in `ArcEnv` on the first test input."""
    env = ArcEnv(task)
    env.reset(options={"adaptation": False, "subprob_index": 0})
    for step in steps:
        env.step({"operation": step["operation"], "selection": np.isin(np.arange(900), step["cells"]).reshape(30, 30)})
    return env.grid


def create_arcle_env(task, trials=-1):
    """O2ARCv2 with ARCLE's own Crop as operation 35."""
    from arcle.actions.critical import crop_grid
    from arcle.actions.object import reset_sel
    from arcle.envs import O2ARCv2Env
    from arcle.loaders import Loader

    class OneTask(Loader):
        def get_path(self):
            return []

        def parse(self):
            return [(*zip(*task.demonstrations, strict=True), task.test_inputs, task.test_outputs, {})]

    class WithCrop(O2ARCv2Env):
        def transition(self, state, action):
            is_crop = action["operation"] == 35
            (reset_sel(crop_grid) if is_crop else self.operations[action["operation"]])(state, action)

    return WithCrop(OneTask(), max_trial=trials)


def sample_selection(rng, shape):
    """Return an empty selection, one cell, a box or random cells. Some extend beyond `shape`."""
    selection, selection_kind = np.zeros((30, 30), np.int8), rng.integers(5)
    limit = np.minimum(np.add(shape, 3 * (rng.random() < 0.2)), 30)
    (top, bottom), (left, right) = (np.sort(rng.integers(side, size=2)) for side in limit)
    if selection_kind == 1:
        selection[top, left] = 1
    elif selection_kind > 1:
        box = selection[top : bottom + 1, left : right + 1]
        box[:] = rng.random(box.shape) < (0.6 if selection_kind == 2 else 1)
    return selection
