"""Prompts for the data set download, and stores the directories that the user chooses instead."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from desktop.preferences import open_preferences
from desktop.widgets.base.dialogs import ask_choice
from desktop.widgets.controls.progress_task import ProgressTask
from engine.tables.datasets.download import ARCHIVE_BYTES, download_dataset, find_dataset_directory

DATASET_PREFERENCE_KEY = "tables/data"
DOWNLOAD_PROMPT = (
    f"This needs WikiTableQuestions, a data set of {ARCHIVE_BYTES / 1e6:.0f} MB by Panupong Pasupat and Percy Liang "
    "(CC BY-SA 4.0). Download it from their GitHub page, or choose a local copy?"
)


def get_saved_directory(key: str) -> Path | None:
    saved_path = open_preferences().value(key)
    return Path(str(saved_path)) if saved_path and Path(str(saved_path)).is_dir() else None


def ask_and_save_directory(parent: QWidget, title: str, key: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    if name:
        open_preferences().setValue(key, name)
    return Path(name) if name else None


def resolve_dataset_directory() -> Path | None:
    return get_saved_directory(DATASET_PREFERENCE_KEY) or find_dataset_directory()


def ensure_dataset(progress_task: ProgressTask, on_success: Callable[[Path], object]) -> None:
    """Call `on_success` with the data set directory, prompting for a download if there is none."""
    if directory := resolve_dataset_directory():
        on_success(directory)
        return
    choice_index = ask_choice(
        progress_task, "Download the questions?", DOWNLOAD_PROMPT, ["Download", "Choose a directory…"]
    )
    if choice_index == 0:
        progress_task.run_task(
            "Downloading WikiTableQuestions",
            lambda progress: download_dataset(progress_task.report_progress, progress_task.cancel_event),
            on_success,
        )
    elif choice_index == 1 and (
        directory := ask_and_save_directory(progress_task, "The WikiTableQuestions directory", DATASET_PREFERENCE_KEY)
    ):
        on_success(directory)
