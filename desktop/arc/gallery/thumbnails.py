"""The gallery's thumbnail list, which shows each task's first demonstration. Only visible items are drawn."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from desktop.arc.gallery.task_collections import TaskEntry
from desktop.arc.grids.grid_strip import ALIGN_CENTER
from desktop.style.theme_manager import bind_to_text_scale, scale_pixels, theme_manager
from desktop.widgets.base.canvas import array_to_qimage
from engine.arc.palette import PALETTE
from engine.arc.tasks import Task

type ModelIndex = QModelIndex | QPersistentModelIndex
MIN_THUMBNAIL_WIDTH_PIXELS, GRID_IMAGE_SIZE_PIXELS, PADDING_PIXELS = 156, 62, 24
# The part of a thumbnail that grows with the text size.
CAPTION_WIDTH_PIXELS, CAPTION_HEIGHT_PIXELS = 100, 18
SOLVED_BADGE_TEXT, STUDY_BADGE_TEXT = "✓ solved", "✓ in study"


def get_thumbnail_size() -> QSize:
    """Return the minimum size, in which the caption fits at the current text size."""
    height = GRID_IMAGE_SIZE_PIXELS + scale_pixels(CAPTION_HEIGHT_PIXELS) + PADDING_PIXELS
    return QSize(MIN_THUMBNAIL_WIDTH_PIXELS - CAPTION_WIDTH_PIXELS + scale_pixels(CAPTION_WIDTH_PIXELS), height)


class ThumbnailList(QListView):
    # Argument: the TaskEntry.
    entry_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[TaskEntry] = []
        self.solved_fingerprints: set[int] = set()
        # Shown where there are no entries.
        self.placeholder_text = ""
        self._id_model = QStringListModel(self)
        self.setModel(self._id_model)
        self.setItemDelegate(_ThumbnailDelegate(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(2 * MIN_THUMBNAIL_WIDTH_PIXELS)
        bind_to_text_scale(self, self._fit_columns)

    def show_entries(self, entries: list[TaskEntry], current: TaskEntry | None, placeholder: str) -> None:
        """Show `entries` and select `current`, or the first entry if `current` is not among them."""
        self.entries, self.placeholder_text = entries, placeholder
        self._id_model.setStringList([entry.task.id for entry in entries])
        self.setCurrentIndex(
            self._id_model.index(next((index for index, entry in enumerate(entries) if entry is current), 0))
        )
        self.scrollTo(self.currentIndex(), QListView.ScrollHint.PositionAtCenter)

    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        super().currentChanged(current, previous)
        if current.isValid():
            self.entry_selected.emit(self.entries[current.row()])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.entries:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme_manager.theme.muted))
                rect = self.viewport().rect().adjusted(20, 0, -20, 0)
                painter.drawText(rect, ALIGN_CENTER | Qt.TextFlag.TextWordWrap, self.placeholder_text)

    def _fit_columns(self) -> None:
        """Divide the viewport width evenly among the columns."""
        width, size = self.viewport().width() - 2, get_thumbnail_size()
        self.setGridSize(QSize(width // max(1, width // size.width()), size.height()))


class _ThumbnailDelegate(QStyledItemDelegate):
    def __init__(self, view: ThumbnailList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return self._view.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        entry, is_selected = self._view.entries[index.row()], bool(option.state & QStyle.StateFlag.State_Selected)
        is_solved = entry.fingerprint in self._view.solved_fingerprints
        badge = SOLVED_BADGE_TEXT if is_solved else STUDY_BADGE_TEXT if entry.is_solved_in_study else ""
        draw_thumbnail(painter, option.rect.adjusted(3, 3, -3, -3), entry.task, badge, is_selected)


def draw_thumbnail(painter: QPainter, card_rect: QRect, task: Task, badge: str, is_selected: bool) -> None:
    theme = theme_manager.theme
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(theme.accent if is_selected else theme.raised))
    painter.setBrush(QColor(theme.accent_soft if is_selected else theme.raised))
    painter.drawRoundedRect(card_rect, 7, 7)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    arrow_rect = QRect(card_rect.center().x() - 6, card_rect.y() + 8, 14, GRID_IMAGE_SIZE_PIXELS)
    for grid, left in zip(
        task.demonstrations[0], (arrow_rect.x() - GRID_IMAGE_SIZE_PIXELS, arrow_rect.right() + 1), strict=True
    ):
        image_height, image_width = (max(1, GRID_IMAGE_SIZE_PIXELS * side // max(grid.shape)) for side in grid.shape)
        rect = QRect(
            left + (GRID_IMAGE_SIZE_PIXELS - image_width) // 2,
            arrow_rect.y() + (GRID_IMAGE_SIZE_PIXELS - image_height) // 2,
            image_width,
            image_height,
        )
        painter.drawImage(rect, array_to_qimage(PALETTE[grid]))
    font = painter.font()
    font.setPixelSize(scale_pixels(11))
    painter.setFont(font)
    painter.setPen(QColor(theme.muted))
    painter.drawText(arrow_rect, ALIGN_CENTER, "→")
    caption_height = scale_pixels(CAPTION_HEIGHT_PIXELS)
    caption_rect = QRect(
        card_rect.x() + 8, card_rect.bottom() - caption_height - 4, card_rect.width() - 16, caption_height
    )
    painter.setPen(QColor(theme.good if badge == SOLVED_BADGE_TEXT else theme.accent))
    painter.drawText(caption_rect, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, badge)
    metrics = painter.fontMetrics()
    available_width = caption_rect.width() - metrics.horizontalAdvance(badge + " ")
    painter.setPen(QColor(theme.text))
    painter.drawText(
        caption_rect,
        Qt.AlignmentFlag.AlignVCenter,
        metrics.elidedText(task.id, Qt.TextElideMode.ElideMiddle, available_width),
    )
    painter.restore()
