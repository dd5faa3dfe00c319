"""Every feature as a command and through the Python API, on a small input and on one ten times as large.

Times are CPU seconds, with child processes. A command's includes its imports, which the API pays once a process.
Arguments select features by the start of their names; a feature may need the run of an earlier one.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import gymnasium

from agents import api
from tests.arc_factories import write_tasks
from tests.benchmarks.common import SEEDS, BenchmarkReport
from tests.benchmarks.inputs import CUSTOM_AGENT, PROGRAM, QUESTION, SCALES, apply_unsolvable_rule, write_inputs
from tests.benchmarks.tables import ROOT, measure_call

POLICY_STEP_COUNT = 2000
FLAGS_BY_KEYWORD = {"output_directory": "out", "output_file": "out"}


class Feature:
    """A command, and the API function that takes the same arguments."""

    def __init__(self, command, function, *arguments, **keywords):
        self.command, self.function, self.arguments, self.keywords = command, function, arguments, keywords

    def run_command(self):
        flags = [
            f"--{FLAGS_BY_KEYWORD.get(keyword, keyword)}" + f"={value}" * (value is not True)
            for keyword, value in self.keywords.items()
        ]
        run_command(*self.command.split(), *self.arguments, *flags)

    def call_function(self):
        self.function(*self.arguments, **self.keywords)


INTERFACES = {"command": Feature.run_command, "API": Feature.call_function}


def run_command(*arguments):
    subprocess.run([sys.executable, ROOT / "main.py", *map(str, arguments)], check=True, capture_output=True)


def measure_cpu_seconds(function):
    def read_clock():
        times = os.times()
        return process_time() + times.children_user + times.children_system

    started = read_clock()
    function()
    return read_clock() - started


def run_sweep(vary, **keywords):
    name, values = vary.split("=")
    api.run_sweep({name: [int(value) for value in values.split(",")]}, **keywords)


def build_features(inputs, directory):
    """Return the features by name. Their output goes to `directory`."""
    scale, table, maze_run, model_run = inputs.scale, inputs.table_path, directory / "maze", directory / "model"
    minigrid_run, sokoban_run = directory / "minigrid", directory / "sokoban"
    train_maze = partial(Feature, "maze train", api.train_maze, seed=SEEDS[0])
    evaluate_maze = partial(Feature, "maze evaluate", api.evaluate_maze)
    run_program = partial(Feature, "table run", api.run_program, table, PROGRAM)
    return {
        "maze train": train_maze(size=inputs.maze_side, steps=2000, output_directory=maze_run),
        "resume": Feature("resume", api.resume_run, maze_run, steps=2000 + 1000 * scale),
        "fork": Feature("fork", api.fork_run, maze_run, step=1500),
        "export": Feature("export", lambda run: api.load_run(run).read_metrics_csv(), maze_run),
        "video": Feature("video", api.export_video, maze_run, directory / "run.mp4", seconds=scale / 2),
        "MiniGrid": train_maze(env=inputs.minigrid_id, steps=1000, output_directory=minigrid_run),
        "MiniGrid evaluate": evaluate_maze(minigrid_run, episodes=20),
        "Sokoban": train_maze(levels=inputs.levels_path, steps=2000, output_directory=sokoban_run),
        "Sokoban evaluate": evaluate_maze(sokoban_run, levels=inputs.levels_path),
        "own agent": train_maze(agent=CUSTOM_AGENT, size=11, steps=2000 * scale),
        "study sweep": Feature("study sweep", run_sweep, vary="depth=1,12", size=5, steps=10, seeds=scale, jobs=1),
        "table run": run_program(),
        "table run --export SQL": run_program(export=directory / "query.sql"),
        "table run --export pandas": run_program(export=directory / "query.py"),
        "table ask": Feature("table ask", api.ask_table, table, QUESTION),
        "table predict": Feature("table predict", api.predict_answers, inputs.questions_path, data=inputs.directory),
        "table teach": Feature("table teach", api.teach_program, table, "What is our top ticket?", PROGRAM),
        "table ask, once taught": Feature("table ask", api.ask_table, table, "Which is the top ticket?"),
        "table train": Feature(
            "table train", api.train_table, samples=True, members=1, steps=2 * scale, output_directory=model_run
        ),
        "table pack": Feature("table pack", api.pack_table_model, model_run, directory / "model.safetensors"),
        "arc train": Feature("arc train", api.train_arc, inputs.task_path, steps=500_000),
        "arc search": Feature("arc search", api.search_arc, inputs.task_path, steps=500_000),
        "arc predict": Feature(
            "arc predict", api.predict_arc, inputs.tasks_directory, output_file=directory / "submission.json", jobs=1
        ),
    }


def measure_policy(report, inputs, run_directory):
    """Report the seconds to load the policy, and the mean milliseconds of `act`."""
    policy, load_seconds = measure_call(api.load_policy, run_directory)
    env, act_seconds, has_ended = gymnasium.make(inputs.minigrid_id), 0.0, True
    for seed in range(POLICY_STEP_COUNT):
        if has_ended:
            observation, _ = env.reset(seed=seed)
            policy.reset()
        started = process_time()
        action = policy.act(observation)
        act_seconds += process_time() - started
        observation, _, terminated, truncated, _ = env.step(action)
        has_ended = terminated or truncated
    summary = f"{load_seconds:.2f} s; {1000 * act_seconds / POLICY_STEP_COUNT:.2f} ms"
    report.add_measurement(f"load_policy; act, {inputs.minigrid_id}", summary)


def measure_features(report, directory, name_prefixes):
    all_inputs = [write_inputs(directory / f"inputs{scale}", scale) for scale in SCALES]
    for interface, run_feature in INTERFACES.items():
        output_directories = [directory / f"{interface}{scale}" for scale in SCALES]
        for output_directory in output_directories:
            output_directory.mkdir()
        features_by_scale = list(map(build_features, all_inputs, output_directories, strict=True))
        for name in (name for name in features_by_scale[0] if name.startswith(name_prefixes)):
            seconds = []
            for features, output_directory in zip(features_by_scale, output_directories, strict=True):
                # Neither corrections nor finished jobs may carry over to another measurement.
                os.environ["LOOKAHEAD_HOME"] = str(output_directory / "home")
                seconds.append(measure_cpu_seconds(partial(run_feature, features[name])))
            small, large = seconds
            summary = f"{small:.2f} s, {large:.2f} s"
            if interface == "command":
                report.check_target(f"{name}: small, ten times", summary, "under 10x", large < 10 * small)
            else:
                report.add_measurement(f"{name}, API: small, ten times", summary)
    if "MiniGrid".startswith(name_prefixes):
        for inputs, output_directory in zip(all_inputs, output_directories, strict=True):
            measure_policy(report, inputs, output_directory / "minigrid")


def measure_parallel_speedup(report, directory):
    """By the clock. The budget is in steps, so that a worker slowed by the other cannot hide that by doing less."""
    tasks = write_tasks(directory / "tasks", {f"task{index}": apply_unsolvable_rule for index in range(8)})
    flags = "study", "arc", "--tasks", tasks, "--steps", 1_000_000
    serial_seconds, parallel_seconds = (
        measure_call(run_command, *flags, "--jobs", jobs, "--out", directory / str(jobs))[1] for jobs in (1, 2)
    )
    speedup = serial_seconds / parallel_seconds
    report.check_target(
        "study arc, 8 tasks: one worker, two",
        f"{serial_seconds:.0f} s / {parallel_seconds:.0f} s = {speedup:.2f}x",
        "1.8x",
        speedup >= 1.8,
    )


if __name__ == "__main__":
    report, name_prefixes = BenchmarkReport(), tuple(sys.argv[1:]) or ""
    with TemporaryDirectory() as temporary_directory:
        os.environ["LOOKAHEAD_HOME"] = temporary_directory
        # These import the learners, and compile what is compiled once after installing.
        api.search_arc("00d62c1b")
        api.train_arc("00d62c1b", steps=1)
        api.train_maze(layout="sokoban", steps=1, search_nodes=1000, episode_limit=1)
        help_seconds = median(measure_cpu_seconds(partial(run_command, "--help")) for _ in range(7))
        report.check_target("--help (median of 7)", f"{help_seconds:.2f} s", "under 0.3 s", help_seconds < 0.3)
        measure_features(report, Path(temporary_directory), name_prefixes)
        if "study arc".startswith(name_prefixes):
            measure_parallel_speedup(report, Path(temporary_directory))
    report.exit_with_status()
