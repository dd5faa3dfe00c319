"""Generates levels by reverse play: boxes are pulled off their targets, so pushing them back is a solution.

A set of cells is an integer in which bit `row * side + column` stands for a cell.
"""

import random
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

from engine.sokoban.rules import (
    BOX,
    FLOOR,
    PLAYER,
    STANDARD_BOX_COUNT,
    STANDARD_EPISODE_LIMIT,
    STANDARD_SIDE,
    TARGET,
    WALL,
    Level,
)

# The room is carved along a random walk, with one of these shapes at each step.
CARVING_SHAPES = (
    ((0, -1), (0, 0), (0, 1)),
    ((-1, 0), (0, 0), (1, 0)),
    ((0, -1), (0, 0), (1, 0)),
    ((0, -1), (0, 0), (1, -1), (1, 0)),
    ((0, 0), (0, 1), (1, 0)),
)
TURN_PROBABILITY = 0.35
# The range of the fraction of inner cells that are floor.
FLOOR_FRACTIONS = 0.36, 0.62
ROLLOUT_COUNT = 24
PULL_RUNS_PER_BOX = 5
MAX_PULL_RUN_LENGTH = 4


class _ReverseState(NamedTuple):
    boxes: tuple[int, ...]
    player: int
    # The length of the solution that reverses the moves so far.
    move_count: int = 0
    # How often the player turned from one box to another.
    box_change_count: int = 0
    last_box_index: int = -1


def generate_level(seed: int | str, box_count: int = STANDARD_BOX_COUNT, side: int = STANDARD_SIDE) -> Level:
    """Return a square level with no box on a target, and with a solution within the standard episode limit."""
    if not (6 <= side <= 2 * STANDARD_SIDE and 1 <= box_count <= min(side - 4, 6)):
        raise ValueError(f"Cannot generate a level with side={side} and box_count={box_count}.")
    rng = random.Random(seed)
    while True:
        floor = _carve_room(rng, side)
        *targets, player = rng.sample([index for index in range(side**2) if floor >> index & 1], box_count + 1)
        best_score, best_state = 0, None
        for _ in range(ROLLOUT_COUNT):
            for state in _pull_boxes(rng, floor, side, _ReverseState(tuple(targets), player)):
                if (score := _score_state(state, targets, side)) > best_score:
                    best_score, best_state = score, state
        if best_state and (level := _build_level(rng, floor, side, targets, best_state)):
            return level


def _carve_room(rng: random.Random, side: int) -> int:
    floor, floor_count = 0, rng.uniform(*FLOOR_FRACTIONS) * (side - 2) ** 2
    row, column = rng.randint(1, side - 2), rng.randint(1, side - 2)
    down = right = 0
    while floor.bit_count() < floor_count:
        if not (down or right) or rng.random() < TURN_PROBABILITY:
            down, right = rng.choice(((-1, 0), (1, 0), (0, -1), (0, 1)))
        row, column = min(max(row + down, 1), side - 2), min(max(column + right, 1), side - 2)
        for row_offset, column_offset in rng.choice(CARVING_SHAPES):
            if 0 < row + row_offset < side - 1 and 0 < column + column_offset < side - 1:
                floor |= 1 << (row + row_offset) * side + column + column_offset
    return floor


def _find_distance_layers(vacant: int, side: int, start: int) -> list[int]:
    """Return the disjoint sets of `vacant` cells at each walking distance from the cell index `start`."""
    layers, layer = [], 1 << start
    while layer:
        layers.append(layer)
        vacant &= ~layer
        layer = (layer << 1 | layer >> 1 | layer << side | layer >> side) & vacant
    return layers


def _pull_boxes(rng: random.Random, floor: int, side: int, state: _ReverseState) -> Iterator[_ReverseState]:
    """Yield the state after each random straight run of pulls."""
    for _ in range(PULL_RUNS_PER_BOX * len(state.boxes)):
        vacant = floor - sum(1 << box for box in state.boxes)
        layers = _find_distance_layers(vacant, side, state.player)
        reachable = sum(layers)
        pulls = [
            (index, offset)
            for index, box in enumerate(state.boxes)
            for offset in (-side, side, -1, 1)
            if reachable >> box + offset & 1 and vacant >> box + 2 * offset & 1
        ]
        if not pulls:
            return
        index, offset = rng.choice(pulls)
        box = state.boxes[index]
        move_count = state.move_count + next(i for i, layer in enumerate(layers) if layer >> box + offset & 1)
        for _ in range(rng.randint(1, MAX_PULL_RUN_LENGTH)):
            if vacant >> box + 2 * offset & 1:
                box, move_count = box + offset, move_count + 1
        if move_count > STANDARD_EPISODE_LIMIT:
            return
        boxes = (*state.boxes[:index], box, *state.boxes[index + 1 :])
        box_change_count = state.box_change_count + (index != state.last_box_index)
        yield (state := _ReverseState(boxes, box + offset, move_count, box_change_count, index))


def _score_state(state: _ReverseState, targets: list[int], side: int) -> int:
    """Return the box changes times the boxes' total displacement, or 0 if a box is on a target."""
    if any(box in targets for box in state.boxes):
        return 0
    pairs = zip(state.boxes, targets, strict=True)
    return state.box_change_count * sum(abs(a // side - b // side) + abs(a % side - b % side) for a, b in pairs)


def _build_level(rng: random.Random, floor: int, side: int, targets: list[int], state: _ReverseState) -> Level | None:
    """Start the player on a random cell, so that its position does not give away the first push."""
    layers = _find_distance_layers(floor - sum(1 << box for box in state.boxes), side, state.player)
    reachable = sum(layers[: STANDARD_EPISODE_LIMIT - state.move_count + 1])
    starts = [index for index in range(side**2) if reachable >> index & 1 and index not in targets]
    if not starts:
        return None
    kinds = dict.fromkeys(targets, TARGET) | dict.fromkeys(state.boxes, BOX) | {rng.choice(starts): PLAYER}
    cells = (kinds.get(index, FLOOR if floor >> index & 1 else WALL) for index in range(side**2))
    return Level(tuple(map("".join, batched(cells, side, strict=True))))
