"""The interface of the panels that show one kind of run at any step, on the timeline and in a video."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from engine.runs.metrics import Curve
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView


class ReplayView(QWidget):
    # Emitted with an edit that selects what a snapshot shows, and does not affect training.
    display_edit_requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        # For the View menu. None is a separator.
        self.menu_actions: list[QAction | None] = []
        # The checkable action of each overlay, by name.
        self.layer_actions: Mapping[str, QAction] = {}

    @property
    def visible_layers(self) -> frozenset[str]:
        return frozenset(layer for layer, action in self.layer_actions.items() if action.isChecked())

    def reset_for_run(self, manifest: Manifest) -> None:
        """Raises InputError if `manifest` is invalid."""
        raise NotImplementedError

    def show_view(self, view: RunView, curves: Mapping[str, Curve], end_step: int, is_throttled: bool) -> None:
        """Called in every frame. If `is_throttled`, slow panels and animations may continue in later calls."""
        raise NotImplementedError

    def clear_selection(self) -> None:
        """Unfreeze whatever the user has selected, since the step has changed."""


# By run kind. The argument is the prefix of the keys under which the view's layout persists.
type ReplayViewFactories = Mapping[str, Callable[[str], ReplayView]]
