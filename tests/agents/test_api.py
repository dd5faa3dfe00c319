import pickle
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import gymnasium as gym
import numpy as np
import pytest

from agents import api
from engine.runs.run_directory import find_runs
from tests.envs import SHORTEST, Room
from tests.maze_factories import ROOT

MEDALS = ROOT / "assets/tables/medals.csv"
DOCUMENTATION = (ROOT / "docs/python-api.md").read_text("utf-8")
# By heading, the code of each section.
EXAMPLES = {
    section.partition("\n")[0]: code
    for section in DOCUMENTATION.split("\n## ")[1:]
    if (code := "\n".join(re.findall(r"```python\n(.*?)```", section, re.S)))
}


class CallbackWrapper(gym.Wrapper):
    def __init__(self, env, callback):
        super().__init__(env)
        self._callback = callback

    def step(self, action):
        self._callback()
        return super().step(action)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return api.train_maze(size=5, steps=60, seed=1, output_directory=str(tmp_path_factory.mktemp("run")))


@pytest.mark.parametrize("heading", EXAMPLES)
def test_documented_example_runs(heading, request, monkeypatch, tmp_path):
    if "ask_table" in EXAMPLES[heading]:
        request.getfixturevalue("bundled_model")
    shutil.copytree(MEDALS.parent, tmp_path / "assets/tables")
    monkeypatch.chdir(tmp_path)
    exec(compile(EXAMPLES[heading], heading, "exec"), {})


def test_every_public_name_is_documented():
    assert [name for name in api.__all__ if not re.search(rf"`(api\.)?{name}\b", DOCUMENTATION)] == []


def test_import_loads_neither_torch_nor_qt():
    code = "import sys; from agents.api import *; print({'torch', 'PySide6', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


def test_result_equals_command_line_json(run, lookahead):
    expected = lookahead("maze", "train", "--size", 5, "--steps", 60, "--seed", 1, "--json")
    assert run.result == expected | {"run": str(run.directory), "seconds": ANY}


def test_load_run_recomputes_result(run):
    assert api.load_run(run.directory).result == run.result


def test_run_survives_pickling(run):
    assert pickle.loads(pickle.dumps(run)).result == run.result


def test_read_metrics_returns_typed_rows(run):
    rows = api.load_run(run).read_metrics()
    assert len(rows) == len((run.directory / "metrics.csv").read_text().splitlines()) - 1
    assert {name: type(value) for name, value in rows[0].items()} == {
        "step": int,
        "episode": int,
        "seconds": float,
        "name": str,
        "value": float,
    }


def test_training_on_threads_matches_main_thread(run):
    with ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(api.train_maze, size=5, steps=60, seed=1) for _ in range(2)]
    assert [future.result().result for future in futures] == [run.result | {"run": ANY, "seconds": ANY}] * 2


def test_policy_trained_on_env_instance_solves_it():
    policy, env = api.load_policy(api.train_maze(Room(), steps=300)), Room()
    policy.reset()
    observation, terminations = env.reset()[0], []
    for _ in range(SHORTEST):
        observation, _, terminated, _, _ = env.step(policy.act(observation))
        terminations.append(terminated)
    assert terminations == [False] * (SHORTEST - 1) + [True]


def test_training_prints_nothing_to_standard_output(capsys):
    api.train_maze(CallbackWrapper(Room(), lambda: print("stepped")), steps=5)
    output = capsys.readouterr()
    assert (output.out, "stepped" in output.err) == ("", True)


def test_ctrl_c_saves_run_and_raises_keyboard_interrupt():
    def interrupt_training():
        # The environment is also stepped before and after training, when the default handler is installed.
        if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as raised:
        api.train_maze(CallbackWrapper(Room(), interrupt_training), steps=1000)
    result = raised.value.run.result
    assert result["interrupted"]
    assert find_runs([raised.value.run.directory])[0].last_checkpoint_step == result["steps"] > 0


def test_numpy_scalars_are_accepted_as_settings():
    run = api.train_maze(size=np.int64(5), steps=np.int32(2), discount=np.float64(0.9), novelty=np.False_)
    assert run.settings.items() >= {"size": 5, "discount": 0.9, "novelty": False}.items()


@pytest.mark.parametrize(
    ("function", "arguments", "expected_message"),
    [
        (api.train_maze, {"learningrate": 0.1}, "Unknown setting 'learningrate'. Did you mean 'learning_rate'?"),
        (api.train_maze, {"out": "run"}, "Did you mean 'output_directory'?"),
        (api.train_maze, {"steps": 0}, "steps must be a positive integer, not 0."),
        (api.train_maze, {"env": 7}, "env must be a Gymnasium id or a gymnasium.Env, not int."),
        (api.train_maze, {"env": Room(), "size": 9}, "Give one of them"),
        (api.train_arc, {"task": "00d62c1b", "seconds": float("nan")}, "seconds must be a positive number"),
        (api.train_arc, {"task": "00d62c1b", "dataset": "arc"}, "dataset must be one of 'arc-agi-1'"),
        (api.search_arc, {"task": "00d62c1b", "method": "bfs"}, "method must be one of 'breadth-first'"),
        (api.train_table, {"samples": True, "member": 1}, "Did you mean 'members'?"),
        (api.run_program, {"file": MEDALS, "program": "(count all_rows)", "sheets": "A"}, "Did you mean 'sheet'?"),
        (api.load_policy, {"run": "nowhere"}, "is not a run"),
        (api.open_window, {"path": "nowhere"}, "nowhere is neither a file"),
    ],
)
def test_invalid_argument_raises_input_error_and_creates_no_run(function, arguments, expected_message, home):
    with pytest.raises(api.InputError, match=re.escape(expected_message)):
        function(**arguments)
    assert find_runs([home]) == []


def test_run_program_reads_program_from_path(tmp_path):
    (path := tmp_path / "program.txt").write_text("(argmax all_rows r.silver-num) (hop v0 r.nation-str)")
    assert api.run_program(MEDALS, path)["answer"] == ["United States"]


# Imported by the window's process at start-up. Closes the window as soon as its event loop would start.
CLOSE_WINDOW_SCRIPT = """
import sys
from PySide6.QtWidgets import QApplication

def close_windows(application):
    print("visible windows:", sum(widget.isVisible() for widget in application.topLevelWidgets()), file=sys.stderr)
    application.closeAllWindows()

QApplication.exec = close_windows
"""


def test_open_window_returns_after_window_closes(monkeypatch, capsys, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CLOSE_WINDOW_SCRIPT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    api.open_window(MEDALS)
    assert "visible windows: 1" in capsys.readouterr().err
