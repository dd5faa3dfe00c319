"""Applies a unit column to the numbers of its amount column, as if each unit were written in the amount's cell."""

from collections import Counter
from dataclasses import replace

import numpy as np

from engine.tables.cells.conversion import get_median_magnitude, select_target_units
from engine.tables.cells.measure_groups import round_significant
from engine.tables.cells.scales import Scale
from engine.tables.cells.units import Unit
from engine.tables.model.columns import Column, TypedColumn


def apply_unit_column(amounts: TypedColumn, name: str, unit_column: Column, units: list[Unit | str]) -> TypedColumn:
    """Return `amounts` on one scale per dimension. `units` has the unit of each raw text of `unit_column`."""
    if amounts.unit_codes is not None or (amounts.scale.unit and any(isinstance(unit, Unit) for unit in units)):
        return amounts
    source, first_rows = _join_columns(amounts.source, unit_column)
    level_codes = amounts.codes[first_rows]
    is_parsed = level_codes >= 0
    unit_indices = unit_column.codes[first_rows]
    counts: Counter[Unit | str] = Counter()
    for unit, count in zip(units, np.bincount(unit_indices[is_parsed], minlength=len(units)).tolist(), strict=True):
        if unit and count:
            counts[unit] += count
    if len(counts) < 2:
        return amounts

    levels, scale = amounts.exact_numbers, replace(amounts.scale, currency=None)
    if measured := Counter({unit: count for unit, count in counts.items() if isinstance(unit, Unit)}):
        main_unit, targets = select_target_units(measured)
        factors_by_unit: dict[Unit | str, float] = {
            unit: unit.factor / targets[unit.dimension].factor for unit in measured
        }
        factors = [factors_by_unit.get(unit, 1.0) for unit in units]
        values = round_significant(amounts.numbers[level_codes] * np.array(factors)[unit_indices])[is_parsed]
        levels, level_codes[is_parsed] = np.unique(values, return_inverse=True)
        scale = Scale(main_unit, len(measured) > len(targets), median=get_median_magnitude(values))
    result = TypedColumn(
        source, amounts.index, name, "num", level_codes[source.codes], np.asarray(levels, float), amounts.decimal
    )
    result.exact_numbers, result.scale = levels, scale
    if len(labels := sorted(set(map(_get_label, counts)))) > 1:
        label_codes = np.array([labels.index(_get_label(unit)) if unit in counts else -1 for unit in units])
        result.unit_codes = np.where(is_parsed, label_codes[unit_indices], -1)
    return result


def _get_label(unit: Unit | str) -> str:
    """Return a name that is equal for units that can be converted to each other."""
    return unit.dimension if isinstance(unit, Unit) else unit


def _join_columns(amounts: Column, units: Column) -> tuple[Column, np.ndarray]:
    """Return a column of texts such as "500 g", and the first row that has each of its raw texts."""
    pairs = amounts.codes.astype(np.int64) * len(units.raw_texts) + units.codes
    _, first_rows, codes = np.unique(pairs, return_index=True, return_inverse=True)
    code_pairs = zip(amounts.codes[first_rows].tolist(), units.codes[first_rows].tolist(), strict=True)
    texts = [f"{amounts.raw_texts[amount_code]} {units.raw_texts[unit_code]}" for amount_code, unit_code in code_pairs]
    joined = Column(amounts.header, codes.astype(np.int32), texts)
    joined.cell_ids = amounts.cell_ids
    return joined, first_rows
