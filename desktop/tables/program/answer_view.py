"""A program's answer, or why there is none."""

from PySide6.QtWidgets import QFrame, QSizePolicy

from desktop.tables.state.column_formats import get_column_title
from desktop.tables.state.trace import ProgramTrace
from desktop.widgets.base.factories import LayoutItem, create_hbox, create_label, create_vbox, set_style_role

MAX_ANSWER_CHARACTERS = 140


class AnswerView(QFrame):
    def __init__(self, *controls: LayoutItem) -> None:
        super().__init__()
        self.heading_label, self.answer_label = (
            create_label(role="caption", word_wrap=True),
            create_label(role="value", word_wrap=True),
        )
        for label in (self.heading_label, self.answer_label):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(
            create_hbox(
                (create_vbox(self.heading_label, self.answer_label, spacing=1), 1), *controls, margins=(12, 7, 6, 7)
            )
        )
        # The text of a low-confidence program. An edited program no longer matches it.
        self.low_confidence_program: str | None = None
        self.show_trace(None)

    def show_trace(self, trace: ProgramTrace | None) -> None:
        role, heading, text = "pending", "Answer", "Working…"
        if trace and trace.error:
            text = "None until the program is complete"
        elif trace:
            role, text = "answer", trace.answer_text
            if trace.program_text == self.low_confidence_program:
                role, heading = "uncertain", "A guess: check the steps"
            if trace.emptying_step:
                role, text = "pending", f"Empty from step {trace.steps.index(trace.emptying_step) + 1} on"
            if trace.ambiguity:
                title = get_column_title(trace.table, trace.ambiguity.column_index)[:40]
                role, heading = "uncertain", f"Ambiguous: choose a format for “{title}” above the table"
        set_style_role(self, role)
        self.heading_label.setText(heading)
        self.answer_label.setText(text if len(text) <= MAX_ANSWER_CHARACTERS else f"{text[:MAX_ANSWER_CHARACTERS]}…")
