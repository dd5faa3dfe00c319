"""English descriptions of steps."""

from collections.abc import Callable, Sequence

from engine.pluralization import format_count
from engine.tables.language.aggregates import is_per_group
from engine.tables.language.derived_columns import get_column_title
from engine.tables.language.interpreter import Step
from engine.tables.language.previews import format_items, format_preview, join_items, truncate_text
from engine.tables.language.signatures import Category
from engine.tables.language.values import Argument, Value, get_cell_type, get_operand_column
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.table import Table

__all__ = ["explain_step", "find_emptying_step", "format_preview"]

MAX_DERIVED_TITLE_CHARACTERS = 60
# By a comparison's `direction` and `is_inclusive`, the phrase for numbers and the phrase for dates.
_COMPARISON_PHRASES = {
    (1, False): ("is more than", "is after"),
    (1, True): ("is at least", "is no earlier than"),
    (-1, False): ("is less than", "is before"),
    (-1, True): ("is at most", "is no later than"),
}
_PHRASES = {
    "filter_in": "contains",
    "filter_!in": "does not contain",
    "filter_starts": "starts with",
    "filter_ends": "ends with",
    "filter_blank": "is blank",
    "filter_!blank": "is not blank",
}
# By `direction`, the word for numbers and the word for dates.
_EXTREME_WORDS = {1: ("highest", "latest"), -1: ("lowest", "earliest")}
# Formatted with the arguments after the first.
_AGGREGATE_PHRASES = {
    "count": "Counted the rows",
    "sum": "Added up {}",
    "average": "Averaged {}",
    "count_distinct": "Counted the different values of {}",
    "median": "Found the median of {}",
    "stdev": "Found the standard deviation of {}",
    "range": "Found the range of {}",
    "percentile": "Found percentile {} of {}",
    "correlation": "Found the correlation of {} and {}",
}
_ARITHMETIC_PHRASES = {
    "add": "Added {0} and {1}",
    "subtract": "Subtracted {1} from {0}",
    "multiply": "Multiplied {0} by {1}",
    "divide": "Divided {0} by {1}",
    "percent": "Took {0} as a percentage of {1}",
    "percent_change": "Took the percent change from {0} to {1}",
}
# For lists, and for Booleans.
_SET_PHRASES = {
    "or": ("in {} or in {}", "Checked whether {} or {} is yes"),
    "and": ("in both {} and {}", "Checked whether both {} and {} are yes"),
    "except": ("in {} but not in {}", "Checked whether {} is yes and {} is no"),
}


def explain_step(step: Step, table: Table) -> str:
    """Return one sentence that describes what `step` did."""
    if explain := _VALUE_EXPLAINERS.get(step.function.category):
        return f"{explain(step)}: {format_preview(step.result, table)}."
    source = _get_source(step)
    if step.function.category is Category.COUNT and source.type is not ValueType.GROUPS:
        return f"Counted {_format_size(source)}."
    if not source.size:
        return f"Had no {_get_noun(source)}s to work on, so found nothing."
    if step.function.returns_rows:
        return _explain_row_step(step, table)
    if step.function.category is Category.GROUP:
        keys = " and ".join(map(_describe_operand, step.arguments[1:5]))
        return f"Grouped {_format_size(source)} by {keys}, into {_format_size(step.result)}."
    if step.function.category is Category.DIFFERENCE:
        return _explain_difference(step, table)
    return _explain_reading(step, table)


def _explain_row_step(step: Step, table: Table) -> str:
    function, result, source = step.function, step.result, _get_source(step)
    kept = f"Kept {f'{result.size:,}' if result.size else 'none'} of {_format_size(source)}"
    column, is_upward = step.arguments[-1], function.direction < 0
    if not isinstance(column, TypedColumn):
        preview = format_preview(result, table)
        if function.category is Category.END_ROW:
            return f"{kept}: the {'top' if is_upward else 'bottom'} one, {preview}."
        if function.category is Category.POSITION:
            position = ("number", "the last", "the first")[function.direction]
            return f"{kept}: {position} {_describe_operand(column)} in their present order."
        each = "" if source.size == 1 else "each of "
        neighbor = f"row {'above' if is_upward else 'below'} {each}{_describe_rows(source)}"
        return f"Moved to the {neighbor}: {preview}." if result.size else f"There is no {neighbor}."
    title, is_date = _describe_operand(column), column.type is ValueType.DATE
    if function.is_filter:
        return f"{kept}: those where {title} {_describe_condition(step, column)}."
    if function.category is Category.SORT:
        return f"Sorted {_format_size(source)} by {title}, {'ascending' if is_upward else 'descending'}."
    if not source.rows & source.align_column(column).non_null_rows:
        return _explain_missing_values(source, column)
    if function.category is Category.SAME_VALUE:
        others = format_count(result.size, "other row") if result.size else "no other row"
        return f"Found {others} with the same {title} as {_describe_rows(source)}."
    extreme = _EXTREME_WORDS[function.direction][is_date]
    if function.category is Category.RANK:
        return f"{kept}: those with the {extreme} {title}, in that order."
    value = Value(column.type, result.rows & -result.rows, source.align_column(column))
    return f"{kept}: where {title} is {extreme}, at {format_preview(value, table)}."


def _explain_missing_values(source: Value, column: TypedColumn) -> str:
    kind = {ValueType.DATE: "date", ValueType.NUMBER: "number"}.get(column.type, "value")
    return f"Found nothing, since {_describe_operand(column)} has no {kind} in {_describe_rows(source)}."


def _explain_difference(step: Step, table: Table) -> str:
    left, right, column = step.arguments
    assert isinstance(left, Value) and isinstance(right, Value) and isinstance(column, TypedColumn)  # noqa: PT018
    title = _describe_operand(column)
    if not step.result.size:
        return f"Found no difference, since each side must have exactly one value of {title}."
    operands = f"{_describe_rows(left)} and {_describe_rows(right)}"
    return f"Took the difference in {title} between {operands}: {_format_result(step, column, table)}."


def _format_result(step: Step, column: TypedColumn, table: Table) -> str:
    has_unit = column.scale.label and step.function.name not in ("count_distinct", "correlation")
    unit = f" ({column.scale.label})" if has_unit and step.result.type is ValueType.AGGREGATE else ""
    return format_preview(step.result, table) + (unit if step.result.size else "")


def _explain_reading(step: Step, table: Table) -> str:
    """Explain a step that reads cells or aggregates them."""
    function, source = step.function, _get_source(step)
    columns = [argument for argument in step.arguments if isinstance(argument, TypedColumn)]
    is_grouped = step.result.type is ValueType.GROUPS and is_per_group(source, *columns)
    scope = f"{'each of ' if is_grouped and source.size > 1 else ''}{_format_size(source)}"
    preview = _format_result(step, columns[-1], table) if columns else format_preview(step.result, table)
    if function.name == "share":
        return f"Found the percentage of rows that are in {step.argument_tokens[1]}, in {scope}: {preview}."
    operands = list(map(_describe_operand, step.arguments[1:5]))
    if function.category is Category.SELECT:
        return f"Read {join_items(operands, len(columns))} from {scope}: {preview}."
    if not step.result.size and not source.rows & source.align_column(columns[-1]).non_null_rows:
        return _explain_missing_values(source, columns[-1])
    match function.category:
        case Category.LOOKUP:
            return f"Read {operands[0]} from {scope}: {preview}."
        case Category.MODE:
            return f"Found the most frequent {operands[0]} in {scope}: {preview}."
        case Category.EXTREME:
            extreme = _EXTREME_WORDS[function.direction][columns[0].type is ValueType.DATE]
            return f"Found the {extreme} {operands[0]} in {scope}: {preview}."
    phrase = _AGGREGATE_PHRASES[function.name].format(*operands)
    if is_grouped or function.category is not Category.AGGREGATE:
        return f"{phrase} in {scope}: {preview}."
    used = source._replace(rows=source.rows & columns[0].non_null_rows)
    qualifiers = f", leaving out {source.size - used.size:,} with no number" if used.size < source.size else ""
    if columns[0].source.deduplicate_merged_rows(used.rows) != used.rows:
        qualifiers += ", counting each merged cell once"
    return f"{phrase} over {_format_size(used)}{qualifiers}: {preview}."


def _explain_arithmetic(step: Step) -> str:
    phrase = _ARITHMETIC_PHRASES[step.function.name].format(*map(_describe_operand, step.arguments))
    scope = {ValueType.COLUMN: " in each row", ValueType.GROUPS: " in each group"}.get(step.result.type, "")
    return phrase + scope + (", in days" if get_cell_type(step.arguments[0]) is ValueType.DATE else "")


def _explain_set_operation(step: Step) -> str:
    phrase, boolean_phrase = _SET_PHRASES[step.function.name]
    if step.result.type is ValueType.BOOLEAN:
        return boolean_phrase.format(*step.argument_tokens)
    return f"Took the {_get_noun(step.result)}s that are {phrase.format(*step.argument_tokens)}"


def _explain_comparison(step: Step) -> str:
    left, right = (_describe_values(step, index) for index in range(2))
    return f"Checked whether {left} {_get_comparison_phrase(step, step.arguments[0])} {right}"


def _explain_predicate(step: Step) -> str:
    noun, tokens = _get_noun(_get_source(step)), step.argument_tokens
    if step.function.name == "not":
        return f"Took the opposite of {tokens[0]}"
    if step.function.name == "any":
        return f"Checked whether {tokens[0]} has any {noun}"
    return f"Checked whether every {noun} of {tokens[0]} is in {tokens[1]}"


_VALUE_EXPLAINERS: dict[Category, Callable[[Step], str]] = {
    Category.ARITHMETIC: _explain_arithmetic,
    Category.SET: _explain_set_operation,
    Category.COMPARISON: _explain_comparison,
    Category.PREDICATE: _explain_predicate,
    Category.COMBINE: lambda step: f"Put {len(step.arguments)} values in one row",
    Category.DATE_PART: lambda step: f"Took the {_describe_operand(step.result)} in each row",
}


def find_emptying_step(steps: Sequence[Step]) -> Step | None:
    """If the last result is empty, return the step among its inputs that gave an empty result for non-empty input."""
    if not steps or steps[-1].result.size:
        return None
    cause = steps[-1]
    while empty_input := next((step for step in cause.inputs if step and not step.result.size), None):
        cause = empty_input
    return cause


def _get_comparison_phrase(step: Step, operand: Argument) -> str:
    function = step.function
    if function.direction:
        return _COMPARISON_PHRASES[function.direction, function.is_inclusive][get_cell_type(operand) is ValueType.DATE]
    return _PHRASES.get(function.name, "is not" if function.is_negated else "is")


def _describe_condition(step: Step, column: TypedColumn) -> str:
    phrase, values = _get_comparison_phrase(step, column), step.arguments[1]
    if len(step.arguments) == 2:
        return phrase
    if isinstance(values, TypedColumn) or get_operand_column(values):
        return f"{phrase} {_describe_operand(values)}"
    if not values.size:
        return f"{phrase} a value from {step.argument_tokens[1]}, which is empty"
    if values.size > 1:
        return f"{phrase} {'any' if values.type is ValueType.TEXT else 'all'} of {_describe_operand(values)}"
    label = "" if values.literals or values.column else column.scale.label
    return f"{phrase} {_describe_values(step, 1)}{f' ({label})' if label else ''}"


def _describe_values(step: Step, index: int) -> str:
    """A text constant is stored folded, so its source text is displayed."""
    token, value = step.argument_tokens[index], step.arguments[index]
    is_text_constant = token.startswith("[") and value.type is ValueType.TEXT
    return truncate_text(token[1:-1]) if is_text_constant else _describe_operand(value)


def _describe_operand(argument: Argument) -> str:
    if column := get_operand_column(argument):
        title = get_column_title(column)
        return truncate_text(title, MAX_DERIVED_TITLE_CHARACTERS) if column.index < 0 else truncate_text(title)
    assert isinstance(argument, Value)
    return join_items(format_items(argument), argument.size) if argument.size else "nothing"


def _get_noun(value: Value) -> str:
    return {ValueType.ROWS: "row", ValueType.SELECTION: "row", ValueType.GROUPS: "group"}.get(value.type, "value")


def _format_size(value: Value) -> str:
    return format_count(value.size, _get_noun(value))


def _describe_rows(rows: Value) -> str:
    return f"row {rows.rows.bit_length()}" if rows.size == 1 and not rows.grouping else f"the {_format_size(rows)}"


def _get_source(step: Step) -> Value:
    source = step.arguments[0]
    assert isinstance(source, Value)
    return source
