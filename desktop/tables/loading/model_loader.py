"""Locates and loads the text encoder, which all pages share, and the model that answers questions."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from agents.mapo.encoding.encoder_loading import fetch_encoder
from agents.torch_loading import load_torch
from desktop.tables.loading.dataset_download import ask_and_save_directory, get_saved_directory
from desktop.widgets.base.factories import create_action
from desktop.widgets.controls.progress_task import ProgressCallback, ProgressTask
from engine.data_directory import get_runs_directory
lazy from agents.mapo.inference.model import ParserModel

ENCODER_PREFERENCE_KEY = "tables/encoder"
LOADING_MESSAGE = "Loading the model (the first time, a 90 MB download)"


class ModelLoader:
    def __init__(self, parent: QWidget) -> None:
        self._parent = parent
        self._model_path: Path | None = None
        self.loaded_model: ParserModel | None = None
        self.choose_encoder_action = create_action(parent, "Text encoder directory…", self._choose_encoder)
        self.menu_actions = [
            create_action(parent, "Ask with a run's model…", self._choose_run),
            create_action(parent, "Ask with the bundled model", lambda: self.set_model_path(None)),
            self.choose_encoder_action,
        ]

    @property
    def encoder_directory(self) -> str | None:
        """The user-supplied encoder directory, which replaces the download."""
        directory = get_saved_directory(ENCODER_PREFERENCE_KEY)
        return str(directory) if directory else None

    def set_model_path(self, path: Path | None) -> None:
        """Select a run directory or model file, or the bundled model for None. The next question loads it."""
        self._model_path, self.loaded_model = path, None

    def load_model(self, progress_task: ProgressTask, on_success: Callable[[], object]) -> None:
        """Load the selected model in the background. `loaded_model` stays None if the selection changes meanwhile."""
        path, encoder = self._model_path, self.encoder_directory

        def read_model(progress: ProgressCallback) -> ParserModel:
            load_torch()
            return ParserModel.from_path(path, encoder, progress)

        def store_model(model: ParserModel) -> None:
            self.loaded_model = model if path == self._model_path else None
            on_success()

        progress_task.run_task(LOADING_MESSAGE, read_model, store_model)

    def prefetch_encoder(self, encoder: str, progress_task: ProgressTask, on_success: Callable[[], object]) -> None:
        """Download `encoder` before a run, whose learner would do so without progress or cancellation."""
        progress_task.run_task(
            LOADING_MESSAGE, lambda progress: fetch_encoder(encoder, progress), lambda _: on_success()
        )

    def _choose_run(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._parent, "A table run", str(get_runs_directory())):
            self.set_model_path(Path(name))

    def _choose_encoder(self) -> None:
        if ask_and_save_directory(self._parent, "A directory with the text encoder", ENCODER_PREFERENCE_KEY):
            self.set_model_path(self._model_path)
