"""The options of a grammar node, each with the features that running it gives."""

from collections.abc import Iterator
from functools import lru_cache

from agents.mapo.synthesis import choice_features
from agents.mapo.synthesis.calls import ALL_ROWS_OPERAND, FunctionCall, Operand, OperandKind
from agents.mapo.synthesis.operands import ProgramPrefix, iterate_entities, iterate_operands, resolve_arguments
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.synthesis.vocabulary import Vocabulary
from engine.tables.language.functions import FUNCTIONS, Category, Function
from engine.tables.language.values import Value, get_operand_column
from engine.tables.model.columns import ValueType

# An option is its slot in the decoder's memory and four feature codes.
OPTION_SIZE = 5
type TokenOption = tuple[int, int, int, int, int]
# The type of a result and, if it can stand for a column, the type of that column.
type ResultKind = tuple[ValueType, ValueType | None]

# The features of an option on more rows than this come from the first rows of the table.
MAX_PROBED_ROWS, MIN_PROBED_ROWS = 2000, 50
HOP_FUNCTION = FUNCTIONS["hop"]
# The results of these tell columns apart. Those of the second set are described by the distinct values.
_PROBED_CATEGORIES = frozenset(
    [Category.LOOKUP, Category.FILTER, Category.EXTREME, Category.MODE, Category.SAME_VALUE, Category.DIFFERENCE]
)
_LOOKUP_CATEGORIES = frozenset([Category.SELECT, Category.GROUP])
_MULTI_ROW_CATEGORIES = frozenset([Category.EXTREME, Category.END_ROW])


@lru_cache(10_000)
def _list_well_typed_functions(
    vocabulary: Vocabulary, result_kinds: frozenset[ResultKind], column_types: frozenset[ValueType]
) -> list[Function]:
    """Return the functions for which each parameter has some operand of its type."""
    value_types = {value_type for value_type, _ in result_kinds}
    column_types |= {column_type for _, column_type in result_kinds if column_type}

    def is_well_typed(function: Function) -> bool:
        if function.category is Category.COMPARISON and value_types.isdisjoint(function.parameters[0].types):
            return False
        return all(
            parameter.accepts_constant
            or not (column_types if parameter.is_column else value_types).isdisjoint(parameter.types)
            for parameter in function.parameters
        )

    return list(filter(is_well_typed, vocabulary.functions))


def _list_functions(problem: SynthesisProblem, prefix: ProgramPrefix) -> list[Function]:
    vocabulary = problem.vocabulary
    if len(prefix.program) == vocabulary.max_expressions:
        return []
    if vocabulary.is_paper_language:
        return [
            function
            for function in vocabulary.functions
            if any(iterate_operands(problem, prefix, FunctionCall(function)))
        ]
    kinds = frozenset(
        (value.type, column.type if (column := get_operand_column(value)) else None) for value in prefix.results
    )
    return _list_well_typed_functions(vocabulary, kinds, problem.table_index.column_types)


def iterate_function_options(problem: SynthesisProblem, prefix: ProgramPrefix) -> Iterator[TokenOption]:
    vocabulary, last_result = problem.vocabulary, prefix.last_result
    has_rows = last_result.type is ValueType.ROWS
    is_single_row = has_rows and bool(prefix.program) and last_result.size == 1
    for function in _list_functions(problem, prefix):
        result_code = score_code = cue_code = 0
        is_entity_filter = function.is_filter and len(function.parameters) > 2
        if is_entity_filter and (has_rows or not vocabulary.is_paper_language):
            if indices := list(iterate_entities(problem, prefix, function)):
                best_score = max(problem.entity_scores[index] for index in indices)
                score_code = choice_features.encode_heuristic_score(problem, best_score)
                cue_code = choice_features.encode_cue_match(problem, function, indices)
        elif function.category is Category.ADJACENT_ROW and has_rows:
            result = function.run(problem.table_index.table, last_result)
            result_code = choice_features.encode_result(problem, result, last_result.rows)
        # These are redundant on a single row, and so can only begin a second operand.
        starts_branch = is_single_row and function.returns_rows and function.category in _MULTI_ROW_CATEGORIES
        trigger_code = choice_features.encode_trigger(problem, function, starts_branch)
        yield vocabulary.function_slots[function], result_code, score_code, trigger_code, cue_code


def build_operand_option(
    problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall, operand: Operand
) -> TokenOption:
    slot, (kind, index) = problem.get_operand_slot(operand, len(prefix.program)), operand
    if kind is OperandKind.COLUMN:
        return slot, *_encode_column(problem, prefix, call, index)
    if kind is OperandKind.ENTITY:
        return slot, *_encode_entity(problem, prefix, call, index)
    if kind is OperandKind.NUMBER or operand == ALL_ROWS_OPERAND or problem.vocabulary.is_paper_language:
        return slot, 0, 0, 0, 0
    value, is_unused = prefix.results[index], index in prefix.unused_indices and operand not in call.operands
    return slot, *choice_features.encode_variable(problem, value, prefix.program[index].function, is_unused), 0


def _get_input_rows(prefix: ProgramPrefix, call: FunctionCall) -> Value | None:
    """Return the first operand of `call` if it is rows of the table."""
    is_variable = call.operands and call.operands[0].kind is OperandKind.VARIABLE
    value = prefix.results[call.operands[0].position] if is_variable else None
    return value if value and value.type is ValueType.ROWS else None


def _encode_entity(
    problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall, entity_index: int
) -> tuple[int, int, int, int]:
    entity, function, result_code = problem.entities[entity_index], call.function, 0
    if (input_rows := _get_input_rows(prefix, call)) and function in entity.filters:
        rows = input_rows.rows
        results = (rows & column_filter.matching_rows for column_filter in entity.filters[function].values())
        result_code = choice_features.encode_filtered_rows(problem, min(results, key=(0, rows).__contains__), rows)
    return (
        result_code,
        choice_features.encode_heuristic_score(problem, problem.entity_scores[entity_index]),
        choice_features.encode_cue_match(problem, function, [entity_index]),
        choice_features.encode_entity_reuse(problem, entity, prefix.entity_word_mask),
    )


def _encode_column(
    problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall, column_index: int
) -> tuple[int, int, int, int]:
    function, input_rows, entity_index = call.function, _get_input_rows(prefix, call), call.entity_index
    entity = None if entity_index is None else problem.entities[entity_index]
    result_code = match_code = 0
    reuse_code = choice_features.encode_column_reuse(problem, prefix.program, column_index)
    if entity and function.is_filter:
        column_filter = entity.filters[function][column_index]
        match_code = choice_features.encode_filter_match(problem, function, column_filter)
        if input_rows:
            rows = input_rows.rows
            result_code = choice_features.encode_filtered_rows(problem, rows & column_filter.matching_rows, rows)
        if reuse_code == problem.feature_offsets["reuse"]:
            reuse_code = choice_features.encode_year_match(problem, entity, column_index)
    elif input_rows and (probe := _probe_column(problem, prefix, call, column_index)):
        result, rows = probe
        result_code = choice_features.encode_result(problem, result, rows)
        match_code = choice_features.encode_result_mention(problem, result, column_index) if result.column else 0
    header_code = choice_features.encode_header_match(problem, column_index, prefix.used_word_mask, entity)
    return result_code, match_code, reuse_code, header_code


def _probe_column(
    problem: SynthesisProblem, prefix: ProgramPrefix, call: FunctionCall, column_index: int
) -> tuple[Value, int] | None:
    """Return the result of `call` on the column and its input rows, or None if running it would tell nothing."""
    function, table_index = call.function, problem.table_index
    if len(call.operands) != len(function.parameters) - 1:
        return None
    if function.category in _LOOKUP_CATEGORIES:
        function = HOP_FUNCTION
    elif function.category not in _PROBED_CATEGORIES:
        return None
    operands = (*call.operands, Operand(OperandKind.COLUMN, column_index))
    arguments = resolve_arguments(problem, prefix.results, FunctionCall(function, operands))
    rows = prefix.results[call.operands[-1 if function.category is Category.DIFFERENCE else 0].position]
    if arguments is None:
        return None
    if rows.size > MAX_PROBED_ROWS and (sample := rows.rows % (1 << MAX_PROBED_ROWS)).bit_count() >= MIN_PROBED_ROWS:
        rows = arguments[0] = Value(ValueType.ROWS, sample)
    if call.operands != (ALL_ROWS_OPERAND,):
        return function.run(table_index.table, *arguments), rows.rows
    if (function, column_index) not in table_index.cached_results:
        table_index.cached_results[function, column_index] = function.run(table_index.table, *arguments)
    return table_index.cached_results[function, column_index], rows.rows
