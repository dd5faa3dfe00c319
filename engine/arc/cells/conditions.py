"""Boolean conditions on a cell's features."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from engine.arc.cells.observer import BACKGROUND, OWN_COLOR, Observation
from engine.arc.features.types import UNDEFINED
from engine.arc.palette import COLOR_NAMES

type TestName = Literal["true", "defined", "foreground", "own", "color", "equal", "at_most", "at_least", "odd"]

# The most values of one attribute that conditions compare it with.
MAX_ATTRIBUTE_VALUES = 12
# The bits that name a feature that an earlier rule of the list has used.
REUSED_FEATURE_COST = 2.0


class ConditionTest(NamedTuple):
    # Takes one row of values for each feature, the condition's value and the observation.
    match_cells: Callable[[np.ndarray, int | np.ndarray, Observation], np.ndarray]
    cost: float
    phrase: str


TESTS: dict[TestName, ConditionTest] = {
    "true": ConditionTest(lambda values, _, __: values > 0, 0, "{feature}"),
    "defined": ConditionTest(lambda values, _, __: values >= 0, 1, "{feature} {is_} defined"),
    "foreground": ConditionTest(
        lambda values, _, cells: (values >= 0) & (values != cells[BACKGROUND].values), 0.5, "{feature} {is_} foreground"
    ),
    "own": ConditionTest(lambda values, _, cells: values == cells[OWN_COLOR].values, 1.5, "{feature} {is_} its color"),
    "color": ConditionTest(lambda values, value, _: values == value, 2.5, "{feature} {is_} {color}"),
    "equal": ConditionTest(lambda values, value, _: values == value, 1.5, "{feature} {is_} {value}"),
    "at_most": ConditionTest(
        lambda values, value, _: (values >= 0) & (values <= value), 2.5, "{feature} {is_} at most {value}"
    ),
    "at_least": ConditionTest(lambda values, value, _: values >= value, 2.5, "{feature} {is_} at least {value}"),
    "odd": ConditionTest(lambda values, _, __: (values >= 0) & (values % 2 == 1), 2.5, "{feature} {is_} odd"),
}


class Condition(NamedTuple):
    feature: str
    test: TestName
    value: int = 0
    is_negated: bool = False

    def match_cells(self, observation: Observation) -> np.ndarray:
        values = get_values(observation, self.feature)
        return TESTS[self.test].match_cells(values, self.value, observation) ^ self.is_negated

    @property
    def description(self) -> str:
        color = COLOR_NAMES[self.value] if self.test == "color" else ""
        verb = "is not" if self.is_negated else "is"
        clause = TESTS[self.test].phrase.format(feature=self.feature, is_=verb, value=self.value, color=color)
        if self.is_negated and self.test == "true":
            return clause.replace(" is ", " is not ", 1) if " is " in clause else f"it is false that {clause}"
        return clause


def get_values(observation: Observation, feature: str) -> np.ndarray:
    """Return the values of `feature`, which are undefined if no observed grid has it."""
    if feature in observation:
        return observation[feature].values
    return np.full_like(observation[OWN_COLOR].values, UNDEFINED)


def pack_cells(masks: np.ndarray) -> np.ndarray:
    """Pack the last axis of `masks` into 64-bit words."""
    packed = np.zeros((*masks.shape[:-1], -(-masks.shape[-1] // 64) * 8), np.uint8)
    packed[..., : -(-masks.shape[-1] // 8)] = np.packbits(masks, -1, bitorder="little")
    return packed.view(np.uint64)


class ConditionTable:
    """Every condition that varies over the cells in `is_labeled`. Of those that agree on all cells, the cheapest."""

    def __init__(self, observation: Observation, is_labeled: np.ndarray) -> None:
        self._features: list[str] = []
        tests, values, costs, blocks = [], [], [], []
        for features, test, test_values, masks in _evaluate_conditions(observation, is_labeled):
            self._features += features
            tests += [test] * len(features)
            values.append(np.broadcast_to(test_values, len(features)))
            value_costs = np.log2(1 + np.minimum(values[-1], 15)) / 2 if test.startswith(("equal", "at_")) else 0
            costs.append(np.array([observation[name].cost for name in features]) + TESTS[test].cost + value_costs)
            blocks.append(pack_cells(masks))
        self._tests, self._values = tests, np.concatenate(values)
        words, all_costs, labeled_words = np.concatenate(blocks), np.concatenate(costs), pack_cells(is_labeled)
        counts = np.bitwise_count(words & labeled_words).sum((1, 2))
        order = np.argsort(all_costs, kind="stable")
        order = order[((counts > 0) & (counts < is_labeled.sum() * words.shape[1]))[order]]
        rows = words[order].reshape(len(order), words[0].size).view(f"V{words[0].nbytes}")[:, 0]
        self._indices = order[np.sort(np.unique(rows, return_index=True)[1])]
        self.words, self.costs = words[self._indices], all_costs[self._indices]
        ids_by_name = {name: index for index, name in enumerate(observation)}
        self._feature_ids = np.array([ids_by_name[self._features[index]] for index in self._indices], int)
        self._feature_costs = np.array([column.cost for column in observation.values()])[self._feature_ids]

    def compute_costs(self, used_rows: Sequence[int]) -> np.ndarray:
        """Return the conditions' costs after those in `used_rows`, since a repeated feature is cheaper to name."""
        is_reused = np.isin(self._feature_ids, self._feature_ids[list(used_rows)])
        costs = self.costs - is_reused * np.maximum(self._feature_costs - REUSED_FEATURE_COST, 0)
        costs[list(used_rows)] = np.minimum(costs[list(used_rows)], REUSED_FEATURE_COST)
        return costs

    def get_condition(self, literal: int) -> Condition:
        """`literal` is twice a row of `words`, plus 1 for its negation."""
        index = self._indices[literal // 2]
        return Condition(self._features[index], self._tests[index], int(self._values[index]), bool(literal % 2))


def _evaluate_conditions(
    observation: Observation, is_labeled: np.ndarray
) -> Iterator[tuple[list[str], TestName, int | np.ndarray, np.ndarray]]:
    """Yield blocks of conditions with one test: their features, the test, their values, and a mask for each."""
    layer_colors = set(np.unique(observation[OWN_COLOR].values[0, is_labeled]).tolist())
    layer_tests: list[tuple[TestName, int]] = [("defined", 0), ("foreground", 0), ("own", 0)]
    layer_tests += [("color", color) for color in sorted(layer_colors)]
    tests_by_kind: dict[str, list[tuple[TestName, int]]] = {
        "layer": layer_tests,
        "flag": [("true", 0)],
        "ordered": [("odd", 0), ("defined", 0)],
    }
    for kind, tests in tests_by_kind.items():
        if features := [name for name, column in observation.items() if column.kind == kind]:
            rows = np.stack([observation[name].values for name in features])
            yield from (
                (features, test, value, TESTS[test].match_cells(rows, value, observation)) for test, value in tests
            )
    for name, column in observation.items():
        if column.kind in ("ordered", "identifier"):
            values = np.unique(column.values[is_labeled & (column.values >= 0)])[:MAX_ATTRIBUTE_VALUES]
            attribute_tests: tuple[TestName, ...] = ("equal", "at_most", "at_least")
            for test in attribute_tests[: 3 if column.kind == "ordered" else 1]:
                yield (
                    [name] * len(values),
                    test,
                    values,
                    TESTS[test].match_cells(column.values, values[:, None, None], observation),
                )
