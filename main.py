"""The `lookahead` command: opens the window, or dispatches to a subcommand in `agents.commands`."""

import argparse
import sys
from pathlib import Path
from typing import NoReturn

from agents.commands import arc, maze, runs, studies, tables, video
from agents.commands.output import EXIT_BAD_INPUT, EXIT_FAILURE, EXIT_INTERRUPTED, EXIT_SUCCESS
from engine.errors import InputError, TrainingError
from engine.text_sanitization import sanitize_for_terminal
lazy from desktop.app.launcher import launch_application
lazy from desktop.app.video_export import export_video
lazy from desktop.chart_export import save_figure

COMMAND_MODULES = maze, arc, tables, runs


class CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> tuple[CommandParser, set[str]]:
    """Return the parser and the names of its top-level commands."""
    parser = CommandParser(
        prog="lookahead",
        usage="lookahead [PATH]\n       lookahead [--env ID] [--agent module:Class] ...\n       lookahead COMMAND ...",
        description="See why an agent acts as it does, and steer it while it learns. "
        "With no command the window opens, on PATH (a maze, table, ARC task or run) if that is given.",
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True, prog="lookahead")
    for module in COMMAND_MODULES:
        module.register_commands(commands)
    # The lambdas keep the imports lazy.
    video.register_commands(commands, lambda *arguments: export_video(*arguments))
    studies.register_commands(commands, lambda *arguments: save_figure(*arguments))
    return parser, set(commands.choices)


def dispatch_command(arguments: list[str]) -> int:
    parser, command_names = build_parser()
    match arguments:
        case []:
            return launch_application(None)
        case [path] if path not in command_names and not path.startswith("-"):
            return launch_application(Path(path))
        case [flag, *_] if (
            flag.startswith("--") and not "--help".startswith(flag) and command_names.isdisjoint(arguments)
        ):
            return launch_application(maze.parse_window_flags(CommandParser(prog="lookahead"), arguments))
    args = parser.parse_args(arguments)
    return args.handler(args)


def main(arguments: list[str] | None = None) -> int:
    try:
        return dispatch_command(sys.argv[1:] if arguments is None else arguments)
    except BrokenPipeError:
        return EXIT_SUCCESS
    except (InputError, TrainingError, OSError) as error:
        print(sanitize_for_terminal(f"lookahead: {error}"), file=sys.stderr)
        return EXIT_FAILURE if isinstance(error, TrainingError) else EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
