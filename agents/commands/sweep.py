"""`lookahead study sweep`"""

import argparse
from collections.abc import Callable
from pathlib import Path

from agents.commands.arguments import add_count_flag, add_setting_flags, get_setting_values
from agents.commands.maze import add_world_flags
from agents.commands.output import print_result, report_failures, report_interruption
from agents.gats.settings import DEFAULT_STEP_BUDGET, DEFAULT_SWEEP_SEED_COUNT, MazeSettings
from engine.runs.figure_options import FigureOptions, get_figure_format
lazy from agents.studies.cli import run_sweep
lazy from agents.studies.sweep import SOURCE_NAMES, Sweep, parse_variations
lazy from agents.studies.sweep_report import CAPTION
lazy from agents.studies.worker_pool import WorkerPool

# Takes the charts, the output path and, optionally, FigureOptions.
type FigureWriter = Callable[..., None]


def add_sweep_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="NAME=A,B",
        help="A flag of maze train, or a constructor argument of your own agent, and its values. Repeatable.",
    )
    add_count_flag(
        command,
        "--seeds",
        "Seeds of each combination, from --seed (default: %(default)s).",
        default=DEFAULT_SWEEP_SEED_COUNT,
    )
    add_count_flag(command, "--steps", "Steps of each run (default: %(default)s).", default=DEFAULT_STEP_BUDGET)
    add_world_flags(command)
    add_setting_flags(command, MazeSettings)
    figure = command.add_argument_group("Figure")
    figure.add_argument("--figure", type=Path, metavar="FILE", help="A .pdf, .png or .svg file (default: curves.png).")
    figure.add_argument("--figure-size", type=float, nargs=2, metavar=("WIDTH", "HEIGHT"), help="In inches.")
    figure.add_argument("--title", metavar="TEXT", help="The figure's title.")
    for axis in "xy":
        figure.add_argument(f"--{axis}-label", metavar="TEXT", help=f"The label of the {axis} axis.")
        figure.add_argument(
            f"--{axis}-range", type=float, nargs=2, metavar=("LOW", "HIGH"), default=(None, None), help="Its limits."
        )


def handle_sweep(args: argparse.Namespace) -> int:
    size = args.figure_size and tuple(args.figure_size)
    options = FigureOptions(size, args.title, args.x_label, args.y_label, tuple(args.x_range), tuple(args.y_range))
    if args.figure:
        get_figure_format(args.figure)
    sources = {name: value for name in SOURCE_NAMES if (value := getattr(args, name)) is not None}
    values = get_setting_values(args, MazeSettings) | sources | {"steps": args.steps}
    sweep = Sweep(values, parse_variations(args.vary), args.seeds)
    if (report := run_sweep(sweep, WorkerPool(args.jobs, args.scheduler), args.out)) is None:
        return report_interruption()
    lines, figure_path = [report.format_table(), "", CAPTION, f"Runs:   {report.directory}"], None
    if report.charts:
        figure_path = str((args.figure or report.directory / "curves.png").absolute())
        args.write_figure(report.charts, Path(figure_path), options)
        lines.append(f"Curves: {figure_path}")
    print_result(args, report.to_json() | {"figure": figure_path}, "\n".join(lines))
    return report_failures(report.failures)
