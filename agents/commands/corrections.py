"""`lookahead table teach`, `link`, `corrections` and `undo`."""

import argparse

from agents.commands.arguments import Subcommands, add_command
from agents.commands.output import print_result
from engine.tables.cli_options import add_table_arguments, get_table_options
lazy from agents import api


def register_correction_commands(actions: Subcommands) -> None:
    command = add_command(actions, "teach", "Teach the program that answers a question.", handle_teach)
    add_table_arguments(command)
    command.add_argument("question", metavar="QUESTION")
    command.add_argument("program", metavar="PROGRAM", help="A program such as '(count all_rows)', or a file with one.")

    command = add_command(actions, "link", "Teach that a word means a column, or a cell of it.", handle_link)
    add_table_arguments(command)
    command.add_argument("phrase", metavar="PHRASE")
    command.add_argument("column", metavar="COLUMN", help="The column's header.")
    command.add_argument("cell", nargs="?", metavar="CELL")

    add_command(actions, "corrections", "List what has been taught.", handle_corrections)

    command = add_command(actions, "undo", "Remove a correction.", handle_undo)
    command.add_argument("id", type=int, metavar="ID", help="As listed by 'table corrections'.")


def handle_teach(args: argparse.Namespace) -> int:
    result = api.teach_program(args.file, args.question, args.program, **get_table_options(args))
    return print_result(args, result, f"Taught correction {result.text}")


def handle_link(args: argparse.Namespace) -> int:
    result = api.teach_link(args.file, args.phrase, args.column, args.cell, **get_table_options(args))
    return print_result(args, result, f"Taught correction {result.text}")


def handle_corrections(args: argparse.Namespace) -> int:
    results = api.list_corrections()
    text = "\n".join(result.text for result in results) or "There are no corrections."
    return print_result(args, {"corrections": results}, text)


def handle_undo(args: argparse.Namespace) -> int:
    result = api.undo_correction(args.id)
    return print_result(args, result, f"Removed correction {result.text}")
