"""A tree view that shows only the branches that fit at a readable size, with labelled actions."""

import sys
from functools import lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QStaticText

from agents.lookahead_tree import LookaheadNode, LookaheadTree
from desktop.style.theme_manager import scale_pixels, theme_manager
from desktop.widgets.lookahead.state_images import draw_state_number, is_one_hot
from desktop.widgets.lookahead.tree_folding import FoldedTree, fold_tree
from desktop.widgets.lookahead.tree_view import (
    ALIGN_CENTER,
    AXIS_HEIGHT_PIXELS,
    CAPTION_HEIGHT_PIXELS,
    LookaheadTreeView,
    VisibleNode,
)

# The limits of folding: a row has space for a thumbnail and its caption.
READABLE_ROW_PIXELS = 54
READABLE_COLUMN_PIXELS = 54
MIN_ROW_COUNT, MIN_DEPTH, MAX_DEPTH = 3, 3, 9
# Captions are drawn beside thumbnails of at least this size.
MIN_CAPTIONED_THUMBNAIL_PIXELS = 20
BADGE_HEIGHT_PIXELS = 14
# A fold badge is drawn between two columns if they are at least this far apart.
BADGE_GAP_PIXELS = 32


def format_folded_count(count: int) -> str:
    """Return a label of at most five characters, such as "+12" or "+15k"."""
    if count < 1000:
        return f"+{count}"
    return f"+{count / 1e3:.0f}k" if count < 999_500 else f"+{count / 1e6:.0f}M"


# Shown in place of these actions' names in narrow columns.
DIRECTION_SYMBOLS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}


class FoldingTreeView(LookaheadTreeView):
    """`tree` and `selected_index` refer to the visible nodes, and `selected_source_index` to the complete tree."""

    right_margin_pixels, caption_space_pixels = 42, CAPTION_HEIGHT_PIXELS + 2

    def __init__(self) -> None:
        super().__init__()
        # Whether deep levels are folded too, which keeps the columns wide.
        self.folds_depth = False
        self.is_folding_enabled = True
        # The rectangle of each badge that unfolds a node, by the node's index, as last painted.
        self.badge_rects: dict[int, QRectF] = {}
        self._source_tree: LookaheadTree | None = None
        self._source_depth = 0
        self._folded_tree: FoldedTree | None = None
        self._unfolded_indices: set[int] = set()

    @property
    def selected_source_index(self) -> int:
        is_selected = self.selected_index >= 0
        return self._folded_tree.source_indices[self.selected_index] if self._folded_tree and is_selected else -1

    def show_tree(self, tree: LookaheadTree | None, depth: int = 0) -> None:
        if tree is not self._source_tree or self.selected_index < 0:
            self._unfolded_indices = set()
        self._source_tree, self._source_depth = tree, depth
        self._update_folding()

    def set_folding_enabled(self, is_enabled: bool) -> None:
        self.is_folding_enabled, self._unfolded_indices = is_enabled, set()
        self._update_folding()

    def toggle_node_folding(self, index: int) -> None:
        """Select the node `index`, which freezes the tree, and show its hidden children or hide them again."""
        self.node_selected.emit(index)
        self._unfolded_indices ^= {self.selected_source_index}
        self._update_folding()
        self.node_selected.emit(self.selected_index)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_folding()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = next((index for index, rect in self.badge_rects.items() if rect.contains(event.position())), None)
        if index is None:
            super().mousePressEvent(event)
        else:
            self.toggle_node_folding(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_U and self.selected_index >= 0:
            self.toggle_node_folding(self.selected_index)
        else:
            super().keyPressEvent(event)

    def draw_thumbnails(self, painter: QPainter, tree: LookaheadTree, visible_nodes: list[VisibleNode]) -> None:
        if not is_one_hot(tree.images[0]):
            super().draw_thumbnails(painter, tree, visible_nodes)
            return
        for index, _, rect in visible_nodes:
            draw_state_number(painter, rect, tree.images[index])

    def draw_captions(
        self, painter: QPainter, tree: LookaheadTree, visible_nodes: list[VisibleNode], thumbnail_size: float
    ) -> None:
        """Draw each action below its node, and a leaf's score on its right or, if another node is there, below."""
        theme, font = theme_manager.theme, painter.font()
        _, width, row_spacing, _ = self._compute_geometry()
        parent_indices = {node.parent_index for node in tree.nodes}
        positions = {(node.depth, row) for node, row in zip(tree.nodes, self._node_rows, strict=True)}
        is_captioned = thumbnail_size >= MIN_CAPTIONED_THUMBNAIL_PIXELS
        line_count = int((row_spacing - thumbnail_size) // scale_pixels(CAPTION_HEIGHT_PIXELS)) if is_captioned else 0
        is_narrow = painter.fontMetrics().horizontalAdvance("down") > width
        self.badge_rects = {}
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index, node, rect in visible_nodes:
            lines = [DIRECTION_SYMBOLS.get(node.action_name, node.action_name) if is_narrow else node.action_name]
            has_right_neighbor = (node.depth + 1, self._node_rows[index]) in positions
            left, top = rect.right() + 4, rect.center().y() - scale_pixels(BADGE_HEIGHT_PIXELS) / 2
            painter.setPen(QColor(theme.accent if node.is_chosen else theme.text))
            if index not in parent_indices and node.best_score is not None and is_captioned:
                score_text = f"{node.best_score:z.{3 if abs(node.best_score) < 10 else 1}f}"
                if has_right_neighbor:
                    lines.append(score_text)
                else:
                    top -= scale_pixels(BADGE_HEIGHT_PIXELS) / 2 * bool(node.folded_count)
                    painter.drawText(QRectF(left, top, scale_pixels(80), scale_pixels(BADGE_HEIGHT_PIXELS)), score_text)
                    top += scale_pixels(BADGE_HEIGHT_PIXELS)
            for line_index, text in enumerate(lines[:line_count]):
                caption, half_width = _create_caption(font, text, int(width))
                line_top = rect.bottom() + 1 + line_index * scale_pixels(CAPTION_HEIGHT_PIXELS)
                painter.drawStaticText(round(rect.center().x() - half_width), round(line_top), caption)
            if has_right_neighbor:
                is_gap_wide = width - thumbnail_size >= scale_pixels(BADGE_GAP_PIXELS)
                left = rect.right() + 2 if is_gap_wide else rect.left()
                # Where rows are far apart, the badge goes above the thumbnail instead of covering a corner.
                top = rect.top() - (scale_pixels(BADGE_HEIGHT_PIXELS) + 2) * (not is_gap_wide and line_count > 1)
            self._draw_fold_badge(painter, index, node, left, top)
            if node.subgoal_label is not None:
                self._draw_subgoal_badge(painter, node.subgoal_label, rect)

    def _update_folding(self) -> None:
        tree, selected_source_index = self._source_tree, self.selected_source_index
        self.badge_rects = {}
        if tree is None:
            self._folded_tree = None
            super().show_tree(None)
            return
        max_rows = max(
            MIN_ROW_COUNT, (self.height() - scale_pixels(AXIS_HEIGHT_PIXELS)) // scale_pixels(READABLE_ROW_PIXELS)
        )
        fitting_depth = (self.width() - scale_pixels(self.right_margin_pixels)) // scale_pixels(
            READABLE_COLUMN_PIXELS
        ) - 1
        max_depth = min(max(MIN_DEPTH, fitting_depth), MAX_DEPTH) if self.folds_depth else sys.maxsize
        if self.is_folding_enabled:
            folded = fold_tree(tree, max_rows, max_depth, self._unfolded_indices)
            # The selected node stays visible.
            if selected_source_index >= 0 and selected_source_index not in folded.source_indices:
                self._unfolded_indices |= _find_ancestor_indices(tree, selected_source_index)
                folded = fold_tree(tree, max_rows, max_depth, self._unfolded_indices)
        else:
            folded = FoldedTree(tree, list(range(len(tree.nodes))), frozenset())
        self._folded_tree = folded
        if selected_source_index >= 0:
            self.selected_index = folded.source_indices.index(selected_source_index)
        super().show_tree(folded.tree, min(self._source_depth, max_depth))

    def _draw_fold_badge(self, painter: QPainter, index: int, node: LookaheadNode, left: float, top: float) -> None:
        """A badge that can be clicked is outlined. A count of nodes that the tree does not store is plain text."""
        assert self._folded_tree
        theme = theme_manager.theme
        is_unfolded = self._folded_tree.source_indices[index] in self._unfolded_indices
        if not node.folded_count and not is_unfolded:
            return
        text = "−" if is_unfolded else format_folded_count(node.folded_count)
        rect = QRectF(left, top, painter.fontMetrics().horizontalAdvance(text), scale_pixels(BADGE_HEIGHT_PIXELS))
        if is_unfolded or index in self._folded_tree.unfoldable_indices:
            self.badge_rects[index] = rect = rect.adjusted(0, 0, 7, 0)
            painter.setPen(QColor(theme.muted))
            painter.setBrush(QColor(theme.raised))
            painter.drawRoundedRect(rect, 5, 5)
        painter.setPen(QColor(theme.text if index in self.badge_rects else theme.muted))
        painter.drawText(rect, ALIGN_CENTER | Qt.TextFlag.TextDontClip, text)

    def _draw_subgoal_badge(self, painter: QPainter, label: str, rect: QRectF) -> None:
        theme, radius = theme_manager.theme, min(max(rect.width() / 4, scale_pixels(6)), scale_pixels(11))
        badge = QRectF(rect.right() - 1.3 * radius, rect.top() - 0.7 * radius, 2 * radius, 2 * radius)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.user_subgoal if label.isalpha() else theme.discovered_subgoal))
        painter.drawEllipse(badge)
        painter.setPen(QColor(theme.on_accent))
        painter.drawText(badge.adjusted(-9, -2, 9, 2), ALIGN_CENTER, label)


@lru_cache(256)
def _create_caption(font: QFont, text: str, max_width: int) -> tuple[QStaticText, float]:
    """Return `text` elided to `max_width`, and half its width. Cached, since text layout dominates a repaint."""
    metrics = QFontMetrics(font)
    caption = QStaticText(metrics.elidedText(text, Qt.TextElideMode.ElideRight, max_width))
    caption.setTextFormat(Qt.TextFormat.PlainText)
    return caption, metrics.horizontalAdvance(caption.text()) / 2


def _find_ancestor_indices(tree: LookaheadTree, index: int) -> set[int]:
    ancestor_indices = set()
    while (index := tree.nodes[index].parent_index) >= 0:
        ancestor_indices.add(index)
    return ancestor_indices
