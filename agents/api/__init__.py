"""The Python API, documented in docs/python-api.md. The command line is a thin layer over it.

Keyword settings are the names of the flags, with underscores. Importing this module loads neither torch nor Qt.
"""

import os

from agents.api.arc import predict_arc, search_arc, train_arc
from agents.api.maze import evaluate_maze, load_policy, run_sweep, train_maze
from agents.api.runs import export_video, fork_run, load_run, resume_run, train_from_manifest
from agents.api.table_models import pack_table_model, predict_answers, train_table
from agents.api.tables import (
    TableResult,
    ask_table,
    list_corrections,
    run_program,
    teach_link,
    teach_program,
    undo_correction,
)
from agents.api.window import open_window
from agents.stored_run import Run, TrainingInterrupted
from engine.errors import InputError, TrainingError

__all__ = [
    "InputError",
    "Run",
    "TableResult",
    "TrainingError",
    "TrainingInterrupted",
    "ask_table",
    "evaluate_maze",
    "export_video",
    "fork_run",
    "list_corrections",
    "load_policy",
    "load_run",
    "open_window",
    "pack_table_model",
    "predict_answers",
    "predict_arc",
    "resume_run",
    "run_program",
    "run_sweep",
    "search_arc",
    "teach_link",
    "teach_program",
    "train_arc",
    "train_from_manifest",
    "train_maze",
    "train_table",
    "undo_correction",
]

# MiniGrid imports pygame, which prints a greeting on standard output.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
