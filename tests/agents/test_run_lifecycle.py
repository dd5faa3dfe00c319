"""The seed and the edits determine a run, regardless of snapshots, interruptions and forks."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import pytest

from agents.catalogue import build_learner
from agents.run_lifecycle import create_playback, fork_run, resume_run, start_run
from engine.errors import InputError
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import (
    create_add_edit,
    create_manifest,
    create_trained_learner,
    find_off_route_cell,
    hash_learner_state,
    train_steps,
)

CONFIGURATIONS = [
    {"size": 11},
    {"size": 11, "layout": "key-door"},
    {"size": 9, "preset": "paper", "episode_limit": 100},
    {"size": 9, "agent": "dqn", "subgoals": "ideal"},
    {"env": "tests.envs:Portal-v0"},
    {"env": "tests.envs:Slippery-v0"},
    {"env": "tests.envs:Cliff-v0"},
]
KEY_DOOR = CONFIGURATIONS[1]


@cache
def compute_expected_hashes(**settings):
    """Return the state hashes at steps 40 and 400 of an uninterrupted run."""
    learner = create_trained_learner(40, **settings)
    return {40: hash_learner_state(learner), 400: hash_learner_state(train_steps(learner, 360))}


@pytest.fixture(scope="module")
def edited_runner(tmp_path_factory):
    runner = start_run(create_manifest(**KEY_DOOR), tmp_path_factory.mktemp("edited"))
    runner.run(30)
    runner.submit_edit(create_add_edit(find_off_route_cell(runner.learner.environment.maze), pinned=True))
    runner.run(80)
    return runner


def test_concurrent_runs_match_single_run():
    with ThreadPoolExecutor(3) as pool:
        first, same_seed, other_seed = pool.map(
            lambda seed: hash_learner_state(create_trained_learner(40, size=11, seed=seed)), (0, 0, 2)
        )
    assert compute_expected_hashes(size=11)[40] == first == same_seed != other_seed


@pytest.mark.usefixtures("short_evaluation")
@pytest.mark.parametrize("settings", CONFIGURATIONS)
def test_resumed_and_watched_run_matches_uninterrupted_run(settings):
    runner = start_run(create_manifest(**settings))
    for step in (1, 7, 30, 111, 250, 400):
        runner.learner.compute_result(allow_cached=True)
        for snapshot_step in range(runner.learner.step_count, step, 7):
            runner.advance_to(snapshot_step)
            runner.create_view()
        runner.run(step)
        runner = resume_run(RunDirectory.open_existing(runner.run_directory.path), trusted=True)
    runner.run_directory.release_lock()
    assert hash_learner_state(runner.learner) == compute_expected_hashes(**settings)[400]


def test_start_run_rejects_cuda_without_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        start_run(create_manifest(size=11, device="cuda"), tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_stored_cuda_run_resumes_without_gpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    runner = start_run(create_manifest(size=11))
    runner.run(20)
    runner.run_directory.update_manifest(settings=runner.run_directory.manifest.settings | {"device": "cuda"})
    runner = resume_run(RunDirectory.open_existing(runner.run_directory.path))
    runner.run(40)
    assert hash_learner_state(runner.learner) == compute_expected_hashes(size=11)[40]


def test_seed_and_edits_reproduce_run_without_checkpoints(edited_runner, tmp_path):
    shutil.copytree(edited_runner.run_directory.path, tmp_path / "bare", ignore=shutil.ignore_patterns("checkpoints"))
    runner = resume_run(RunDirectory.open_existing(tmp_path / "bare"))
    runner.run(80)
    assert hash_learner_state(runner.learner) == hash_learner_state(edited_runner.learner)


def test_fork_starts_at_parent_state(edited_runner):
    (fork := fork_run(edited_runner.run_directory, 53)).run(0)
    expected = create_playback(edited_runner.run_directory, 80).compute_view_at(53).snapshot
    assert fork.learner.create_snapshot().recent_cells == expected.recent_cells


def test_fork_after_edit_keeps_edit(edited_runner):
    (fork := fork_run(edited_runner.run_directory, 53)).run(80)
    assert hash_learner_state(fork.learner) == hash_learner_state(edited_runner.learner)


def test_fork_before_edit_drops_edit(edited_runner):
    (fork := fork_run(edited_runner.run_directory, 25)).run(40)
    assert hash_learner_state(fork.learner) == compute_expected_hashes(**KEY_DOOR)[40]


def test_edit_changes_the_run(edited_runner):
    (fork := fork_run(edited_runner.run_directory, 35)).run(40)
    assert hash_learner_state(fork.learner) != compute_expected_hashes(**KEY_DOOR)[40]


def test_fork_rejects_step_after_last_checkpoint(edited_runner):
    with pytest.raises(InputError, match="saved up to step 80"):
        fork_run(edited_runner.run_directory, 81)


def test_build_learner_imports_no_untrusted_module(tmp_path, monkeypatch):
    (tmp_path / "named_by_a_run.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="--trust"):
        build_learner(replace(create_manifest(), inputs={"env": "named_by_a_run:Room-v0"}))
    assert "named_by_a_run" not in sys.modules
