"""Factories for the controls that all workspaces share. Labels and tooltips always show plain text."""

from collections.abc import Callable, Iterable
from html import escape

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QHideEvent, QKeyEvent, QKeySequence, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QSplitter,
    QStyle,
    QTabBar,
    QToolButton,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

from desktop.preferences import persist_control_state
from desktop.style.theme_manager import bind_to_text_scale, set_themed_icon, theme_manager
from desktop.widgets.base.row_fitter import RowFitter

# A widget or layout (optionally with a stretch factor), a spacing in pixels, or None for a stretch.
type LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | int | None
type Margins = tuple[int, int, int, int]
SPLITTER_HANDLE_PIXELS = 8
# Must equal the width of a slider handle in the style sheet.
SLIDER_HANDLE_PIXELS = 14


def format_tooltip(text: str) -> str:
    """Escape `text` and wrap it in HTML: Qt interprets markup in tooltips, and word-wraps only HTML ones."""
    return f"<qt>{escape(text)}</qt>".replace("\n", "<br>")


def escape_mnemonics(text: str) -> str:
    """Escape each &, which marks a mnemonic in menus and buttons."""
    return text.replace("&", "&&")


def create_label(text: str = "", role: str = "", tooltip: str = "", word_wrap: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=word_wrap)
    widget.setProperty("role", role)
    widget.setToolTip(tooltip and format_tooltip(tooltip))
    return widget


def set_style_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


class ElidedLabel(QLabel):
    """A single-line label that never widens its parent. If it is elided, the tooltip has the full text."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.full_text = text

    def setText(self, text: str) -> None:
        if text != self.full_text:
            self.full_text = text
            self._update_elided_text()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_elided_text()

    def _update_elided_text(self) -> None:
        elided_text = self._elide_text()
        super().setText(elided_text)
        self.setToolTip("" if elided_text == self.full_text else format_tooltip(self.full_text))

    def _elide_text(self) -> str:
        width = self.contentsRect().width() - 4
        return self.fontMetrics().elidedText(self.full_text, Qt.TextElideMode.ElideRight, width)


def create_action(
    parent: QObject,
    text: str,
    callback: Callable[[], object],
    shortcut: str = "",
    tooltip: str = "",
    icon_name: str = "",
) -> QAction:
    """`shortcut` may hold several key sequences separated by "; ". The tooltip shows the first."""
    action = QAction(text, parent)
    action.setProperty("first_text", text)
    action.triggered.connect(lambda: callback())
    action.setShortcuts(QKeySequence.listFromString(shortcut) if shortcut else [])
    shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(format_tooltip((tooltip or text) + (f" ({shortcut_text})" if shortcut_text else "")))
    if icon_name:
        set_themed_icon(action, icon_name)
    return action


class _EnterKeyButton(QToolButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Activate on Enter too, since Space may be the shortcut of Start and Pause."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.menu():
            self.showMenu()
        else:
            self.click()


def create_button(action: QAction, role: str = "", show_text: bool = True) -> QToolButton:
    widget = _EnterKeyButton()
    icon_size = QSize(12, 12) if role == "corner" else QSize(16, 16)
    bind_to_text_scale(widget, lambda: widget.setIconSize(icon_size * theme_manager.text_scale))
    widget.setDefaultAction(action)
    widget.setProperty("role", role)
    style = Qt.ToolButtonStyle
    with_text = style.ToolButtonTextOnly if action.icon().isNull() else style.ToolButtonTextBesideIcon
    widget.setToolButtonStyle(with_text if show_text else style.ToolButtonIconOnly)
    return widget


def create_primary_button(action: QAction, icon_name: str = "play") -> QToolButton:
    """Create the button for a page's main action, which comes first in its toolbar."""
    set_themed_icon(action, icon_name, "on_accent")
    return create_button(action, "primary")


def make_actions_exclusive(parent: QObject, actions: list[QAction], checked_index: int) -> list[QAction]:
    group = QActionGroup(parent)
    for action in actions:
        action.setCheckable(True)
        group.addAction(action)
    actions[checked_index].setChecked(True)
    return actions


def create_menu_button(menu: QMenu, text: str, tooltip: str, icon_name: str) -> QToolButton:
    widget = create_button(
        create_action(menu.parent() or menu, f"{text} ▾", tuple, tooltip=tooltip, icon_name=icon_name)
    )
    widget.setMenu(menu)
    widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return widget


def create_combo_box(items: Iterable[str], tooltip: str) -> QComboBox:
    widget = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
    widget.addItems(list(items))
    widget.setToolTip(format_tooltip(tooltip))
    return widget


class _ClickToSeekSlider(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Move the handle to the click position, so that the same press starts a drag."""
        offset, length = round(event.position().x()) - SLIDER_HANDLE_PIXELS // 2, self.width() - SLIDER_HANDLE_PIXELS
        if (
            abs(offset - QStyle.sliderPositionFromValue(0, self.maximum(), self.value(), length))
            > SLIDER_HANDLE_PIXELS // 2
        ):
            self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), offset, length))
        super().mousePressEvent(event)


def create_slider(maximum: int, value: int, tooltip: str) -> QSlider:
    widget = _ClickToSeekSlider(Qt.Orientation.Horizontal)
    widget.setMaximum(maximum)
    widget.setValue(value)
    widget.setPageStep(1)
    widget.setToolTip(format_tooltip(tooltip))
    return widget


def create_spin_box(minimum: int, maximum: int, value: int, tooltip: str) -> QSpinBox:
    """Create a spin box that emits a typed value only when editing is finished."""
    widget = QSpinBox(minimum=minimum, maximum=maximum)
    widget.setValue(value)
    widget.setKeyboardTracking(False)
    widget.setGroupSeparatorShown(True)
    widget.setToolTip(format_tooltip(tooltip))
    return widget


def create_tab_bar(titles: list[str], role: str = "") -> QTabBar:
    bar = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
    bar.setProperty("role", role)
    for title in titles:
        bar.addTab(title)
    return bar


def create_table_widget(columns: dict[str, str]) -> QTreeWidget:
    """Create a flat list. `columns` maps each header label to its tooltip."""
    widget = QTreeWidget()
    widget.setRootIsDecorated(False)
    widget.setUniformRowHeights(True)
    widget.setAllColumnsShowFocus(True)
    widget.setHeaderLabels(list(columns))
    widget.header().setSectionsMovable(False)
    for index, tooltip in enumerate(columns.values()):
        widget.headerItem().setToolTip(index, tooltip and format_tooltip(tooltip))
    return widget


def create_hbox(*items: LayoutItem, margins: Margins = (0, 0, 0, 0), spacing: int = 6) -> QHBoxLayout:
    return _populate_layout(QHBoxLayout(), items, margins, spacing)


def create_vbox(*items: LayoutItem, margins: Margins = (0, 0, 0, 0), spacing: int = 6) -> QVBoxLayout:
    return _populate_layout(QVBoxLayout(), items, margins, spacing)


def _populate_layout[Box: QBoxLayout](box: Box, items: tuple[LayoutItem, ...], margins: Margins, spacing: int) -> Box:
    box.setContentsMargins(*margins)
    box.setSpacing(spacing)
    for item in items:
        content, stretch = item if isinstance(item, tuple) else (item, 0)
        if content is None:
            box.addStretch(1)
        elif isinstance(content, int):
            box.addSpacing(content)
        elif isinstance(content, QLayout):
            box.addLayout(content, stretch)
        else:
            box.addWidget(content, stretch)
    return box


def create_splitter(name: str, orientation: Qt.Orientation, *panes: tuple[QWidget, int]) -> QSplitter:
    """Create a splitter from (widget, initial weight) `panes`. Its sizes are persisted under the key `name`."""
    splitter = QSplitter(orientation, handleWidth=SPLITTER_HANDLE_PIXELS, childrenCollapsible=False)
    for widget, _ in panes:
        splitter.addWidget(widget)
    splitter.setProperty("first_sizes", [100 * weight for _, weight in panes])
    splitter.setSizes(splitter.property("first_sizes"))
    persist_control_state(splitter, name)
    return splitter


class Panel(QFrame):
    """A framed panel with a title, its own controls and a one-line caption. It can be enlarged to fill its page."""

    def __init__(self, title: str, caption: str, *controls: LayoutItem) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self.title_label = create_label(title, "title")
        self.caption_label = ElidedLabel(caption, "caption")
        self.enlarge_action = create_action(
            self,
            "Enlarge",
            tuple,
            tooltip="Let this panel fill the page, or restore the others (F4)",
            icon_name="enlarge",
        )
        self.enlarge_action.setCheckable(True)
        self.enlarge_action.toggled.connect(self._set_enlarged)
        self._hidden_widgets: list[QWidget] = []
        self._enlarge_button = create_button(self.enlarge_action, "corner", show_text=False)
        self.title_layout = create_hbox(self.title_label, None, *controls, spacing=4)
        self._caption_layout = create_hbox((self.caption_label, 1), self._enlarge_button)
        heading = create_vbox(self.title_layout, self._caption_layout, spacing=2)
        self.body_layout = create_vbox(heading, margins=(12, 8, 12, 10))
        self.setLayout(self.body_layout)
        RowFitter(self, lambda: self.title_layout, margin_pixels=26)

    def add_caption_control(self, control: QWidget) -> None:
        """Add `control` after the caption, where it takes no space from the title row."""
        self._caption_layout.insertWidget(self._caption_layout.count() - 1, control)

    def hide_caption(self) -> None:
        self.caption_label.hide()
        self._caption_layout.removeWidget(self._enlarge_button)
        self.title_layout.addWidget(self._enlarge_button)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.enlarge_action.setChecked(False)

    def _set_enlarged(self, is_enlarged: bool) -> None:
        set_themed_icon(self.enlarge_action, "shrink" if is_enlarged else "enlarge")
        if is_enlarged:
            self._hidden_widgets = _list_other_panes(self)
        for widget in self._hidden_widgets:
            widget.setHidden(is_enlarged)


def _list_other_panes(widget: QWidget) -> list[QWidget]:
    """Return each visible sibling, of `widget` or of an ancestor, that is or contains a Panel."""
    if widget.isWindow() or not (parent := widget.parentWidget()):
        return []
    return _list_other_panes(parent) + [
        sibling
        for sibling in parent.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        if sibling is not widget
        and sibling.isVisible()
        and not sibling.isWindow()
        and (isinstance(sibling, Panel) or sibling.findChildren(Panel))
    ]
