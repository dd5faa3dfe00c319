"""Converts the measures and times of a column to one scale."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.tables.cells.digit_patterns import DigitPatterns
from engine.tables.cells.fractions import has_fractions
from engine.tables.cells.measure_groups import MeasureGroup, parse_measure_groups, round_significant
from engine.tables.cells.measures import NAMED_HOURS
from engine.tables.cells.numbers import MAX_WORDS, DecimalMark
from engine.tables.cells.scales import Scale
from engine.tables.cells.units import (
    HOUR,
    LENGTH,
    MINUTE,
    SECOND,
    TIME,
    Unit,
    find_currency,
    find_header_unit,
)

# This fraction of the cells with a colon must be valid times for any to be read as one.
MIN_VALID_FRACTION = 0.8

_COLON = re.compile("9:9")
_CODE = re.compile(r"\d+[A-Z]")
_SCORE_HEADER = re.compile(r"\b(?:score|ratio|verse|goal|set|aggregate|odd|scale)s?\b")
_TIME_OF_DAY_HEADER = re.compile(
    r"\b(?:start|begin|end|depart|arriv|open|clos|clock|kick|check|sunrise|sunset|uhrzeit)\w*|time of day"
)
_DURATION_HEADER = re.compile(r"time|duration|elapsed|\blap|pace|wait")


class ColumnScale(NamedTuple):
    scale: Scale
    # If the column has units that cannot be converted, each text's index among them, or -1 for no unit.
    unit_codes: np.ndarray | None = None


def _count_texts(groups: Sequence[MeasureGroup]) -> int:
    return sum(len(group.indices) for group in groups)


def convert_numbers(
    header: str,
    raw_texts: Sequence[str],
    digit_patterns: DigitPatterns,
    decimal: DecimalMark,
    numbers: np.ndarray,
    millions: bool,
) -> ColumnScale:
    """Convert `numbers`, the result of `read_numbers` for `millions`, to one scale in place."""
    first, second = numbers
    number_count = int(np.count_nonzero(~np.isnan(first)))
    numeric = {
        pattern: indices for pattern, indices in digit_patterns.groups.items() if not np.isnan(first[indices[0]])
    }
    currencies = {
        pattern: currency
        for pattern in numeric
        if pattern.count(" ") < MAX_WORDS and (currency := find_currency(pattern))
    }
    non_currency_patterns = DigitPatterns(
        digit_patterns.texts, {pattern: numeric[pattern] for pattern in numeric if pattern not in currencies}
    )
    groups = [] if millions else parse_measure_groups(non_currency_patterns, raw_texts, decimal)
    header_unit, header = find_header_unit(header), header.lower()

    fractions = [group for group in groups if group.measure.has_fraction]
    if fractions and has_fractions(header, non_currency_patterns, [group.digit_pattern for group in fractions]):
        for group in fractions:
            first[group.indices], second[group.indices] = group.read_values(None), np.nan
    else:
        groups = [group for group in groups if not group.measure.has_fraction]
    if _has_clock_times(header, non_currency_patterns, groups, number_count):
        return ColumnScale(_convert_times(header, header_unit, digit_patterns, groups, numbers))

    groups = [group for group in groups if not group.measure.is_clock]
    dimensions = {units[0].dimension for group in groups if (units := group.find_units(True))}
    has_time_unit = any(units[0].dimension == TIME for group in groups if (units := group.find_units(False)))
    is_time = LENGTH not in dimensions and (has_time_unit or bool(_DURATION_HEADER.search(header)))
    measured = [(group, units) for group in groups if (units := group.find_units(is_time))]
    labels = currencies | {group.digit_pattern: units[0].dimension for group, units in measured}
    plain_count = _count_texts([group for group in groups if group.is_unitless and group.measure.is_whole])
    # In a column of names such as 4B and "3 in 1", a few resemble measures by accident.
    is_coded = len({group.measure.terms[0].unit for group in groups if _CODE.fullmatch(group.raw_text)}) > 1
    if not labels or is_coded or 2 * sum(len(numeric[pattern]) for pattern in labels) < number_count - plain_count:
        return ColumnScale(Scale(header_unit))

    scale = Scale(None if measured else header_unit, currency=min(currencies.values(), default=None))
    if measured:
        scale = _convert_units(header_unit, measured, numbers)
    # An unknown unit, as in "3 boxes" beside "2 kg", cannot be converted either.
    unknown = {
        group.digit_pattern: group.measure.terms[0].unit
        for group in groups
        if group.measure.is_whole and len(group.measure.terms) == 1
    }
    labels = {pattern: unit for pattern, unit in unknown.items() if unit} | labels
    names = sorted(set(labels.values()))
    if len(names) == 1:
        return ColumnScale(scale)
    unit_codes = np.full(len(first), -1, np.int32)
    for pattern, label in labels.items():
        unit_codes[numeric[pattern]] = names.index(label)
    return ColumnScale(replace(scale, currency=None), unit_codes)


def select_target_units(counts: Counter[Unit], header_unit: Unit | None = None) -> tuple[Unit, dict[str, Unit]]:
    """Return the target unit of the most frequent unit, and each dimension's: `header_unit` or its most frequent."""
    ranked = sorted(counts, key=lambda unit: (counts[unit], unit.factor))
    targets = {unit.dimension: unit for unit in (*ranked, header_unit) if unit}
    return targets[ranked[-1].dimension], targets


def _convert_units(
    header_unit: Unit | None, measured: list[tuple[MeasureGroup, list[Unit]]], numbers: np.ndarray
) -> Scale:
    """Convert `numbers` in place to each dimension's target unit, and return the column's scale."""
    counts: Counter[Unit] = Counter()
    for group, units in measured:
        counts[units[0]] += len(group.indices)
    main_unit, targets = select_target_units(counts, header_unit)
    is_converted = False
    for group, units in measured:
        if units != [target := targets[units[0].dimension]]:
            numbers[0, group.indices], is_converted = group.read_values(target), True
            if len(units) > 1:
                numbers[1, group.indices] = np.nan
    return Scale(main_unit, is_converted, median=get_median_magnitude(numbers[0]))


def get_median_magnitude(values: np.ndarray) -> float:
    magnitudes = np.abs(values[~np.isnan(values)])
    return (float(np.median(magnitudes)) if len(magnitudes) else 0) or 1.0


def _has_clock_times(header: str, digit_patterns: DigitPatterns, groups: list[MeasureGroup], number_count: int) -> bool:
    clocks = [group for group in groups if group.measure.is_clock]
    if not clocks or (_SCORE_HEADER.search(header) and all(group.measure.is_ambiguous for group in clocks)):
        return False
    colon_count = sum(len(indices) for pattern, indices in digit_patterns.groups.items() if _COLON.search(pattern))
    if sum(group.count_valid_times() for group in clocks) < MIN_VALID_FRACTION * colon_count:
        return False
    return 2 * _count_texts([group for group in groups if _is_time(group)]) >= number_count


def _is_time(group: MeasureGroup) -> bool:
    """In a column of times, a plain number is one too, even with a note such as PB."""
    if not group.find_units(True):
        return not re.search(r"[a-z]{3}|9.*[-:/].*9", group.digit_pattern.partition("(")[0])
    return any(unit.dimension == TIME for unit in group.find_units(not re.search(r"\.9+ ?m\b", group.digit_pattern)))


def _convert_times(
    header: str,
    header_unit: Unit | None,
    digit_patterns: DigitPatterns,
    groups: list[MeasureGroup],
    numbers: np.ndarray,
) -> Scale:
    groups = list(filter(_is_time, groups))
    timed = [group for group in groups if group.find_units(True)]
    unit = header_unit if header_unit and header_unit.dimension == TIME else None
    named = {name: digit_patterns.groups[name] for name in NAMED_HOURS if name in digit_patterns.groups}
    has_subseconds = any(re.search(r":99[.,]9|9'99\"9", group.digit_pattern) for group in timed)
    is_time_of_day = bool(named) or any(group.measure.meridiem for group in timed)
    if not (unit or is_time_of_day or has_subseconds) and _TIME_OF_DAY_HEADER.search(header):
        is_time_of_day = all((group.read_values(HOUR, True) <= 24).all() for group in timed)
    # Beside "2h", 1:30 is h:mm; beside 1:02:30, 58:10 is m:ss.
    worded = [group.find_units(True)[0] for group in timed if not group.measure.is_clock]
    hours_first = (
        is_time_of_day or (unit or max(worded, key=lambda candidate: candidate.factor, default=SECOND)).factor >= 3600
    )
    hours_first = hours_first or bool(re.search(r"h:mm?\b(?!:)", header))
    is_ambiguous = not (unit or hours_first or re.search(r"m(?:in)?:s", header)) and all(
        group.measure.is_ambiguous for group in timed
    )
    if is_time_of_day:
        unit = HOUR
    elif not unit:
        median = get_median_magnitude(np.concatenate([group.read_values(HOUR, hours_first) for group in timed]))
        unit = SECOND if has_subseconds else HOUR if median >= 1 and not is_ambiguous else MINUTE

    first = numbers[0]
    # Text such as "+1 lap" is no time. A workbook's stored numbers are in no group, and keep their values.
    time_patterns = {group.digit_pattern for group in groups}
    for pattern in digit_patterns.groups.keys() - time_patterns:
        if pattern:
            first[digit_patterns.groups[pattern]] = np.nan
    for group in timed:
        first[group.indices] = group.read_values(unit, hours_first)
    for name, indices in named.items():
        first[indices] = NAMED_HOURS[name]
    numbers[1] = np.nan
    _add_leader_time(groups, first)
    return Scale(unit, True, is_time_of_day, is_ambiguous, median=get_median_magnitude(first))


def _add_leader_time(groups: list[MeasureGroup], values: np.ndarray) -> None:
    """In race results, the winner has a time and the others have gaps such as +5.2."""
    gaps = [index for group in groups if group.measure.sign == "+" for index in group.indices]
    leaders = [index for group in groups if group.measure.sign != "+" for index in group.indices]
    if gaps and len(leaders) == 1 and values[leaders[0]] > values[gaps].max():
        values[gaps] = round_significant(values[gaps] + values[leaders[0]])
