"""Start, pause, single step and speed: the controls of any run."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QWidget

from desktop.style.theme_manager import (
    set_scaled_width,
    set_themed_icon,
)
from desktop.widgets.base.factories import create_action, create_button, create_hbox, create_label, create_slider
from desktop.widgets.base.row_fitter import mark_optional
from engine.pluralization import format_count

# Steps per second. None is unthrottled.
SPEED_PRESETS = 1, 2, 5, 10, 30, 60, 120, 300, 1000, 3000, None
DEFAULT_STEPS_PER_SECOND = 30
MIN_SPEED_LABEL_WIDTH_PIXELS = 106


class RunControls(QWidget):
    state_changed = Signal()
    step_requested = Signal()

    def __init__(self, unit: str = "step") -> None:
        """`unit` is the display name of one learner step."""
        super().__init__()
        self.is_paused, self._unit = False, unit
        self.speed_slider = create_slider(
            len(SPEED_PRESETS) - 1, 0, f"Training speed, from one {unit} per second to maximum speed (- and +)"
        )
        self.speed_slider.setFixedWidth(90)
        self.speed_slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._speed_label = mark_optional(create_label(role="caption"))
        set_scaled_width(self._speed_label, max(MIN_SPEED_LABEL_WIDTH_PIXELS, 60 + 7 * len(unit)))
        self.start_pause_action = create_action(
            self, "Start or pause", lambda: self.set_paused(not self.is_paused), "Space", icon_name="pause"
        )
        self.step_action = create_action(self, "Step", self._request_step, ".", f"Pause, and take one {unit}", "step")
        self.increase_speed_action = create_action(
            self, "Faster", lambda: self.speed_slider.setValue(self.speed_slider.value() + 1), "+; ="
        )
        self.decrease_speed_action = create_action(
            self, "Slower", lambda: self.speed_slider.setValue(self.speed_slider.value() - 1), "-"
        )
        self.max_speed_action = create_action(
            self, "Maximum speed", lambda: self.speed_slider.setValue(self.speed_slider.maximum()), "F"
        )
        self.setLayout(
            create_hbox(
                create_button(self.start_pause_action, "primary"),
                create_button(self.step_action),
                4,
                self.speed_slider,
                self._speed_label,
            )
        )
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.speed_slider.valueChanged.connect(self._update_state)
        self.speed_slider.setValue(SPEED_PRESETS.index(DEFAULT_STEPS_PER_SECOND))

    @property
    def menu_actions(self) -> list[QAction | None]:
        """The actions of the Run menu. None is a separator."""
        return [
            self.start_pause_action,
            self.step_action,
            None,
            self.increase_speed_action,
            self.decrease_speed_action,
            self.max_speed_action,
        ]

    @property
    def steps_per_second(self) -> int | None:
        return SPEED_PRESETS[self.speed_slider.value()]

    @property
    def is_unthrottled(self) -> bool:
        return not self.is_paused and self.steps_per_second is None

    @property
    def is_high_speed(self) -> bool:
        """Whether training runs too fast for single steps to be visible."""
        return not self.is_paused and (
            self.steps_per_second is None or self.steps_per_second > 2 * DEFAULT_STEPS_PER_SECOND
        )

    def set_paused(self, paused: bool) -> None:
        self.is_paused = paused
        self._update_state()

    def set_run_actions_enabled(self, is_enabled: bool) -> None:
        """Enable or disable Start and Step. They are disabled for a run that has failed."""
        self.start_pause_action.setEnabled(is_enabled)
        self.step_action.setEnabled(is_enabled)

    def _request_step(self) -> None:
        self.set_paused(True)
        self.step_requested.emit()

    def _update_state(self) -> None:
        self.start_pause_action.setText("Start" if self.is_paused else "Pause")
        set_themed_icon(self.start_pause_action, "play" if self.is_paused else "pause", "on_accent")
        self._speed_label.setText(
            "maximum speed" if self.steps_per_second is None else f"{format_count(self.steps_per_second, self._unit)}/s"
        )
        self.state_changed.emit()
