"""Only files that the app wrote, and that nobody has changed, are deleted."""

import os
import shutil

import pytest

from engine.runs.export import write_csv, write_tensorboard
from engine.runs.inventory import INVENTORY_FILE
from engine.runs.run_directory import MAX_DEMO_RUNS, RunDirectory
from tests.engine.runs.counting_learner import (
    clear_after_newer_demos,
    train_demo,
)


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def replace_bytes(path, old, new):
    """Keeps the file's size and modification time."""
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def move_into_subdirectory(run):
    (run.path.parent / "best").mkdir()
    run.path.rename(run.path.parent / "best" / run.path.name)


CONTENT_CHANGES = {
    "notes": lambda run: (run.path / "notes.txt").write_text("mine"),
    "hidden file": lambda run: (run.path / ".notes").write_text("mine"),
    "empty directory": lambda run: (run.path / "plots").mkdir(),
    "nested export": lambda run: write_tensorboard(run, run.path / "a" / "b" / "c"),
    "file among checkpoints": lambda run: (run.checkpoints.path / "notes.part").write_text("mine"),
    "copied checkpoint": lambda run: shutil.copy(run.checkpoints.get_path(5), run.checkpoints.get_path(7)),
    "changed checkpoint": lambda run: replace_bytes(run.checkpoints.get_path(5), b"PK", b"pk"),
    "deleted checkpoint": lambda run: run.checkpoints.get_path(5).unlink(),
    "changed metrics": lambda run: replace_bytes(run.metrics_path, b"total", b"TOTAL"),
    "changed manifest": lambda run: replace_bytes(run.path / "run.json", b"a count", b"my best"),
    "no inventory": lambda run: (run.path / INVENTORY_FILE).unlink(),
    "damaged inventory": lambda run: (run.path / INVENTORY_FILE).write_text("[1"),
}
PATH_CHANGES = {"renamed": lambda run: run.path.rename(run.path.with_name("best")), "moved": move_into_subdirectory}


def test_clear_old_demos_deletes_unmodified_demo():
    path = train_demo().run_directory.path
    clear_after_newer_demos()
    assert len(list(path.parent.iterdir())) == MAX_DEMO_RUNS
    assert not any(
        RunDirectory.open_existing(run_path).manifest.created.startswith("2027-01-01")
        for run_path in path.parent.iterdir()
    )


@pytest.mark.parametrize("change", CONTENT_CHANGES | PATH_CHANGES)
def test_clear_old_demos_keeps_modified_demo(change, home):
    (CONTENT_CHANGES | PATH_CHANGES)[change](train_demo().run_directory)
    expected = read_tree(home)
    clear_after_newer_demos()
    assert expected.items() <= read_tree(home).items()


@pytest.mark.parametrize("change", CONTENT_CHANGES)
def test_clear_old_demos_keeps_demo_modified_during_training(change, home):
    runner = train_demo()
    CONTENT_CHANGES[change](runner.run_directory)
    runner.run(15)
    expected = read_tree(home)
    clear_after_newer_demos()
    assert expected.items() <= read_tree(home).items()


@pytest.mark.parametrize("name", ["notes.part", "7.npz", "best.npz"])
def test_checkpoint_cleanup_keeps_user_file(name, monkeypatch):
    monkeypatch.setattr("engine.runs.checkpoints.MAX_FILES", 3)
    runner = train_demo()
    (path := runner.run_directory.checkpoints.path / name).write_text("mine")
    for step in (15, 20, 25):
        runner.run(step)
    runner.run_directory.checkpoints.delete_all_but_latest()
    assert (path.read_text(), runner.run_directory.checkpoints.list_steps()) == ("mine", [25])


def test_export_keeps_user_file_with_temporary_suffix(tmp_path):
    (path := tmp_path / "metrics.csv.part").write_text("mine")
    write_csv(train_demo().run_directory, tmp_path / "metrics.csv")
    assert path.read_text() == "mine"
