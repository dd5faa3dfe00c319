"""The entry point: errors, start-up imports, signals and the fallback without a display."""

import signal
import subprocess
import sys

import pytest
from PIL import Image

from engine.maze.env import CELL_COLORS
from engine.runs.run_directory import find_runs
from tests.maze_factories import ROOT
from tests.signal_injection import SIGNAL_STEP, inject_signal


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("maze train --size 20", "must be odd"),
        ("maze train --steps 0", "not a positive integer"),
        ("maze train --agent ppo", "must be gats, dqn, module:Class"),
        ("maze train --maze missing.txt", "Cannot read the maze"),
        ("maze train --env CartPole-v1", "not an image"),
        ("maze train --env CartPole-v1 --size 9", "Give one of them"),
        ("maze train --episode-limit 5", "shortest route takes 64"),
        ("arc search 00d62c1b --length 11", "length must be one of"),
        ("resume nowhere", "is not a run"),
        ("study chess", "invalid choice"),
        ("tran", "neither a file"),
    ],
)
def test_bad_input_prints_one_line_and_creates_no_run(lookahead, home, arguments, expected_message):
    (line,) = lookahead(*arguments.split(), status=2).splitlines()
    assert expected_message in line
    assert find_runs([home]) == []


def test_training_error_exits_1_and_names_source_line(lookahead):
    message = lookahead("maze", "train", "--env", "tests.envs:Failing-v0", status=1)
    assert "crashed (RuntimeError in envs.py, line" in message


def test_help_loads_neither_torch_nor_qt():
    command = [sys.executable, "-X", "importtime", "main.py", "maze", "train", "--help"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "--subgoals {stable,paper,ideal,none}" in process.stdout
    module_names = "argparse", "torch", "numpy", "numba", "PySide6"
    assert [name for name in module_names if name in process.stderr] == ["argparse"]


def get_saved_step(home):
    (run,) = find_runs([home])
    return run.checkpoints.load_latest()["step"]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves_terminal_run_and_exits_130(lookahead, home, monkeypatch, signal_number):
    inject_signal(signal_number, monkeypatch.setattr)
    assert "Traceback" not in lookahead("maze", "train", "--steps", 10**9, status=130)
    assert get_saved_step(home) >= SIGNAL_STEP


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves_window_run_and_exits_0(home, signal_number):
    command = [sys.executable, "-m", "tests.signal_injection", str(signal_number.value)]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "Traceback" not in process.stderr
    assert get_saved_step(home) >= SIGNAL_STEP


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_launch_without_display_trains_in_terminal_and_saves_image(lookahead, monkeypatch, home):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("desktop.app.launcher.DEFAULT_STEP_BUDGET", 1000)
    assert "Greedy route:  36 steps (shortest: 36)" in lookahead(ROOT / "assets/mazes/two-ways.txt")
    with Image.open(find_runs([home])[0].path / "result.png") as image:
        cell_size = image.width / 15
        assert image.getpixel((13.8 * cell_size, 13.7 * cell_size))[:3] == pytest.approx(CELL_COLORS["G"], abs=4)
