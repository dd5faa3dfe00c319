"""The scale of a column's numbers, and the conversion of constants to it."""

from dataclasses import dataclass

import numpy as np

from engine.tables.cells.digit_patterns import group_by_digit_pattern
from engine.tables.cells.measure_groups import parse_measure_groups
from engine.tables.cells.measures import NAMED_HOURS
from engine.tables.cells.numbers import DecimalMark
from engine.tables.cells.units import (
    HOUR,
    MINUTE,
    TIME,
    Unit,
)


@dataclass(frozen=True)
class Scale:
    """The unit of a column's numbers."""

    unit: Unit | None = None
    # Whether a cell's number may differ from the first one in its text.
    is_converted: bool = False
    is_time_of_day: bool = False
    # Every time has two fields, and nothing shows whether they are h:mm or m:ss. 1:30 is 1.5 either way.
    is_ambiguous: bool = False
    currency: str | None = None
    # The median of a column of times, which selects among the interpretations of an ambiguous constant.
    median: float = 1.0

    @property
    def is_time(self) -> bool:
        return self.unit is not None and self.unit.dimension == TIME

    @property
    def label(self) -> str:
        """The unit for display; empty unless the column is converted."""
        if not self.is_converted or not self.unit:
            return ""
        if self.is_time_of_day:
            return "hours since midnight"
        return "minutes or hours, 1:30 as 1.5" if self.is_ambiguous else self.unit.symbol

    def read_constant(self, text: str, decimal: DecimalMark) -> float:
        """Return a measure or fraction in this scale's unit, or NaN if `text` is neither or cannot be converted."""
        digit_patterns = group_by_digit_pattern([text])
        if (hour := NAMED_HOURS.get(digit_patterns.texts[0])) is not None:
            digit_patterns = group_by_digit_pattern([f"{hour or 12} {'pm' if hour else 'am'}"])
        group = next(iter(parse_measure_groups(digit_patterns, [text], decimal)), None)
        if not group or not group.measure.is_whole:
            return np.nan
        measure = group.measure
        if measure.has_fraction and not measure.terms[0].unit:
            return float(group.read_values(None)[0])
        units = group.find_units(self.is_time)
        if not self.unit or len(units) < len(measure.terms) or units[0].dimension != self.unit.dimension:
            return np.nan
        if self.is_ambiguous:
            options = [(MINUTE, False)] if measure.is_ambiguous else [(MINUTE, False), (HOUR, False)]
            options = [(HOUR, False)] if measure.meridiem else options
        else:
            options = [(self.unit, True)] if self.is_time_of_day else [(self.unit, False), (self.unit, True)]
        values = np.concatenate([group.read_values(*option) for option in options])
        return float(values[np.argmin(np.abs(np.log((np.abs(values) + 1e-9) / self.median)))])
