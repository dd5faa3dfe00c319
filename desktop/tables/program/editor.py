"""The program editor. Completions and errors are computed in the background and passed in."""

from PySide6.QtCore import QMimeData, QRect, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QHideEvent, QKeyEvent, QMouseEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from desktop.style.theme_manager import blend_colors, create_code_font, theme_manager
from desktop.tables.program.completion_popup import CompletionPopup
from desktop.tables.program.syntax_highlighter import ProgramHighlighter, get_utf16_length
from engine.tables.language.completion import Completion

type Span = tuple[int, int]
Key = Qt.Key


class ProgramEditor(QPlainTextEdit):
    program_edited = Signal()
    # The receiver responds by calling `show_completions`.
    completions_requested = Signal()
    # Argument: the character offset in `program_text`.
    offset_clicked = Signal(int)
    table_pasted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "code")
        self.setFont(create_code_font())
        self.setTabChangesFocus(True)
        self.setPlaceholderText("Type ( to begin a step.")
        # Dropped files are opened by the main window.
        self.setAcceptDrops(False)
        self.program_text = ""
        self.completion_popup = CompletionPopup(self)
        self._highlighter = ProgramHighlighter(self.document())
        self._step_span: Span | None = None
        self._error_span: Span | None = None
        # Whether a completion request is pending, was made by shortcut, and is to be accepted on arrival.
        self._is_request_pending = self._is_request_explicit = self._accept_on_arrival = False
        self._is_typing = False
        self.textChanged.connect(self._on_text_changed)
        self.completion_popup.clicked.connect(self._accept_completion)
        theme_manager.theme_changed.connect(self._update_extra_selections)

    @property
    def cursor_offset(self) -> int:
        """The cursor position as an index into `program_text`. Qt counts UTF-16 code units."""
        utf16_bytes = self.program_text.encode("utf-16-le", "surrogatepass")[: 2 * self.textCursor().position()]
        return len(utf16_bytes.decode("utf-16-le", "surrogatepass"))

    def replace_span(self, span: Span, text: str) -> None:
        """Replace `span` with `text` as a single undo step."""
        cursor = self._create_span_cursor(span)
        cursor.insertText(text)
        self.setTextCursor(cursor)

    def insert_word(self, word: str) -> None:
        self.insertPlainText(f" {word}" if self.program_text[: self.cursor_offset][-1:].strip() else word)
        self.setFocus()

    def highlight_spans(self, step_span: Span | None, error_span: Span | None) -> None:
        self._step_span, self._error_span = step_span, error_span
        self._update_extra_selections()
        # While the user types, the view follows the cursor instead.
        if step_span and not self.hasFocus():
            cursor = self._create_span_cursor(step_span)
            if not self.viewport().rect().contains(self.cursorRect(cursor)):
                self.verticalScrollBar().setValue(cursor.block().firstLineNumber() - 1)

    def request_completions(self, is_explicit: bool = True) -> None:
        self.setFocus()
        self._is_request_pending, self._is_request_explicit = True, is_explicit
        self.completions_requested.emit()

    def show_completions(self, completions: list[Completion]) -> None:
        if not self._is_request_pending:
            return
        self._is_request_pending = False
        # Suppress a single parenthesis or a fully typed word: the popup would only intercept Enter.
        if len(completions) == 1 and not (self._is_request_explicit or self._accept_on_arrival):
            completion = completions[0]
            completions = (
                []
                if completion.label in ("(", ")", self.program_text[completion.start : completion.end])
                else completions
            )
        if not completions:
            self._close_completions()
            return
        cursor_rect = self.cursorRect(self._create_span_cursor((completions[0].start, completions[0].start)))
        self.completion_popup.show_completions(
            completions, QRect(self.viewport().mapTo(self.window(), cursor_rect.topLeft()), cursor_rect.size())
        )
        if self._accept_on_arrival:
            self._accept_completion()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, is_popup_visible = event.key(), self.completion_popup.isVisible()
        if is_popup_visible and key in (Key.Key_Up, Key.Key_Down):
            self.completion_popup.move_selection(1 if key == Key.Key_Down else -1)
        elif is_popup_visible and key in (Key.Key_Return, Key.Key_Enter):
            self._accept_completion()
        elif key == Key.Key_Escape:
            self._close_completions()
        else:
            previous_text, previous_position = self.program_text, self.textCursor().position()
            self._is_typing = True
            super().keyPressEvent(event)
            self._is_typing = False
            is_printable = event.text().isprintable() and event.text() not in ("", ")")
            if self.program_text != previous_text and (is_printable or (is_popup_visible and key == Key.Key_Backspace)):
                self._accept_on_arrival = False
                self.request_completions(is_explicit=False)
            elif self.program_text != previous_text or self.textCursor().position() != previous_position:
                self._close_completions()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Accept the selected completion on Tab while the popup is visible."""
        if not (forward and self.completion_popup.isVisible()):
            return super().focusNextPrevChild(forward)
        self._accept_completion()
        return True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self._close_completions()
        self.offset_clicked.emit(self.cursor_offset)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._close_completions()
        super().focusOutEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self._close_completions()

    def insertFromMimeData(self, source: QMimeData) -> None:
        """Emit `table_pasted` for spreadsheet cells or a copied file, instead of inserting them."""
        lines = source.text().strip().split("\n", 2)
        if source.hasUrls() or (len(lines) > 1 and "\t" in lines[0] and lines[0][0] not in "(;"):
            self.table_pasted.emit()
        else:
            super().insertFromMimeData(source)

    def _on_text_changed(self) -> None:
        # Qt also emits textChanged when only the formatting has changed.
        if (text := self.toPlainText()) != self.program_text:
            self.program_text = text
            if not self._is_typing:
                self._close_completions()
            self.highlight_spans(None, None)
            self.program_edited.emit()

    def _accept_completion(self) -> None:
        # While a request is pending, the visible completions are stale, so acceptance is deferred.
        self._accept_on_arrival = self._is_request_pending
        if not self._is_request_pending:
            completion = self.completion_popup.selected_completion
            self._close_completions()
            self.replace_span((completion.start, completion.end), completion.text)
            if completion.text.endswith((" ", "(", "[")):
                self.request_completions(is_explicit=False)

    def _close_completions(self) -> None:
        self._is_request_pending = self._accept_on_arrival = False
        self.completion_popup.hide()

    def _create_span_cursor(self, span: Span) -> QTextCursor:
        cursor = QTextCursor(self.document())
        cursor.setPosition(get_utf16_length(self.program_text[: span[0]]))
        cursor.setPosition(get_utf16_length(self.program_text[: span[1]]), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _update_extra_selections(self) -> None:
        theme, step_format, error_format = theme_manager.theme, QTextCharFormat(), QTextCharFormat()
        step_format.setBackground(QColor(theme.accent_soft))
        error_format.setBackground(blend_colors(theme.raised, theme.bad, 0.16))
        error_format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        error_format.setUnderlineColor(QColor(theme.bad))
        selections = []
        for span, text_format in ((self._step_span, step_format), (self._error_span, error_format)):
            if span:
                selections.append(selection := QTextEdit.ExtraSelection())
                selection.cursor, selection.format = self._create_span_cursor(span), text_format
        self.setExtraSelections(selections)
