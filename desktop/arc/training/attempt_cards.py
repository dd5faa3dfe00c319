"""The cards that show a run on the `cells` action set: a group of four for each demonstration and test input."""

from typing import NamedTuple

import numpy as np

from agents.dreamer.inspection.cell_view import AttemptView, CellDecision, CellView
from desktop.arc.grids.grid_strip import CardGroup, GridCard, annotate_mismatches
from engine.arc.palette import COLOR_NAMES
from engine.arc.tasks import Grid, Task

# A demonstration's prediction and a test input's first attempt. The second attempt follows that.
PREDICTION_CARD_INDEX = 2
ATTEMPT_TITLES = "Attempt 1", "Attempt 2"
SELECTION_TOOLTIP = "The probability that the policy paints each cell in another color"


class CellPosition(NamedTuple):
    # Indexes the demonstrations, and then the test inputs.
    grid_index: int
    row: int
    column: int


def build_attempt_cards(
    task: Task, cells: CellView | None, attempt_index: int, step_index: int | None, selected_cell: CellPosition | None
) -> list[CardGroup]:
    """Show the heat maps and the demonstrations' grids after `step_index` or, if that is None, after all steps."""
    attempts = cells.attempts if cells else ()
    attempt = attempts[attempt_index] if attempts else None
    groups: list[CardGroup] = []

    def create_prediction_card(grid: Grid, grid_index: int, is_displayed: bool) -> GridCard:
        is_selected = is_displayed and selected_cell is not None and selected_cell.grid_index == grid_index
        mask = _create_cell_mask(grid, [selected_cell[1:]]) if selected_cell and is_selected else None
        return GridCard(grid, "", selection_mask=mask)

    for index, pair in enumerate(task.demonstrations):
        card = GridCard(None, "Prediction")
        if attempt:
            grid = (attempt if step_index is None else attempt.steps[step_index]).grids[index]
            card = annotate_mismatches(create_prediction_card(grid, index, True), pair.output)
            card = card._replace(tooltip=f"The prediction: {card.caption}. Click a cell to see what decided it")
        input_card, output_card = GridCard(pair.input, f"Input {index + 1}"), GridCard(pair.output, "Output")
        groups.append((input_card, _create_heat_card(attempt, index, step_index), card, output_card))
    for index, test_input in enumerate(task.test_inputs, len(groups)):
        attempt_cards = [GridCard(None, title, tooltip="No such attempt has been found") for title in ATTEMPT_TITLES]
        for rank, ranked_attempt in enumerate(attempts):
            grid, is_hinted = ranked_attempt.grids[index], bool(cells and cells.used_test_hint)
            attempt_cards[rank] = create_prediction_card(grid, index, rank == attempt_index)._replace(
                caption=ATTEMPT_TITLES[rank] + "*" * is_hinted,
                caption_color_name="accent" if rank == attempt_index else "muted",
                mismatch_mask=_create_cell_mask(grid, _list_violated_marks(cells, index, grid)),
                tooltip="Click a cell to see what decided it." + " It used a hint on a test input." * is_hinted,
            )
        input_card = GridCard(test_input, f"Test {index - len(task.demonstrations) + 1}", "accent")
        groups.append((input_card, _create_heat_card(attempt, index, step_index), *attempt_cards))
    return groups


def explain_cell(attempt: AttemptView, position: CellPosition) -> str:
    grid_index, row, column = position
    color = COLOR_NAMES[attempt.grids[grid_index][row, column]]
    return f"Row {row + 1}, column {column + 1} is {color}. {_format_decision(attempt.explain_cell(*position))}"


def _format_decision(decision: CellDecision) -> str:
    if decision.step_number:
        summary = f"Step {decision.step_number} painted it with probability {decision.probability:.0%}."
    else:
        summary = f"No step changed it; the last kept it with probability {decision.probability:.0%}."
    conditions = f" Conditions: {'; '.join(decision.conditions)}." if decision.conditions else ""
    return f"{summary} Priors: {', '.join(decision.priors) or 'none'}. Source: {decision.source}.{conditions}"


def _create_heat_card(attempt: AttemptView | None, grid_index: int, step_index: int | None) -> GridCard:
    if attempt is None:
        return GridCard(None, "Selection")
    steps = attempt.steps if step_index is None else [attempt.steps[step_index]]
    maps = [np.zeros(attempt.grids[grid_index].shape), *(step.selection_probabilities[grid_index] for step in steps)]
    tooltip = SELECTION_TOOLTIP + ", at its highest over the steps" * (len(steps) > 1)
    return GridCard(np.max(maps, 0), "Selection", tooltip=tooltip, is_heat_map=True)


def _list_violated_marks(cells: CellView | None, grid_index: int, grid: Grid) -> list[tuple[int, int]]:
    """Return the cells that were marked wrong, and that have the marked color in `grid`."""
    return [
        hint.cell
        for hint in (cells.hints if cells else ())
        if (hint.kind, hint.grid_index) == ("wrong_cell", grid_index)
        and hint.grids[0].shape == grid.shape
        and hint.grids[0][hint.cell] == grid[hint.cell]
    ]


def _create_cell_mask(grid: Grid, cells: list[tuple[int, int]]) -> np.ndarray:
    mask = np.zeros(grid.shape, bool)
    for cell in cells:
        mask[cell] = True
    return mask
