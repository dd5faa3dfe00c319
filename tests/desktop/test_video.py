import json
from pathlib import Path
from types import SimpleNamespace

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.run_lifecycle import start_run
from agents.video_export import VideoRequest
from main import main
from tests.maze_factories import create_manifest


@pytest.fixture(scope="module")
def run_path(tmp_path_factory):
    runner = start_run(create_manifest(size=5), tmp_path_factory.mktemp("video") / "run")
    runner.run(3)
    return runner.run_directory.path


@pytest.fixture
def export(run_path, qapp, deferred_garbage_collection, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    return lambda *arguments: main(["video", str(run_path), *map(str, arguments)])


@given(st.integers(0, 500), st.integers(1, 5000), st.floats(0.01, 40))
def test_frames_go_forward_from_the_first_step_to_the_last(first_step, step_count, seconds):
    run = SimpleNamespace(last_checkpoint_step=first_step + step_count)
    steps = VideoRequest(run, Path("run.mp4"), first_step, seconds=seconds).list_frame_steps()
    assert (steps[0], steps[-1], steps) == (first_step, first_step + step_count, sorted(steps))
    assert len(steps) == max(2, round(30 * seconds))


def test_video_command_writes_a_frame_for_each_step(export, tmp_path, capsys):
    assert export(tmp_path / "run.mp4", "--from", 1, "--seconds", 0.1, "--json") == 0
    result = json.loads(capsys.readouterr().out)
    with av.open(result["file"]) as container:
        frames = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    assert (result["first_step"], result["last_step"], [frame.shape for frame in frames]) == (1, 3, [(720, 1280)] * 3)
    assert all(frame.std() > 20 for frame in frames)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("run.avi", [], "must end in .mp4 or .webm"),
        ("missing/run.mp4", [], "existing directory"),
        ("run.mp4", ["--to", 4], "saved up to step 3"),
        ("run.mp4", ["--overlays", "fog"], "no overlay 'fog'"),
    ],
)
def test_invalid_video_request_writes_nothing(export, tmp_path, capsys, name, flags, message):
    (directory := tmp_path / "output").mkdir()
    assert export(directory / name, *flags) == 2
    assert message in capsys.readouterr().err
    assert not list(directory.iterdir())
