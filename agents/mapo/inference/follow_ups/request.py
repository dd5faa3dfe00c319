"""The changes that a follow-up requests."""

from dataclasses import dataclass, field
from typing import NamedTuple

from engine.tables.model.columns import TypedColumn


class Operand(NamedTuple):
    """A value to filter by: a cell's text with the columns that have it, a number, a date or a weekday."""

    text: str
    text_columns: list[TypedColumn]
    # None if no word specifies the filter.
    function: str | None
    is_temporal: bool
    # The column that the follow-up names directly before or after the value.
    column_index: int | None = None


@dataclass
class FollowUp:
    # A function name. For a sort, "max" is descending and "min" ascending.
    aggregate: str | None = None
    # The column whose header is the aggregate's word, such as Total.
    aggregate_header_index: int | None = None
    # The N of "top N", and that of "the Nth".
    limit: int | None = None
    position: int | None = None
    is_sorted: bool = False
    column_index: int | None = None
    # Whether the column is asked of the previous answer's rows, as in "and their age?".
    is_lookup: bool = False
    # Whether it asks for the rows' names, as "which ones?" does, and the column that follows "which".
    lists_rows: bool = False
    output_index: int | None = None
    # A column index, or the name of a date function.
    group_key: int | str | None = None
    operands: list[Operand] = field(default_factory=list)
    # Whether the conditions narrow the previous rows, as after "how many of those", and replace no filter.
    narrows_rows: bool = False
    clears_filters: bool = False
    negates_filter: bool = False
    # A date part and an offset: ("year", -1) for "the year before".
    date_shift: tuple[str, int] | None = None
    # An adjective such as "cheapest", which is applied to the column that the previous program compares.
    dimension_phrase: str = ""
    # The words that give conditions. Those that are not recognized are also in `unknown_words`.
    condition_words: list[str] = field(default_factory=list)
    unknown_words: list[str] = field(default_factory=list)
    # The unrecognized words after "by".
    group_words: list[str] = field(default_factory=list)
    # Whether recognized words form no phrase, as with two headers, or a comparison without a value.
    is_malformed: bool = False
    # Whether no word marks it as a follow-up, as in "Germany?".
    is_unmarked: bool = False

    @property
    def is_fully_parsed(self) -> bool:
        return not (self.unknown_words or self.is_malformed)
