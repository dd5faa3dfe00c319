"""The card that offers the tour and leads through it. It never blocks the window."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QWidget

from desktop.app.tour_steps import TourStep
from desktop.preferences import open_preferences
from desktop.style.theme_manager import scale_pixels
from desktop.widgets.base.factories import create_action, create_button, create_hbox, create_label, create_vbox
from desktop.widgets.base.focus_ring import WidgetRing
from desktop.workspace import Workspace

OFFER_TITLE = "New here?"
OFFER_TEXT = (
    "In one minute: edit a subgoal, step a program and train on an ARC task. The tour is also in the Help menu."
)
WAS_ANSWERED_KEY = "tour_answered"
WIDTH_PIXELS, MARGIN_PIXELS = 400, 14
# The card stays above a one-line message.
BOTTOM_MARGIN_PIXELS = 66
POLL_INTERVAL_MILLISECONDS = 150
OFFER_INDEX = -1


class TourCard(QFrame):
    def __init__(
        self, host_widget: QWidget, steps: Sequence[TourStep], show_workspace: Callable[[Workspace], None]
    ) -> None:
        super().__init__(host_widget)
        self.setProperty("role", "tour")
        self._host_widget, self._steps, self._show_workspace = host_widget, steps, show_workspace
        self.step_index, self.is_step_done = OFFER_INDEX, False
        self._initial_progress: object = None
        self._ring = WidgetRing(host_widget.window())
        self._ring.color_name = "user_subgoal"
        self._title_label, self._text_label = create_label(role="title"), create_label(word_wrap=True)
        self.start_action = create_action(self, "Take the tour", partial(self._show_step, 0))
        self.next_action = create_action(self, "Next", lambda: self._show_step(self.step_index + 1))
        self.perform_action = create_action(self, "Show me", lambda: self._steps[self.step_index].perform_action())
        self.close_action = create_action(self, "Close", self._close_tour)
        self._perform_button = create_button(self.perform_action, "choice")
        self._close_button = create_button(self.close_action)
        buttons = create_hbox(
            self._close_button, None, self._perform_button, create_button(self.next_action, "primary")
        )
        self._layout = create_vbox(self._title_label, self._text_label, buttons, margins=(14, 10, 14, 10), spacing=8)
        self.setLayout(self._layout)
        self._poll_timer = QTimer(self, interval=POLL_INTERVAL_MILLISECONDS)
        self._poll_timer.timeout.connect(self._update_card)
        self.hide()

    def offer_on_first_launch(self) -> None:
        """The offer is repeated at each launch until the user has accepted or declined it."""
        if not open_preferences().contains(WAS_ANSWERED_KEY):
            self.step_index = OFFER_INDEX
            self._poll_timer.start()

    def _show_step(self, index: int) -> None:
        if index == len(self._steps):
            self._close_tour()
            return
        open_preferences().setValue(WAS_ANSWERED_KEY, True)
        self.step_index, self.is_step_done, step = index, False, self._steps[index]
        self._show_workspace(step.workspace)
        step.prepare_page()
        self._initial_progress = step.get_progress()
        self._update_card()
        self._poll_timer.start()

    def _close_tour(self) -> None:
        open_preferences().setValue(WAS_ANSWERED_KEY, True)
        self._poll_timer.stop()
        self._ring.set_target_widget(None)
        self.hide()

    def _update_card(self) -> None:
        title, text, target, is_on_left = OFFER_TITLE, OFFER_TEXT, None, False
        if is_started := self.step_index != OFFER_INDEX:
            step = self._steps[self.step_index]
            self.is_step_done |= step.get_progress() != self._initial_progress
            title = f"{self.step_index + 1} of {len(self._steps)}: {step.title}"
            text = step.result_text if self.is_step_done else step.instruction_text
            target = None if self.is_step_done else step.find_target_widget()
            is_on_left = step.is_card_on_left
        is_last_step = self.step_index == len(self._steps) - 1
        self._title_label.setText(title)
        self._text_label.setText(text)
        self._ring.set_target_widget(target if target and target.isVisible() else None)
        self._perform_button.setVisible(self._ring.target_widget is not None)
        self._close_button.setHidden(is_last_step)
        self.close_action.setText("Close" if is_started else "No, thanks")
        self.next_action.setText("Done" if is_last_step else "Next" if is_started else "Take the tour")
        width = scale_pixels(WIDTH_PIXELS)
        height, host_size = self._layout.totalHeightForWidth(width) + 4, self._host_widget.size()
        self.setGeometry(
            MARGIN_PIXELS if is_on_left else host_size.width() - width - MARGIN_PIXELS,
            host_size.height() - height - scale_pixels(BOTTOM_MARGIN_PIXELS),
            width,
            height,
        )
        # It is raised once, so that a later message stays above it.
        if self.isHidden():
            self.show()
            self.raise_()
