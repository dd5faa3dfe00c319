"""The base of one member's board. Each kind of run that can be shown side by side has a subclass."""

from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple

from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import ElidedLabel, Panel
from engine.runs.metrics import Curve
from engine.runs.run_directory import Manifest
from engine.runs.runner import RunView


class MetricChoice(NamedTuple):
    metric_name: str
    caption: str
    is_cumulative: bool = False
    smoothing: float = 0.0


class MemberBoard(Panel):
    # What the shared plot offers, by title. The first is the default.
    metric_choices: ClassVar[Mapping[str, MetricChoice]]
    # Whether `set_layers` has an effect.
    has_layers = False

    def __init__(self, color_index: int) -> None:
        super().__init__("●", "")
        self._color_index = color_index
        self.name_label = ElidedLabel("", "title")
        self.title_layout.insertWidget(1, self.name_label, 1000)
        theme_manager.theme_changed.connect(self._show_color)
        self._show_color()

    def reset_for_run(self, label: str, manifest: Manifest) -> None:
        """Raises InputError if `manifest` is invalid."""
        self.name_label.setText(label)
        self.caption_label.setText("Loading…")

    def show_view(self, view: RunView, curves: Mapping[str, Curve], origin_step: int | None) -> None:
        """Against the user, the caption covers only the steps after `origin_step`."""
        raise NotImplementedError

    def set_layers(self, layers: frozenset[str]) -> None:
        """Show the maze overlays in `layers`."""

    def animate_player(self) -> None:
        """Called in every frame."""

    def _show_color(self) -> None:
        self.title_label.setStyleSheet(f"color: {theme_manager.theme.get_series_color(self._color_index)}")


# By run kind. The argument is the board's index.
type BoardFactories = Mapping[str, Callable[[int], MemberBoard]]
