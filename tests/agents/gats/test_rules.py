"""The rule set and the generator, on transitions written by hand."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents.gats.models.dynamics import DynamicsModel
from agents.gats.models.outcomes import Outcome
from agents.gats.models.rule_trie import find_leaf
from agents.gats.models.rules import RuleSet
from agents.gats.perception.cell_classes import CellClasses
from agents.gats.perception.grid_state import CLASS_COUNT, SLOT_COUNT, UNKNOWN

AGENT, FLOOR, DOOR, KEY = 1, 2, 3, 4
STAY = Outcome(0, 0, (), 0, False)
ADVANCE = Outcome(1, 0, ((0, FLOOR), (1, AGENT)), 0, False)


def create_features(ahead, key_count=0, center=AGENT, side=FLOOR):
    return bytes([center, ahead, side, *[FLOOR] * (SLOT_COUNT - 3)]) + bytes([2, 1, 2, 1, key_count]).rstrip(b"\0")


def predict_outcome(rule_set, features):
    trie = rule_set.trie
    leaf = find_leaf(trie.features, trie.children, 0, features.ljust(SLOT_COUNT + CLASS_COUNT, b"\0"), UNKNOWN)
    return trie.outcomes[leaf] if leaf >= 0 else None


def create_rule_set(examples):
    rule_set = RuleSet(1)
    for features, outcome in examples:
        rule_set.add_transition(features, 0, outcome, 0.0, 1)
    return rule_set


def test_rule_ignores_slots_that_the_action_never_affects():
    rule_set = create_rule_set([(create_features(FLOOR), ADVANCE)])
    assert predict_outcome(rule_set, create_features(FLOOR, side=DOOR)) == ADVANCE
    assert predict_outcome(rule_set, create_features(DOOR)) is None


def test_contradiction_is_resolved_by_a_class_count():
    rule_set = create_rule_set([(create_features(DOOR, 1), STAY), (create_features(DOOR, 0), ADVANCE)])
    assert [predict_outcome(rule_set, create_features(DOOR, count, side=KEY)) for count in (1, 0)] == [STAY, ADVANCE]


def test_stochastic_rule_predicts_its_commonest_outcome():
    rule_set = create_rule_set([(create_features(FLOOR), outcome) for outcome in (ADVANCE, STAY, STAY, ADVANCE, STAY)])
    assert rule_set.is_stochastic
    assert predict_outcome(rule_set, create_features(FLOOR)) == STAY


FEATURES = st.builds(create_features, st.integers(2, 4), st.integers(0, 2), side=st.integers(2, 4))


@given(st.lists(st.tuples(FEATURES, st.sampled_from([STAY, ADVANCE])), max_size=30), FEATURES)
def test_restored_rule_set_predicts_as_the_original(examples, query):
    original, restored = create_rule_set(examples), RuleSet(1)
    restored.set_state(original.get_state())
    assert predict_outcome(restored, query) == predict_outcome(original, query)


def test_generator_carries_a_rule_to_an_unseen_color():
    """An action swaps the center with the slot ahead, for objects of six colors. Five are observed."""
    classes = CellClasses([bytes([1, 0, 0]), *(bytes([5, color, 0]) for color in range(6))])
    dynamics = DynamicsModel(classes, 1, 0.05, np.random.default_rng(0), torch.device("cpu"))
    outcomes = {index: Outcome(0, 0, ((0, index), (1, 1)), 0, False) for index in range(2, 8)}
    for index in range(2, 7):
        key = dynamics.rule_set.add_transition(create_features(index), 0, outcomes[index], 0.0, 1)
        dynamics.trainer.check_rule(dynamics.rule_set, key)
        while dynamics.trainer.remaining_round_count:
            dynamics.train_generator()
    assert dynamics.trainer.predict_outcomes([dynamics.rule_set.get_key(0, create_features(7))]) == [outcomes[7]]
