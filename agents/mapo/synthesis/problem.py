"""A question and its table, with everything that is computed before decoding. It does not hold the answer."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_

import numpy as np

from agents.mapo.synthesis.calls import ALL_ROWS_OPERAND, FunctionCall, Operand, OperandKind, Program
from agents.mapo.synthesis.vocabulary import Vocabulary
from agents.mapo.text.coded_values import WordSimilarities, find_coded_links
from agents.mapo.text.entities import FILTER_CONTAINS, FILTER_EQUAL, FILTER_NOT_CONTAINS, Entity, find_entities
from agents.mapo.text.header_links import link_headers
from agents.mapo.text.mentions import MatchQuality
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import TRIGGER_WORDS, stem_word, tokenize_question
from agents.mapo.text.user_links import UserLink
from engine.tables.language.functions import FUNCTIONS, Category, Function
from engine.tables.language.interpreter import ALL_ROWS
from engine.tables.language.syntax import format_constant
from engine.tables.model.row_sets import RowSet

# A heuristic score estimates, in log odds, that a program is intended rather than spurious.
LENGTH_PENALTY = 0.7
UNTRIGGERED_FUNCTION_PENALTY = 2.0
HEADER_MATCH_SCORE = 1.2
TAUTOLOGY_PENALTY = 4.0
UNUSED_ENTITY_PENALTY = 1.0
# Entities with at least this score are expected in the program.
MIN_SALIENT_ENTITY_SCORE = 1.5
CUE_MATCH_SCORES = (-1.2, -0.6, 0.0, 0.6)
# A word that matches nothing else stands for the most similar header, if that is at least this similar.
MIN_HEADER_SIMILARITY = 0.45


class SynthesisProblem:
    def __init__(
        self,
        table_index: TableIndex,
        question: str,
        vocabulary: Vocabulary | None = None,
        similarities: WordSimilarities | None = None,
        title: str = "",
        links: Sequence[UserLink] = (),
    ) -> None:
        """`vocabulary` is that of the model, and by default the whole language. `title` is in lower-case words."""
        self.vocabulary = vocabulary or Vocabulary.from_language()
        self.feature_offsets = self.vocabulary.feature_offsets
        self.table_index, self.question, self.similarities = table_index, question, similarities
        self.words = words = tokenize_question(question)
        self.header_links = link_headers(table_index, words, links)
        # For each source column, the question's words in its header, and the fraction of the header that they cover.
        self.header_word_masks = [link.word_mask for link in self.header_links]
        self.header_match_fractions = [link.fraction for link in self.header_links]
        self.distinct_header_masks = set(self.header_word_masks)
        self.any_header_word_mask: int = reduce(or_, self.distinct_header_masks)
        title_stems = set(map(stem_word, title.split()))
        self.title_word_mask = sum(
            1 << index for index, word in enumerate(words) if stem_word(word.text) in title_stems
        )
        find_candidates = similarities and partial(
            find_coded_links, table_index, words, self.header_links, similarities, self.title_word_mask
        )
        named_columns = {index for index, link in enumerate(self.header_links) if link.loose_fraction}
        self.entities = find_entities(table_index, question, words, links, find_candidates, named_columns)
        self.triggered_functions = {
            FUNCTIONS[name]
            for names, cues in TRIGGER_WORDS.items()
            if not cues or any(word.matches_cues(cues) for word in words)
            for name in names
        }
        # As in "over 70 in both papers".
        self.has_shared_numbers = similarities is not None and any(word.text == "both" for word in words)
        self._content_word_mask = sum(1 << index for index, word in enumerate(words) if not word.is_stop_word)
        self.entity_scores = [self._score_entity(entity) for entity in self.entities]
        self._salient_entities = [
            entity
            for entity, score in zip(self.entities, self.entity_scores, strict=True)
            if score >= MIN_SALIENT_ENTITY_SCORE
        ]
        # The words that are in a header, or in an entity that the program is expected to use.
        self.spelled_word_mask: int = reduce(
            or_, (entity.word_mask for entity in self._salient_entities), self.any_header_word_mask
        )
        self.mentioned_rows_by_column: dict[int, list[tuple[Entity, RowSet]]] = {}
        for entity in (entity for entity in self.entities if not entity.coded_link):
            for index in entity.filters.get(FILTER_EQUAL, {}) | entity.filters.get(FILTER_CONTAINS, {}):
                self.mentioned_rows_by_column.setdefault(index, []).append((entity, entity.get_mentioned_rows(index)))
        # For each source column, the words that may name it in another spelling or as a synonym.
        self.loose_header_masks = [0] * len(self.header_links)
        if similarities:
            self._link_loose_headers(similarities)

    def _link_loose_headers(self, similarities: WordSimilarities) -> None:
        matched_mask, indices = self.spelled_word_mask, self.table_index.source_indices
        for index in indices:
            self.loose_header_masks[index] = self.header_links[index].abbreviation_mask & ~matched_mask
        matched_mask = reduce(or_, self.loose_header_masks, matched_mask | self.title_word_mask)
        by_word = np.array([similarities.headers[index] for index in indices]).T
        for position, similarity in enumerate(by_word):
            if similarity.max() >= MIN_HEADER_SIMILARITY and not matched_mask >> position & 1:
                self.loose_header_masks[indices[similarity.argmax()]] |= 1 << position

    def _score_entity(self, entity: Entity) -> float:
        """Return a score that increases with the probability that the intended program uses `entity`."""
        if link := entity.coded_link:
            return min(1.0, 2 * link.strength - 1)
        specific_word_count = (entity.word_mask & self._content_word_mask & ~self.any_header_word_mask).bit_count()
        filters = entity.list_matching_filters()
        if entity.quantity:
            return 1.0 + 0.7 * specific_word_count if entity.quantity.is_numeral else 0.7
        if not specific_word_count or all(
            column_filter.matching_rows == self.table_index.all_rows.rows for column_filter in filters
        ):
            return 0.3
        quality = max(column_filter.match_quality for column_filter in filters)
        return (
            (0.9 if FILTER_EQUAL in entity.filters else 0.3)
            + 0.7 * min(specific_word_count, 4)
            - 0.3 * (MatchQuality.EXACT - quality)
        )

    def score_call(self, function: Function, entity_index: int | None, column_index: int | None) -> float:
        score = -LENGTH_PENALTY - (0 if function in self.triggered_functions else UNTRIGGERED_FUNCTION_PENALTY)
        if entity_index is not None:
            score += self.entity_scores[entity_index] - 0.2 * (function in (FILTER_CONTAINS, FILTER_NOT_CONTAINS))
            score += CUE_MATCH_SCORES[self.entities[entity_index].score_cue_match(function)] * function.is_filter
        if column_index is not None:
            column = self.table_index.columns[column_index]
            header_fraction = self.header_match_fractions[column.index]
            score += self._score_header(column.index) - 0.7 * (column.suffix == "num2")
            score -= 1.5 * (function.category is Category.AGGREGATE and not header_fraction)
            if entity_index is not None:
                # Any number can be compared with any column, so most such filters are spurious.
                quantity = self.entities[entity_index].quantity
                is_year = quantity and quantity.date and column.index in self.table_index.date_column_indices
                score -= 1.0 * (function.is_comparison and not header_fraction and not is_year)
        return score

    def _score_header(self, index: int) -> float:
        return HEADER_MATCH_SCORE * (self.header_match_fractions[index] + bool(self.header_match_fractions[index])) / 2

    def score_program(self, program: Program) -> float:
        """Return the sum of `score_call` plus terms for the whole program, which are too slow for the search."""
        columns = [
            self.table_index.columns[call.column_index].index for call in program if call.column_index is not None
        ]
        repeated_score = sum(map(self._score_header, columns)) - sum(map(self._score_header, set(columns)))
        score = -repeated_score
        for call in program:
            function, entity_index, column = call.function, call.entity_index, call.column_index
            score += self.score_call(function, entity_index, column)
            score -= UNTRIGGERED_FUNCTION_PENALTY * any(kind is OperandKind.NUMBER for kind, _ in call.operands)
            if entity_index is not None:
                entity = self.entities[entity_index]
                # Filtering by a value and returning that value is a tautology.
                if (
                    column == program[-1].column_index
                    and not entity.is_list
                    and function in (FILTER_EQUAL, FILTER_CONTAINS)
                ):
                    is_option = any(other.is_list and other.word_mask & entity.word_mask for other in self.entities)
                    score -= TAUTOLOGY_PENALTY * (function is FILTER_EQUAL or is_option)
        return score - UNUSED_ENTITY_PENALTY * len(self.find_unused_entities(self.compute_entity_word_mask(program)))

    def compute_entity_word_mask(self, program: Program) -> int:
        operands = (*call.operands for call in program)
        return reduce(
            or_, (self.entities[index].word_mask for kind, index in operands if kind is OperandKind.ENTITY), 0
        )

    def get_operand_word_mask(self, operand: Operand) -> int:
        """Return the words that give an entity or name a column."""
        if operand.kind is not OperandKind.COLUMN:
            return self.entities[operand.position].word_mask if operand.kind is OperandKind.ENTITY else 0
        source_index = self.table_index.columns[operand.position].index
        return self.header_word_masks[source_index] | self.loose_header_masks[source_index]

    def get_original_text(self, words: int) -> str:
        """Return the question's text from the first to the last word of the mask `words`."""
        return self.question[
            self.words[(words & -words).bit_length() - 1].start : self.words[words.bit_length() - 1].end
        ]

    def get_mention_labels(self) -> list[bool]:
        """Return, for each word, whether it clearly mentions a cell."""
        mention_mask = 0
        for entity, score in zip(self.entities, self.entity_scores, strict=True):
            if not (entity.quantity or entity.coded_link) and (
                score >= MIN_SALIENT_ENTITY_SCORE
                or (score >= 1 and any(mention.match_quality is MatchQuality.EXACT for mention in entity.mentions))
            ):
                mention_mask |= entity.word_mask & self._content_word_mask & ~self.any_header_word_mask
        return [bool(mention_mask >> index & 1) for index in range(len(self.words))]

    def find_unused_entities(self, used_words: int) -> list[Entity]:
        """Return the salient entities outside the mask `used_words`; of overlapping ones, only the first."""
        entities = []
        for entity in self._salient_entities:
            if not entity.word_mask & used_words:
                entities.append(entity)
                used_words |= entity.word_mask
        return entities

    def get_operand_slot(self, operand: Operand, expression_count: int) -> int:
        """A variable's slot depends on its distance from the end of the `expression_count` finished expressions."""
        vocabulary, (kind, index) = self.vocabulary, operand
        if kind is OperandKind.NUMBER:
            return vocabulary.first_number_slot + index
        if kind is not OperandKind.VARIABLE:
            return vocabulary.built_in_slot_count + index + len(self.entities) * (kind is OperandKind.COLUMN)
        if operand == ALL_ROWS_OPERAND:
            return vocabulary.all_rows_slot
        distance = expression_count - 1 - index
        return vocabulary.close_slot + distance if distance else vocabulary.last_result_slot

    def get_slot_operand(self, slot: int, expression_count: int) -> Operand:
        """The inverse of `get_operand_slot`."""
        vocabulary = self.vocabulary
        if (index := slot - vocabulary.built_in_slot_count) >= len(self.entities):
            return Operand(OperandKind.COLUMN, index - len(self.entities))
        if index >= 0:
            return Operand(OperandKind.ENTITY, index)
        if slot >= vocabulary.first_number_slot:
            return Operand(OperandKind.NUMBER, slot - vocabulary.first_number_slot)
        if slot == vocabulary.all_rows_slot:
            return ALL_ROWS_OPERAND
        distance = 0 if slot == vocabulary.last_result_slot else slot - vocabulary.close_slot
        return Operand(OperandKind.VARIABLE, expression_count - 1 - distance)

    def format_slot(self, slot: int, expression_count: int) -> str:
        """Return the label of a `slot` of the decoder's memory, after `expression_count` expressions."""
        if slot <= self.vocabulary.end_slot or slot == self.vocabulary.close_slot:
            return self.vocabulary.built_in_labels[slot]
        operand = self.get_slot_operand(slot, expression_count)
        if operand.kind is OperandKind.NUMBER:
            return self.vocabulary.built_in_labels[slot]
        if operand.kind is not OperandKind.ENTITY:
            return self._format_operand(operand)
        entity = self.entities[operand.position]
        text = f"“{self.get_original_text(entity.word_mask)}”"
        return f"{text} as {entity.coded_link.text}" if entity.coded_link else text

    def format_program(self, program: Program) -> str:
        """Return `program`, whose calls the grammar has run, in the syntax of the table language."""
        return " ".join(map(self._format_call, program))

    def _format_call(self, call: FunctionCall) -> str:
        constant = format_constant(call.constant) if call.constant else ""
        tokens = (constant if operand.is_constant else self._format_operand(operand) for operand in call.operands)
        return f"({call.function.name} {' '.join(tokens)})"

    def _format_operand(self, operand: Operand) -> str:
        if operand.kind is OperandKind.COLUMN:
            return self.table_index.columns[operand.position].token
        return ALL_ROWS if operand == ALL_ROWS_OPERAND else f"v{operand.position}"
