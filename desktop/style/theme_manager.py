"""Applies the current theme and text size to Qt: palette, fonts, style sheet and icons."""

import re
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from importlib import resources
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from desktop.style.theme import DARK_THEME, LIGHT_THEME, THEMES_BY_NAME, Theme

FONT_SIZE_PIXELS = 13
ICON_SIZE_PIXELS = 72
_FONT_SIZE_PATTERN = re.compile(r"(?<=font-size: )\d+")
_THEME_FIELDS_BY_ROLE = {
    "Window": "window", "WindowText": "text", "Base": "panel", "AlternateBase": "raised", "Text": "text",
    "Button": "raised", "ButtonText": "text", "Highlight": "accent", "HighlightedText": "on_accent",
    "ToolTipBase": "panel", "ToolTipText": "text", "PlaceholderText": "muted", "Link": "accent",
    "Mid": "border", "Light": "border", "Dark": "border", "Accent": "accent",
}  # fmt: skip


class ThemeManager(QObject):
    # Also emitted when `text_scale` changes.
    theme_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.theme = LIGHT_THEME
        self.text_scale = 1.0

    def set_theme(self, name: str) -> None:
        """Apply the theme `name`, `light` or `dark`. Any other value follows the system's color scheme."""
        application = _get_application()
        system_theme = DARK_THEME if application.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT_THEME
        theme = THEMES_BY_NAME.get(name, system_theme)
        if theme != self.theme or not application.styleSheet():
            self.theme = theme
            self._apply_style()

    def set_text_scale(self, text_scale: float) -> None:
        if text_scale != self.text_scale:
            self.text_scale = text_scale
            self._apply_style()

    def _apply_style(self) -> None:
        application, theme = _get_application(), self.theme
        if not application.styleSheet():
            application.setStyle("Fusion")
        # Replacing a style sheet restyles each widget once for every ancestor, which takes several times as long.
        application.setStyleSheet("")
        font = application.font()
        font.setPixelSize(scale_pixels(FONT_SIZE_PIXELS))
        application.setFont(font)
        application.setPalette(_build_palette(theme))
        style_sheet = (resources.files("assets") / "style.qss").read_text()
        style_sheet = _FONT_SIZE_PATTERN.sub(lambda match: str(scale_pixels(int(match[0]))), style_sheet)
        application.setStyleSheet(Template(style_sheet).substitute(asdict(theme)))
        for window in application.topLevelWidgets():
            for action in window.findChildren(QAction):
                if action.property("icon_name"):
                    set_themed_icon(action, action.property("icon_name"), action.property("icon_color"))
        self.theme_changed.emit()


theme_manager = ThemeManager()


def scale_pixels(pixels: int) -> int:
    """Return a font size, or a length that holds text, at the current text size."""
    return round(pixels * theme_manager.text_scale)


class _TextScaleBinding(QObject):
    """A child of its widget, so that it is disconnected when the widget is destroyed."""

    def __init__(self, widget: QWidget, callback: Callable[[], object]) -> None:
        super().__init__(widget)
        self._callback, self._text_scale = callback, theme_manager.text_scale
        theme_manager.theme_changed.connect(self._call_if_changed)

    def _call_if_changed(self) -> None:
        if self._text_scale != theme_manager.text_scale:
            self._text_scale = theme_manager.text_scale
            self._callback()


def bind_to_text_scale(widget: QWidget, callback: Callable[[], object]) -> None:
    """Call `callback` now, and after each change of the text size while `widget` exists."""
    _TextScaleBinding(widget, callback)
    callback()


def set_scaled_width(widget: QWidget, pixels: int) -> None:
    bind_to_text_scale(widget, lambda: widget.setFixedWidth(scale_pixels(pixels)))


def set_scaled_height(widget: QWidget, pixels: int) -> None:
    bind_to_text_scale(widget, lambda: widget.setFixedHeight(scale_pixels(pixels)))


def set_themed_icon(action: QAction, name: str, color: str = "text") -> None:
    """Set the icon `name` on `action`, in the theme field `color`. It is updated when the theme changes."""
    action.setProperty("icon_name", name)
    action.setProperty("icon_color", color)
    action.setIcon(load_icon(name, getattr(theme_manager.theme, color)))
    action.setIconVisibleInMenu(False)


def blend_colors(background: str, foreground: str, fraction: float) -> QColor:
    channels = (
        a + fraction * (b - a)
        for a, b in zip(bytes.fromhex(background[1:]), bytes.fromhex(foreground[1:]), strict=True)
    )
    return QColor(f"#{bytes(map(round, channels)).hex()}")


def create_code_font(pixel_size: int | None = None) -> QFont:
    """Without `pixel_size`, the font inherits its size from the widget that uses it."""
    font = QFont()
    font.setFamilies(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).families())
    font.setStyleHint(QFont.StyleHint.TypeWriter)
    if pixel_size:
        font.setPixelSize(scale_pixels(pixel_size))
    return font


@cache
def load_icon(name: str, color: str = "#000000") -> QIcon:
    svg_source = (resources.files("assets") / "icons" / f"{name}.svg").read_text()
    icon = QIcon()
    for mode, tint in ((QIcon.Mode.Normal, color), (QIcon.Mode.Disabled, "#808999")):
        pixmap = QPixmap(ICON_SIZE_PIXELS, ICON_SIZE_PIXELS)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setOpacity(1.0 if mode == QIcon.Mode.Normal else 0.55)
            QSvgRenderer(svg_source.replace("currentColor", tint).encode()).render(painter)
        icon.addPixmap(pixmap, mode)
    return icon


def _get_application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application


def _build_palette(theme: Theme) -> QPalette:
    palette = QPalette()
    for role, field in _THEME_FIELDS_BY_ROLE.items():
        palette.setColor(QPalette.ColorRole[role], QColor(getattr(theme, field)))
    disabled_color = QColor(theme.muted)
    disabled_color.setAlphaF(0.6)
    for role in ("WindowText", "Text", "ButtonText"):
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], disabled_color)
    return palette
