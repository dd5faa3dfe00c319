"""The dynamics model: observed rules where there are any, and the generator's predictions for other patches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from agents.gats.models.generator_trainer import GeneratorTrainer
from agents.gats.models.outcomes import LOST, Outcome, extract_features, extract_outcome
from agents.gats.models.rule_trie import CONTEXT_BITS, MISSING, UNOBSERVED, compute_context_bit, find_leaf
from agents.gats.models.rules import RuleKey, RuleSet
from agents.gats.perception.cell_classes import CellClasses
from agents.gats.perception.grid_state import CLASS_COUNT, SLOT_COUNT, UNKNOWN, GridState
from agents.gats.perception.localizer import Localizer
from engine.runs.learner import State

# Not linear in the class, since sums of these identify sets of classes.
CONTEXT_CODES = np.array([pow(2, cell_class, CONTEXT_BITS) for cell_class in range(CLASS_COUNT)])


class Prediction(NamedTuple):
    outcome: Outcome
    reward: float
    # Its index in the rule trie.
    leaf: int


class ObservedStep(NamedTuple):
    """A real transition. `state` and `outcome` are None where the agent could not be located before it."""

    state: GridState | None
    next_state: GridState | None
    outcome: Outcome | None
    prediction: Prediction | None

    @property
    def is_predicted(self) -> bool:
        return self.prediction is not None and self.prediction.outcome == self.outcome


class DynamicsModel:
    """Nothing in it refers to a layout: a rule reads the patch around the agent, and the counts of cell classes."""

    def __init__(
        self,
        cell_classes: CellClasses,
        action_count: int,
        adversarial_weight: float,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.cell_classes = cell_classes
        self.action_count = action_count
        self.localizer = Localizer(action_count)
        self.rule_set = RuleSet(action_count)
        self.trainer = GeneratorTrainer(cell_classes, action_count, adversarial_weight, rng, device)
        self._memo_class_count = 0

    @property
    def version(self) -> tuple[int, ...]:
        """Changes whenever a prediction may."""
        return self.rule_set.version, self.trainer.update_count, len(self.cell_classes), self.localizer.version

    def predict_outcomes(self, state: GridState, actions: Iterable[int]) -> list[Prediction | None]:
        """Return a prediction for each action, or None where it depends on a cell that has not been seen."""
        self.refresh_memo()
        features = extract_features(state)
        values, trie = features.ljust(SLOT_COUNT + CLASS_COUNT, b"\0"), self.rule_set.trie
        predictions = []
        for action in actions:
            if (leaf := find_leaf(trie.features, trie.children, action, values, UNKNOWN)) == MISSING:
                self.memoize_predictions([self.rule_set.get_key(action, features)])
                leaf = find_leaf(trie.features, trie.children, action, values, UNKNOWN)
            is_known = leaf != UNOBSERVED
            predictions.append(Prediction(trie.outcomes[leaf], trie.rewards[leaf], int(leaf)) if is_known else None)
        return predictions

    def refresh_memo(self) -> None:
        """Generated cells are snapped to the known classes, so memoized predictions lapse when those change."""
        if self._memo_class_count != len(self.cell_classes):
            self._memo_class_count = len(self.cell_classes)
            self.rule_set.trie.clear_memo()

    def memoize_predictions(self, keys: Iterable[RuleKey]) -> None:
        """Store the generator's outcome for each key in the trie, with the mean reward of its class."""
        unique_keys = list(dict.fromkeys(keys))
        for key, outcome in zip(unique_keys, self.trainer.predict_outcomes(unique_keys), strict=True):
            self.rule_set.trie.memoize_outcome(*key, outcome, self.rule_set.get_class_reward(outcome))

    @contextmanager
    def discard_new_classes(self) -> Iterator[None]:
        """On exit, forget the cell classes seen meanwhile, so that an evaluation does not change training."""
        state = self.cell_classes.get_state()
        try:
            yield
        finally:
            self.cell_classes.set_state(state)
            self.rule_set.trie.clear_memo()

    def compute_context_codes(self, initial_counts: np.ndarray) -> np.ndarray:
        """Return a code for each class whose presence is part of the context, and 0 for the others.

        In a full view those are the classes that the episode began with. On a map, which begins empty, they are all.
        """
        is_context = ((initial_counts > 0) | bool(self.localizer.geometry)) & ~self.localizer.agent_classes
        return (CONTEXT_CODES * is_context)[: len(self.cell_classes)]

    def track_step(
        self,
        state: GridState | None,
        views: tuple[np.ndarray, np.ndarray],
        action: int,
        reward: float,
        is_terminal: bool,
        is_learning: bool,
    ) -> ObservedStep:
        """Follow the agent from the first of `views` to the second. If `is_learning`, the localizer learns too."""
        localizer, geometry = self.localizer, self.localizer.geometry
        if is_learning:
            localizer.record_transition(views[0], action, views[1])
        if state is None or localizer.geometry is not geometry:
            state = localizer.locate_agent(views[0])
        next_state = localizer.track_agent(state, views[0], action, views[1], is_learning)
        if localizer.geometry is not geometry:
            # The rules so far were read through another geometry.
            self.rule_set.clear_rules()
        if state is None or localizer.geometry is not geometry:
            return ObservedStep(None, next_state, None, None)
        outcome = extract_outcome(state, next_state, reward, is_terminal)
        if geometry and outcome.changes:
            # Where the earlier view did not show a cell, the map may have been wrong, and not the action's doing.
            # Nor is the motion of objects that move by themselves.
            visible_slots, old_classes = geometry.list_visible_slots(views[0]), state.cells[state.get_slot_cells()]
            changes = (
                (slot, new)
                for slot, new in outcome.changes
                if slot in visible_slots and geometry.moving_class not in (old_classes[slot], new)
            )
            outcome = outcome._replace(changes=tuple(changes))
        return ObservedStep(state, next_state, outcome, self.predict_outcomes(state, [action])[0])

    def learn_step(self, step: ObservedStep, action: int, reward: float, initial_counts: np.ndarray) -> None:
        """Add `step` to the rules. `initial_counts` has the number of cells of each class as its episode began."""
        if step.state is None or step.outcome is None:
            return
        context = compute_context_bit(step.state.count_classes(), self.compute_context_codes(initial_counts))
        features, rules = extract_features(step.state), self.rule_set
        is_new_rule = rules.get_key(action, features) not in rules.rules
        key = rules.add_transition(features, action, step.outcome, reward, int(context))
        if is_new_rule and not step.is_predicted:
            self.trainer.check_rule(rules, key)

    def train_generator(self) -> None:
        """Take one round of any training that is due."""
        if self.trainer.remaining_round_count:
            self.trainer.train_round()
            self.rule_set.trie.clear_memo()

    def get_state(self) -> State:
        parts = {"localizer": self.localizer, "rules": self.rule_set, "trainer": self.trainer}
        return {name: part.get_state() for name, part in parts.items()}  # type: ignore[attr-defined]

    def set_state(self, state: State) -> None:
        self.localizer.set_state(state["localizer"])
        self.rule_set.set_state(state["rules"])
        self.trainer.set_state(state["trainer"])


def apply_outcome(state: GridState, outcome: Outcome) -> GridState:
    """Return the state that `outcome` makes of `state`."""
    cells, slot_cells = state.cells.copy(), state.get_slot_cells()
    for slot, cell_class in outcome.changes:
        cells[slot_cells[slot]] = cell_class
    position = state.position if outcome.destination in (LOST, 0) else int(slot_cells[outcome.destination])
    return state._replace(cells=cells, position=position, heading=(state.heading + outcome.rotation) % 4)
