"""The operands that may come next in a call, and their values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agents.mapo.synthesis.calls import ALL_ROWS_OPERAND, IMPLIED_NUMBERS, FunctionCall, Operand, OperandKind, Program
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.synthesis.vocabulary import MAX_PAPER_EXPRESSIONS
from engine.tables.language.binding import accepts_variable, find_reference
from engine.tables.language.functions import FUNCTIONS, Argument, Category, Function, Parameter
from engine.tables.language.values import Value, get_cell_type, get_operand_column
from engine.tables.model.columns import TypedColumn, ValueType

VARIABLE, ENTITY, COLUMN, NUMBER = OperandKind
DIFF_FUNCTION = FUNCTIONS["diff"]
MAX_OPERANDS = 9
# Beyond the paper's language, code assist applies only to these: a question may ask for the sum of one row.
_ASSISTED_CATEGORIES = frozenset(
    [Category.LOOKUP, Category.END_ROW, Category.ADJACENT_ROW, Category.SAME_VALUE, Category.DIFFERENCE]
)


class ProgramPrefix(NamedTuple):
    program: Program
    # The result of each expression, followed by all rows, so that index -1 is ALL_ROWS_OPERAND.
    results: tuple[Value, ...]
    # The indices of the results that no expression has taken yet.
    unused_indices: tuple[int, ...] = ()
    # The expression being written, if any.
    current_call: FunctionCall | None = None
    # The question's words used as entities, and those used as entities or headers.
    entity_word_mask: int = 0
    used_word_mask: int = 0
    is_complete: bool = False

    @property
    def last_result(self) -> Value:
        return self.results[len(self.program) - 1]


def resolve_arguments(problem: SynthesisProblem, results: Sequence[Value], call: FunctionCall) -> list[Argument] | None:
    """Return the arguments of `Function.run`, or None if the constant has no value of the type that it needs."""
    function, columns = call.function, problem.table_index.columns
    arguments: list[Argument] = []
    constant_position = None
    for position, (kind, index) in enumerate(call.operands):
        if kind is VARIABLE:
            parameter, value = function.get_parameter(position), results[index]
            arguments.append(value.column if parameter and parameter.is_column and value.column else value)
        elif kind is COLUMN:
            arguments.append(columns[index])
        else:
            constant_position = position
            arguments.append(Value(ValueType.NUMBER, items=(IMPLIED_NUMBERS[index] if kind is NUMBER else 0.0,)))
    if constant_position is None:
        return arguments
    kind, index = call.operands[constant_position]
    if kind is NUMBER:
        return arguments
    entity = problem.entities[index]
    if function.is_filter and call.column_index is not None:
        column_filter = entity.filters.get(function, {}).get(call.column_index)
        constant = column_filter.value if column_filter else None
    elif reference := find_reference(function, arguments, constant_position):
        column = reference if isinstance(reference, TypedColumn) else reference.column
        constant = entity.get_constant(get_cell_type(reference), column)
    else:
        constant = entity.get_constant(ValueType.NUMBER)
    return [*arguments[:constant_position], constant, *arguments[constant_position + 1 :]] if constant else None


def iterate_operands(problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall) -> Iterator[Operand]:
    """Yield the operands that may follow those of `call`."""
    function, position = call.function, len(call.operands)
    parameter = function.get_parameter(position)
    if parameter is None or position == MAX_OPERANDS:
        return
    is_last, is_paper = position >= len(function.parameters) - 1, problem.vocabulary.is_paper_language
    for operand in _iterate_candidates(problem, prefix, call, parameter):
        extended = FunctionCall(function, (*call.operands, operand))
        if is_last:
            if _is_valid_call(problem, prefix, extended):
                yield operand
        elif not is_paper or any(iterate_operands(problem, prefix, extended)):
            yield operand


def _iterate_candidates(
    problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall, parameter: Parameter
) -> Iterator[Operand]:
    function, is_paper = call.function, problem.vocabulary.is_paper_language
    indices = _list_paper_variables(problem, prefix, call) if is_paper else _list_variables(prefix, call, parameter)
    yield from (Operand(VARIABLE, index) for index in indices)
    # A comparison of two single values has its constant second.
    takes_constant = parameter.accepts_constant and (call.operands or function.category is not Category.COMPARISON)
    if takes_constant and not any(operand.is_constant for operand in call.operands) and not (is_paper and indices):
        yield from (Operand(ENTITY, index) for index in iterate_entities(problem, prefix, function))
        if not is_paper and (ValueType.NUMBER in parameter.types or not parameter.types):
            yield from (Operand(NUMBER, index) for index in range(len(IMPLIED_NUMBERS)))
    if function.is_filter and parameter.is_column and (entity_index := call.entity_index) is not None:
        yield from (Operand(COLUMN, index) for index in problem.entities[entity_index].filters.get(function, ()))
    elif parameter.is_column or (parameter.accepts_column and not is_paper):
        columns = problem.table_index.columns
        used = {columns[index].index for index in call.column_indices}
        for index in problem.table_index.list_candidate_columns(function):
            if columns[index].index not in used and (parameter.is_column or columns[index].type is not ValueType.TEXT):
                yield Operand(COLUMN, index)


def iterate_entities(problem: SynthesisProblem, prefix: ProgramPrefix, function: Function) -> Iterator[int]:
    """Yield the indices of the entities that could be the constant of `function`."""
    computed = [column for column in map(get_operand_column, prefix.results) if column] if function.is_filter else []
    for index, entity in enumerate(problem.entities):
        # The words of a candidate may be the wrong ones, so they exclude nothing.
        is_reusable = entity.coded_link or entity.bound_filters or _has_branch(problem, prefix)
        is_reusable = is_reusable or bool(entity.quantity and problem.has_shared_numbers)
        if entity.word_mask & prefix.entity_word_mask and not is_reusable:
            continue
        if function.is_filter:
            types = function.parameters[-1].types
            if entity.bound_filters and function not in entity.bound_filters:
                continue
            if function in entity.filters or any(
                column.type in types and entity.get_constant(column.type, column) for column in computed
            ):
                yield index
        elif (entity.quantity and not entity.bound_filters) or (
            function.category is Category.COMPARISON and not function.direction
        ):
            yield index


def _has_branch(problem: SynthesisProblem, prefix: ProgramPrefix) -> bool:
    """Whether a result is waiting for a second operand, which may repeat a condition of the first."""
    return len(prefix.unused_indices) > 1 and not problem.vocabulary.is_paper_language


def _list_variables(prefix: ProgramPrefix, call: FunctionCall, parameter: Parameter) -> list[int]:
    """Return the indices of the results that fit `parameter`, latest first, and then -1 if all rows do."""
    return [
        index
        for index in range(len(prefix.program) - 1, -2, -1)
        if accepts_variable(parameter, prefix.results[index])
        and (parameter.is_column or (VARIABLE, index) not in call.operands[:1] or call.function.is_filter)
        and (VARIABLE, index) not in call.operands[1:]
    ]


def _list_paper_variables(problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall) -> list[int]:
    """A program is a stack: an expression takes the last result, and only a diff reaches back to the one before."""
    function, position, length = call.function, len(call.operands), len(prefix.program)
    last_result, has_operand = prefix.last_result, len(prefix.unused_indices) > 1
    has_rows = last_result.type is ValueType.ROWS
    if function is DIFF_FUNCTION:
        return list(prefix.unused_indices[position : position + 1]) if has_operand else []
    if position:
        return [length - 1] if position == 1 and function.is_filter and not has_rows else []
    if not function.returns_rows:
        return [length - 1] if has_rows and not has_operand else []
    if length > MAX_PAPER_EXPRESSIONS - 2 or not last_result.rows:
        return []
    if not has_rows:
        is_bound = function.is_filter and (last_result.size == 1 or not function.is_comparison)
        return [ALL_ROWS_OPERAND.position] if is_bound else []
    can_branch = length and last_result.size == 1 and not has_operand
    if can_branch and problem.table_index.list_candidate_columns(DIFF_FUNCTION):
        return [length - 1, ALL_ROWS_OPERAND.position]
    return [length - 1]


def _is_valid_call(problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall) -> bool:
    """Type checks and code assist, except that a filter on an entity may keep no row: a count can be 0."""
    function, operands = call.function, call.operands
    is_assisted = problem.vocabulary.is_paper_language or function.category in _ASSISTED_CATEGORIES
    if operands[0].kind is VARIABLE and prefix.results[operands[0].position].type is ValueType.ROWS:
        is_entity_filter = function.is_filter and operands[1].kind is ENTITY
        is_plain = not is_assisted and len(operands) == 2
        if operands[-1].kind is COLUMN and (is_entity_filter or is_plain):
            return True
    arguments = resolve_arguments(problem, prefix.results, call)
    if arguments is None or function.find_type_error(*arguments):
        return False
    return not is_assisted or bool(function.is_useful(problem.table_index.table, *arguments))
