import gc
import json
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Each test process has one core, on which the math libraries' thread pools would only compete.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Without cached bytecode, each of the tests' child processes would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
settings.register_profile(
    "seeded", max_examples=50, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Exclude the imported modules' objects from garbage collection, which would otherwise scan them every time."""
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A temporary data directory, so that no test reads or writes the user's runs or preferences."""
    monkeypatch.setenv("LOOKAHEAD_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def lookahead(capsys):
    """Runs a command in this process, checks its exit status, and returns its error, its JSON or its text."""
    from main import main

    def run_command(*arguments, status=0):
        capsys.readouterr()
        actual_status, output = main([*map(str, arguments)]), capsys.readouterr()
        assert actual_status == status, output.err
        return output.err if status else json.loads(output.out) if "--json" in arguments else output.out

    return run_command


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tests.encoders import write_encoder

    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def bundled_model():
    from agents.mapo.encoding.encoder_loading import find_local_encoder
    from agents.mapo.inference.model import ParserModel
    from agents.mapo.settings import DEFAULT_TEXT_ENCODER

    if not find_local_encoder(DEFAULT_TEXT_ENCODER):
        pytest.skip("the text encoder has not been downloaded; `make encoder` fetches it")
    return ParserModel.from_path()


@pytest.fixture
def short_study(monkeypatch):
    """Reduces the maze study to DQN and the default agent at 15x15."""
    from agents.studies.catalog import STUDIES

    full_study = STUDIES["maze"]
    monkeypatch.setitem(
        STUDIES, "maze", replace(full_study, build_jobs=lambda *sizes: full_study.build_jobs(*sizes)[6::5])
    )


@pytest.fixture
def short_evaluation(monkeypatch):
    """Reduces the evaluation of a grid world from 100 episodes to 10."""
    monkeypatch.setattr("agents.gats.inspection.evaluation.EVALUATION_EPISODES", 10)


@pytest.fixture
def in_process(monkeypatch):
    """Runs study jobs on a thread, so that no worker process has to load torch. Jobs are still pickled."""

    @contextmanager
    def open_thread_worker(process_count, job_function):
        with ThreadPoolExecutor(1) as executor:
            yield (lambda job: executor.submit(job_function, pickle.loads(pickle.dumps(job)))), 1

    monkeypatch.setattr("agents.studies.worker_pool._open_local_workers", open_thread_worker)
