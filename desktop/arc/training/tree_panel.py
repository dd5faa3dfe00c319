"""The lookahead tree of the policy's likeliest actions, as the world model imagines them."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from agents.lookahead_tree import LookaheadTree
from desktop.arc.training.action_labels import describe_named_action, split_action_label
from desktop.style.theme_manager import scale_pixels, theme_manager
from desktop.widgets.lookahead.base_panel import BaseTreePanel
from desktop.widgets.lookahead.tree_view import CAPTION_HEIGHT_PIXELS, LookaheadTreeView, TreeGeometry

DEFAULT_CAPTION = "Likely actions, imagined, with predicted reward so far + value to come."
CELLS_CAPTION = "The policy's step and alternatives, with the predicted reward so far."
FROZEN_CAPTION = "Frozen while you inspect it. Click beside the tree to resume updates."
# The layout reserves at least this many levels, so that its scale changes less often.
MIN_DISPLAYED_DEPTH = 2
# The space between two columns that a label's longest line needs, and the thumbnail size below which it is not freed.
LABEL_GAP_PIXELS, MIN_THUMBNAIL_PIXELS = 112, 24
# With closer rows, a third caption line would overlap the next row.
MIN_THREE_LINE_ROW_PIXELS = 36


def has_values(tree: LookaheadTree) -> bool:
    """A tree of paint steps has only rewards."""
    return tree.nodes[0].q_value is not None


class ActionTreeView(LookaheadTreeView):
    """Draws each action's name along its edge, since ARC action names are long."""

    edge_bend_fraction, is_stretched = 0.07, True

    def _compute_geometry(self) -> TreeGeometry:
        """Leave room for the labels: first with smaller thumbnails, then by moving the last columns out of view."""
        origin, column_spacing, row_spacing, thumbnail_size = super()._compute_geometry()
        label_gap, min_size = LABEL_GAP_PIXELS * self.zoom_factor, MIN_THUMBNAIL_PIXELS * self.zoom_factor
        size = round(min(thumbnail_size, max(min_size, column_spacing - label_gap)))
        origin -= QPointF((thumbnail_size - size) / 2 / self.zoom_factor, 0)
        return TreeGeometry(origin, max(column_spacing, size + label_gap), row_spacing, size)

    def draw_captions(self, painter: QPainter, tree: LookaheadTree, visible_nodes: list, thumbnail_size: float) -> None:
        theme, metrics, rects = theme_manager.theme, painter.fontMetrics(), self.compute_node_rects()
        row_spacing = self._compute_geometry().row_spacing
        for _, node, rect in visible_nodes:
            if node.parent_index < 0:
                continue
            gap = rect.left() - rects[node.parent_index].right()
            width = gap * (1 - self.edge_bend_fraction) - 8
            value_text = f"{node.reward:z.2f}"
            if has_values(tree):
                value_text += (
                    " · ends" if node.q_value is None else f" {'+−'[node.q_value < 0]} {abs(node.q_value):.2f}"
                )
            operation, selection = split_action_label(node.action_name)
            label, line_height = (
                ": ".join(filter(None, (operation, selection))),
                scale_pixels(CAPTION_HEIGHT_PIXELS) - 1,
            )
            # Each line's text, and the distance of its top above the edge.
            lines = [(label, line_height + 3, theme.text), (value_text, -1, theme.muted)]
            if selection and metrics.horizontalAdvance(label) > width:
                # The selection wraps to a second line, which replaces the value if there is no room for both.
                if row_spacing < MIN_THREE_LINE_ROW_PIXELS:
                    lines = [(operation, line_height + 3, theme.text), (selection, -1, theme.text)]
                else:
                    lines[:1] = (operation, 2 * line_height + 3, theme.text), (selection, line_height + 3, theme.text)
            for text, y_offset, color in lines:
                painter.setPen(QColor(theme.accent if node.is_chosen else color))
                text_rect = QRectF(
                    rect.left() - 4 - width,
                    rect.center().y() - y_offset,
                    width,
                    scale_pixels(CAPTION_HEIGHT_PIXELS) + 1,
                )
                elided = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(width))
                painter.drawText(text_rect, Qt.AlignmentFlag.AlignRight, elided)


class ArcTreePanel(BaseTreePanel):
    def __init__(self) -> None:
        super().__init__(ActionTreeView(), DEFAULT_CAPTION)
        self.body_layout.addWidget(self.explanation_label)
        self.body_layout.addWidget(self.tree_view, 1)
        self._latest_tree: LookaheadTree | None = None
        self.clear_selection()

    def show_message(self, text: str) -> None:
        self.tree_view.placeholder_text, self._latest_tree = text, None
        self.clear_selection()

    def show_tree(self, tree: LookaheadTree) -> None:
        self._latest_tree = tree
        if self.tree_view.selected_index < 0:
            self._display_tree(tree)

    def on_selection_changed(self, is_frozen: bool) -> None:
        self._display_tree(self.tree_view.tree if is_frozen else self._latest_tree)

    def _display_tree(self, tree: LookaheadTree | None) -> None:
        selected_index, is_cells = self.tree_view.selected_index, tree is not None and not has_values(tree)
        self.tree_view.show_tree(tree, 1 if is_cells else MIN_DISPLAYED_DEPTH)
        self.caption_label.setText(
            FROZEN_CAPTION if selected_index >= 0 else CELLS_CAPTION if is_cells else DEFAULT_CAPTION
        )
        self.explanation_label.setVisible(tree is not None)
        if tree:
            first_chosen_node = next((node for node in tree.nodes[1:] if node.is_chosen), tree.nodes[0])
            node = tree.nodes[selected_index] if selected_index >= 0 else first_chosen_node
            self.explanation_label.setText(f"{describe_named_action(node.action_name)} {node.description}".lstrip())
