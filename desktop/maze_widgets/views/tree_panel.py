"""The panel that explains the current decision."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from agents.gats.inspection.snapshot import MazeSnapshot
from desktop.style.theme_manager import bind_to_text_scale, scale_pixels, theme_manager
from desktop.widgets.base.factories import LayoutItem, create_action, create_button, create_hbox, create_vbox
from desktop.widgets.lookahead.base_panel import BaseTreePanel
from desktop.widgets.lookahead.folding_tree_view import FoldingTreeView
from desktop.widgets.lookahead.inspector import FrameComparisonView, NodeScoreView

DEFAULT_CAPTION = (
    "Frames that the generator imagines, step by step. Blue is the chosen branch. Click a node for its score."
)
RECORDED_TRANSITIONS_CAPTION = (
    "Imagined frames; orange ones are from replay. Blue is the chosen branch. Click a node for its score."
)
SEARCH_CAPTION = "Blue is the chosen branch, beside the best other actions. +N counts folded states. Click a node."
FROZEN_CAPTION_TEMPLATE = "Frozen at step {:,} while you inspect it. Click beside the tree to go live again."
NO_TREE_MESSAGE = "DQN does not look ahead: it takes the action with the highest Q.\nThe gats agent builds a tree here."
INSPECTOR_WIDTH_RANGE_PIXELS = 196, 330

CUSTOM_CAPTION = "The tree from your agent's get_tree. Blue is the chosen branch. Click a node for its score."
NO_CUSTOM_TREE_CAPTION = "What your agent says about its next decision."
NO_CUSTOM_TREE_MESSAGE = "Your agent supplies no tree.\nA method get_tree(observation) would draw one here."
EMPTY_TREE_MESSAGE = "Your agent's get_tree has no children for this observation."
NO_DECISION_MESSAGE = "Your agent prefers no action here."
NO_VALUES_MESSAGE = "A method get_action_values(observation) would show its preferred action."
MAX_LISTED_ACTIONS = 8


class MazeTreePanel(BaseTreePanel):
    tree_view: FoldingTreeView

    def __init__(self, *controls: LayoutItem) -> None:
        tree_view = FoldingTreeView()
        self.unfold_action = create_action(
            tree_view,
            "Unfold all",
            self._apply_folding_choice,
            "Ctrl+U",
            "Show every stored branch. To unfold one node, click its +N badge, or select it and press U",
        )
        self.unfold_action.setCheckable(True)
        super().__init__(tree_view, DEFAULT_CAPTION, *controls, create_button(self.unfold_action, "chip"))
        self.menu_actions.append(self.unfold_action)
        self.frame_comparison_view, self.score_view = FrameComparisonView(), NodeScoreView()
        self._inspector = inspector = QWidget(self)
        bind_to_text_scale(self, self._resize_inspector)
        self._inspector_spacer = QWidget()
        inspector.setLayout(create_vbox((self.frame_comparison_view, 1), self.score_view, (self._inspector_spacer, 1)))
        self.body_layout.addLayout(
            create_hbox((create_vbox(self.explanation_label, (self.tree_view, 1)), 3), 6, (inspector, 1)), 1
        )
        self.snapshot: MazeSnapshot | None = None
        self._latest_snapshot: MazeSnapshot | None = None
        self._depth, self._caption = 0, DEFAULT_CAPTION

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._resize_inspector()

    def _resize_inspector(self) -> None:
        """With large text in a small panel, the tree gets all the space. Enlarging the panel shows both."""
        min_width, max_width = map(scale_pixels, INSPECTOR_WIDTH_RANGE_PIXELS)
        self._inspector.setMinimumWidth(min_width)
        self._inspector.setMaximumWidth(max_width)
        self._inspector.setHidden(theme_manager.text_scale > 1 and self.width() < 3 * min_width)

    @property
    def selected_frame(self) -> tuple[int, ...] | None:
        """None without a selection, and in a search, which has no frames."""
        index = self.tree_view.selected_source_index
        return self.snapshot.node_frames[index] if self.snapshot and self.snapshot.node_frames and index >= 0 else None

    def reset_for_run(self, depth: int, uses_stored_transitions: bool) -> None:
        """Reset for a new run. `depth` is its lookahead depth, or 0 if it has no lookahead."""
        self._caption = RECORDED_TRANSITIONS_CAPTION if uses_stored_transitions else DEFAULT_CAPTION
        self._depth, self._latest_snapshot = depth, None
        self.show_message("Loading the learner…")
        self.tree_view.reset_zoom()
        self.clear_selection()

    def show_snapshot(self, snapshot: MazeSnapshot) -> None:
        self._latest_snapshot = snapshot
        is_new_tree = not self.snapshot or snapshot.lookahead_tree is not self.snapshot.lookahead_tree
        if is_new_tree and self.tree_view.selected_index < 0:
            self._display_snapshot(snapshot)

    def show_message(self, text: str) -> None:
        """Set the placeholder text, which is visible while there is no tree."""
        self.tree_view.placeholder_text = text
        self.tree_view.update()

    def on_selection_changed(self, is_frozen: bool) -> None:
        self._display_snapshot(self.snapshot if is_frozen else self._latest_snapshot)

    def _apply_folding_choice(self) -> None:
        self.tree_view.set_folding_enabled(not self.unfold_action.isChecked())
        self._display_snapshot(self.snapshot)

    def _display_snapshot(self, snapshot: MazeSnapshot | None) -> None:
        self.snapshot = snapshot
        is_custom = snapshot is not None and snapshot.agent_methods is not None
        self.frame_comparison_view.setVisible(not is_custom)
        self._inspector_spacer.setVisible(is_custom)
        if snapshot and is_custom:
            self._display_custom_snapshot(snapshot)
            return
        is_search = snapshot is not None and not snapshot.uses_layout
        if snapshot and self.tree_view.selected_index >= 0:
            self.caption_label.setText(FROZEN_CAPTION_TEMPLATE.format(snapshot.decision_step))
        else:
            self.caption_label.setText(SEARCH_CAPTION if is_search else self._caption)
        self.tree_view.folds_depth = is_search
        value_name = "Rest of the branch" if is_search else "Q of this frame"
        self.tree_view.show_tree(snapshot.lookahead_tree if snapshot else None, self._depth)
        self.frame_comparison_view.show_frames(snapshot.last_transition_images[::-1] if snapshot else ())
        self.explanation_label.setText(f"Next: {snapshot.decision_reason}" if snapshot else " ")
        if snapshot is None:
            self.score_view.show_rows("", [])
        elif not self._depth:
            self.show_message(NO_TREE_MESSAGE)
            self.score_view.show_rows(
                "Q of each action", [(name, f"{q_value:+.3f}") for name, q_value in snapshot.q_values.items()]
            )
        elif self.tree_view.selected_index < 0:
            self.score_view.show_node(
                [node for node in snapshot.lookahead_tree.nodes if node.is_chosen][-1],
                "End of the chosen branch",
                value_name,
            )
        elif self.tree_view.tree:
            node = self.tree_view.tree.nodes[self.tree_view.selected_index]
            self.score_view.show_node(
                node, f"Step +{node.depth}: {node.action_name}" if node.depth else "Now", value_name
            )

    def _display_custom_snapshot(self, snapshot: MazeSnapshot) -> None:
        """Show the tree or the action values of a user-supplied agent, which may have neither."""
        nodes = snapshot.lookahead_tree.nodes
        depth, is_frozen = nodes[-1].depth, self.tree_view.selected_index >= 0
        caption = CUSTOM_CAPTION if depth else NO_CUSTOM_TREE_CAPTION
        self.caption_label.setText(FROZEN_CAPTION_TEMPLATE.format(snapshot.decision_step) if is_frozen else caption)
        self.tree_view.folds_depth = False
        self.tree_view.show_tree(snapshot.lookahead_tree if depth else None, depth)
        methods = snapshot.agent_methods or frozenset()
        no_reason_text = NO_DECISION_MESSAGE if methods & {"get_tree", "get_action_values"} else NO_VALUES_MESSAGE
        self.explanation_label.setText(
            f"Next: {snapshot.decision_reason}" if snapshot.decision_reason else no_reason_text
        )
        if is_frozen and self.tree_view.tree:
            node = self.tree_view.tree.nodes[self.tree_view.selected_index]
            self.score_view.show_node(node, f"Step +{node.depth}: {node.action_name}" if node.depth else "Now", "Value")
        elif depth:
            self.score_view.show_node(
                [node for node in nodes if node.is_chosen][-1], "End of the chosen branch", "Value"
            )
        else:
            self.show_message(EMPTY_TREE_MESSAGE if "get_tree" in methods else NO_CUSTOM_TREE_MESSAGE)
            rows = [(name, f"{value:+.3f}") for name, value in snapshot.q_values.items()][:MAX_LISTED_ACTIONS]
            self.score_view.show_rows("Value of each action" if rows else "", rows)
