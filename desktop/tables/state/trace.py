"""The record of a program run, with the texts that the views display. Build it off the GUI thread."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from desktop.tables.state.result_preview import ResultPreview, build_result_preview
from engine.tables.language.ambiguity import FormatAmbiguity, find_deciding_ambiguity
from engine.tables.language.explanation import explain_step, find_emptying_step, format_preview
from engine.tables.language.interpreter import Interpreter, Step
from engine.tables.language.previews import join_items
from engine.tables.language.syntax import ProgramError
from engine.tables.language.values import Item
from engine.tables.model.columns import ValueType
from engine.tables.model.table import Table

MAX_ANSWER_ITEMS = 12


class VariableSummary(NamedTuple):
    name: str
    type_name: str
    size: int
    preview: str


class ProgramTrace(NamedTuple):
    """A position in a trace is the number of executed steps, so 0 is the start."""

    table: Table
    program_text: str
    # If `error` is set, the steps that precede it.
    steps: list[Step]
    error: ProgramError | None
    # One per position.
    explanations: list[str]
    variables: list[VariableSummary]
    previews: list[ResultPreview | None]
    answer_text: str
    emptying_step: Step | None
    # Set if the answer depends on the format of an ambiguous column.
    ambiguity: FormatAmbiguity | None

    def get_step_at(self, position: int) -> Step | None:
        return self.steps[position - 1] if position else None

    def restore_run(self) -> Interpreter:
        """Return an interpreter that has run the program. It reuses the results of `steps`."""
        interpreter = Interpreter(self.table, self.steps)
        interpreter.run(self.program_text)
        return interpreter


def trace_program(table: Table, text: str, cached_steps: Iterable[Step] = ()) -> ProgramTrace:
    interpreter, error = Interpreter(table, cached_steps), None
    try:
        interpreter.run(text)
    except ProgramError as program_error:
        # Its traceback would keep this frame, and with it the table, alive in a cycle.
        error = program_error.with_traceback(None)
    steps = interpreter.steps
    variables = [
        VariableSummary(name, value.type.value, value.size, format_preview(value, table))
        for name, value in interpreter.variables.items()
    ]
    explanations = [f"Begin with {variables[0].preview}.", *(explain_step(step, table) for step in steps)]
    previews = [None, *(build_result_preview(step, table, step is steps[-1]) for step in steps)]
    if error:
        return ProgramTrace(table, text, steps, error, explanations, variables, previews, "", None, None)
    final_value = steps[-1].result
    answer = (
        variables[-1].preview
        if final_value.type is ValueType.ROWS
        else format_answer(final_value.to_answer(table, MAX_ANSWER_ITEMS), final_value.size)
    )
    return ProgramTrace(
        table,
        text,
        steps,
        None,
        explanations,
        variables,
        previews,
        answer,
        find_emptying_step(steps),
        find_deciding_ambiguity(interpreter),
    )


def format_answer(items: Sequence[Item], total_count: int | None = None) -> str:
    """Format `items` on one line. `total_count` is the answer's length if `items` is only a prefix of it."""
    item_count = total_count or len(items)
    if items and isinstance(first_item := items[0], list):
        if item_count > 1:
            return f"A table of {item_count:,} rows"
        items, item_count = first_item, len(first_item)
    texts = [_format_item(item) for item in items[:MAX_ANSWER_ITEMS]]
    return join_items(texts, item_count) or "nothing"


def _format_item(item: Item) -> str:
    if isinstance(item, bool):
        return "Yes" if item else "No"
    return f"{item:.12g}" if isinstance(item, float) else " ".join(str(item).split())[:80] or "(an empty cell)"
