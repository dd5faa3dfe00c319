"""`lookahead arc ...`"""

import argparse
from pathlib import Path
from typing import get_args

from agents.commands.arguments import (
    TASK_SET_HELP,
    Subcommands,
    add_command,
    add_command_group,
    add_count_flag,
    add_output_flag,
    add_seconds_flag,
    add_setting_flags,
    get_setting_values,
)
from agents.commands.output import print_result, report_failures, report_interruption, train_and_print
from agents.dreamer.settings import DEFAULT_TIME_BUDGET_SECONDS, STUDY_TIME_BUDGET_SECONDS, ArcSettings
from engine.arc.cli_choices import (
    BASELINES,
    DEFAULT_SEARCH_LENGTH,
    DEFAULT_SEARCH_STEPS,
    MAX_SEARCH_LENGTH,
    ActionSetName,
    Dataset,
)
lazy from agents import api
lazy from engine.arc.results import format_result_lines


def register_commands(commands: Subcommands) -> None:
    actions = add_command_group(commands, "arc", "Learn an ARC task.")

    description = "Train an agent on a task's demonstrations, and predict its test outputs."
    command = add_command(actions, "train", description, handle_train)
    _add_task_arguments(command)
    add_seconds_flag(command, f"Training time (default: {DEFAULT_TIME_BUDGET_SECONDS:g}, or no limit with --steps).")
    add_count_flag(command, "--steps", "Simulator steps; a round takes about 20, or 10,000 with --actions large.")
    add_output_flag(command)
    add_setting_flags(command, ArcSettings)

    description = "Train on each task of a set, and write Kaggle's submission.json. Run it again to resume."
    command = add_command(actions, "predict", description, handle_predict)
    command.add_argument("tasks", metavar="TASKS", help=f"{TASK_SET_HELP}.")
    add_seconds_flag(command, f"CPU time for each task (default: {STUDY_TIME_BUDGET_SECONDS:g}, or none with --steps).")
    add_count_flag(command, "--steps", "Simulator steps for each task.")
    add_count_flag(command, "--jobs", "Local processes (default: one for each core).")
    command.add_argument(
        "--out", type=Path, default="submission.json", metavar="FILE", help="The file to write (default: %(default)s)."
    )
    add_setting_flags(command, ArcSettings)

    description = "Run a baseline on a task: a search over ready-made actions, or a supervised per-cell fit."
    command = add_command(actions, "search", description, handle_search)
    _add_task_arguments(command)
    command.add_argument(
        "--method", choices=list(BASELINES), default="breadth-first", help="The baseline (default: %(default)s)."
    )
    command.add_argument(
        "--actions", choices=get_args(ActionSetName), default="large", help="The action set (default: %(default)s)."
    )
    description = f"The maximum number of actions, up to {MAX_SEARCH_LENGTH} (default: %(default)s)."
    add_count_flag(command, "--length", description, default=DEFAULT_SEARCH_LENGTH)
    description = "The maximum number of simulator steps (default: %(default)s)."
    add_count_flag(command, "--steps", description, default=DEFAULT_SEARCH_STEPS)
    command.add_argument("--seed", type=int, default=0, metavar="N", help="Seed of the random search (default: 0).")


def _add_task_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("task", metavar="TASK", help="A task's id, or a JSON file, whose test outputs may be absent.")
    command.add_argument(
        "--dataset", choices=get_args(Dataset), default="arc-agi-1", help="Where to find an id (default: %(default)s)."
    )


def handle_train(args: argparse.Namespace) -> int:
    options = {"dataset": args.dataset, "steps": args.steps, "seconds": args.seconds, "output_directory": args.out}
    return train_and_print(args, lambda: api.train_arc(args.task, **options, **get_setting_values(args, ArcSettings)))


def handle_predict(args: argparse.Namespace) -> int:
    options = {"output_file": args.out, "steps": args.steps, "seconds": args.seconds, "jobs": args.jobs}
    try:
        result = api.predict_arc(args.tasks, **options, **get_setting_values(args, ArcSettings))
    except KeyboardInterrupt:
        return report_interruption()
    solved_count = "unknown, without test outputs" if result["solved_count"] is None else result["solved_count"]
    lines = (
        f"Tasks:         {result['task_count']}",
        f"Solved:        {solved_count}",
        f"Submission:    {result['file']}",
    )
    print_result(args, result, "\n".join(lines))
    return report_failures(result["failures"])


def handle_search(args: argparse.Namespace) -> int:
    option_names = "dataset", "method", "actions", "length", "steps", "seed"
    result = api.search_arc(args.task, **{name: getattr(args, name) for name in option_names})
    heading = f"Baseline ({args.method}): {result['steps']:,} steps in {result['seconds']:.1f} s."
    return print_result(args, result, "\n".join([heading, *format_result_lines(result)]))
