"""A question's entities: the spans of words that give constants, and the filters that can use each."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from operator import or_
from typing import NamedTuple

from agents.mapo.text.abbreviations import is_word_form
from agents.mapo.text.coded_values import CodedLink
from agents.mapo.text.comparison_cues import find_comparison_cue
from agents.mapo.text.measures import apply_header_units, find_measures
from agents.mapo.text.mentions import MatchQuality, Mention, find_mentions
from agents.mapo.text.quantities import ORDINALS, ZERO_WORDS, Quantity, find_dates, find_numbers, read_hour
from agents.mapo.text.ranges import find_ranges
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import Word, build_span_mask, find_quoted_spans
from agents.mapo.text.user_links import UserLink
from engine.tables.cells.dates import MONTHS, decode_date
from engine.tables.cells.normalization import fold_text
from engine.tables.language.derived_columns import DerivedColumn
from engine.tables.language.functions import FUNCTIONS, Function
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import RowSet

FILTER_EQUAL, FILTER_NOT_EQUAL, FILTER_CONTAINS, FILTER_NOT_CONTAINS = (
    FUNCTIONS[f"filter_{name}"] for name in ("=", "!=", "in", "!in")
)
COMPARISON_FILTERS = tuple(FUNCTIONS[f"filter_{name}"] for name in (">", ">=", "<", "<="))
SUBSTRING_FILTERS = FILTER_CONTAINS, FILTER_NOT_CONTAINS, FUNCTIONS["filter_starts"], FUNCTIONS["filter_ends"]
STRICT_COMPARISON_FILTERS = tuple(function for function in COMPARISON_FILTERS if not function.is_inclusive)
CONJUNCTIONS = {"or", "and", "nor", "vs", "versus"}
# The maximum length of a list such as "Peru, Chile or Bolivia".
MAX_LIST_ITEMS = 4
_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_DAYS_BY_WORD = {day: (day,) for day in _WEEKDAYS} | {"weekday": _WEEKDAYS[:5], "weekend": _WEEKDAYS[5:]}
# The words before a text that is not in quotes, as in "starts with the letter A".
_SUBSTRING_CUE = re.compile(
    r"\b(?:contain\w*|letter|character|substring|string|word|(?:start|begin|end)\w* (?:with|in))$"
)
_SUBSTRING_SUFFIX = re.compile(r" in (?:their|its|his|her|the) (?:\w+ )?(?:name|title|description)", re.IGNORECASE)
_SPEED_COMPARISON = re.compile(r"\b(?P<negation>not? )?(?P<word>faster|quicker|slower)(?: \S+){0,2} than$")


class ColumnFilter(NamedTuple):
    """One filter on one column, with the rows of the whole table that pass it."""

    value: Value
    matching_rows: RowSet
    match_quality: MatchQuality


@dataclass(eq=False)
class Entity:
    # A bit for each of its words.
    word_mask: int
    mentions: list[Mention] = field(default_factory=list)
    quantity: Quantity | None = None
    # "Peru or Chile".
    is_list: bool = False
    # The filter that the words around it ask for.
    cued_filter: Function | None = None
    # By function, then by index in `TableIndex.columns`.
    filters: dict[Function, dict[int, ColumnFilter]] = field(default_factory=dict)

    # Set if it is a candidate for a cell that is spelled differently.
    coded_link: CodedLink | None = None
    # Days of the week, or a text in quotes. They need not be in any cell.
    texts: tuple[str, ...] = ()
    # If it is one end of a range such as "the 1990s", its only filters. The other end has the same words.
    bound_filters: tuple[Function, ...] = ()

    def get_constant(self, value_type: ValueType, column: TypedColumn | None = None) -> Value | None:
        """Return its value for comparison with values of `value_type`, which are from `column` if that is given."""
        date_part, quantity = column.date_part if isinstance(column, DerivedColumn) else None, self.quantity
        if value_type is ValueType.TEXT:
            values = (column_filter.value for column_filter in self.list_matching_filters() if not date_part)
            default = Value(value_type, items=self.texts) if self.texts else None
            return next((value for value in values if value.type is value_type), default)
        if not quantity or value_type is ValueType.BOOLEAN:
            return None
        if date_part == "month" and quantity.date and not quantity.number:
            year, month, day = decode_date(quantity.date.get_numbers()[0])
            return None if year or day else Value(value_type, items=(float(month),))
        if date_part == "hour" and quantity.literal and (hour := read_hour(quantity.literal)) is not None:
            return Value(value_type, items=(hour,))
        if column and not isinstance(column, DerivedColumn):
            return quantity.get_value(column)
        return quantity.date if value_type is ValueType.DATE else quantity.number

    def score_cue_match(self, function: Function) -> int:
        """Return how `function` matches the cue: 0 not at all, 1 nearly, 2 by default without a cue, 3 exactly."""
        if self.cued_filter is None or (self.cued_filter.is_comparison and not self.quantity):
            return 2 * (function in (FILTER_EQUAL, FILTER_CONTAINS))
        if function is self.cued_filter or (function, self.cued_filter) == (FILTER_NOT_CONTAINS, FILTER_NOT_EQUAL):
            return 3
        # "After 1990" may mean the row after 1990's.
        cue = self.cued_filter
        is_similar = function.direction == cue.direction and function.is_negated == cue.is_negated
        return int(is_similar or function in (FILTER_EQUAL, FILTER_CONTAINS))

    def list_matching_filters(self) -> list[ColumnFilter]:
        """Return the filters that select cells equal to or containing this entity."""
        return [*self.filters.get(function, {}).values() for function in (FILTER_EQUAL, FILTER_CONTAINS)]

    def get_mentioned_rows(self, column: int) -> RowSet:
        """Return the rows whose cell in `column` this entity mentions."""
        for function in (FILTER_EQUAL, FILTER_CONTAINS):
            if column_filter := self.filters.get(function, {}).get(column):
                return column_filter.matching_rows
        return 0


def find_entities(
    table_index: TableIndex,
    question: str,
    words: list[Word],
    links: Sequence[UserLink] = (),
    find_coded_links: Callable[[int], Iterable[CodedLink]] | None = None,
    named_columns: Collection[int] = (),
) -> list[Entity]:
    """`find_coded_links` takes the mask of the matched words. Without it, only filters' constants are found.

    A numeral may also be tested for equality with the source columns in `named_columns`, although no cell has it.
    """
    by_mask: dict[int, Entity] = {}

    def get_entity(start: int, end: int) -> Entity:
        return by_mask.setdefault(build_span_mask(start, end), Entity(build_span_mask(start, end)))

    linked_mentions = list(_find_linked_mentions(table_index, words, links))
    linked_spans = {(mention.start, mention.end) for mention in linked_mentions}
    for mention in [*find_mentions(table_index, question, words), *linked_mentions]:
        if (mention.start, mention.end) not in linked_spans or mention in linked_mentions:
            get_entity(mention.start, mention.end).mentions.append(mention)
    dates: list[Quantity] = []
    if date_column := next((column for column in table_index.columns if column.type is ValueType.DATE), None):
        date_order = table_index.table.get_column_format(date_column.index).order
        dates += find_dates(question, words, date_order, date_column.max_date)
    numbers = list(find_numbers(question, words))
    measures = find_measures(question, words, table_index.columns, numbers, dates)
    measure_mask = sum(build_span_mask(measure.start, measure.end) for measure in measures)
    bounds = _create_bound_entities(table_index, words) if find_coded_links else []
    taken_mask = reduce(or_, (bound.word_mask for bound in bounds), measure_mask)
    quantities = [plain for plain in [*numbers, *dates] if not build_span_mask(plain.start, plain.end) & taken_mask]
    quantities += measures
    for quantity in apply_header_units(question, words, table_index, quantities) if find_coded_links else quantities:
        get_entity(quantity.start, quantity.end).quantity = quantity
    # Neither the 4105 of SO-4105 nor the 8 of July 8 is a number.
    outer_masks = [
        entity.word_mask for entity in by_mask.values() if any(mention.full_matches for mention in entity.mentions)
    ]
    outer_masks += [build_span_mask(date.start, date.end) for date in dates]
    entities = [entity for entity in by_mask.values() if not any(_is_fragment(entity, mask) for mask in outer_masks)]
    # One word of a measure is not a mention, but 5 ft 7 may be part of a cell such as "1.70 m (5 ft 7 in)".
    entities = [
        entity
        for entity in entities
        if entity.quantity or entity.word_mask.bit_count() > 1 or not entity.word_mask & measure_mask
    ]
    if find_coded_links:
        _add_texts(entities, table_index, question, words)
        entities += bounds
        entities += _create_coded_entities(entities, words, find_coded_links)
    entities += _find_lists(entities, words)
    for entity in entities:
        _add_filters(entity, table_index, words)
        start = (entity.word_mask & -entity.word_mask).bit_length() - 1
        entity.cued_filter = entity.cued_filter or FUNCTIONS.get(
            find_comparison_cue(question, words, start, entity.word_mask.bit_length()) or ""
        )
        if find_coded_links and not entity.cued_filter:
            _add_empty_equalities(entity, table_index, named_columns)
        _apply_speed_cue(entity, table_index, words[:start])
    return sorted(
        (entity for entity in entities if entity.filters or (find_coded_links and (entity.quantity or entity.texts))),
        key=lambda entity: (entity.word_mask & -entity.word_mask, entity.word_mask),
    )


def _create_bound_entities(table_index: TableIndex, words: list[Word]) -> list[Entity]:
    entities = []
    for lower, upper, includes_upper in find_ranges(words, bool(table_index.full_date_indices)):
        filters = FUNCTIONS["filter_>="], FUNCTIONS["filter_<=" if includes_upper else "filter_<"]
        entities += [
            Entity(build_span_mask(bound.start, bound.end), quantity=bound, cued_filter=cue, bound_filters=filters)
            for bound, cue in zip((lower, upper), filters, strict=True)
        ]
    return entities


def _add_empty_equalities(entity: Entity, table_index: TableIndex, named_columns: Collection[int]) -> None:
    """The answer to "is there a rating of 5?" may be no."""
    quantity = entity.quantity
    if not (quantity and quantity.is_numeral) or (quantity.date and entity.list_matching_filters()):
        return
    for index, comparison in entity.filters.get(COMPARISON_FILTERS[0], {}).items():
        source_index = table_index.columns[index].index
        if source_index in (table_index.date_column_indices if quantity.date else named_columns):
            equality = ColumnFilter(comparison.value, 0, MatchQuality.FUZZY)
            entity.filters.setdefault(FILTER_EQUAL, {}).setdefault(index, equality)


def _find_linked_mentions(table_index: TableIndex, words: list[Word], links: Sequence[UserLink]) -> Iterator[Mention]:
    text_columns = {table_index.columns[index].index: index for index in table_index.cell_index_by_column}
    for link in links:
        if link.cell is not None and link.column_index in text_columns:
            for span in link.find_spans(words):
                yield Mention(*span, text_columns[link.column_index], (fold_text(link.cell),), (), MatchQuality.EXACT)


def _create_coded_entities(
    entities: list[Entity], words: list[Word], find_coded_links: Callable[[int], Iterable[CodedLink]]
) -> list[Entity]:
    matched_mask, matched_cells = 0, set[tuple[int, str]]()
    for entity in entities:
        matched_mask |= entity.word_mask * bool(entity.quantity and entity.quantity.is_numeral)
        for mention in entity.mentions:
            # The word "in" matches the state IN, which must remain a candidate for Indiana.
            is_stop_word = all(word.is_stop_word for word in words[mention.start : mention.end])
            if mention.match_quality is not MatchQuality.FUZZY and mention.full_matches and not is_stop_word:
                matched_mask |= entity.word_mask
                matched_cells.update((mention.column_index, text) for text in mention.full_matches)
    coded_entities = []
    for link in find_coded_links(matched_mask):
        if link.is_flag or (link.column_index, link.text) not in matched_cells:
            span = (link.word_mask & -link.word_mask).bit_length() - 1, link.word_mask.bit_length()
            mention = Mention(*span, link.column_index, (link.text,), (), MatchQuality.VARIANT)
            coded_entities.append(Entity(link.word_mask, [mention], coded_link=link))
    return coded_entities


def _add_texts(entities: list[Entity], table_index: TableIndex, question: str, words: list[Word]) -> None:
    """Give `texts` to the entities of days and of quoted texts, and append those that are not in `entities`."""
    texts_by_mask: dict[int, tuple[str, ...]] = {}
    mentions_by_mask: dict[int, list[Mention]] = defaultdict(list)
    for index, word in enumerate(words):
        if days := _DAYS_BY_WORD.get(word.text.removesuffix("s")):
            for column, cells in table_index.cell_index_by_column.items() if len(days) > 1 else ():
                names = [text for text in cells.category_texts if len(text) > 2]
                if texts := tuple(text for text in names if any(day.startswith(text) for day in days)):
                    mention = Mention(index, index + 1, column, texts, (), MatchQuality.VARIANT)
                    mentions_by_mask[1 << index].append(mention)
            if table_index.full_date_indices or mentions_by_mask[1 << index]:
                texts_by_mask[1 << index] = days
        elif len(word.text) > 2 and (month := MONTHS.get(word.text)):
            for column, cells in table_index.cell_index_by_column.items():
                header = table_index.header_words[table_index.columns[column].index]
                if str(month) in cells.texts[:13] and any(is_word_form(token, "month") for token in header):
                    mention = Mention(index, index + 1, column, (str(month),), (), MatchQuality.VARIANT)
                    mentions_by_mask[1 << index].append(mention)
                    texts_by_mask[1 << index] = ()
        elif _SUBSTRING_CUE.search(" ".join(other.text for other in words[max(0, index - 2) : index])) or (
            _SUBSTRING_SUFFIX.match(question, word.end)
        ):
            texts_by_mask[1 << index] = (word.text,)
    day_masks = [mask for mask, texts in texts_by_mask.items() if texts and texts[0] in _WEEKDAYS]
    if len(day_masks) > 1 and table_index.full_date_indices:
        texts_by_mask[sum(day_masks)] = tuple(dict.fromkeys(day for mask in day_masks for day in texts_by_mask[mask]))
    for span in find_quoted_spans(question):
        if mask := sum(1 << index for index, word in enumerate(words) if word.start in span):
            texts_by_mask[mask] = (fold_text(question[span.start : span.stop]),)
    by_mask = {entity.word_mask: entity for entity in entities}
    for mask, texts in texts_by_mask.items():
        if mask not in by_mask:
            entities.append(by_mask.setdefault(mask, Entity(mask)))
        by_mask[mask].texts = texts
        by_mask[mask].mentions += mentions_by_mask[mask]


def _apply_speed_cue(entity: Entity, table_index: TableIndex, preceding: list[Word]) -> None:
    """On a column of durations, "faster than" means less and "slower than" means more."""
    match = _SPEED_COMPARISON.search(" ".join(word.text for word in preceding))
    compared = entity.filters.get(COMPARISON_FILTERS[0], {})
    if match and any(table_index.columns[index].scale.is_time for index in compared):
        is_negated, is_slower = bool(match["negation"]), match["word"] == "slower"
        entity.cued_filter = FUNCTIONS[f"filter_{'>' if is_slower != is_negated else '<'}{'=' * is_negated}"]
        entity.filters = {
            entity.cued_filter: {
                index: column_filter
                for index, column_filter in entity.filters[entity.cued_filter].items()
                if table_index.columns[index].scale.is_time
            }
        }


def _is_fragment(entity: Entity, outer_mask: int) -> bool:
    is_standalone = (
        entity.quantity.date if entity.quantity else any(mention.full_matches for mention in entity.mentions)
    )
    return entity.word_mask != outer_mask and entity.word_mask & outer_mask == entity.word_mask and not is_standalone


def _find_lists(entities: list[Entity], words: list[Word]) -> list[Entity]:
    """Return an entity for each list of mentions of one column that a conjunction joins."""
    conjunction_indices = [index for index, word in enumerate(words) if word.text in CONJUNCTIONS]
    # By column, and then by span, the first mention: candidates follow the others, in order of strength.
    by_column: dict[int, dict[tuple[int, int], Mention]] = defaultdict(dict)
    members_of_lists = (entity for entity in entities if not (entity.coded_link and entity.coded_link.is_flag))
    for mention in (*entity.mentions for entity in members_of_lists) if conjunction_indices else ():
        by_column[mention.column_index].setdefault((mention.start, mention.end), mention)
    lists: dict[int, Entity] = {}
    for column, by_span in by_column.items():
        mentions = sorted(by_span.values())
        for first, second in combinations(mentions, 2):
            conjunction_index = next(
                (index for index in conjunction_indices if first.end <= index < second.start), None
            )
            if conjunction_index is None or conjunction_index - first.end > 2 or second.start - conjunction_index > 4:
                continue
            members = [first, second]
            for earlier in reversed(mentions):
                is_name = not words[earlier.start].is_stop_word or earlier.end - earlier.start > 1
                if is_name and earlier.end == members[0].start and len(members) < MAX_LIST_ITEMS:
                    members.insert(0, earlier)
            if len({member.full_matches + member.partial_matches for member in members}) < len(members):
                continue
            full_matches = tuple(*member.full_matches for member in members)
            partial_matches = tuple(*(member.partial_matches or member.full_matches) for member in members)
            if all(member.full_matches for member in members):
                partial_matches = ()
            else:
                full_matches = ()
            word_mask = sum(build_span_mask(member.start, member.end) for member in members)
            quality = min(member.match_quality for member in members)
            joined = Mention(members[0].start, second.end, column, full_matches, partial_matches, quality)
            lists.setdefault(word_mask, Entity(word_mask, is_list=True)).mentions.append(joined)
    return list(lists.values())


def _add_filters(entity: Entity, table_index: TableIndex, words: list[Word]) -> None:
    def run_filter(function: Function, column: int, value: Value) -> RowSet:
        return function.run(table_index.table, table_index.all_rows, value, table_index.columns[column]).rows

    def add_filters(functions: tuple[Function, ...], column: int, value: Value, quality: MatchQuality) -> None:
        for function in functions:
            entity.filters.setdefault(function, {})[column] = ColumnFilter(
                value, run_filter(function, column, value), quality
            )

    # By source column, the rows that equal the quantity.
    equal_rows: dict[int, set[RowSet]] = defaultdict(set)
    if quantity := entity.quantity:
        word, quality = words[quantity.start].text, MatchQuality.EXACT if quantity.is_numeral else MatchQuality.VARIANT
        comparisons = entity.bound_filters or (
            STRICT_COMPARISON_FILTERS if word in ZERO_WORDS else () if ORDINALS.get(word) == 1 else COMPARISON_FILTERS
        )
        for index, column in enumerate(table_index.columns):
            has_dates = column.index in table_index.full_date_indices
            is_comparable = column.type is ValueType.DATE or (column.type is ValueType.NUMBER and not has_dates)
            if is_comparable and (value := quantity.get_value(column)):
                add_filters(comparisons, index, value, quality)
                if not entity.bound_filters and (rows := run_filter(FILTER_EQUAL, index, value)):
                    add_filters((FILTER_EQUAL, FILTER_NOT_EQUAL), index, value, quality)
                    equal_rows[column.index].add(rows)
    for mention in entity.mentions:
        for functions, texts in (
            ((FILTER_EQUAL, FILTER_NOT_EQUAL), mention.full_matches),
            ((FILTER_CONTAINS, FILTER_NOT_CONTAINS), mention.partial_matches),
        ):
            value = Value(ValueType.TEXT, items=tuple(dict.fromkeys(texts)))
            rows = run_filter(functions[0], mention.column_index, value) if texts else 0
            if rows and rows not in equal_rows[table_index.columns[mention.column_index].index]:
                # The other value of a flag has an entity of its own.
                is_flag = entity.coded_link and entity.coded_link.is_flag
                add_filters(functions[:1] if is_flag else functions, mention.column_index, value, mention.match_quality)
    if entity.texts and entity.texts[0] not in _WEEKDAYS:
        value = Value(ValueType.TEXT, items=entity.texts)
        for index in table_index.cell_index_by_column:
            if run_filter(FILTER_CONTAINS, index, value):
                missing = tuple(
                    function for function in SUBSTRING_FILTERS if index not in entity.filters.get(function, {})
                )
                add_filters(missing, index, value, MatchQuality.EXACT)
        # A count of what is in no cell is 0.
        for index in [] if entity.filters else table_index.list_candidate_columns(FILTER_CONTAINS):
            add_filters((FILTER_EQUAL,), index, value, MatchQuality.FUZZY)
