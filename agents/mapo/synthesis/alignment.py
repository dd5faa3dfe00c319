"""Finds the decoder's programs for a program's text. Each constant must come from an entity of the question."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from agents.mapo.synthesis.calls import IMPLIED_NUMBERS, FunctionCall, Operand, OperandKind
from agents.mapo.synthesis.grammar import GrammarNode
from agents.mapo.synthesis.operands import resolve_arguments
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.entities import FILTER_CONTAINS, FILTER_EQUAL, FILTER_NOT_CONTAINS, FILTER_NOT_EQUAL
from engine.errors import InputError
from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.interpreter import ALL_ROWS, Step, run_program
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn

MAX_TRIED_PROGRAMS, MAX_ALIGNED_PROGRAMS = 12, 3
# One of these can replace another that keeps the same rows.
_MATCH_FILTERS = FILTER_EQUAL, FILTER_CONTAINS, FILTER_NOT_EQUAL, FILTER_NOT_CONTAINS
_UPPER_FILTERS = FUNCTIONS["filter_<"], FUNCTIONS["filter_<="]


def find_program_leaf(root: GrammarNode, problem: SynthesisProblem, text: str) -> GrammarNode | None:
    """Return the leaf of the program `text` or of an equivalent, or None if the grammar cannot write it."""
    return next(iterate_program_leaves(root, problem, text), None)


def iterate_program_leaves(root: GrammarNode, problem: SynthesisProblem, text: str) -> Iterator[GrammarNode]:
    """There are several if the question gives a constant in several ways."""
    try:
        steps = run_program(problem.table_index.table, text).steps
    except InputError:
        return
    results = [*(step.result for step in steps), problem.table_index.all_rows]
    programs = islice(product(*(_align_step(problem, results, step) for step in steps)), MAX_TRIED_PROGRAMS)
    leaves = (root.find_leaf_by_program(problem, program) for program in programs)
    yield from islice(filter(None, leaves), MAX_ALIGNED_PROGRAMS)


def _list_operands(problem: SynthesisProblem, step: Step, position: int) -> list[Operand]:
    token, argument, table_index = step.argument_tokens[position], step.arguments[position], problem.table_index
    if token.startswith("["):
        numbers = (Operand(OperandKind.NUMBER, index) for index in range(len(IMPLIED_NUMBERS)))
        return [*(Operand(OperandKind.ENTITY, index) for index in range(len(problem.entities))), *numbers]
    if not (token.startswith("r.") and isinstance(argument, TypedColumn)):
        return [Operand(OperandKind.VARIABLE, -1 if token == ALL_ROWS else int(token[1:]))]
    has_constant = step.function.is_filter and step.argument_tokens[1].startswith("[")
    indices = range(len(table_index.columns)) if has_constant else table_index.list_candidate_columns(step.function)
    same_source = [index for index in indices if table_index.columns[index].index == argument.index]
    same_source.sort(key=lambda index: table_index.columns[index].token != token)
    return [Operand(OperandKind.COLUMN, index) for index in same_source[: None if has_constant else 1]]


def _align_step(problem: SynthesisProblem, results: Sequence[Value], step: Step) -> list[FunctionCall]:
    """Return the calls that are closest to `step`, among those with its result."""
    choices = [_list_operands(problem, step, position) for position in range(len(step.arguments))]
    position = next((index for index, token in enumerate(step.argument_tokens) if token.startswith("[")), None)
    if position is None:
        return [FunctionCall(step.function, operands) for operands in product(*choices)]
    calls_by_rank: dict[tuple[bool, ...], list[FunctionCall]] = {}
    functions = next((group for group in (_MATCH_FILTERS, _UPPER_FILTERS) if step.function in group), [step.function])
    for function in functions:
        for operands in product(*choices):
            call = FunctionCall(function, operands)
            # "The 1990s" gives < 2000, which a program may have as <= 1999.
            bound_filters = () if call.entity_index is None else problem.entities[call.entity_index].bound_filters
            if function in _UPPER_FILTERS and function not in (bound_filters or [step.function]):
                continue
            arguments = resolve_arguments(problem, results, call)
            if arguments is None or function.find_type_error(*arguments):
                continue
            if function.takes_column and arguments[-1].type not in function.parameters[-1].types:
                continue
            actual, expected = arguments[position], step.arguments[position]
            assert isinstance(actual, Value)
            assert isinstance(expected, Value)
            is_implied = operands[position].kind is OperandKind.NUMBER
            is_same = function is step.function and set(actual.items) == set(expected.items)
            if function.is_filter:
                rows = function.run(problem.table_index.table, *arguments).rows
                if rows != step.result.rows or not (is_same or (rows and not is_implied)):
                    continue
            elif not is_same:
                continue
            has_other_column = call.column_index is not None and arguments[-1] is not step.arguments[-1]
            rank = is_implied, not is_same, function is not step.function, has_other_column
            calls_by_rank.setdefault(rank, []).append(call)
    return calls_by_rank[min(calls_by_rank)] if calls_by_rank else []
