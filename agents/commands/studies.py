"""`lookahead study ...`"""

import argparse
from pathlib import Path
from typing import get_args

from agents.commands.arguments import (
    TASK_SET_HELP,
    CommandHandler,
    Subcommands,
    add_command,
    add_command_group,
    add_count_flag,
    add_dataset_flag,
    add_model_flags,
    add_output_flag,
    add_seconds_flag,
)
from agents.commands.output import print_result, report_failures, report_interruption
from agents.commands.sweep import FigureWriter, add_sweep_flags, handle_sweep
from agents.dreamer.settings import AGENT_TITLES, STUDY_SEED_COUNT, STUDY_TIME_BUDGET_SECONDS, ArcSettings
from engine.arc.cli_choices import BASELINES, AgentActionSetName
lazy from agents.mapo.cli import resolve_dataset_directory
lazy from agents.studies.arc.jobs import ComputeBudget
lazy from agents.studies.arc.study import ArcStudy
lazy from agents.studies.cli import run_arc_study, run_program_study, run_study
lazy from agents.studies.program_study import ProgramStudy, format_analysis, summarize_as_json
lazy from agents.studies.worker_pool import WorkerPool


def register_commands(commands: Subcommands, write_figure: FigureWriter) -> None:
    """`write_figure` draws charts into an image file. It is a parameter because only the desktop package draws."""
    studies = add_command_group(
        commands, "study", "Run a sweep or a paper's experiment. Run it again to resume.", "STUDY"
    )

    def add_study(name: str, description: str, handler: CommandHandler) -> argparse.ArgumentParser:
        command = add_command(studies, name, description, handler)
        command.set_defaults(study_name=name, write_figure=write_figure)
        add_count_flag(command, "--jobs", "Local processes (default: one for each core).")
        command.add_argument("--scheduler", metavar="ADDRESS", help="Use this Dask cluster instead.")
        add_output_flag(command, "study")
        return command

    add_sweep_flags(add_study("sweep", "Train each combination of some settings on several seeds.", handle_sweep))
    _add_size_flags(add_study("maze", "The maze paper's comparisons.", handle_maze_study))
    _add_size_flags(add_study("maze-ablation", "What depth, subgoals and the discriminator add.", handle_maze_study))

    command = add_study("programs", "Which functions a table model gets wrong, by gold programs.", handle_program_study)
    _add_size_flags(command)
    add_dataset_flag(command)
    command.add_argument("--predictions", type=Path, metavar="FILE", help="Study these programs: id, tab, program.")
    add_model_flags(command)

    command = add_study("arc", "Compare the ARC agents and the baselines, task by task.", handle_arc_study)
    _add_arc_flags(command)
    _add_method_flags(command, [*AGENT_TITLES, *BASELINES])
    command.set_defaults(concepts=None)

    command = add_study("arc-clusters", "Cluster ARC tasks by what the agents learn of them.", handle_arc_study)
    _add_arc_flags(command)
    _add_method_flags(command, list(AGENT_TITLES))
    command.add_argument("--concepts", type=Path, metavar="DIR", help="ConceptARC, to test the clusters on its groups.")

    command = add_study("arc-priors", "Which priors each solved ARC task needs, by ablation.", handle_arc_study)
    _add_arc_flags(command)
    command.add_argument("--concepts", type=Path, metavar="DIR", help="ConceptARC, to test the profiles on its groups.")
    command.set_defaults(actions="cells", agents=None)


def _add_size_flags(command: argparse.ArgumentParser) -> None:
    add_count_flag(command, "--seeds", "Seeds of each condition (default: the study's).")
    add_count_flag(command, "--steps", "Steps of each run (default: the study's).")


def _add_arc_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("--tasks", type=Path, metavar="TASKS", help=f"{TASK_SET_HELP} (default: arc-agi-1/train).")
    add_count_flag(command, "--sample", "Run only N evenly spaced tasks.")
    budget = command.add_mutually_exclusive_group()
    add_seconds_flag(
        budget, "CPU time for each task and agent (default: %(default)g).", default=STUDY_TIME_BUDGET_SECONDS
    )
    add_count_flag(budget, "--steps", "Or steps for each task and agent, which is exactly reproducible.")
    command.add_argument(
        "--keep-runs",
        action="store_true",
        help="Keep each run, about 8 MB, to open in the window or to resume with a larger budget.",
    )
    add_count_flag(command, "--seeds", "Seeds on the tasks solved (default: %(default)s).", default=STUDY_SEED_COUNT)


def _add_method_flags(command: argparse.ArgumentParser, methods: list[str]) -> None:
    description = "The agents' action set (default: %(default)s)."
    command.add_argument("--actions", choices=get_args(AgentActionSetName), default="cells", help=description)
    command.add_argument("--agents", nargs="+", choices=methods, metavar="NAME", help="Run only these: %(choices)s.")


def handle_maze_study(args: argparse.Namespace) -> int:
    report, directory = run_study(args.study_name, _create_pool(args), args.out, args.seeds, args.steps)
    if report is None:
        return report_interruption()
    figure_path = directory / "curves.png"
    if report.charts:
        args.write_figure(report.charts, figure_path)
    result = {
        "folder": str(directory),
        "figure": str(figure_path),
        "rows": report.to_records(),
        "failures": report.failures,
    }
    print_result(args, result, f"{report.format_table()}\n\n{report.caption}\nCurves: {figure_path}")
    return report_failures(report.failures)


def handle_program_study(args: argparse.Namespace) -> int:
    study = ProgramStudy(resolve_dataset_directory(args.data), args.predictions, args.model, args.encoder)
    if not (outcome := run_program_study(study, _create_pool(args), args.out, args.seeds, args.steps)):
        return report_interruption()
    analysis, failures = outcome
    print_result(args, summarize_as_json(analysis) | {"failures": failures}, format_analysis(analysis))
    return report_failures(failures)


def handle_arc_study(args: argparse.Namespace) -> int:
    budget = ComputeBudget(steps=args.steps) if args.steps else ComputeBudget(args.seconds)
    study = ArcStudy(
        args.study_name, args.tasks, args.concepts, budget, args.seeds, args.keep_runs, args.out,
        ArcSettings.from_values(actions=args.actions), args.agents and tuple(args.agents), args.sample,
    )  # fmt: skip
    if not (summary := run_arc_study(study, _create_pool(args))):
        return report_interruption()
    if charts := summary.charts:
        args.write_figure(charts, study.output_directory / f"{args.study_name}.png")
    print_result(args, summary.to_json(), summary.to_text())
    return report_failures(summary.failures)


def _create_pool(args: argparse.Namespace) -> WorkerPool:
    return WorkerPool(args.jobs, args.scheduler)
