import pytest

from engine.runs.run_directory import RunDirectory
from tests.engine.runs.counting_learner import create_manifest


@pytest.fixture
def run(tmp_path):
    """A new, locked run of the counting learner."""
    run = RunDirectory.create_new(create_manifest(), tmp_path / "run")
    yield run
    run.release_lock()
