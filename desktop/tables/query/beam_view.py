"""A beam search as a lookahead tree, with a node for each expression and a leaf for each answer."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QPainter
from PySide6.QtWidgets import QToolTip

from agents.lookahead_tree import LookaheadNode, LookaheadTree
from desktop.style.theme_manager import theme_manager
from desktop.tables.program.program_table import format_probability, split_expressions
from desktop.tables.state.trace import format_answer
from desktop.widgets.base.factories import format_tooltip
from desktop.widgets.lookahead.tree_view import LookaheadTreeView, VisibleNode
from engine.tables.language.interpreter import ALL_ROWS
from engine.tables.language.syntax import tokenize_program
lazy from agents.mapo.inference.question_answering import Prediction

# As many as fit the view. Pruned branches replace the last candidates.
MAX_BRANCHES, MAX_PRUNED_BRANCHES = 7, 2
MAX_NODE_HEIGHT_PIXELS, NODE_GAP_PIXELS, TEXT_PADDING_PIXELS = 20, 14, 4


class Branch(NamedTuple):
    program: str
    probability: float
    # The index in `Prediction.candidates`; None if the search pruned the branch.
    candidate_index: int | None


def list_branches(prediction: Prediction) -> list[Branch]:
    """Return the first candidates, then the most probable prefixes that no other branch extends."""
    branches = [
        Branch(candidate.program, candidate.probability, index) for index, candidate in enumerate(prediction.candidates)
    ]
    programs = {node.program for node in prediction.beam} | {branch.program for branch in branches}
    # The first node with a program is the one that finishes its last expression.
    probabilities = {node.program: node.probability for node in reversed(prediction.beam)}
    pruned_branches = [
        Branch(program, probability, None)
        for program, probability in probabilities.items()
        if program
        and all(branch.program != program for branch in branches)
        and not any(other != program and other.startswith(program) for other in programs)
    ]
    pruned_branches = sorted(pruned_branches, key=lambda branch: -branch.probability)[:MAX_PRUNED_BRANCHES]
    return branches[: MAX_BRANCHES - len(pruned_branches)] + pruned_branches


def _abbreviate_expression(expression: str) -> str:
    """Return the function, constants and column names of `expression`, without its variables."""
    function, *arguments = [token for token in tokenize_program(expression) if token.kind in ("word", "constant")]
    labels = [
        token.text[1:-1] if token.kind == "constant" else token.text.removeprefix("r.").rpartition("-")[0]
        for token in arguments
    ]
    return " ".join([function.text, *filter(None, labels)])


class BeamTreeView(LookaheadTreeView):
    # Arguments: the most probable Branch through the node, and the node's position in its program.
    branch_selected = Signal(object, int)

    def __init__(self) -> None:
        super().__init__()
        # For each node, the first branch through it.
        self._node_branches: list[Branch] = []
        # The leaves that give the predicted answer.
        self._answer_indices: set[int] = set()
        self.node_selected.connect(self._select_node)

    def show_prediction(self, prediction: Prediction) -> None:
        branches = list_branches(prediction)
        nodes: list[LookaheadNode] = []
        self._node_branches, self._answer_indices = [], set()
        indices_by_path: dict[tuple[str, ...], int] = {}
        for branch in branches:
            expressions = split_expressions(branch.program)
            candidate_index = branch.candidate_index
            outcome = (
                "pruned" if candidate_index is None else format_answer(prediction.candidates[candidate_index].answer)
            )
            leaf_label = f"{format_probability(branch.probability)}  {outcome}"
            labels = [ALL_ROWS, *map(_abbreviate_expression, expressions), leaf_label]
            path = ALL_ROWS, *expressions, leaf_label
            for depth, label in enumerate(labels):
                if path[: depth + 1] not in indices_by_path:
                    indices_by_path[path[: depth + 1]] = len(nodes)
                    self._node_branches.append(branch)
                    nodes.append(
                        LookaheadNode(
                            indices_by_path.get(path[:depth], -1), label, depth, focus_cell=None, reward=0.0, bonus=0.0,
                            q_value=None, best_score=branch.probability, is_chosen=candidate_index == 0,
                            subgoal_label=None, is_from_replay=False, description=path[depth],
                        )
                    )  # fmt: skip
            if candidate_index is not None and prediction.candidates[candidate_index].answer == prediction.answer:
                self._answer_indices.add(indices_by_path[path])
        self.selected_index = -1
        self.reset_zoom()
        # The nodes show text, so their images are single pixels.
        self.show_tree(LookaheadTree(tuple(nodes), np.zeros((len(nodes), 1, 1, 3), np.uint8), ()))

    def format_depth(self, depth: int) -> str:
        """The last column has only leaves, which are answers and not steps."""
        is_step = self.tree and 0 < depth < max(node.depth for node in self.tree.nodes)
        return f"step {depth}" if is_step else ""

    def compute_node_rects(self) -> list[QRectF]:
        """Widen the square thumbnails to their columns."""
        squares = super().compute_node_rects()
        width = max(squares[0].width(), squares[1].left() - squares[0].left() - NODE_GAP_PIXELS)
        height = min(squares[0].height(), MAX_NODE_HEIGHT_PIXELS)
        return [
            QRectF(round(square.center().x() - width / 2), round(square.center().y() - height / 2), width, height)
            for square in squares
        ]

    def draw_thumbnails(self, painter: QPainter, tree: LookaheadTree, visible_nodes: list[VisibleNode]) -> None:
        theme = theme_manager.theme
        for index, node, rect in visible_nodes:
            is_answer = index in self._answer_indices
            painter.fillRect(
                rect, QColor(theme.good_soft if is_answer else theme.accent_soft if node.is_chosen else theme.raised)
            )

    def draw_captions(
        self, painter: QPainter, tree: LookaheadTree, visible_nodes: list[VisibleNode], thumbnail_size: float
    ) -> None:
        theme, metrics = theme_manager.theme, painter.fontMetrics()
        for index, node, rect in visible_nodes:
            text_rect = rect.adjusted(TEXT_PADDING_PIXELS, 0, -TEXT_PADDING_PIXELS, 0)
            text = metrics.elidedText(node.action_name, Qt.TextElideMode.ElideRight, int(text_rect.width()))
            painter.setPen(QColor(theme.muted if self._node_branches[index].candidate_index is None else theme.text))
            painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, text)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.tree:
            nodes = zip(self.tree.nodes, self.compute_node_rects(), strict=True)
            description = next((node.description for node, rect in nodes if rect.contains(event.pos())), "")
            QToolTip.showText(event.globalPos(), description and format_tooltip(description), self)
            return True
        return super().event(event)

    def _select_node(self, index: int) -> None:
        self.selected_index = index
        self.update()
        if self.tree and index >= 0:
            self.branch_selected.emit(self._node_branches[index], self.tree.nodes[index].depth)
