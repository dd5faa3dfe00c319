"""Argument types and flags that several commands share."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.settings import Settings

type Subcommands = argparse._SubParsersAction[Any]
# Takes the parsed arguments and returns the exit status.
type CommandHandler = Callable[[argparse.Namespace], int]

TASK_SET_HELP = "A Kaggle challenges file, a task file, a directory or a bundled set such as arc-agi-2/eval"


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def parse_duration(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def add_command_group(commands: Subcommands, name: str, description: str, metavar: str = "ACTION") -> Subcommands:
    return commands.add_parser(name, help=description).add_subparsers(metavar=metavar, required=True)


def add_command(
    commands: Subcommands, name: str, description: str, handler: CommandHandler, supports_json: bool = True
) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=description, description=description)
    command.set_defaults(handler=handler)
    if supports_json:
        command.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
    return command


def add_count_flag(command: argparse._ActionsContainer, flag: str, description: str, **options: Any) -> None:
    command.add_argument(flag, type=parse_positive_integer, metavar="N", help=description, **options)


def add_seconds_flag(command: argparse._ActionsContainer, description: str, **options: Any) -> None:
    command.add_argument("--seconds", type=parse_duration, metavar="N", help=description, **options)


def add_output_flag(command: argparse.ArgumentParser, subject: str = "run") -> None:
    description = f"The {subject}'s directory (default: in the data directory)."
    command.add_argument("--out", type=Path, metavar="DIR", help=description)


def add_trust_flag(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--trust", action="store_true", help="Import the agent and environment modules that the run names."
    )


def add_dataset_flag(command: argparse.ArgumentParser) -> None:
    description = "A directory of questions and tables (default: WikiTableQuestions, which is downloaded if missing)."
    command.add_argument("--data", type=Path, metavar="DIR", help=description)


def add_model_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model", type=Path, metavar="RUN", help="A table run or packed model (default: bundled).")
    command.add_argument(
        "--encoder", metavar="DIR", help="A directory with the model's text encoder (default: downloaded)."
    )


def add_setting_flags(command: argparse.ArgumentParser, settings_class: type[Settings]) -> None:
    specs = settings_class.get_specs()
    groups = {name: command.add_argument_group(name) for name in dict.fromkeys(spec.group for spec in specs)}
    for spec in specs:
        options: dict[str, Any]
        if spec.choices:
            options = {"choices": spec.choices}
        elif spec.value_type is bool:
            options = {"action": argparse.BooleanOptionalAction}
        else:
            options = {"type": spec.value_type, "metavar": {int: "N", str: "NAME"}.get(spec.value_type, "X")}
        description = spec.help if spec.default in (None, "") else f"{spec.help} (default: {spec.default})"
        groups[spec.group].add_argument(spec.flag, default=argparse.SUPPRESS, help=description, **options)


def get_setting_values(args: argparse.Namespace, settings_class: type[Settings]) -> dict[str, Any]:
    """Return only the settings that the user passed, so that a preset can supply the others."""
    return {spec.name: getattr(args, spec.name) for spec in settings_class.get_specs() if spec.name in args}
