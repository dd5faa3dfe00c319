"""The panel of manual play: the world, the score, and the key of each action."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QToolButton, QWidget

from desktop.maze.play.canvas import WorldCanvas
from desktop.maze.play.sessions import PlaySession, SokobanSession
from desktop.maze_widgets.key_bindings import KEY_SYMBOLS, assign_keys, get_key_name
from desktop.style.theme_manager import set_scaled_width
from desktop.widgets.base.factories import (
    ElidedLabel,
    Panel,
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_spin_box,
    create_vbox,
    set_style_role,
)
from desktop.widgets.lookahead.inspector import MetricsView
from engine.maze.rules import OFFSETS

CAPTION = "The agent is paused, and does not observe or learn from your moves."
SIDEBAR_WIDTH_PIXELS, KEY_WIDTH_PIXELS = 190, 34
MAX_EPISODE_NUMBER = 1_000_000_000


class PlayPanel(Panel):
    exit_requested = Signal()
    # Emitted with the message of an exception that the environment raised.
    environment_failed = Signal(str)

    def __init__(self) -> None:
        super().__init__("You are playing", CAPTION)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.session: PlaySession | None = None
        # The description of each key, as it is shown.
        self.key_labels: dict[str, str] = {}
        self._callbacks_by_key: dict[str, Callable[[], object]] = {}
        self.canvas, self._view_canvas = WorldCanvas(), WorldCanvas()
        self._view_canvas.setFixedSize(SIDEBAR_WIDTH_PIXELS, SIDEBAR_WIDTH_PIXELS)
        self._view_label = create_label("What the agent would observe", "caption")
        self.metrics_view = MetricsView("The rewards are those that the agent would receive.")
        set_scaled_width(self.metrics_view, SIDEBAR_WIDTH_PIXELS)
        self.status_label = create_label(word_wrap=True)
        set_scaled_width(self.status_label, SIDEBAR_WIDTH_PIXELS)
        self.episode_spin_box = create_spin_box(1, 1, 1, "The level or episode to play")
        set_scaled_width(self.episode_spin_box, 80)
        self.episode_spin_box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.episode_spin_box.valueChanged.connect(self._select_episode)
        self._episode_label, self._episode_caption = create_label(role="strong"), ElidedLabel(role="caption")
        self._key_list = QWidget()
        self._key_layout = create_vbox(self._key_list)
        score_column = create_vbox((self.metrics_view, 1), self._view_label, self._view_canvas)
        key_column = create_vbox(self._key_layout, 10, self.status_label, None)
        episode_row = create_hbox(self._episode_label, self.episode_spin_box, (self._episode_caption, 1))
        self.body_layout.addLayout(episode_row)
        self.body_layout.addLayout(create_hbox(key_column, (self.canvas, 1), score_column, spacing=16), 1)

    def show_session(self, session: PlaySession | None) -> None:
        """Show `session`, or that it is loading if it is None."""
        self.session = session
        bindings: dict[str, tuple[str, Callable[[], object]]] = {}
        if session:
            names, noun = session.world.action_names, session.episode_noun
            for action, key in enumerate(assign_keys(names)):
                bindings[key] = names[action].capitalize(), partial(session.apply_action, action)
            if isinstance(session, SokobanSession):
                bindings["U"] = "Undo", session.undo_move
            for key, verb, offset in (("R", "Restart", 0), ("N", "Next", 1), ("B", "Previous", -1)):
                bindings[key] = f"{verb} {noun}", partial(_offset_episode, session, offset)
        bindings["Esc"] = "Return to the agent", self.exit_requested.emit
        self.key_labels = {key: label for key, (label, _) in bindings.items()}
        self._callbacks_by_key = {key: callback for key, (_, callback) in bindings.items()}
        self._rebuild_key_list(len(session.world.action_names) if session else 0)
        self._show_state()

    def event(self, event: QEvent) -> bool:
        """Give the panel's keys priority over the window's shortcuts, such as the digits of the layers."""
        is_override = event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)
        if is_override and get_key_name(event) in self._callbacks_by_key:  # type: ignore[arg-type]
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if callback := self._callbacks_by_key.get(get_key_name(event)):
            self._run_command(callback)

    def _select_episode(self, number: int) -> None:
        if self.session:
            self._run_command(partial(self.session.start_episode, number - 1))
        self.setFocus()

    def _run_command(self, callback: Callable[[], object]) -> None:
        try:
            callback()
        except Exception as error:
            self.environment_failed.emit(f"The environment failed: {type(error).__name__}: {error}")
        else:
            self._show_state()

    def _rebuild_key_list(self, action_count: int) -> None:
        self._key_list.hide()
        self._key_list.deleteLater()
        self._key_list, layout = QWidget(), QGridLayout()
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(3)
        for index, (key, text) in enumerate(self.key_labels.items()):
            # An empty row separates the world's actions from the commands.
            row = index + (index >= action_count)
            layout.addWidget(self._create_key_button(key, text), row, 0)
            layout.addWidget(ElidedLabel(text), row, 1)
        layout.setRowMinimumHeight(action_count, 10)
        layout.setColumnStretch(1, 1)
        self._key_list.setLayout(layout)
        set_scaled_width(self._key_list, SIDEBAR_WIDTH_PIXELS)
        self._key_layout.addWidget(self._key_list)

    def _create_key_button(self, key: str, tooltip: str) -> QToolButton:
        callback = partial(self._run_command, self._callbacks_by_key[key])
        button = create_button(create_action(self._key_list, KEY_SYMBOLS.get(key, key), callback, "", tooltip), "key")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        set_scaled_width(button, KEY_WIDTH_PIXELS)
        return button

    def _show_state(self) -> None:
        session, facing = self.session, None
        if isinstance(session, SokobanSession):
            facing = OFFSETS[session.actions[-1]] if session.actions else (0, 0)
        view_image = session.view_image if session else None
        self.canvas.show_image(session.image if session else None, facing)
        self._view_canvas.show_image(view_image)
        for widget in (self._view_label, self._view_canvas):
            widget.setVisible(view_image is not None)
        self.metrics_view.show_metrics(session.metrics if session else {})
        self.status_label.setText(session.status_text if session else "Loading the environment…")
        self.status_label.setVisible(bool(self.status_label.text()))
        is_warning = isinstance(session, SokobanSession) and not session.is_finished
        set_style_role(self.status_label, "warning" if is_warning else "reason")
        self._show_episode()

    def _show_episode(self) -> None:
        for widget in (self._episode_label, self.episode_spin_box, self._episode_caption):
            widget.setVisible(self.session is not None)
        if session := self.session:
            self._episode_label.setText(session.episode_noun.capitalize())
            with QSignalBlocker(self.episode_spin_box):
                self.episode_spin_box.setMaximum(session.episode_count or MAX_EPISODE_NUMBER)
                self.episode_spin_box.setValue(session.episode_index + 1)
            count_text = f"of {session.episode_count:,}" if session.episode_count else ""
            self._episode_caption.setText("  ·  ".join(filter(None, (count_text, session.title))))


def _offset_episode(session: PlaySession, offset: int) -> None:
    session.start_episode(session.episode_index + offset)
