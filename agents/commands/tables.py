"""`lookahead table ...`"""

import argparse
import sys
from pathlib import Path

from agents.commands.arguments import (
    Subcommands,
    add_command,
    add_command_group,
    add_count_flag,
    add_dataset_flag,
    add_model_flags,
    add_output_flag,
    add_setting_flags,
    get_setting_values,
)
from agents.commands.corrections import register_correction_commands
from agents.commands.output import EXIT_SUCCESS, print_result, train_and_print
from agents.mapo.settings import TableSettings
from engine.tables.cli_options import add_table_arguments, get_table_options
lazy from agents import api
lazy from agents.mapo.manifests import format_evaluation_summary
lazy from engine.tables.datasets.wtq import format_prediction_line


def register_commands(commands: Subcommands) -> None:
    actions = add_command_group(commands, "table", "Query a table, or train a table model.")

    command = add_command(actions, "run", "Run a program on a table, and show each step.", handle_run)
    add_table_arguments(command)
    command.add_argument("program", metavar="PROGRAM", help="A program such as '(count all_rows)', or a file with one.")
    _add_export_flag(command)

    description = "Answer a question in English by writing a program and running it."
    command = add_command(actions, "ask", description, handle_ask)
    add_table_arguments(command)
    command.add_argument("question", metavar="QUESTION")
    _add_export_flag(command)
    add_model_flags(command)

    register_correction_commands(actions)

    description = "Answer a file of questions, one line for each."
    command = add_command(actions, "predict", description, handle_predict, supports_json=False)
    command.add_argument("questions", type=Path, metavar="QUESTIONS.tsv", help="With columns id, utterance, context.")
    add_dataset_flag(command)
    command.add_argument("--programs", action="store_true", help="Print the programs instead of their answers.")
    add_model_flags(command)

    command = add_command(actions, "train", "Train MAPO on questions and their answers.", handle_train)
    add_dataset_flag(command)
    command.add_argument("--train", type=Path, metavar="FILE", help="Training questions (default: found in --data).")
    command.add_argument("--dev", type=Path, metavar="FILE", help="Evaluation questions (default: found in --data).")
    command.add_argument("--spider", type=Path, metavar="DIR", help="Also train on the questions in DIR/train.jsonl.")
    command.add_argument("--samples", action="store_true", help="Use the small bundled set of questions.")
    add_count_flag(command, "--steps", "Updates (default: proportional to the number of questions).")
    add_output_flag(command)
    add_setting_flags(command, TableSettings)

    command = add_command(actions, "pack", "Save a table run's model as one small file.", handle_pack)
    command.add_argument("run", type=Path, metavar="RUN")
    command.add_argument("file", type=Path, metavar="FILE.safetensors")


def _add_export_flag(command: argparse.ArgumentParser) -> None:
    description = "A new file for the answer (.csv, .tsv, .json, .md), or for the program as SQL or pandas (.sql, .py)."
    command.add_argument("--export", type=Path, metavar="FILE", help=description)


def handle_run(args: argparse.Namespace) -> int:
    result = api.run_program(args.file, args.program, export=args.export, **get_table_options(args))
    return print_result(args, result, result.text)


def handle_ask(args: argparse.Namespace) -> int:
    result = api.ask_table(
        args.file, args.question, model=args.model, encoder=args.encoder, export=args.export, **get_table_options(args)
    )
    return print_result(args, result, result.text)


def handle_predict(args: argparse.Namespace) -> int:
    lines = [
        f"{row['id']}\t{row['program']}" if args.programs else format_prediction_line(row["id"], row["answer"])
        for row in api.predict_answers(args.questions, data=args.data, model=args.model, encoder=args.encoder)
    ]
    # The official evaluator reads UTF-8, whatever the encoding of the terminal.
    sys.stdout.buffer.write("".join(line + "\n" for line in lines).encode())
    return EXIT_SUCCESS


def handle_train(args: argparse.Namespace) -> int:
    options = {"train": args.train, "dev": args.dev, "samples": args.samples, "steps": args.steps}
    options |= {"spider": args.spider} | get_setting_values(args, TableSettings)
    return train_and_print(args, lambda: api.train_table(args.data, output_directory=args.out, **options))


def handle_pack(args: argparse.Namespace) -> int:
    result = api.pack_table_model(args.run, args.file)
    return print_result(args, result, "\n".join([*format_evaluation_summary(result), f"Model:         {args.file}"]))
