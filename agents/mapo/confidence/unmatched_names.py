"""Names in a question that match nothing in the table."""

import re

from agents.mapo.models.parser import ParseResult
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.coded_values import CodeKind
from agents.mapo.text.entities import COMPARISON_FILTERS, FILTER_EQUAL, Entity
from agents.mapo.text.mentions import MatchQuality
from agents.mapo.text.tokenization import OPERATOR_WORDS, build_span_mask, find_quoted_spans

# A word with at least this mention probability is treated as a name even in lowercase.
MIN_MENTION_PROBABILITY = 0.4
MIN_WORD_FORM_STRENGTH = 1.0
# A word in lowercase is not taken for a name if the coverage classifier is surer than this that it is accounted for.
MIN_UNACCOUNTED_NAME_PROBABILITY = 0.1
_COMPARISON_SYMBOL = re.compile(r"[<>≤≥]|\d\+|\d-\d")


def compute_matched_word_mask(parse: ParseResult, include_program: bool = True) -> int:
    """Return the words that are in a header or the title, match a cell without fuzziness, or are a usable quantity.

    With `include_program`, so are the words of the candidate links that the best program uses.
    """
    problem = parse.example.problem
    words = problem.any_header_word_mask | problem.title_word_mask
    has_comparison = any(function in problem.triggered_functions for function in COMPARISON_FILTERS)
    has_comparison = has_comparison or bool(_COMPARISON_SYMBOL.search(problem.question))
    for entity in (entity for entity in problem.entities if not entity.coded_link):
        filters, quantity = entity.list_matching_filters(), entity.quantity
        if any(column_filter.match_quality is not MatchQuality.FUZZY for column_filter in filters) or (
            quantity and (has_comparison or not quantity.is_numeral or entity.bound_filters)
        ):
            words |= entity.word_mask
    lowercase_mask = sum(problem.question[word.start].islower() << index for index, word in enumerate(problem.words))
    for call in parse.candidates[0].program if parse.candidates and include_program else ():
        for index in call.column_indices:
            source_index = problem.table_index.columns[index].index
            # East is similar to Region, but names one.
            allowed = lowercase_mask | problem.header_links[source_index].abbreviation_mask
            words |= problem.loose_header_masks[source_index] & allowed
        if call.entity_index is not None:
            entity = problem.entities[call.entity_index]
            # The constant of any other call need not be in a cell.
            is_cell = call.function.is_filter and call.column_index is not None
            words |= entity.word_mask * (not is_cell or _is_credible_link(problem, entity))
    return words


def _is_credible_link(problem: SynthesisProblem, entity: Entity) -> bool:
    """A capitalized word that is only similar to a cell is another name, as East is beside North and West."""
    if not (link := entity.coded_link):
        # A near spelling counts if it is also another form of a cell: "rainy" for rain.
        links = (other.coded_link for other in problem.entities if other.word_mask == entity.word_mask)
        return any(link and not link.is_flag and link.strength >= MIN_WORD_FORM_STRENGTH for link in links)
    is_name = problem.get_original_text(link.word_mask).istitle() and link.word_mask > 1
    return (
        link.kind is not CodeKind.SYNONYM
        or not is_name
        or link.text[:3] == problem.get_original_text(link.word_mask)[:3].lower()
    )


def find_unmatched_names(parse: ParseResult) -> list[str]:
    """Return the names as typed, each with the adjacent words that are part of it."""
    problem = parse.example.problem
    question, words, matched = problem.question, problem.words, compute_matched_word_mask(parse)
    fuzzy_words = sum(
        {
            1 << mention.start
            for entity in problem.entities
            for mention in entity.mentions
            if mention.match_quality is MatchQuality.FUZZY
        }
    )
    used_words = problem.compute_entity_word_mask(parse.candidates[0].program) if parse.candidates else 0
    quoted = find_quoted_spans(question)
    # Capitalization does not indicate a name if the question is in uppercase or title case.
    stop_words = [word for word in words if word.is_stop_word]
    is_case_significant = not stop_words or not all(question[word.start].isupper() for word in stop_words)
    name_mask = 0
    for index, word in enumerate(words):
        starts_sentence = index == 0 or question[: word.start].endswith((". ", "? ", "! "))
        is_doubted = (
            problem.vocabulary.is_paper_language
            or parse.unaccounted_probabilities[index] >= MIN_UNACCOUNTED_NAME_PROBABILITY
        )
        is_marked = (is_case_significant and not starts_sentence and question[word.start].isupper()) or any(
            word.start in span for span in quoted
        )
        is_likely = (
            (is_doubted and parse.mention_probabilities[index] >= MIN_MENTION_PROBABILITY)
            or any(map(str.isdecimal, word.text))
            or (fuzzy_words & used_words) >> index & 1
        )
        if (is_marked and word.text != "i" and (len(word.text) == 1 or not word.is_stop_word)) or (
            is_likely and not word.is_stop_word
        ):
            name_mask |= (not word.matches_cues(OPERATOR_WORDS)) << index
    phrases, start = [], 0
    for index in range(len(words) + 1):
        if not name_mask >> index & 1:
            if build_span_mask(start, index) & ~matched:
                indices = [position for position in range(start, index) if _is_part_of_name(problem, position, matched)]
                phrases.append(question[words[indices[0]].start : words[indices[-1]].end])
            start = index + 1
    return phrases


def _is_part_of_name(problem: SynthesisProblem, position: int, matched: int) -> bool:
    """The "New" of an unmatched "New Jersey" is part of that name, although it also matches "New York"."""
    is_whole = any(entity.word_mask >> position & 1 and FILTER_EQUAL in entity.filters for entity in problem.entities)
    return not (matched >> position & 1 and (is_whole or problem.any_header_word_mask >> position & 1))
