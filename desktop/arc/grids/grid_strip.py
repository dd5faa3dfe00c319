"""A strip of captioned grids, used for demonstrations, imagined rollouts and solutions."""

from collections.abc import Iterator, Sequence
from math import ceil
from statistics import median
from typing import NamedTuple

import numpy as np
import pygame
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, Qt, Signal
from PySide6.QtGui import QAction, QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip

from desktop.arc.grids.rendering import MAX_CELL_PIXELS, compute_cell_size, draw_grid, draw_heat_map, draw_selection
from desktop.style.theme_manager import scale_pixels, theme_manager
from desktop.widgets.base.canvas import PygameCanvas
from desktop.widgets.base.factories import format_tooltip
from engine.arc.palette import find_wrong_cells
from engine.arc.tasks import Grid, Task

CAPTION_HEIGHT_PIXELS = 17
PADDING_PIXELS = 5
ALIGN_CENTER = Qt.AlignmentFlag.AlignCenter


class GridCard(NamedTuple):
    # None is drawn as a question mark.
    grid: Grid | None
    caption: str
    # The name of a theme color.
    caption_color_name: str = "muted"
    mismatch_mask: np.ndarray | None = None
    # It may be larger than `grid`.
    selection_mask: np.ndarray | None = None
    # If empty, `caption` is used.
    tooltip: str = ""
    # If true, `grid` holds values from 0 to 1 instead of colors.
    is_heat_map: bool = False


# Related cards, such as an input and its output. All groups in a strip have the same length.
type CardGroup = Sequence[GridCard]


def format_grid_size(grid: Grid) -> str:
    return "{}×{}".format(*grid.shape)


def format_short_id(task: Task) -> str:
    """Return the task id, elided to 20 characters so that a long file name does not widen a panel."""
    return task.id if len(task.id) <= 20 else f"{task.id[:12]}…{task.id[-7:]}"


def annotate_mismatches(card: GridCard, target: Grid, heading: str = "") -> GridCard:
    """Return `card` with its mismatches against `target` highlighted and counted, unless the shapes differ."""
    assert card.grid is not None
    if card.grid.shape != target.shape:
        return card._replace(caption=f"{heading}wrong size", caption_color_name="bad")
    if (mismatch_mask := find_wrong_cells(card.grid, target)).any():
        return card._replace(
            caption=f"{heading}{mismatch_mask.sum()} wrong", caption_color_name="bad", mismatch_mask=mismatch_mask
        )
    return card._replace(caption=f"{heading}✓ correct", caption_color_name="good")


def build_demonstration_cards(task: Task) -> list[CardGroup]:
    return [
        (
            GridCard(pair.input, f"Input {number} · {format_grid_size(pair.input)}"),
            GridCard(pair.output, f"Output · {format_grid_size(pair.output)}"),
        )
        for number, pair in enumerate(task.demonstrations, 1)
    ]


class GridStrip(PygameCanvas):
    """Lays out card groups horizontally or vertically, with wrapping, to maximize the grid size."""

    # Argument: the index of the group selected by mouse or arrow key.
    group_selected = Signal(int)
    # Arguments: the indices of the group and of its card, and the clicked (row, column).
    cell_clicked = Signal(int, int, object)

    def __init__(self, show_digits_action: QAction, is_vertical: bool | None = None) -> None:
        """`is_vertical` fixes the direction of a group's cards and disables wrapping; None selects it by size."""
        super().__init__()
        self.setMinimumSize(120, 90)
        self.card_groups: Sequence[CardGroup] = ()
        self.selected_index = -1
        # Shown where there are no groups.
        self.placeholder_text = ""
        self._show_digits_action, self.is_vertical = show_digits_action, is_vertical
        # The median width / height of the task's grids.
        self._aspect_ratio = 1.0
        show_digits_action.toggled.connect(self.request_repaint)
        theme_manager.theme_changed.connect(self.request_repaint)

    def set_aspect_ratio_from_task(self, task: Task) -> None:
        """Take the aspect ratio from `task`, not from the cards, so that the layout is stable while they change."""
        self._aspect_ratio = median(grid.shape[1] / grid.shape[0] for pair in task.demonstrations for grid in pair)

    def show_groups(self, groups: Sequence[CardGroup], selected_index: int = -1) -> None:
        self.card_groups, self.selected_index = groups, selected_index
        self.update()

    def show_message(self, text: str) -> None:
        self.placeholder_text = text
        self.show_groups(())

    def compute_card_rects(self) -> list[list[QRect]]:
        """Return the rectangle for the caption and grid of each card, by group."""
        if not self.card_groups:
            return []
        group_count, cards_per_group = len(self.card_groups), len(self.card_groups[0])
        layouts = [
            (is_vertical, groups_per_row)
            for is_vertical in (False, True)
            for groups_per_row in range(1, group_count + 1)
        ]
        if self.is_vertical is not None:
            layouts = [(self.is_vertical, group_count if self.is_vertical else 1)]

        def count_columns_and_rows(layout: tuple[bool, int]) -> tuple[int, int]:
            is_vertical, groups_per_row = layout
            return groups_per_row * (1 if is_vertical else cards_per_group), ceil(group_count / groups_per_row) * (
                cards_per_group if is_vertical else 1
            )

        max_grid_height = MAX_CELL_PIXELS * max(
            [1, *(len(card.grid) for group in self.card_groups for card in group if card.grid is not None)]
        )

        def compute_grid_height(layout: tuple[bool, int]) -> float:
            columns, rows = count_columns_and_rows(layout)
            width_limited_height = (self.width() / columns - 2 * PADDING_PIXELS) / self._aspect_ratio
            return min(
                width_limited_height,
                self.height() / rows - scale_pixels(CAPTION_HEIGHT_PIXELS) - PADDING_PIXELS,
                max_grid_height,
            )

        # Wrapped layouts are harder to read, so their size is weighted by 0.8.
        layout = max(
            layouts,
            key=lambda layout: (
                compute_grid_height(layout) * (1 if layout[1] == (group_count if layout[0] else 1) else 0.8)
            ),
        )
        (is_vertical, groups_per_row), (columns, rows) = layout, count_columns_and_rows(layout)
        grid_height = max(1.0, compute_grid_height(layout))
        width = int(min(self.width() / columns, max(grid_height * self._aspect_ratio + 6 * PADDING_PIXELS, 190)))
        height = int(min(self.height() / rows, grid_height + scale_pixels(CAPTION_HEIGHT_PIXELS) + 2 * PADDING_PIXELS))
        left, top = (self.width() - columns * width) // 2, (self.height() - rows * height) // 2

        def compute_card_rect(group_index: int, card_index: int) -> QRect:
            row, column = divmod(group_index, groups_per_row)
            row, column = (
                (row * cards_per_group + card_index, column)
                if is_vertical
                else (row, column * cards_per_group + card_index)
            )
            return QRect(left + column * width, top + row * height, width, height)

        return [
            [compute_card_rect(group_index, card_index) for card_index in range(cards_per_group)]
            for group_index in range(group_count)
        ]

    def draw_surface(self, surface: pygame.Surface) -> None:
        theme, pixel_ratio = theme_manager.theme, self.devicePixelRatioF()
        surface.fill(theme.panel)

        card_rects = self.compute_card_rects()
        for group_index, group in enumerate(card_rects):
            # A background separates adjacent groups.
            if group_index == self.selected_index or len(card_rects) > 1:
                color = theme.accent_soft if group_index == self.selected_index else theme.raised
                group_rect = group[0].united(group[-1]).adjusted(2, 1, -2, -1)
                pygame.draw.rect(surface, color, self._scale_rect(group_rect), border_radius=round(6 * pixel_ratio))
        for card, card_rect in self._iterate_card_rects():
            if card.grid is None:
                continue
            (corner, cell_size), (rows, columns) = self._compute_grid_geometry(card.grid, card_rect), card.grid.shape
            if card.is_heat_map:
                draw_heat_map(surface, card.grid, corner, cell_size)
            else:
                draw_grid(
                    surface, card.grid, corner, cell_size, self._show_digits_action.isChecked(), card.mismatch_mask
                )
            if card.selection_mask is not None:
                draw_selection(surface, card.selection_mask[:rows, :columns], corner, cell_size)

    def get_cell_center(self, group_index: int, card_index: int, cell: tuple[int, int]) -> QPoint:
        grid = self.card_groups[group_index][card_index].grid
        assert grid is not None
        (left, top), cell_size = self._compute_grid_geometry(grid, self.compute_card_rects()[group_index][card_index])
        center = QPointF(left + (cell[1] + 0.5) * cell_size, top + (cell[0] + 0.5) * cell_size)
        return (center / self.devicePixelRatioF()).toPoint()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the text with Qt, so that its font matches the rest of the window."""
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setPen(QColor(theme_manager.theme.muted))
            if not self.card_groups:
                rect = self.rect().adjusted(20, 0, -20, 0)
                painter.drawText(rect, ALIGN_CENTER | Qt.TextFlag.TextWordWrap, self.placeholder_text)
            font = painter.font()
            for card, card_rect in self._iterate_card_rects():
                # Larger text is limited to the size at which the usual captions fit.
                max_font_size = max(11, card_rect.width() // 5)
                font.setPixelSize(min(scale_pixels(11 if card_rect.width() < 150 else 12), max_font_size))
                painter.setFont(font)
                painter.setPen(QColor(getattr(theme_manager.theme, card.caption_color_name)))
                caption = painter.fontMetrics().elidedText(
                    card.caption, Qt.TextElideMode.ElideRight, card_rect.width() - 4
                )
                painter.drawText(
                    QRect(card_rect.x(), card_rect.y() + 1, card_rect.width(), scale_pixels(CAPTION_HEIGHT_PIXELS)),
                    ALIGN_CENTER,
                    caption,
                )
                if card.grid is None:
                    font.setPixelSize(scale_pixels(26))
                    painter.setFont(font)
                    painter.drawText(_get_grid_rect(card_rect), ALIGN_CENTER, "?")

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            caption = next(
                (
                    card.tooltip or card.caption
                    for card, card_rect in self._iterate_card_rects()
                    if card_rect.contains(event.pos())
                ),
                "",
            )
            QToolTip.showText(event.globalPos(), caption and format_tooltip(caption), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (group_index := self._find_group_at(event.position().toPoint())) is None:
            return
        x, y = self.map_to_surface(event.position())
        cards = list(zip(self.card_groups[group_index], self.compute_card_rects()[group_index], strict=True))
        self.group_selected.emit(group_index)
        for card_index, (card, card_rect) in enumerate(cards):
            if card.grid is not None:
                (left, top), cell_size = self._compute_grid_geometry(card.grid, card_rect)
                row, column = int((y - top) // cell_size), int((x - left) // cell_size)
                if 0 <= row < card.grid.shape[0] and 0 <= column < card.grid.shape[1]:
                    self.cell_clicked.emit(group_index, card_index, (row, column))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        offsets_by_key = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}
        if event.key() in offsets_by_key and self.card_groups:
            self.group_selected.emit(
                min(max(self.selected_index + offsets_by_key[Qt.Key(event.key())], 0), len(self.card_groups) - 1)
            )
        else:
            event.ignore()

    def _scale_rect(self, rect: QRect) -> pygame.Rect:
        sides = rect.x(), rect.y(), rect.width(), rect.height()
        return pygame.Rect([round(side * self.devicePixelRatioF()) for side in sides])

    def _compute_grid_geometry(self, grid: Grid, card_rect: QRect) -> tuple[tuple[int, int], float]:
        """Return the top left corner and the cell size, in surface pixels."""
        grid_rect, (rows, columns) = self._scale_rect(_get_grid_rect(card_rect)), grid.shape
        cell_size = compute_cell_size(grid.shape, *grid_rect.size, self.devicePixelRatioF())
        corner = grid_rect.centerx - round(columns * cell_size / 2), grid_rect.centery - round(rows * cell_size / 2)
        return corner, cell_size

    def _find_group_at(self, point: QPoint) -> int | None:
        return next(
            (
                group_index
                for group_index, group in enumerate(self.compute_card_rects())
                if any(card_rect.contains(point) for card_rect in group)
            ),
            None,
        )

    def _iterate_card_rects(self) -> Iterator[tuple[GridCard, QRect]]:
        for group, card_rects in zip(self.card_groups, self.compute_card_rects(), strict=True):
            yield from zip(group, card_rects, strict=True)


def _get_grid_rect(card_rect: QRect) -> QRect:
    return card_rect.adjusted(PADDING_PIXELS, scale_pixels(CAPTION_HEIGHT_PIXELS) + 1, -PADDING_PIXELS, -PADDING_PIXELS)
