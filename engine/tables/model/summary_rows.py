"""Finds the rows that summarize other rows: totals, subtotals, averages and the like.

A label alone is not enough, since Total is a company and Max a name, so the row's numbers are checked too.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from engine.tables.model.columns import Column, TypedColumn
from engine.tables.model.row_sets import to_mask
from engine.tables.model.summary_candidates import Candidate, find_candidates
from engine.tables.model.summary_labels import Label, Statistic

MIN_ROW_COUNT = 3
# Relative. A printed total may differ from the sum of the rounded values that it covers.
SUM_TOLERANCE = 0.002
# A total may be stale, or count rows that are not listed. It is then at least this fraction of the sum.
MIN_STALE_FRACTION = 0.8
# Candidates with one signature are skipped once their failures outnumber their matches by this many.
MAX_FAILURE_EXCESS = 20
# Reading a column of a long table is slow, so the number of columns checked is limited by their cells.
MAX_CHECKED_CELLS, MIN_CHECKED_COLUMNS = 200_000, 4
# A statistic other than a sum is compared with this many of the most recent groups.
RECENT_GROUP_COUNT = 4

_FUNCTIONS: dict[Statistic, Callable[[np.ndarray], float | np.floating]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "count": len,
}


def find_summary_rows(columns: Sequence[Column], get_numbers: Callable[[int], TypedColumn | None]) -> list[int]:
    """Return sorted row indices. `get_numbers` returns a column's -num, and is called only if there are candidates."""
    if not columns or columns[0].row_count < MIN_ROW_COUNT or not (candidates := find_candidates(columns)):
        return []
    indices, values = _read_numbers(columns, candidates, get_numbers)
    accepted = _match_candidates(candidates, indices, values)
    # Where most rows with a signature are no summaries, it is a category and the matches are coincidences.
    counts = Counter(candidate.signature for candidate in candidates)
    matches = Counter(candidate.signature for candidate in candidates if candidate.row in accepted)
    remaining = [
        candidate
        for candidate in candidates
        if 2 * matches[candidate.signature] > counts[candidate.signature]
        or (candidate.row in accepted and not 0 < candidate.row < len(values) - len(accepted))
        if candidate.row in accepted or not candidate.has_description
    ]
    if not accepted <= {candidate.row for candidate in remaining}:
        accepted = _match_candidates(remaining, indices, values)
    # Where most are summaries, the others are stale ones.
    accepted |= {
        candidate.row
        for candidate in remaining
        if candidate.label and matches[candidate.signature] > max(1, counts[candidate.signature] / 2)
    }
    if len(accepted) == 1:
        accepted |= _find_named_subtotals(values, *accepted)
    return sorted(accepted) if len(accepted) < len(values) else []


def _read_numbers(
    columns: Sequence[Column], candidates: list[Candidate], get_numbers: Callable[[int], TypedColumn | None]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the columns in which candidates have numbers, and a (rows, columns) array with NaNs."""
    row_count, numbers = columns[0].row_count, dict[int, np.ndarray]()
    sample = candidates[:: len(candidates) // 50 + 1] + candidates[-1:]
    # Amounts tend to be on the right, and identifiers on the left.
    for index, column in reversed(list(enumerate(columns))):
        if len(numbers) >= max(MIN_CHECKED_COLUMNS, MAX_CHECKED_CELLS // row_count):
            break
        cells = "".join(column.get_cell(candidate.row) for candidate in sample if candidate.column != index)
        if any(map(str.isdigit, cells)) and (typed := get_numbers(index)):
            is_counted = to_mask(column.deduplicate_merged_rows(typed.non_null_rows), row_count)
            numbers[index] = np.where(is_counted, typed.numbers[typed.codes], np.nan)
    return np.array(list(numbers), int), np.array(list(numbers.values())).reshape(-1, row_count).T


def _match_candidates(candidates: list[Candidate], indices: np.ndarray, values: np.ndarray) -> set[int]:
    """Compare each candidate with the rows above it, and then with the rows below it."""
    last_row = len(values) - 1
    with np.errstate(all="ignore"):
        accepted = _SummaryScan(candidates, indices, values.copy(), is_downward=True).run(set())
        mirrored = [candidate._replace(row=last_row - candidate.row) for candidate in reversed(candidates)]
        upward = _SummaryScan(mirrored, indices, values[::-1].copy(), is_downward=False)
        return {last_row - row for row in upward.run({last_row - row for row in accepted})}


def _is_sum(numbers: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.abs(numbers - sums) <= SUM_TOLERANCE * np.abs(sums) + 1e-9


class _SummaryScan:
    """One pass over the candidates. It sets the `values` of accepted rows to NaN, so no sum counts them."""

    def __init__(self, candidates: list[Candidate], indices: np.ndarray, values: np.ndarray, is_downward: bool) -> None:
        self._candidates, self._indices, self._values, self._is_downward = candidates, indices, values, is_downward
        self._counts = Counter(candidate.signature for candidate in candidates)
        self._accepted: set[int] = set()
        # Rows that equal just one other row, as a duplicate does. They need another match in their family.
        self._single_row_matches: set[int] = set()
        # The sum and the count of nonzero values of each column, over the data rows before the current candidate.
        self._running = np.zeros((2, len(indices)))
        # A stack of the rows at which a group may start, and `_running` at each.
        self._starts = [0]
        self._running_at_start = np.zeros((len(candidates) + 1, *self._running.shape))
        # From this row on, every row has a label or is the last.
        self._footer_start = len(values)
        for candidate in reversed(candidates):
            if candidate.row == self._footer_start - 1 and (candidate.label or candidate.row == len(values) - 1):
                self._footer_start -= 1
        self._by_row = {candidate.row: candidate for candidate in candidates}

    def run(self, accepted: set[int]) -> set[int]:
        """Return the summary rows, including those already in `accepted`."""
        self._accepted, next_row = accepted, 0
        failure_excess: Counter[Hashable] = Counter()
        for position, candidate in enumerate(self._candidates):
            row = candidate.row
            if failure_excess[candidate.signature] > MAX_FAILURE_EXCESS and row < self._footer_start:
                continue
            self._add_rows(next_row, row)
            is_summary = row in accepted or self._is_summary(candidate)
            failure_excess[candidate.signature] += -1 if is_summary else 1
            if is_summary:
                accepted.add(row)
                self._values[row] = np.nan
            else:
                self._add_rows(row, row + 1)
            next_row = row + 1
            # A rejected row may be a stale subtotal, or a total of the rows after it.
            if is_summary or row == position or candidate.names_group or self._counts[candidate.signature] > 1:
                self._running_at_start[len(self._starts)] = self._running
                self._starts.append(next_row)
        confirmed = {self._by_row[row].family for row in accepted - self._single_row_matches}
        return {row for row in accepted if self._by_row[row].family in confirmed}

    def _add_rows(self, start: int, stop: int) -> None:
        block = self._values[start:stop]
        block = np.where(np.isnan(block), 0, block)
        self._running += block.sum(0), (block != 0).sum(0)

    def _is_summary(self, candidate: Candidate) -> bool:
        label, numbers = candidate.label, self._values[candidate.row].copy()
        if label and label.is_unambiguous and not candidate.has_description:
            self._match_sums(candidate, numbers)
            self._single_row_matches.discard(candidate.row)
            return True
        # Numbers left of the label, such as a year, identify the group.
        is_right = self._indices > candidate.column
        numbers[~is_right if is_right.any() or not label else self._indices == candidate.column] = np.nan
        if label and label.statistic != "sum":
            return self._is_statistic(candidate, label, numbers)
        return self._match_sums(candidate, numbers) or self._is_stale_total(candidate, numbers)

    def _match_sums(self, candidate: Candidate, numbers: np.ndarray) -> bool:
        """Whether `numbers` are the sums from some start on the stack. The groups nested in that one are popped."""
        number_count, depth = int(np.count_nonzero(~np.isnan(numbers))), len(self._starts)
        is_last, is_repeated = candidate.row >= self._footer_start, self._counts[candidate.signature] > 1
        is_bare = candidate.label is not None and candidate.label.qualifier is None
        is_closing = is_last and self._is_downward
        min_columns = number_count // 2 + 1
        if is_bare or candidate.names_group:
            # Its other columns may hold averages or rates.
            min_columns = 1 if is_closing else number_count // 4 + 1
        if (candidate.has_description and not is_closing) or not (candidate.label or is_repeated or is_last):
            min_columns = max(2, min_columns)
        is_explicit = candidate.names_group or (is_bare and is_closing)
        min_rows = 2 if candidate.has_description else 1
        for bottom in (depth - 1, 0):
            sums, counts = (self._running - self._running_at_start[bottom:depth]).transpose(1, 0, 2)
            is_match = _is_sum(numbers, sums) & (counts >= min_rows)
            if not candidate.label:
                # Without a label, the difference must also be explained by rounding to whole numbers.
                # A row that repeats the one before it must match exactly.
                is_repeat = numbers == self._values[candidate.row - 1]
                is_match &= np.abs(numbers - sums) <= np.where(is_repeat, 1e-9 * np.abs(sums), counts / 2)
            if len(matches := np.flatnonzero(is_match.sum(1) >= min_columns)):
                if counts[matches[-1], is_match[matches[-1]]].max() < 2 and not is_explicit:
                    self._single_row_matches.add(candidate.row)
                del self._starts[bottom + matches[-1] + 1 :]
                return True
        return False

    def _is_stale_total(self, candidate: Candidate, numbers: np.ndarray) -> bool:
        """Whether the layout shows a total although the numbers are not exact sums."""
        label = candidate.label
        if not label or candidate.has_description:
            return False
        is_closing = candidate.row >= self._footer_start
        is_lone = label.qualifier is None and self._counts[candidate.signature] == 1
        if not (is_closing and is_lone):
            return candidate.names_group and candidate.has_gap
        sums, counts = self._running
        fractions = (numbers / sums)[~np.isnan(numbers) & (counts > 0)]
        if not self._is_downward:
            # The first row of a ranking may well exceed the sum of the others.
            is_near = (fractions >= MIN_STALE_FRACTION) if candidate.has_gap else (abs(fractions - 1) <= 0.02)
            return bool(is_near.any())
        # Below subtotals that have no label, a total is half of the sum.
        is_near = (fractions >= MIN_STALE_FRACTION) | _is_sum(2 * fractions, np.ones(1))
        return candidate.has_gap or not len(fractions) or bool(is_near.any())

    def _is_statistic(self, candidate: Candidate, label: Label, numbers: np.ndarray) -> bool:
        row, statistic, is_bare = candidate.row, label.statistic, label.qualifier is None
        if candidate.has_description:
            return False
        is_footer, follows_summary = row >= self._footer_start, row - 1 in self._accepted
        if is_footer and follows_summary and self._is_downward and (is_bare or candidate.has_gap):
            return True
        following = self._by_row.get(row + 1)
        precedes_statistic = bool(following and following.label and following.label.statistic != "sum")
        # A data row often equals a minimum, a maximum or a count, so one matching column needs other evidence.
        has_evidence = follows_summary or candidate.names_group or (is_bare and candidate.has_gap)
        has_evidence |= is_footer and (precedes_statistic or statistic in ("mean", "median"))
        is_repeated = self._counts[candidate.signature] > 1
        has_evidence |= is_bare and is_repeated and statistic == "mean"
        has_evidence |= is_footer and is_bare and not label.is_name
        if statistic not in _FUNCTIONS or not (has_evidence or (is_footer and is_bare)):
            return False
        min_rows = 1 if follows_summary or candidate.names_group else 2
        for start in [*self._starts[: -RECENT_GROUP_COUNT - 1 : -1], *self._starts[: 2 * is_footer]]:
            match_count = 0
            for value, values in zip(numbers.tolist(), self._values[start:row].T, strict=True):
                if not np.isnan(value) and len(valid_values := values[~np.isnan(values)]) >= min_rows:
                    match_count += _is_rounded(value, float(_FUNCTIONS[statistic](valid_values)))
            if match_count >= (1 if has_evidence else 2):
                return True
        return False


def _is_rounded(value: float, exact: float) -> bool:
    """Whether `value` is `exact`, rounded to as many decimals as `value` has."""
    decimal_count = len(np.format_float_positional(value).partition(".")[2])
    return abs(value - exact) <= 0.5 * 10.0**-decimal_count + 1e-9 * abs(exact)


def _find_named_subtotals(values: np.ndarray, total_row: int) -> set[int]:
    """Return the subtotals that have only a group name, as in a pivot table. The rows then sum to twice the total."""
    rows = np.delete(np.arange(len(values)), total_row)
    for column in np.nan_to_num(values).T:
        if (column >= 0).all() and column[total_row] and np.isclose(column[rows].sum(), 2 * column[total_row]):
            for ordered in (rows, rows[::-1]):
                if heads := _split_into_groups(column[ordered]):
                    return set(ordered[heads].tolist())
    return set()


def _split_into_groups(values: np.ndarray) -> list[int]:
    """Return each group's first index, if `values` are two or more groups that each start with their sum."""
    cumulative, heads, head = values.cumsum(), [], 0
    while head < len(values):
        expected = cumulative[head] + values[head]
        end = int(np.searchsorted(cumulative, expected * (1 + 1e-9), "right")) - 1
        if end <= head or not np.isclose(cumulative[end], expected, rtol=1e-9):
            return []
        heads.append(head)
        head = end + 1
    return heads if 1 < len(heads) < len(values) / 2 else []
