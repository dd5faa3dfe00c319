"""Observed transitions, grouped into rules by the few cells that each action is seen to affect."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from agents.gats.models.outcomes import Outcome
from agents.gats.models.rule_trie import MAX_RULE_SLOTS, RuleTrie
from agents.gats.perception.grid_state import ADJACENT_SLOTS, CENTER_SLOT, CLASS_COUNT, SLOT_COUNT
from engine.runs.learner import State

# Of one rule and outcome. Further examples only add weight to the last one.
MAX_EXAMPLES = 24
# In a stochastic world, a rule is split on a feature only if that shortens its description by this many nats.
MIN_SPLIT_GAIN = 8.0
# The Dirichlet prior of that description length.
OUTCOME_PRIOR = 0.2

# An action, and the (slot, class) pairs that it depends on, beginning with the center.
type RuleKey = tuple[int, tuple[tuple[int, int], ...]]


@dataclass
class Rule:
    """For each outcome: its examples, as counts by features, and the sum of its rewards."""

    examples: dict[Outcome, dict[bytes, int]] = field(default_factory=dict)
    reward_sums: dict[Outcome, float] = field(default_factory=dict)
    contexts: int = 0
    # The further feature that tells its outcomes apart, if one does.
    split_feature: int | None = None

    def add_example(self, features: bytes, outcome: Outcome, count: int, reward: float) -> None:
        examples = self.examples.setdefault(outcome, {})
        if features not in examples and len(examples) >= MAX_EXAMPLES:
            features = next(reversed(examples))
        examples[features] = examples.get(features, 0) + count
        self.reward_sums[outcome] = self.reward_sums.get(outcome, 0.0) + count * reward

    def get_mean_reward(self, outcome: Outcome) -> float:
        """Rounded, so that a reward which varies does not change the predictions at every step."""
        mean = self.reward_sums[outcome] / sum(self.examples[outcome].values())
        return float(f"{mean:.{2 if outcome.is_terminal else 3}g}")

    def summarize_outcomes(self) -> tuple[int, int | None, list[tuple[Outcome, int, float]]]:
        """Return all but the examples themselves: for each outcome, only their number."""
        outcomes = [(outcome, len(examples), self.reward_sums[outcome]) for outcome, examples in self.examples.items()]
        return self.contexts, self.split_feature, outcomes

    @property
    def commonest_outcome(self) -> Outcome:
        return max(self.examples, key=lambda outcome: sum(self.examples[outcome].values()))

    def count_outcomes(self, feature: int | None = None) -> dict[int, Counter[Outcome]]:
        """Return the weight of each outcome for each value of `feature`; with no feature, under the value 0."""
        counts: dict[int, Counter[Outcome]] = defaultdict(Counter)
        for outcome, examples in self.examples.items():
            for features, count in examples.items():
                counts[features[feature] if feature is not None and feature < len(features) else 0][outcome] += count
        return counts


def compute_description_length(branches: Iterable[Counter[Outcome]], outcome_count: int) -> float:
    """Return the nats needed to encode the outcomes in each branch, under a Dirichlet prior."""
    prior = outcome_count * OUTCOME_PRIOR
    return sum(
        math.lgamma(counts.total() + prior)
        - math.lgamma(prior)
        - sum(math.lgamma(count + OUTCOME_PRIOR) - math.lgamma(OUTCOME_PRIOR) for count in counts.values())
        for counts in branches
    )


class RuleSet:
    """An action depends on the center and on the slots that it has been seen to change or move to.

    Where that leaves two outcomes, the rule is split on one more feature, or else is stochastic.
    """

    def __init__(self, action_count: int) -> None:
        self.action_count = action_count
        # Changes whenever a prediction may.
        self.version = 0
        # Changes only when the prediction of a rule already observed may.
        self.revision = 0
        self.clear_rules()

    def clear_rules(self) -> None:
        self.rules: dict[RuleKey, Rule] = {}
        # Whether one action has had two outcomes from identical features.
        self.is_stochastic = False
        # Whether each action has been tried with each class in each adjacent slot, or needs no such test.
        self.is_contact_tried = np.zeros((self.action_count, len(ADJACENT_SLOTS), CLASS_COUNT), bool)
        # By action and center class, the slots that the action has affected.
        self._affected_slots: dict[tuple[int, int], frozenset[int]] = {}
        self._masks: dict[tuple[int, int], tuple[int, ...]] = {}
        # The first reward observed in each (reward class, is terminal).
        self._class_rewards: dict[tuple[int, bool], float] = {}
        self._rebuild_trie()

    def get_class_reward(self, outcome: Outcome) -> float:
        """Return a reward typical of the class of `outcome`, or 0 if none has been observed."""
        return self._class_rewards.get((outcome.reward_class, outcome.is_terminal), 0.0)

    def get_key(self, action: int, features: bytes) -> RuleKey:
        mask = self._get_mask(action, features[CENTER_SLOT])
        return action, tuple((slot, features[slot]) for slot in mask)

    def add_transition(self, features: bytes, action: int, outcome: Outcome, reward: float, context: int) -> RuleKey:
        """Record an example, and return the key of its rule. `context` is the bit of its global context."""
        self.is_contact_tried[action, range(len(ADJACENT_SLOTS)), [features[slot] for slot in ADJACENT_SLOTS]] = True
        if (outcome.reward_class, outcome.is_terminal) not in self._class_rewards:
            self._class_rewards[outcome.reward_class, outcome.is_terminal] = reward
            self.trie.clear_memo()
        center = features[CENTER_SLOT]
        known = self._affected_slots.get((action, center), frozenset())
        if outcome.changes or outcome.destination or outcome.rotation:
            self.is_contact_tried[action] = True
            if not outcome.affected_slots <= known:
                self._affected_slots[action, center] = known | outcome.affected_slots
                self._regroup_examples()
        key = self.get_key(action, features)
        rule = self.rules.setdefault(key, Rule())
        self.is_stochastic |= any(features in rule.examples[other] for other in rule.examples if other != outcome)
        is_new = features not in rule.examples.get(outcome, ()) and len(rule.examples.get(outcome, ())) < MAX_EXAMPLES
        is_changed = not rule.contexts & context or outcome not in rule.examples
        old_reward = None if is_changed else rule.get_mean_reward(outcome)
        rule.add_example(features, outcome, 1, reward)
        rule.contexts |= context
        if is_changed or len(rule.examples) > 1 or rule.get_mean_reward(outcome) != old_reward:
            self._compile_rule(key, rule, may_split=is_changed or is_new)
        return key

    def get_state(self) -> State:
        """Each rule's examples are rows of `features` and `counts`, in the order of the rules and their outcomes."""
        examples = [pair for rule in self.rules.values() for each in rule.examples.values() for pair in each.items()]
        width = max((len(features) for features, _ in examples), default=0)
        return {
            "rules": [[key, *rule.summarize_outcomes()] for key, rule in self.rules.items()],
            "features": np.frombuffer(b"".join(features.ljust(width, b"\0") for features, _ in examples), np.uint8),
            "counts": np.array([count for _, count in examples], np.int64),
            "affected_slots": [[*pair, sorted(slots)] for pair, slots in self._affected_slots.items()],
            "class_rewards": [[*reward_class, reward] for reward_class, reward in self._class_rewards.items()],
            "contacts": np.packbits(self.is_contact_tried),
            "is_stochastic": self.is_stochastic,
            "version": self.version,
        }

    def set_state(self, state: State) -> None:
        self.clear_rules()
        rows = state["features"].reshape(len(state["counts"]) or 1, -1 if len(state["counts"]) else 0)
        features = (row[:SLOT_COUNT].tobytes() + row[SLOT_COUNT:].tobytes().rstrip(b"\0") for row in rows)
        examples = zip(features, state["counts"].tolist(), strict=False)
        for (action, path), contexts, split_feature, outcomes in state["rules"]:
            rule = self.rules[action, tuple(map(tuple, path))] = Rule(contexts=contexts, split_feature=split_feature)
            for fields, example_count, reward_sum in outcomes:
                outcome = Outcome.from_json(fields)
                rule.examples[outcome], rule.reward_sums[outcome] = dict(islice(examples, example_count)), reward_sum
        self._affected_slots = {(action, center): frozenset(slots) for action, center, slots in state["affected_slots"]}
        self._class_rewards = {(size, is_terminal): reward for size, is_terminal, reward in state["class_rewards"]}
        self.is_contact_tried = np.unpackbits(state["contacts"]).view(bool).reshape(self.is_contact_tried.shape)
        self._rebuild_trie()
        self.is_stochastic, self.version = state["is_stochastic"], state["version"]

    def _rebuild_trie(self) -> None:
        """Compile every rule again, which drops the predictions memoized for patches never observed."""
        self.trie, self.revision = RuleTrie(self.action_count), self.revision + 1
        self._leaves: dict[tuple[RuleKey, int | None], int] = {}
        for key, rule in self.rules.items():
            self._compile_rule(key, rule, may_split=False)
        self.version += 1

    def _get_mask(self, action: int, center: int) -> tuple[int, ...]:
        """Without a known effect, use the slots of the action under other centers, or else of the other actions."""
        if (action, center) not in self._masks:
            items = self._affected_slots.items()
            slots = (
                self._affected_slots.get((action, center))
                or {slot for (a, _), affected in items if a == action for slot in affected}
                or {slot for (_, c), affected in items if c == center for slot in affected}
                or {slot for _, affected in items for slot in affected}
            )
            self._masks[action, center] = tuple(sorted({CENTER_SLOT, *slots})[:MAX_RULE_SLOTS])
        return self._masks[action, center]

    def _regroup_examples(self) -> None:
        self._masks = {}
        self.trie.clear_memo()
        self.version += 1
        if all(self._get_mask(action, path[0][1]) == tuple(slot for slot, _ in path) for action, path in self.rules):
            return
        old_rules, self.rules = self.rules, {}
        for (action, _), old in old_rules.items():
            for outcome, examples in old.examples.items():
                for features, count in examples.items():
                    rule = self.rules.setdefault(self.get_key(action, features), Rule())
                    rule.add_example(features, outcome, count, old.get_mean_reward(outcome))
                    rule.contexts |= old.contexts
        for rule in self.rules.values():
            rule.split_feature = self._choose_split(rule)
        self._rebuild_trie()

    def _choose_split(self, rule: Rule) -> int | None:
        """Return the feature that best separates the outcomes of `rule`. A class count wins a tie with a slot."""
        if len(rule.examples) == 1:
            return None
        feature_count = max(len(features) for examples in rule.examples.values() for features in examples)
        candidates = [None, *range(SLOT_COUNT, feature_count), *range(1, SLOT_COUNT)]
        lengths = [compute_description_length(rule.count_outcomes(f).values(), len(rule.examples)) for f in candidates]
        lengths[0] -= MIN_SPLIT_GAIN if self.is_stochastic else 1e-9
        return candidates[int(np.argmin(lengths))]

    def _compile_rule(self, key: RuleKey, rule: Rule, may_split: bool) -> None:
        old_feature = rule.split_feature
        if may_split:
            rule.split_feature = self._choose_split(rule)
        is_new = (key, None) not in self._leaves or rule.split_feature != old_feature
        is_split = rule.split_feature is not None
        self.revision += rule.split_feature != old_feature
        if is_new or may_split:
            self.trie.clear_memo()
        # A value of the split feature that was never observed gets the rule's commonest outcome, as untested.
        child = -1 - self._store_leaf(key, None, rule, rule.count_outcomes()[0], 0 if is_split else rule.contexts)
        if rule.split_feature is not None:
            branches = rule.count_outcomes(rule.split_feature)
            is_new |= any((key, value) not in self._leaves for value in branches)
            leaves = {value: self._store_leaf(key, value, rule, branches[value], rule.contexts) for value in branches}
            if is_new:
                default, child = child, self.trie.add_node(rule.split_feature)
                self.trie.children[child] = default
                self.trie.children[child, list(leaves)] = [-1 - leaf for leaf in leaves.values()]
        if is_new:
            self.trie.set_child(*key, child)
            self.version += 1

    def _store_leaf(self, key: RuleKey, value: int | None, rule: Rule, counts: Counter[Outcome], contexts: int) -> int:
        outcome = max(counts, key=counts.__getitem__)
        failures = sum(count for other, count in counts.items() if other.is_terminal and other.reward_class <= 0)
        fields = outcome, rule.get_mean_reward(outcome), 0.0 if outcome.is_terminal else failures / counts.total()
        if (key, value) not in self._leaves:
            self._leaves[key, value] = self.trie.add_leaf(*fields, contexts)
        else:
            leaf = self._leaves[key, value]
            is_changed = (self.trie.outcomes[leaf], self.trie.rewards[leaf]) != fields[:2]
            self.version, self.revision = self.version + is_changed, self.revision + is_changed
            self.trie.set_leaf(leaf, *fields, contexts)
        return self._leaves[key, value]
