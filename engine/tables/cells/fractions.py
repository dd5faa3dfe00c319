"""Decides whether a column's cells such as 3/8 are fractions, or dates, seasons and scores."""

import re
from collections.abc import Sequence

import numpy as np

from engine.tables.cells.digit_patterns import DigitPatterns
from engine.tables.cells.measures import NO_FIELD, DigitGrid, parse_measure
from engine.tables.cells.units import find_unit

BINARY_DENOMINATORS = (2, 4, 8, 16, 32, 64)
COMMON_DENOMINATORS = (*BINARY_DENOMINATORS, 3, 5, 6, 10, 12)

_OTHER_HEADER = re.compile(r"\b(?:date|day|due|when|born|birthday|season|year|month|week|deadline|record|bbi|best)s?\b")
_FRACTION_HEADER = re.compile(r"fraction|size|share|portion|diameter|width|length|thick|inch|amount|quantity|probab")


def has_fractions(header: str, column: DigitPatterns, fraction_patterns: Sequence[str]) -> bool:
    """`fraction_patterns` are the digit patterns of `column` that parse with a fraction. `header` is in lower case."""
    slash_count = sum(len(indices) for digit_pattern, indices in column.groups.items() if "9/9" in digit_pattern)
    pairs, is_explicit, has_text = [], False, False
    for digit_pattern in fraction_patterns:
        measure, grid = (
            parse_measure(digit_pattern),
            DigitGrid(digit_pattern, column.texts, column.groups[digit_pattern]),
        )
        assert measure
        term = next(term for term in measure.terms if term.denominator != NO_FIELD)
        pairs.append(np.array([grid.read_field(term.numerator), grid.read_field(term.denominator)], int))
        # A leading zero, as in 03/08 or 99/00, marks a date or a season.
        for field in (term.numerator, term.denominator):
            if field.stop - field.start > 1 and not grid.read_field(slice(field.start, field.start + 1)).all():
                return False
        is_mixed_number = term.digits != NO_FIELD and bool((pairs[-1][0] < pairs[-1][1]).all())
        is_explicit |= is_mixed_number or find_unit(term.unit, False) is not None
        has_text |= not measure.is_whole
    numerators, denominators = np.concatenate(pairs, axis=1)
    if 2 * len(numerators) <= slash_count or not denominators.all():
        return False
    if is_explicit:
        return True
    is_season = (denominators == numerators + 1) & (numerators >= 10)
    if _OTHER_HEADER.search(header) or is_season.all():
        return False
    if _FRACTION_HEADER.search(header):
        return True
    # Ratings such as 7/10 and 9/10 are 7 and 9.
    if has_text or (len(denominators) > 1 and np.ptp(denominators) == 0 and denominators[0] not in (3, 4, 8, 16)):
        return False
    is_proper, is_reduced = numerators < denominators, np.gcd(numerators, denominators) == 1
    is_common = np.isin(denominators, COMMON_DENOMINATORS).all()
    return bool((is_common and is_proper.mean() >= 0.5) or (is_proper & is_reduced).all())
