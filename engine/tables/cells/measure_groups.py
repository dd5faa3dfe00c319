"""Groups a column's measures by digit pattern, and reads each group's values in a target unit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.tables.cells.digit_patterns import DigitPatterns
from engine.tables.cells.measures import DigitGrid, Measure, convert_to_24_hours, parse_measure
from engine.tables.cells.numbers import DecimalMark
from engine.tables.cells.units import (
    HOUR,
    MINUTE,
    TIME,
    Unit,
    find_unit,
)

# Converted values are rounded to this many significant digits, so that 900 g equals 0.9 kg.
CONVERTED_DIGITS = 14


class MeasureGroup(NamedTuple):
    """The texts of one digit pattern that contain a measure."""

    digit_pattern: str
    indices: Sequence[int]
    measure: Measure
    texts: Sequence[str]
    # The raw text of the first, which distinguishes mW from MW.
    raw_text: str
    decimal: DecimalMark

    @property
    def is_unitless(self) -> bool:
        return not self.measure.terms[0].unit

    def find_units(self, is_time: bool) -> list[Unit]:
        """Return the units of the leading terms that add up, as in 5 ft 11 in but not in 22 mi 35 km."""
        units: list[Unit] = []
        for term in self.measure.terms:
            name = term.unit
            if name.endswith("9"):
                name = name[:-1] + self.texts[self.indices[0]][self.digit_pattern.index(name) + len(name) - 1]
            unit = find_unit("milliwatt" if name == "mw" and "mW" in self.raw_text else name, is_time)
            if not unit or (units and not _is_subunit(unit, units[-1])):
                break
            units.append(unit)
        return units

    def read_values(self, target: Unit | None, hours_first: bool = False) -> np.ndarray:
        """Return the values in `target`, or as written if None. With `hours_first`, an ambiguous measure is h:mm."""
        measure, grid = self.measure, DigitGrid(self.digit_pattern, self.texts, self.indices, self.decimal)
        amounts = [grid.read_term(term, not measure.is_clock) for term in measure.terms]
        sign = -1 if measure.sign == "-" else 1
        if not target:
            return sign * amounts[0] + 0.0
        amounts[0] = convert_to_24_hours(amounts[0], measure.meridiem)
        units = [HOUR, MINUTE] if measure.is_ambiguous and hours_first else self.find_units(target.dimension == TIME)
        total = np.sum([amount * unit.factor for amount, unit in zip(amounts, units, strict=False)], axis=0)
        return round_significant(sign * round_significant(total) / target.factor)

    def count_valid_times(self) -> int:
        """Count the texts whose minutes and seconds are under 60."""
        grid = DigitGrid(self.digit_pattern, self.texts, self.indices)
        fields = [grid.read_field(term.digits) < 60 for term in self.measure.terms[1:]]
        return int(np.all(fields, axis=0).sum()) if fields else len(self.indices)


def _is_subunit(unit: Unit, larger: Unit) -> bool:
    ratio = round(larger.factor / unit.factor, 6)
    return unit.dimension == larger.dimension and ratio > 1 and (unit.dimension == TIME or ratio.is_integer())


def round_significant(values: np.ndarray) -> np.ndarray:
    magnitudes = np.ceil(np.log10(np.abs(values) + (values == 0)))
    powers = 10.0 ** np.clip(CONVERTED_DIGITS - magnitudes, 0, 22)
    return np.round(values * powers) / powers + 0.0


def parse_measure_groups(
    digit_patterns: DigitPatterns, raw_texts: Sequence[str], decimal: DecimalMark
) -> list[MeasureGroup]:
    groups = []
    for pattern, indices in digit_patterns.groups.items():
        if measure := parse_measure(pattern):
            groups.append(MeasureGroup(pattern, indices, measure, digit_patterns.texts, raw_texts[indices[0]], decimal))
    return groups
