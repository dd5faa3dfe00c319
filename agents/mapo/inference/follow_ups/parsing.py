"""Splits a follow-up into the changes that it requests."""

import re
from decimal import Decimal

from agents.mapo.inference.follow_ups import phrases
from agents.mapo.inference.follow_ups.request import FollowUp, Operand
from agents.mapo.inference.follow_ups.table_terms import find_cell_spans, find_header_spans
from agents.mapo.text.tokenization import tokenize_question
from engine.tables.datasets.scoring import NUMBER_WORDS
from engine.tables.model.columns import TypedColumn
from engine.tables.model.table import Table

_NUMBER = re.compile(rf"(\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d+(?:\.\d+)?) ?({'|'.join(phrases.SCALES)})?")
_ISO_DATE = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])-\d\d")
_YEAR_RANGE_DASH = re.compile(r"(?<=\b\d{4})[-–](?=\d{4}\b)")
# A number next to one of these characters is negative, or part of a date or time.
_COMPOUND_NUMBER = re.compile(r"[-−/:]\d|(?<!\w)\.\d")


class FollowUpParser:
    def __init__(self, table: Table, text: str) -> None:
        self._text = _YEAR_RANGE_DASH.sub(" to ", text)
        self._words = tokenize_question(self._text)
        self._header_spans = find_header_spans(table, self._words)
        self._cell_spans = find_cell_spans(table, self._text, self._words)
        self._result = FollowUp()
        # A pronoun that no noun precedes, and that therefore refers to the previous answer.
        self.leading_pronoun = ""
        # The comparison and grouping words that apply to the next value or column.
        self._function: str | None = None
        self._is_temporal = self._is_grouping = self._is_range_open = self._has_noun = False
        # The index after the last header or value; a header and a value are bound if only a comparison separates them.
        self._header_end = self._operand_end = -1

    def parse_words(self) -> FollowUp:
        start = 0
        while start < len(self._words):
            start = next(end for end in range(len(self._words), start, -1) if self._parse_span(start, end))
        self._result.is_malformed |= bool(self._function or (self._is_grouping and not self._result.group_words))
        return self._result

    def _get_word(self, index: int) -> str:
        return self._words[index].text if 0 <= index < len(self._words) else ""

    def _parse_span(self, start: int, end: int) -> bool:
        """Consume the words from `start` up to `end` if they form one term. A single word is always consumed."""
        phrase = " ".join(word.text for word in self._words[start:end])
        if self._parse_result_term(start, end, phrase):
            return True
        is_table_term = (start, end) in self._header_spans or (start, end) in self._cell_spans
        if not is_table_term and self._parse_reference(start, end, phrase):
            return True
        raw_text = self._text[self._words[start].start : self._words[end - 1].end]
        if not (self._parse_comparison(start, end, phrase) or self._parse_noun(start, end, phrase, raw_text)):
            if end > start + 1:
                return False
            if phrase not in phrases.FILLERS and phrase not in phrases.ROW_PRONOUNS | phrases.WEAK_PRONOUNS:
                self._has_noun = True
                if self._is_grouping:
                    self._result.group_words.append(raw_text)
                    return True
                self._result.unknown_words.append(raw_text)
            elif phrase in phrases.COPULAS and self._header_end == start:
                self._header_end = end
        self._result.condition_words.append(raw_text)
        return True

    def _parse_result_term(self, start: int, end: int, phrase: str) -> bool:
        """Consume a term that says what is computed from the rows."""
        result, header_index = self._result, self._header_spans.get((start, end))
        previous_word, has_aggregate = self._get_word(start - 1), result.aggregate is not None
        if self._is_grouping and result.group_words and header_index is not None:
            result.group_words.append(phrase)
        elif self._is_grouping and (header_index is not None or phrase in phrases.DATE_PARTS):
            result.is_malformed |= result.group_key is not None
            result.group_key = phrases.DATE_PARTS[phrase] if header_index is None else header_index
            self._is_grouping, self._has_noun = False, True
        elif phrase in phrases.SORT_DIRECTIONS:
            result.is_sorted, result.aggregate = True, phrases.SORT_DIRECTIONS[phrase] or result.aggregate
        elif phrase in phrases.AGGREGATES and not has_aggregate:
            result.aggregate, result.aggregate_header_index = phrases.AGGREGATES[phrase], header_index
        elif phrase in phrases.DIMENSION_SUPERLATIVES and not has_aggregate:
            result.aggregate, result.dimension_phrase = phrases.DIMENSION_SUPERLATIVES[phrase], phrase
        elif previous_word in ("top", "bottom") and (limit := _parse_count(phrase)):
            result.limit = limit
        elif phrase in phrases.GROUPING_WORDS:
            self._is_grouping = True
        elif phrase in phrases.EQUALITY_WORDS and self._get_word(end) in phrases.GROUPING_WORDS:
            pass
        elif header_index is not None and previous_word == "which":
            result.output_index, self._has_noun = header_index, True
        elif header_index is not None and has_aggregate and result.column_index is None and not self._has_noun:
            # In "how many of those have age over 30", the header belongs to the condition.
            if result.aggregate in ("count", "any", "share") and result.narrows_rows:
                return False
            result.column_index, self._has_noun = header_index, True
        else:
            return False
        return True

    def _parse_reference(self, start: int, end: int, phrase: str) -> bool:
        """Consume a term that refers to the previous answer or to its filters."""
        result = self._result
        if phrase in phrases.POSSESSIVES and not self._has_noun:
            result.is_lookup = True
        elif phrase in phrases.ROW_PRONOUNS | phrases.WEAK_PRONOUNS and not self._has_noun:
            self.leading_pronoun = phrase
            is_partitive = self._get_word(start - 1) == "of" and phrase in phrases.ROW_PRONOUNS
            result.narrows_rows |= is_partitive and end < len(self._words)
            result.lists_rows |= self._get_word(0) in ("list", "show", "name") and phrase in phrases.ROW_PRONOUNS
        elif phrase in ("which", "who") and start == 0:
            result.lists_rows = True
        elif phrase in ("list", "show", "give", "name") and start == 0:
            pass
        elif phrase in phrases.ORDINALS:
            result.position = phrases.ORDINALS[phrase]
        elif phrase in phrases.PERIOD_ADVERBS:
            result.group_key = phrases.PERIOD_ADVERBS[phrase]
        elif phrase in phrases.DATE_SHIFTS:
            result.date_shift, self._function = phrases.DATE_SHIFTS[phrase], None
        elif phrase in phrases.UNFILTERED_PHRASES:
            result.clears_filters, self._function = True, None
        elif phrase in phrases.COMPLEMENT_PHRASES:
            result.negates_filter, self._function = True, None
        else:
            return False
        return True

    def _parse_comparison(self, start: int, end: int, phrase: str) -> bool:
        operands = self._result.operands
        follows_value = self._operand_end == start and not operands[-1].text_columns
        if follows_value and phrase in phrases.TRAILING_COMPARISONS and not self._get_word(end)[:1].isdecimal():
            operands[-1] = operands[-1]._replace(function=phrases.TRAILING_COMPARISONS[phrase])
        elif follows_value and (phrase in phrases.RANGE_WORDS or (phrase == "and" and self._is_range_open)):
            operands[-1] = operands[-1]._replace(function="filter_>=")
            self._function, self._is_temporal, self._is_range_open = "filter_<=", operands[-1].is_temporal, False
        elif function := phrases.COMPARISONS.get(phrase) or phrases.DIMENSION_COMPARISONS.get(phrase):
            self._function, self._is_temporal = function, phrase in phrases.TEMPORAL_WORDS
            self._is_range_open = phrase == "between"
            if phrase in phrases.DIMENSION_COMPARISONS:
                self._result.dimension_phrase = phrase
            if self._header_end == start and not self._is_temporal:
                self._header_end = end
        elif phrase in phrases.EQUALITY_WORDS:
            self._function, self._is_temporal = self._function or "filter_=", phrase != "from"
        else:
            return False
        return True

    def _parse_noun(self, start: int, end: int, phrase: str, raw_text: str) -> bool:
        """Consume a header or a value."""
        if (start, end) in self._header_spans:
            self._add_header(self._header_spans[start, end], start, end)
        elif (start, end) in self._cell_spans:
            self._add_operand(*self._cell_spans[start, end], start, end)
        elif date := _parse_date(phrase, raw_text):
            self._is_temporal = True
            self._add_operand(date, [], start, end)
        elif match := _NUMBER.fullmatch(phrase):
            self._result.is_malformed |= bool(_COMPOUND_NUMBER.search(_ISO_DATE.sub("", self._text)))
            number = Decimal(match[1].replace(",", "")) * phrases.SCALES.get(match[2], 1)
            self._add_operand(f"{number:f}", [], start, end)
        else:
            return False
        self._has_noun = True
        return True

    def _add_header(self, column_index: int, start: int, end: int) -> None:
        result = self._result
        if self._operand_end == start and result.operands[-1].column_index is None:
            result.operands[-1] = result.operands[-1]._replace(column_index=column_index)
        else:
            result.is_malformed |= result.column_index is not None
            result.column_index, self._header_end = column_index, end

    def _add_operand(self, text: str, text_columns: list[TypedColumn], start: int, end: int) -> None:
        result, column_index = self._result, None
        is_other_column = text_columns and all(column.index != result.column_index for column in text_columns)
        if self._header_end == start and not is_other_column:
            column_index, result.column_index = result.column_index, None
        elif self._function == "filter_<=" and result.operands and result.operands[-1].function == "filter_>=":
            column_index = result.operands[-1].column_index
        result.operands.append(Operand(text, text_columns, self._function, self._is_temporal, column_index))
        self._function, self._is_temporal, self._operand_end = None, False, end


def _parse_count(phrase: str) -> int | None:
    return int(phrase) if phrase.isdecimal() else NUMBER_WORDS.get(phrase)


def _parse_date(phrase: str, raw_text: str) -> str | None:
    """Return a weekday's name, or a date constant. "May 3", "3 May 2020" and "May" have a month's name."""
    if _ISO_DATE.fullmatch(raw_text):
        return raw_text
    if phrase.removesuffix("s") in phrases.WEEKDAYS:
        return phrase.removesuffix("s")
    match = re.fullmatch(
        r"(?:(\d\d?) )?([a-z]+)(?: (\d\d?))?(?: (\d{4}))?", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", phrase)
    )
    if not match or match[2] not in phrases.MONTHS or (match[1] and match[3]):
        return None
    day = match[1] or match[3]
    return f"{match[4] or 'xxxx'}-{phrases.MONTHS[match[2]]:02}-{day.zfill(2) if day else 'xx'}"
