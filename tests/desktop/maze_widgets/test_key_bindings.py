import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop.maze_widgets.key_bindings import ARROW_KEYS_BY_DIRECTION, assign_keys
from engine.maze.action_names import MAX_ACTIONS

ACTION_NAMES = st.text(max_size=6) | st.sampled_from(
    [*ARROW_KEYS_BY_DIRECTION, *(f"action {index}" for index in range(MAX_ACTIONS))]
)


@pytest.mark.parametrize(
    ("action_names", "expected"),
    [
        (("pick up", "move north", "put down", "west"), ("1", "Up", "2", "Left")),
        (("turn left", "move left", "forward"), ("Left", "1", "Up")),
        (("action 0", "action 1", "action 2"), ("0", "1", "2")),
    ],
)
def test_assign_keys_uses_arrows_for_directions_and_digits_otherwise(action_names, expected):
    assert assign_keys(action_names) == expected


@given(st.lists(ACTION_NAMES, max_size=MAX_ACTIONS))
def test_assign_keys_returns_a_distinct_key_for_each_action(action_names):
    assert len(set(assign_keys(action_names))) == len(action_names)
