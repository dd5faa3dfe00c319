"""`lookahead resume`, `fork` and `export`, which take a run of any kind."""

import argparse
import sys
from pathlib import Path

from agents.commands.arguments import (
    Subcommands,
    add_command,
    add_count_flag,
    add_output_flag,
    add_seconds_flag,
    add_trust_flag,
)
from agents.commands.output import EXIT_SUCCESS, train_and_print
lazy from agents import api

MOVED_DATA_HELP = "The new directory of a table run's questions and tables, if they have moved."


def register_commands(commands: Subcommands) -> None:
    command = add_command(commands, "resume", "Continue training from a run's last checkpoint.", handle_resume)
    command.add_argument("run", type=Path, metavar="RUN")
    add_count_flag(command, "--steps", "The step to train to (default: the run's budget).")
    add_seconds_flag(command, "The total training time to stop at.")
    command.add_argument("--data", type=Path, metavar="DIR", help=MOVED_DATA_HELP)
    add_trust_flag(command)

    command = add_command(commands, "fork", "Copy a run up to a step into a new run.", handle_fork)
    command.add_argument("run", type=Path, metavar="RUN")
    add_count_flag(command, "--step", "The step to branch at.", required=True)
    command.add_argument("--data", type=Path, metavar="DIR", help=MOVED_DATA_HELP)
    add_output_flag(command)
    add_trust_flag(command)

    command = add_command(commands, "export", "Print a run's metrics as CSV.", handle_export, supports_json=False)
    command.add_argument("run", type=Path, metavar="RUN")
    command.add_argument("--tensorboard", type=Path, metavar="DIR", help="Write TensorBoard files there instead.")


def handle_resume(args: argparse.Namespace) -> int:
    return train_and_print(
        args, lambda: api.resume_run(args.run, steps=args.steps, seconds=args.seconds, data=args.data, trust=args.trust)
    )


def handle_fork(args: argparse.Namespace) -> int:
    return train_and_print(
        args, lambda: api.fork_run(args.run, args.step, output_directory=args.out, data=args.data, trust=args.trust)
    )


def handle_export(args: argparse.Namespace) -> int:
    run = api.load_run(args.run)
    if args.tensorboard:
        run.write_tensorboard(args.tensorboard)
    else:
        sys.stdout.write(run.read_metrics_csv())
    return EXIT_SUCCESS
