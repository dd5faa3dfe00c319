"""Printing of results, and the exit statuses."""

import argparse
import json
import sys
from collections.abc import Callable

from engine.runs.learner import Json
from engine.text_sanitization import sanitize_for_terminal
lazy from agents.catalogue import format_result_summary
lazy from agents.stored_run import Run, TrainingInterrupted

EXIT_SUCCESS, EXIT_FAILURE, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 0, 1, 2, 130


def print_result(args: argparse.Namespace, result: Json, text: str) -> int:
    """Print `result` if --json was passed, and `text` otherwise. Returns EXIT_SUCCESS."""
    print(json.dumps(result) if args.json else sanitize_for_terminal(text))
    return EXIT_SUCCESS


def train_and_print(args: argparse.Namespace, train: Callable[[], Run]) -> int:
    """Call `train` and print the result of its run, even if interrupted. Returns the exit status."""
    try:
        run, status = train(), EXIT_SUCCESS
    except TrainingInterrupted as interruption:
        run, status = interruption.run, EXIT_INTERRUPTED
    print_result(args, run.result, format_result_summary(run.result))
    return status


def report_interruption() -> int:
    print("Stopped. Finished jobs are saved; run the same command to resume.", file=sys.stderr)
    return EXIT_INTERRUPTED


def report_failures(failures: dict[str, str]) -> int:
    for job_id, error in failures.items():
        print(sanitize_for_terminal(f"lookahead: job {job_id} failed: {error}"), file=sys.stderr)
    return EXIT_FAILURE if failures else EXIT_SUCCESS
