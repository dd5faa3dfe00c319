import shutil

import pytest

from agents.run_lifecycle import start_run
from engine.data_directory import get_runs_directory
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import create_manifest

TRAINED_STEP_COUNT = 600


@pytest.fixture
def driver(launch):
    """A window that is training a new run."""
    return launch(create_manifest(size=11))


@pytest.fixture(scope="session")
def trained_run_path(tmp_path_factory):
    """Trained once, since a run's first steps are by far the slowest."""
    runner = start_run(create_manifest(size=11), tmp_path_factory.mktemp("trained") / "run")
    runner.run(TRAINED_STEP_COUNT)
    return runner.run_directory.path


@pytest.fixture
def trained_driver(launch, trained_run_path):
    """A window with a copy of the trained run, paused after some more unthrottled steps."""
    driver = launch(RunDirectory.open_existing(shutil.copytree(trained_run_path, get_runs_directory() / "trained")))
    driver.run_unthrottled(lambda snapshot: snapshot.step_count > TRAINED_STEP_COUNT)
    return driver
