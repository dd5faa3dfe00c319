import pytest

from tests.maze_factories import create_trained_learner


@pytest.fixture
def run(lookahead):
    return lookahead("maze", "train", "--size", 5, "--episode-limit", 20, "--steps", 30, "--json")["run"]


def test_resume_matches_uninterrupted_training(lookahead, run):
    expected = create_trained_learner(60, size=5, episode_limit=20).compute_result() | {"resumed_from_step": 30}
    assert lookahead("resume", run, "--steps", 60, "--json").items() >= (expected | {"run": run}).items()


def test_resume_rejects_earlier_step(lookahead, run):
    assert "already at step 30" in lookahead("resume", run, "--steps", 10, status=2)


def test_fork_can_be_resumed(lookahead, run):
    fork = lookahead("fork", run, "--step", 10, "--json")["run"]
    assert "Trained to step 15" in lookahead("resume", fork, "--steps", 15)


def test_export_prints_csv(lookahead, run):
    assert lookahead("export", run).startswith("step,episode,seconds,name,value\n20,")


def test_export_writes_one_tensorboard_file(lookahead, run, tmp_path):
    lookahead("export", run, "--tensorboard", tmp_path / "board")
    assert len(list((tmp_path / "board").iterdir())) == 1
