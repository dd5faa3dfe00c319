"""Removes the binary rounding error from computed numbers, so that 0.1 + 0.2 equals 0.3."""

import numpy as np

from engine.tables.model.columns import TypedColumn

# The significant digits of a double. Further digits of a sum are rounding error.
SIGNIFICANT_DIGITS = 15
# In a sum of converted measures, such as 20 minutes in hours, each term adds its own rounding error.
CONVERTED_SUM_DIGITS = 12
# The largest power of ten that a double holds exactly.
MAX_EXACT_POWER = 22


def get_precision(column: TypedColumn) -> int:
    return CONVERTED_SUM_DIGITS if column.scale.is_converted else SIGNIFICANT_DIGITS


def round_numbers(
    numbers: np.ndarray, magnitudes: np.ndarray | None = None, digits: int = SIGNIFICANT_DIGITS
) -> np.ndarray:
    """Round `numbers` at the last of `digits` significant digits of `magnitudes`, which default to `numbers`."""
    with np.errstate(all="ignore"):
        decimals = digits - np.ceil(np.log10(np.abs(numbers if magnitudes is None else magnitudes)))
        scales = 10.0**decimals
        return (
            np.where((decimals >= 0) & (decimals <= MAX_EXACT_POWER), np.rint(numbers * scales) / scales, numbers) + 0.0
        )
