"""What the displayed attempt does, in sentences."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from agents.dreamer.inspection.cell_view import AttemptView
from desktop.widgets.base.factories import Panel, create_button
from engine.arc.descriptions import describe_action
from engine.pluralization import format_count
lazy from agents.dreamer.inspection.snapshot import Solution


def format_solved_count(correctness: tuple[bool, ...]) -> str:
    return f"Solves {sum(correctness)} of {format_count(len(correctness), 'demonstration')}"


class RulePanel(Panel):
    def __init__(self, attempt_actions: list[QAction]) -> None:
        super().__init__("Rule", "", *(create_button(action, "chip") for action in attempt_actions))
        self.text_view = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text_view.setFrameShape(QFrame.Shape.NoFrame)
        self.text_view.document().setDocumentMargin(0)
        self.text_view.setMinimumHeight(36)
        self.body_layout.addWidget(self.text_view, 1)
        self.show_message("")

    def show_message(self, text: str) -> None:
        self._show_text("What the best episode does, in sentences.", text)

    def show_attempt(self, attempt: AttemptView) -> None:
        priors = f"Priors: {', '.join(attempt.priors) or 'none'}"
        self._show_sentences(
            f"{format_solved_count(attempt.demonstration_correctness)}. {priors}.", attempt.descriptions
        )

    def show_solution(self, solution: Solution) -> None:
        caption = f"{format_solved_count(solution.demonstration_correctness)}."
        self._show_sentences(caption, tuple(map(describe_action, solution.actions)))

    def _show_sentences(self, caption: str, sentences: tuple[str, ...]) -> None:
        self._show_text(caption, "\n".join(f"• {sentence}" for sentence in sentences) or "Keep every cell.")

    def _show_text(self, caption: str, text: str) -> None:
        self.caption_label.setText(caption)
        # Setting the same text would reset the scroll position and the selection.
        if text != self.text_view.toPlainText():
            self.text_view.setPlainText(text)
