import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from agents.lookahead_tree import LookaheadNode, LookaheadTree
from desktop.widgets.lookahead.folding_tree_view import FoldingTreeView, format_folded_count
from desktop.widgets.lookahead.state_images import format_state_number, is_one_hot
from desktop.widgets.lookahead.tree_folding import fold_tree
from desktop.widgets.lookahead.tree_layout import compute_node_rows
from engine.maze.env import PLAYER_COLOR

ROOT = LookaheadNode(-1, "", 0, None, 0.0, 0.0, 0.0, None, True, None, False, "")


def create_tree(parent_indices):
    """The last node ends the chosen branch. A node's score and the value of its pixels are its index."""
    nodes = [ROOT]
    for index, parent_index in enumerate(parent_indices, 1):
        depth = nodes[parent_index].depth + 1
        nodes.append(
            ROOT._replace(parent_index=parent_index, action_name="go", depth=depth, best_score=index, is_chosen=False)
        )
    index = len(nodes) - 1
    while index > 0:
        nodes[index] = nodes[index]._replace(is_chosen=True)
        index = nodes[index].parent_index
    images = np.tile(np.arange(len(nodes)).astype(np.uint8)[:, None, None, None], (1, 2, 2, 3))
    return LookaheadTree(tuple(nodes), images, ())


SEVEN_ACTION_TREE = create_tree([index // 7 for index in range(7 + 7**2 + 7**3 + 7**4)])
trees = st.lists(st.integers(0, 99), max_size=60).map(
    lambda values: create_tree([value % (index + 1) for index, value in enumerate(values)])
)


@pytest.fixture
def view(qtbot):
    qtbot.addWidget(view := FoldingTreeView())
    view.node_selected.connect(lambda index: setattr(view, "selected_index", index))
    view.resize(480, 300)
    view.show_tree(SEVEN_ACTION_TREE)
    view.grab()
    return view


@given(trees, st.integers(1, 8), st.integers(1, 8))
def test_fold_tree_stays_within_its_limits(tree, max_rows, max_depth):
    nodes = fold_tree(tree, max_rows, max_depth).tree.nodes
    assert len(set(compute_node_rows(nodes))) <= max_rows
    assert max(node.depth for node in nodes) <= max_depth


@given(trees, st.integers(1, 8), st.sets(st.integers(0, 9)))
def test_fold_tree_shows_or_counts_every_node(tree, max_rows, unfolded_indices):
    nodes = fold_tree(tree, max_rows, 3, unfolded_indices).tree.nodes
    assert len(nodes) + sum(node.folded_count for node in nodes) == len(tree.nodes)


@given(trees)
def test_fold_tree_keeps_the_chosen_branch_with_its_images(tree):
    folded = fold_tree(tree, 1, 99).tree
    assert folded.images[:, 0, 0, 0].tolist() == [index for index, node in enumerate(tree.nodes) if node.is_chosen]


def test_fold_tree_keeps_the_best_alternatives_to_the_next_action():
    nodes = fold_tree(SEVEN_ACTION_TREE, 3, 4).tree.nodes
    assert [node.best_score for node in nodes if node.depth == 1] == [5, 6, 7]


def test_view_shows_a_tree_of_thousands_of_nodes_at_a_readable_size(view):
    assert all(rect.width() >= 36 and view.rect().contains(rect.toRect()) for rect in view.compute_node_rects())


def test_click_on_a_badge_toggles_the_hidden_children(view):
    child_counts = []
    for _ in range(2):
        QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=view.badge_rects[0].center().toPoint())
        view.grab()
        child_counts.append(sum(node.depth == 1 for node in view.tree.nodes))
    assert child_counts == [7, 5]


def test_selection_is_kept_when_its_branch_would_be_folded(view):
    view.set_folding_enabled(False)
    view.selected_index = 500
    view.set_folding_enabled(True)
    assert view.tree.nodes[view.selected_index].best_score == view.selected_source_index == 500


def test_format_folded_count_abbreviates_large_counts():
    assert [format_folded_count(count) for count in (999, 15_200, 999_900)] == ["+999", "+15k", "+1M"]


def test_one_hot_row_is_shown_as_its_state_number():
    image = np.zeros((1, 500, 3), np.uint8)
    image[0, 314] = PLAYER_COLOR
    assert (is_one_hot(image), format_state_number(image)) == (True, "314")


def test_corridor_with_a_goal_is_not_one_hot():
    assert not is_one_hot(np.array([[PLAYER_COLOR, (0, 0, 0), (0, 200, 0)]], np.uint8))
