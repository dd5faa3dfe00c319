"""Detects answers that depend on a tie, which the question did not foresee."""

from collections.abc import Iterator

from engine.tables.language.functions import FUNCTIONS, Category
from engine.tables.language.interpreter import Interpreter, Step
from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType

_OUTPUT_CATEGORIES = Category.LOOKUP, Category.SELECT


def check_ties(run: Interpreter) -> Iterator[str]:
    last_step = run.steps[-1]
    source = last_step.inputs[0] if last_step.function.category in _OUTPUT_CATEGORIES else None
    if source and source.function.category is Category.EXTREME and source.result.size > 1 and last_step.result.size > 1:
        yield f"{source.result.size} rows or groups are tied in {source.function.name}."
    for step in run.steps:
        if _cuts_through_tie(run, step):
            yield f"There is a tie where {step.function.name} stops, so the answer depends on the order of the rows."


def _cuts_through_tie(run: Interpreter, step: Step) -> bool:
    """Whether `step` takes rows by rank, and leaves out one that has the same key as the last that it takes."""
    source = step.inputs[0]
    if step.function.category is Category.RANK:
        key, sort = step.arguments[-1], FUNCTIONS["sort_desc" if step.function.direction > 0 else "sort_asc"]
        rows = sort.run(run.table, step.arguments[0], key)
    elif step.function.name in ("head", "nth") and source and source.function.category is Category.SORT:
        key, rows = source.arguments[-1], source.result
    else:
        return False
    limit, outputs = step.arguments[1], run.steps[-1].arguments[1:]
    assert isinstance(limit, Value)
    # Tied rows have the same key, so an answer that is made of keys is the same in any order.
    if len(outputs) == 1 and outputs[0] is key:
        return False
    count = int(limit.get_numbers()[0])
    leading_rows = FUNCTIONS["head"].run(run.table, rows, Value(ValueType.NUMBER, items=(count + 1.0,)))
    keys = FUNCTIONS["select"].run(run.table, leading_rows, key).to_answer(run.table)
    neighbors = keys[count:] + keys[max(0, count - 2) : count - 1] * (step.function.name == "nth")
    return 0 < count <= len(keys) and keys[count - 1] in neighbors
