"""Categorical features of the decoder's choices, computed by running them. The decoder embeds their codes."""

from collections.abc import Iterable

from agents.mapo.synthesis.calls import OperandKind, Program
from agents.mapo.synthesis.problem import MIN_SALIENT_ENTITY_SCORE, SynthesisProblem
from agents.mapo.synthesis.vocabulary import MAX_STACK_CODE, RESULT_KIND_COUNT
from agents.mapo.text.entities import FILTER_CONTAINS, FILTER_NOT_CONTAINS, ColumnFilter, Entity
from engine.tables.language.functions import Function
from engine.tables.language.signatures import CELL_TYPES
from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType
from engine.tables.model.row_sets import RowSet

_BLANK_TEXTS = {"", "-", "n/a", "?"}


def _bucket_count(count: int) -> int:
    return count if count < 3 else 3 if count < 6 else 4


def encode_filtered_rows(problem: SynthesisProblem, result: RowSet, input_rows: RowSet) -> int:
    count = result.bit_count()
    is_majority = count > 5 and 2 * count > input_rows.bit_count()
    return problem.feature_offsets["rows"] + (6 if result == input_rows else 5 if is_majority else _bucket_count(count))


def encode_result(problem: SynthesisProblem, result: Value, input_rows: RowSet) -> int:
    if result.type is ValueType.ROWS:
        return encode_filtered_rows(problem, result.rows, input_rows)
    if result.column is None:
        return problem.feature_offsets["cells"] + 6 * (result.items != (0.0,))
    texts, size = result.column.texts, result.size
    is_blank = texts and size == 1 and texts[result.column.codes[result.rows.bit_length() - 1]] in _BLANK_TEXTS
    return problem.feature_offsets["cells"] + (5 if is_blank else _bucket_count(size))


def encode_filter_match(problem: SynthesisProblem, function: Function, column_filter: ColumnFilter) -> int:
    if function.is_comparison:
        kind = 3 + (column_filter.matching_rows in (0, problem.table_index.all_rows.rows))
    elif function in (FILTER_CONTAINS, FILTER_NOT_CONTAINS):
        kind = 0
    else:
        kind = 1 + (column_filter.value.type is ValueType.TEXT)
    return problem.feature_offsets["match"] + 3 * kind + column_filter.match_quality


def encode_result_mention(problem: SynthesisProblem, result: Value, column_index: int) -> int:
    """Encode whether the question mentions the cells of `result`, as a choice between alternatives does."""
    entities = [entity for entity, rows in problem.mentioned_rows_by_column.get(column_index, ()) if rows & result.rows]
    if any(entity.is_list for entity in entities):
        return problem.feature_offsets["named"] + 3
    has_full_match = any(mention.full_matches for entity in entities for mention in entity.mentions)
    return problem.feature_offsets["named"] + bool(entities) + has_full_match


def encode_column_reuse(problem: SynthesisProblem, program: Program, column_index: int) -> int:
    columns, offset = problem.table_index.columns, problem.feature_offsets["reuse"]
    for call in reversed(program):
        for kind, index in call.operands:
            if kind is OperandKind.COLUMN and columns[index].index == columns[column_index].index:
                return offset + 1 + 2 * call.function.is_filter + (index == column_index)
    return offset


def encode_header_match(problem: SynthesisProblem, column_index: int, used_words: int, entity: Entity | None) -> int:
    """Encode whether the question has words of the header, and their position from `entity`: "more than 5 goals"."""
    source_index, offset = problem.table_index.columns[column_index].index, problem.feature_offsets["header"]
    header_words = problem.header_word_masks[source_index]
    if not header_words and (loose_words := problem.loose_header_masks[source_index]):
        is_adjacent = bool(entity and loose_words & (entity.word_mask << 1 | entity.word_mask >> 1 | entity.word_mask))
        return problem.feature_offsets["loose_header"] + (
            1 + is_adjacent if loose_words & ~used_words or is_adjacent else 0
        )
    if not (unused_words := header_words & ~used_words):
        return offset + bool(header_words)
    if entity is None:
        return offset + 2 + (problem.header_match_fractions[source_index] == 1)
    mask = entity.word_mask
    windows = (mask << 1, mask >> 1, mask << 2 | mask << 3, mask >> 2 | mask >> 3 | mask >> 4)
    return offset + 4 + next((index for index, window in enumerate(windows) if unused_words & window), 4)


def encode_heuristic_score(problem: SynthesisProblem, score: float) -> int:
    return problem.feature_offsets["score"] + (score > 0.5) + (score >= MIN_SALIENT_ENTITY_SCORE) + (score > 2.2)


def encode_trigger(problem: SynthesisProblem, function: Function, starts_branch: bool) -> int:
    return problem.feature_offsets["trigger"] + 2 * starts_branch + (function in problem.triggered_functions)


def encode_cue_match(problem: SynthesisProblem, function: Function, entity_indices: Iterable[int]) -> int:
    scores = (problem.entities[index].score_cue_match(function) for index in entity_indices)
    return problem.feature_offsets["cue"] + max(scores)


def encode_entity_reuse(problem: SynthesisProblem, entity: Entity, entity_words: int) -> int:
    if not entity.word_mask & entity_words:
        return 0
    return problem.feature_offsets["entity_reuse"] + bool(entity.coded_link)


def encode_year_match(problem: SynthesisProblem, entity: Entity, column_index: int) -> int:
    """2022 is a year if the column holds years, and an amount if it holds amounts."""
    has_dates = problem.table_index.columns[column_index].index in problem.table_index.date_column_indices
    return problem.feature_offsets["year"] + 2 * has_dates + bool(entity.quantity and entity.quantity.date)


def encode_unused_words(problem: SynthesisProblem, entity_words: int, used_words: int) -> int:
    """Encode how many of the question's entities and headers the program has not used yet."""
    header_count = len({words & ~used_words for words in problem.distinct_header_masks} - {0})
    entity_count = len(problem.find_unused_entities(entity_words))
    return problem.feature_offsets["unused"] + 3 * min(entity_count, 2) + min(header_count, 2)


def _classify_result(value: Value) -> int:
    """Return a number below RESULT_KIND_COUNT."""
    is_single = value.size == 1
    match value.type:
        case ValueType.ROWS:
            return 3 if value.is_sorted else min(value.size, 2)
        case ValueType.GROUPS:
            return 4 if not value.column else 5 if is_single else 6 + value.is_sorted
        case ValueType.AGGREGATE:
            return 8
        case ValueType.SELECTION:
            return 9
        case ValueType.COLUMN:
            return 10
        case ValueType.BOOLEAN:
            return 11
    return 12 + is_single


def encode_variable(
    problem: SynthesisProblem, value: Value, producer: Function, is_unused: bool
) -> tuple[int, int, int]:
    """Encode an earlier result as an operand: its size, its kind, and the function that made it."""
    offsets = problem.feature_offsets
    return (
        offsets["cells"] + _bucket_count(value.size),
        offsets["variable"] + RESULT_KIND_COUNT * is_unused + _classify_result(value),
        offsets["producer"] + problem.vocabulary.function_slots[producer],
    )


def encode_last_result(problem: SynthesisProblem, value: Value, unused_count: int) -> int:
    offsets = problem.feature_offsets
    if value.type is ValueType.ROWS and unused_count <= 2 and not value.is_sorted:
        return offsets["last_result"] + _bucket_count(value.size) + 5 * (unused_count == 2)
    if value.type in CELL_TYPES and unused_count == 1:
        return offsets["last_result"] + 10 + min(value.size, 3)
    return offsets["stack"] + RESULT_KIND_COUNT * (min(unused_count, MAX_STACK_CODE) - 1) + _classify_result(value)
