"""`lookahead maze ...`"""

import argparse
from pathlib import Path

from agents.commands.arguments import (
    Subcommands,
    add_command,
    add_command_group,
    add_count_flag,
    add_output_flag,
    add_setting_flags,
    add_trust_flag,
    get_setting_values,
)
from agents.commands.output import print_result, train_and_print
from agents.gats.settings import DEFAULT_STEP_BUDGET, MazeSettings
lazy from agents import api
lazy from agents.catalogue import validate_maze_manifest
lazy from agents.gats.manifests import build_manifest_from_flags, format_success_line
lazy from engine.runs.run_directory import Manifest

ENV_HELP = "A Gymnasium id, or module:Id for your own."
LEVELS_HELP = "Sokoban levels in the XSB or Boxoban format."


def register_commands(commands: Subcommands) -> None:
    actions = add_command_group(commands, "maze", "Train and evaluate an agent in a maze or another grid world.")

    command = add_command(
        actions, "train", "Train GATS, DQN or your own agent in a maze or another world.", handle_train
    )
    add_world_flags(command)
    add_count_flag(command, "--steps", "Environment steps (default: %(default)s).", default=DEFAULT_STEP_BUDGET)
    add_output_flag(command)
    add_setting_flags(command, MazeSettings)

    command = add_command(actions, "evaluate", "Measure a trained agent's success on unseen seeds.", handle_evaluate)
    command.add_argument("run", type=Path, metavar="RUN")
    add_count_flag(command, "--episodes", "Episodes to play (default: 100, or each level of --levels once).")
    command.add_argument("--env", metavar="ID", help=f"{ENV_HELP} By default, the run's own world.")
    command.add_argument("--levels", type=Path, metavar="FILE", help=LEVELS_HELP)
    add_trust_flag(command)


def add_world_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("--maze", type=Path, metavar="FILE", help="A maze in text form.")
    command.add_argument("--levels", type=Path, metavar="FILE", help=LEVELS_HELP)
    command.add_argument(
        "--env", metavar="ID", help=f"{ENV_HELP} Every episode has a new seed, unless --maze-seed fixes the layout."
    )


def parse_window_flags(parser: argparse.ArgumentParser, arguments: list[str]) -> Manifest:
    """Return the run that the window opens on, from the world and setting flags of `maze train`."""
    add_world_flags(parser)
    add_setting_flags(parser, MazeSettings)
    args = parser.parse_args(arguments)
    manifest = build_manifest_from_flags(get_setting_values(args, MazeSettings), args.maze, args.env, None, args.levels)
    validate_maze_manifest(manifest)
    return manifest


def handle_train(args: argparse.Namespace) -> int:
    settings = get_setting_values(args, MazeSettings)
    return train_and_print(
        args,
        lambda: api.train_maze(
            args.env, maze=args.maze, levels=args.levels, steps=args.steps, output_directory=args.out, **settings
        ),
    )


def handle_evaluate(args: argparse.Namespace) -> int:
    result = api.evaluate_maze(args.run, episodes=args.episodes, env=args.env, levels=args.levels, trust=args.trust)
    return print_result(args, result, format_success_line(result))
