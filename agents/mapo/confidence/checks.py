"""Confidence checks, which apply regardless of the model's probability."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from agents.mapo.confidence.ties import check_ties
from agents.mapo.confidence.unmatched_names import compute_matched_word_mask, find_unmatched_names
from agents.mapo.models.parser import ParseResult
from agents.mapo.synthesis.calls import OperandKind
from agents.mapo.text.coded_values import CodeKind
from agents.mapo.text.directions import COMPARATIVES, SUPERLATIVES, Scale, get_scale
from agents.mapo.text.entities import FILTER_EQUAL
from agents.mapo.text.tokenization import OPERATOR_WORDS, WORD_CLASSES, list_word_indices
from engine.tables.language.ambiguity import find_deciding_ambiguity
from engine.tables.language.functions import FUNCTIONS, Category
from engine.tables.language.interpreter import Interpreter, run_program
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import to_indices

# The minimum fraction of English words among those that match nothing in the table.
MIN_ENGLISH_FRACTION = 0.6
# An English question of this many unmatched words has a stop word.
MIN_WORDS_WITH_STOP_WORD = 4
# Of the coverage classifier.
MIN_UNACCOUNTED_PROBABILITY, MIN_UNACCOUNTED_QUALIFIER_PROBABILITY = 0.5, 0.1
# A word at least this similar to a header or to the table's title is another name for it.
MIN_SYNONYM_SIMILARITY, MIN_SUBJECT_SIMILARITY = 0.7, 0.6
# An adjective such as "tallest" names a header that is at least this similar.
MIN_DEGREE_SIMILARITY = 0.35
MIN_FLAG_SIMILARITY = 0.5
# With one of these, "first" and "last" refer to the order of the rows.
ORDER_WORDS = "list", "listed", "table", "chart", "row"
ROW_WORDS = "rows", "records", "entries"
UNSIGNED_DIFFERENCE = "The program's difference has no sign, and the answer may be negative."
# A verb or adjective that is graded by another word, as in "earns the most" and "least expensive".
_GRADED_WORD = re.compile(
    r"\w+ (?:the (?:most|least)|more than|less than)\b|(?:(?<=most )|(?<=least ))\w+(?:ive|ous|ly|ed)\b"
)
_MEASURING_CATEGORIES = Category.AGGREGATE, Category.STATISTIC, Category.EXTREME, Category.RANK, Category.DIFFERENCE


def find_low_confidence_reasons(parse: ParseResult) -> list[str]:
    """Return sentences for the user. An answer with any is not confident. `parse` must have a candidate."""
    if not _is_english(parse):
        return ["The question does not seem to be in English, the only language that the model knows."]
    problem, best = parse.example.problem, parse.candidates[0]
    run, names = (
        run_program(problem.table_index.table, problem.format_program(best.program)),
        find_unmatched_names(parse),
    )
    reasons = [f"Nothing in the table matches “{name}”." for name in names]
    if phrases := [f"“{phrase}”" for phrase in list_unaccounted_phrases(parse) if phrase not in names]:
        reasons.append(f"The program does not account for {', '.join(phrases)}.")
    reasons += [*_check_difference_sign(parse, run), *_check_numerals(parse, run), *_check_unit_filters(run)]
    reasons += [*_check_measured_columns(parse), *_check_cues(parse), *_check_repeated_numbers(parse, run)]
    reasons += [*_check_counted_subject(parse), *_check_flags(parse), *_check_rows(parse, run), *check_ties(run)]
    reasons += [*_check_extremes(parse), *_check_disjunction(parse)]
    if ambiguity := find_deciding_ambiguity(run):
        reasons.append(ambiguity.format_description(run.table))
    if not any(str(item).strip() for item in best.answer):
        reasons.append("The answer is empty.")
    return list(dict.fromkeys(reasons))


def list_unaccounted_phrases(parse: ParseResult) -> list[str]:
    """Return the runs of words that the coverage classifier rejects, as typed."""
    problem, phrases = parse.example.problem, []
    probabilities = np.array(parse.unaccounted_probabilities)
    matched = compute_matched_word_mask(parse)
    for index, word in enumerate(problem.words):
        # The classifier knows nothing about a word that the text encoder does not know.
        is_known = parse.example.inputs.is_in_vocabulary[index] or word.text in OPERATOR_WORDS
        probabilities[index] += word.text.isalpha() and not (is_known or matched >> index & 1)
    qualifier_indices = _list_qualifier_indices(parse, matched)
    probabilities[qualifier_indices] *= MIN_UNACCOUNTED_PROBABILITY / MIN_UNACCOUNTED_QUALIFIER_PROBABILITY
    probabilities[list_word_indices(problem.title_word_mask)] = 0
    if problem.similarities:
        probabilities[problem.similarities.title >= MIN_SUBJECT_SIMILARITY] = 0
    pairs = zip(problem.words, probabilities, strict=True)
    for is_unaccounted, group in groupby(pairs, lambda pair: pair[1] >= MIN_UNACCOUNTED_PROBABILITY):
        if is_unaccounted:
            words = [word for word, _ in group]
            phrases.append(problem.question[words[0].start : words[-1].end])
    return list(dict.fromkeys(phrases))


def _list_qualifier_indices(parse: ParseResult, matched_mask: int) -> list[int]:
    """Return the unmatched words that modify an operand, as in "daily charge" and "discharged in 2022"."""
    problem, operand_mask, number_mask = parse.example.problem, 0, 0
    for call in parse.candidates[0].program:
        is_measured = call.function.category in _MEASURING_CATEGORIES and call.column_index is not None
        operand_mask |= problem.get_operand_word_mask(call.operands[-1]) * is_measured
        if call.function.is_filter and call.entity_index is not None and call.column_index is not None:
            entity = problem.entities[call.entity_index]
            is_unnamed = entity.quantity and not problem.get_operand_word_mask(call.operands[-1])
            number_mask |= entity.word_mask * bool(is_unnamed)
    stop_mask = sum(word.is_stop_word << index for index, word in enumerate(problem.words))
    mask = (operand_mask | number_mask | (number_mask >> 1 & stop_mask)) >> 1 & ~(matched_mask | stop_mask)
    return [index for index in list_word_indices(mask) if not problem.words[index].matches_cues(OPERATOR_WORDS)]


def _check_measured_columns(parse: ParseResult) -> Iterator[str]:
    """Check that each measured column is named: asked for a missing "profit", the model sums the nearest numbers."""
    problem = parse.example.problem
    is_degree = [
        word.text in COMPARATIVES
        or word.text in SUPERLATIVES
        or word.matches_cues(frozenset(["-est"]))
        or bool(_GRADED_WORD.match(problem.question.lower(), word.start))
        for word in problem.words
    ]
    for call in parse.candidates[0].program:
        if call.column_index is None or call.function.is_filter or call.function.category not in _MEASURING_CATEGORIES:
            continue
        column = problem.table_index.columns[call.column_index]
        link, scale = problem.header_links[column.index], get_scale(problem.table_index, column)
        if (
            column.type is not ValueType.NUMBER
            or link.word_mask
            or link.abbreviation_mask
            or scale in (Scale.DATE, Scale.RANK)
        ):
            continue
        minimums = np.where(is_degree, MIN_DEGREE_SIMILARITY, MIN_SYNONYM_SIMILARITY)
        if not (problem.similarities and (problem.similarities.headers[column.index] >= minimums).any()):
            yield f"No word of the question names the column {column.source.header}."


def _check_counted_subject(parse: ParseResult) -> Iterator[str]:
    """A count of all rows answers "how many customers" only if the rows are customers."""
    problem, program = parse.example.problem, parse.candidates[0].program
    if len(program) > 1 or program[0].function.category is not Category.COUNT or not problem.similarities:
        return
    similarity = np.max([problem.similarities.title, *problem.similarities.headers.values()], 0)
    similarity[list_word_indices(problem.title_word_mask | problem.any_header_word_mask)] = 1
    nouns = {
        word.text: similarity[index]
        for index, word in enumerate(problem.words)
        if not (word.is_stop_word or word.text in OPERATOR_WORDS)
    }
    if nouns and max(nouns.values()) < MIN_SUBJECT_SIMILARITY and nouns.keys().isdisjoint(ROW_WORDS):
        yield f"Nothing shows that the rows are “{next(iter(nouns))}”."


def _check_flags(parse: ParseResult) -> Iterator[str]:
    """Every column of flags is a candidate for some word, so the word must resemble the header."""
    problem = parse.example.problem
    for call in parse.candidates[0].program:
        link = None if call.entity_index is None else problem.entities[call.entity_index].coded_link
        if link and link.is_flag:
            text, column = problem.get_original_text(link.word_mask), problem.table_index.columns[link.column_index]
            is_negated = text.lower().startswith(("un", "non")) and link.similarity < 1
            # A prefix changes the meaning: "admitted" is not Readmitted.
            lacks_prefix = re.search(
                rf"\b(?:re|un|non|dis|pre)[ _-]?{re.escape(text)}", column.source.header, re.IGNORECASE
            )
            if (
                link.similarity < MIN_FLAG_SIMILARITY
                or lacks_prefix
                or (is_negated and link.kind is CodeKind.TRUE_FLAG)
            ):
                yield f"“{text}” is taken to mean that {column.source.header} is {link.text}."


def _check_rows(parse: ParseResult, run: Interpreter) -> Iterator[str]:
    table_index, words = parse.example.problem.table_index, {word.text for word in parse.example.problem.words}
    for step in run.steps:
        source = step.inputs[0]
        is_repeated = source and source.function is step.function is FILTER_EQUAL and source.column is step.column
        if is_repeated and step.column and not step.result.rows:
            yield f"The program requires two different values of {step.column.source.header}."
        if step.function.category is Category.END_ROW and not step.result.is_sorted and words.isdisjoint(ORDER_WORDS):
            for column in (column for column in table_index.columns if column.type is ValueType.DATE):
                if (np.diff(column.codes[to_indices(step.input_rows & column.non_null_rows)]) < 0).any():
                    yield f"The {step.function.name} row is used, but {column.source.header} is in another order."


def _check_cues(parse: ParseResult) -> Iterator[str]:
    """Check that each filter is the one that the words around its constant ask for, as "at least" asks for >=."""
    problem, program = parse.example.problem, parse.candidates[0].program
    # These can carry a negation or an order themselves.
    if any(call.function.category in (Category.SET, Category.ADJACENT_ROW) for call in program):
        return
    # In "growth from 2008 to 2010" and "higher in 2008 than in 2009", each year selects the rows of one operand.
    has_operands = any(call.function.category in (Category.ARITHMETIC, Category.COMPARISON) for call in program)
    for call in program:
        if call.function.is_filter and call.entity_index is not None:
            entity = problem.entities[call.entity_index]
            if has_operands and call.function is FILTER_EQUAL and entity.quantity and entity.quantity.date:
                continue
            if entity.cued_filter and entity.score_cue_match(call.function) < 2 and not entity.coded_link:
                text = problem.get_original_text(entity.word_mask)
                yield f"The words around “{text}” ask for {entity.cued_filter.name}, not {call.function.name}."


def _check_extremes(parse: ParseResult) -> Iterator[str]:
    is_triggered = any(FUNCTIONS[name] in parse.example.problem.triggered_functions for name in ("max", "min"))
    for call in parse.candidates[0].program:
        if call.function.category is Category.EXTREME and not is_triggered:
            yield f"No word of the question asks for {call.function.name}."


def _check_disjunction(parse: ParseResult) -> Iterator[str]:
    """Two filters in a row keep the rows that pass both, which is not "managers or over 50"."""
    problem, program = parse.example.problem, parse.candidates[0].program
    for index, (first, second) in enumerate(pairwise(program)):
        are_filters = first.function.is_filter and second.function.is_filter
        if are_filters and second.operands[0] == (OperandKind.VARIABLE, index):
            masks = sorted(problem.compute_entity_word_mask((call,)) for call in (first, second))
            between = [word.text for word in problem.words[masks[0].bit_length() : masks[1].bit_length()]]
            # "5 or more" is one comparison, and "not A or B" excludes both.
            if masks[0] and between[:1] == ["or"] and not (first.function.is_inclusive or first.function.is_negated):
                yield "The program requires both conditions, although “or” joins them."


def _check_repeated_numbers(parse: ParseResult, run: Interpreter) -> Iterator[str]:
    """hop gives distinct values, but a list of numbers keeps its repeats unless the question asks otherwise."""
    step, asks_distinct = run.steps[-1], FUNCTIONS["count_distinct"] in parse.example.problem.triggered_functions
    is_number_list = step.function.category is Category.LOOKUP and step.result.type is ValueType.NUMBER
    if is_number_list and step.column and not asks_distinct and step.used_cell_rows.bit_count() > step.result.size > 1:
        yield f"Several rows have the same {step.column.source.header}, and the program lists each value once."


def _check_unit_filters(run: Interpreter) -> Iterator[str]:
    """In "total weight in kg", the unit is that of the answer, so a filter on it would drop the rows in g."""
    filtered_indices = {step.column.index for step in run.steps if step.column and step.function.is_filter}
    for column in (step.column for step in run.steps):
        unit_column = run.table.unit_columns.get(column.index) if column and column.scale.is_converted else None
        if unit_column and unit_column.column_index in filtered_indices:
            header = run.table.columns[unit_column.column_index].header
            yield f"The program filters by {header}, and so leaves out the rows in other units."


def _is_english(parse: ParseResult) -> bool:
    problem, is_english = parse.example.problem, []
    matched = compute_matched_word_mask(parse, include_program=False)
    for index, (word, is_known) in enumerate(zip(problem.words, parse.example.inputs.is_in_vocabulary, strict=True)):
        typed_text = problem.question[word.start : word.end]
        is_name = matched >> index & 1 or typed_text[0].isdecimal() or (index and typed_text.istitle())
        if not is_name:
            is_english.append(typed_text.isascii() and (word.is_stop_word or is_known))
    has_operator = any(word.text in OPERATOR_WORDS for word in problem.words)
    has_stop_word = any(word.is_stop_word for word in problem.words)
    if len(is_english) >= MIN_WORDS_WITH_STOP_WORD and not (has_stop_word or (has_operator and all(is_english))):
        return False
    return sum(is_english) >= MIN_ENGLISH_FRACTION * len(is_english)


def _check_difference_sign(parse: ParseResult, run: Interpreter) -> Iterator[str]:
    """diff is absolute, so it answers "how much more" only if the first operand is the larger."""
    words = {word.text for word in parse.example.problem.words}
    for step in run.steps:
        if step.function.category is Category.DIFFERENCE and not words & {
            "difference",
            "differ",
            "between",
            "gap",
            "apart",
        }:
            left, right, column = step.arguments
            assert isinstance(left, Value)
            assert isinstance(right, Value)
            assert isinstance(column, TypedColumn)
            is_greater = column.codes[left.rows.bit_length() - 1] >= column.codes[right.rows.bit_length() - 1]
            if not ("than" in words and words & WORD_CLASSES["greater" if is_greater else "lesser"]):
                yield UNSIGNED_DIFFERENCE


def _check_numerals(parse: ParseResult, run: Interpreter) -> Iterator[str]:
    problem = parse.example.problem
    for call, step in zip(parse.candidates[0].program, run.steps, strict=True):
        quantity = None if call.entity_index is None else problem.entities[call.entity_index].quantity
        if quantity and step.column and step.column.type is ValueType.NUMBER:
            word = problem.words[quantity.start].text
            has_decimal_comma = run.table.get_column_format(step.column.index).decimal == ","
            if has_decimal_comma and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", word):
                yield f"The point in {word} may be for decimals or for thousands."
