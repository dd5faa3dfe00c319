"""Shortens the controls of a row that is too narrow for them, where Qt would elide or clip their text."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLayout, QToolButton, QWidget

_SHORT_TEXT_PROPERTY, _IS_OPTIONAL_PROPERTY = "short_text", "is_optional"


def set_short_text(action: QAction, text: str) -> None:
    """Set the text of the action's buttons in a narrow row. `action` must have no icon text of its own."""
    action.setProperty(_SHORT_TEXT_PROPERTY, text)


def mark_optional[Widget: QWidget](widget: Widget) -> Widget:
    """Let a narrow row hide `widget`. Nothing else may change its visibility."""
    widget.setProperty(_IS_OPTIONAL_PROPERTY, True)
    return widget


class RowFitter(QObject):
    """Until the row fits, it uses short texts, then icons alone, and then hides optional widgets; last first."""

    def __init__(self, host: QWidget, get_row: Callable[[], QLayout | None], margin_pixels: int = 0) -> None:
        """The row has the width of `host`, less `margin_pixels`."""
        super().__init__(host)
        self._host, self._get_row, self._margin_pixels = host, get_row, margin_pixels
        self._undo_callbacks: list[Callable[[], None]] = []
        self._fitted_widths = 0, 0
        host.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # A change of text or font requests a layout. So does `fit_row`, but its request finds the same widths.
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show, QEvent.Type.LayoutRequest) and (
            self._get_widths() != self._fitted_widths
        ):
            self.fit_row()
        return False

    def fit_row(self) -> None:
        while self._undo_callbacks:
            self._undo_callbacks.pop()()
        if not (row := self._get_row()):
            return
        items = list(_iter_items(row))
        reductions = _reduce_widgets([item for item in reversed(items) if isinstance(item, QWidget)])
        while True:
            # Each nested layout caches its size hint until the next event.
            for item in (row, *items):
                item.updateGeometry() if isinstance(item, QWidget) else item.invalidate()
            self._fitted_widths = hint_width, available_width = self._get_widths()
            if hint_width <= available_width or not (undo_callback := next(reductions, None)):
                return
            self._undo_callbacks.append(undo_callback)

    def _get_widths(self) -> tuple[int, int]:
        row = self._get_row()
        return row.sizeHint().width() if row else 0, self._host.width() - self._margin_pixels


def _iter_items(layout: QLayout) -> Iterator[QWidget | QLayout]:
    """Yield the widgets and the layouts in `layout`, at any depth."""
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        if widget := item.widget():
            yield widget
        if child_layout := widget.layout() if widget else item.layout():
            yield child_layout
            yield from _iter_items(child_layout)


def _reduce_widgets(widgets: list[QWidget]) -> Iterator[Callable[[], None]]:
    """Apply one reduction for each item, which is the callback that undoes it."""
    buttons = [widget for widget in widgets if isinstance(widget, QToolButton)]
    for action in filter(None, (button.defaultAction() for button in buttons)):
        if short_text := action.property(_SHORT_TEXT_PROPERTY):
            action.setIconText(short_text)
            yield partial(action.setIconText, "")
    yield from _hide_button_texts(button for button in buttons if button.property("role") != "primary")
    for widget in widgets:
        if widget.property(_IS_OPTIONAL_PROPERTY):
            widget.hide()
            yield widget.show
    yield from _hide_button_texts(buttons)


def _hide_button_texts(buttons: Iterable[QToolButton]) -> Iterator[Callable[[], None]]:
    style = Qt.ToolButtonStyle
    for button in buttons:
        if button.toolButtonStyle() == style.ToolButtonTextBesideIcon:
            button.setToolButtonStyle(style.ToolButtonIconOnly)
            yield partial(button.setToolButtonStyle, style.ToolButtonTextBesideIcon)
