"""Rules that color cells, and hypotheses made of them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from engine.arc.cells.conditions import Condition, get_values
from engine.arc.cells.observer import OWN_COLOR, Grids, Observation, Observer, flatten_grids, split_cells
from engine.arc.features.types import UNDEFINED

# The most steps of a stage that repeats.
MAX_REPEAT_COUNT = 40


class Rule(NamedTuple):
    """A cell copies `source` if that has a color there and all `conditions` are true."""

    source: str
    conditions: tuple[Condition, ...]

    def match_cells(self, observation: Observation) -> np.ndarray:
        """Return whether the rule matches, by view and cell."""
        masks = [condition.match_cells(observation) for condition in self.conditions]
        return np.logical_and.reduce([get_values(observation, self.source) >= 0, *masks])

    def get_colors(self, observation: Observation) -> np.ndarray:
        """Return each cell's color in the first view in which the rule matches, or else UNDEFINED."""
        colors = np.where(self.match_cells(observation), get_values(observation, self.source), UNDEFINED)
        return colors[0] if len(colors) == 1 else np.take_along_axis(colors, (colors >= 0).argmax(0)[None], 0)[0]

    @property
    def features(self) -> tuple[str, ...]:
        return self.source, *(condition.feature for condition in self.conditions)


class Stage(NamedTuple):
    """One paint step, or one that repeats until it changes nothing. The first rule that matches a cell applies."""

    rules: tuple[Rule, ...]
    # The feature families that the rules read.
    families: tuple[str, ...]
    # A key of VIEW_KINDS, if the rules apply in each view of that kind.
    view_kind: str = ""
    repeats: bool = False
    # The index of the user's subgoal that this stage reaches, if any.
    subgoal_index: int | None = None

    def paint_cells(self, observation: Observation) -> np.ndarray:
        colors = observation[OWN_COLOR].values[0]
        for rule in reversed(self.rules):
            colors = np.where((rule_colors := rule.get_colors(observation)) >= 0, rule_colors, colors)
        return colors

    def describe_painting(self, source: str, rules: Iterable[Rule]) -> str:
        """Return a sentence that says that `source` is painted where any of `rules` matches."""
        clauses = dict.fromkeys(" and ".join(condition.description for condition in rule.conditions) for rule in rules)
        where = f" where {', or where '.join(clauses)}" if clauses and all(clauses) else ""
        opening = f"{self.view_kind.capitalize()}, paint" if self.view_kind else "Paint"
        return f"{opening} {source}{where}{', until nothing changes' * self.repeats}."

    def iterate_steps(self, observer: Observer, grids: Grids) -> Iterator[Grids]:
        """Yield the grids after each step that changes them."""
        for _ in range(MAX_REPEAT_COUNT if self.repeats else 1):
            colors = self.paint_cells(observer.observe_grids(grids, self.families, self.view_kind))
            if np.array_equal(colors, flatten_grids(grids)):
                return
            yield (grids := split_cells(colors, grids))


class Hypothesis(NamedTuple):
    # The canvas that replaces the input before the first stage, if any.
    canvas: str | None = None
    # Whether only the size of the canvas is used, and its cells start black.
    is_blank: bool = False
    stages: tuple[Stage, ...] = ()

    def create_start_grids(self, observer: Observer) -> Grids:
        """A canvas that `observer` does not offer leaves the inputs as they are."""
        if self.canvas not in observer.canvases:
            return observer.inputs
        grids = (canvas.grid for canvas in observer.canvases[self.canvas])
        return tuple(np.zeros(grid.shape, np.int8) if self.is_blank else grid.astype(np.int8) for grid in grids)

    def list_sentences(self) -> list[str]:
        sentences = [f"Start from {self.canvas}."] if self.canvas and not self.is_blank else []
        for stage in self.stages:
            sentences += [stage.describe_painting(rule.source, [rule]) for rule in stage.rules]
        return sentences

    def to_json(self) -> Any:
        """Return the fields in order, with a list for each tuple."""
        return json.loads(json.dumps(self))

    @classmethod
    def from_json(cls, data: Any) -> Self:
        canvas, is_blank, stages = data

        def parse_rule(source: str, conditions: list[Any]) -> Rule:
            return Rule(source, tuple(Condition(*condition) for condition in conditions))

        parsed = (
            Stage(tuple(parse_rule(*r) for r in rules), tuple(families), *rest) for rules, families, *rest in stages
        )
        return cls(canvas, is_blank, tuple(parsed))
