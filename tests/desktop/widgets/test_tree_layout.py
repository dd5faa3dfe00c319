import pytest

from desktop.widgets.lookahead.tree_layout import compute_node_rows
from tests.maze_factories import create_trained_learner


@pytest.fixture(scope="module", params=[{"layout": "loops"}, {"preset": "paper"}], ids=["loops", "paper"])
def nodes(request):
    return create_trained_learner(400, **request.param).create_snapshot().lookahead_tree.nodes


def test_compute_node_rows_gives_each_node_a_distinct_position(nodes):
    positions = {(node.depth, row) for node, row in zip(nodes, compute_node_rows(nodes), strict=True)}
    assert len(positions) == len(nodes) > 1


def test_compute_node_rows_puts_the_chosen_branch_on_row_zero(nodes):
    assert {row for node, row in zip(nodes, compute_node_rows(nodes), strict=True) if node.is_chosen} == {0}
