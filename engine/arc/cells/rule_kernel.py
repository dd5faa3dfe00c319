"""A compiled beam search for conjunctions of conditions under which a source gives no cell a wrong color."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from engine.jit import jit_entry_point, jit_helper

MAX_CONDITIONS = 4
BEAM_WIDTH, CHILDREN_PER_NODE = 24, 4
# The estimated bits of the further conditions that a rule needs: a minimum, and more for each halving of its precision.
IMPURITY_COST, PRECISION_COST = 4.0, 2.0
NEGATION_COST = 0.5
# A row of a candidate table: its estimated total cost, its own cost, its counts, its source and its literals.
ESTIMATE, COST, FIXED, BROKEN, SOURCE, LITERALS = range(6)


def _define_bit_count(_context: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


_count_bits: Any = intrinsic(_define_bit_count)


@jit_helper
def _count_matches(condition_words: np.ndarray, mask: np.ndarray, counts: np.ndarray) -> int:
    """Set `counts` to the cells of `mask` that each condition and its negation match in any view.

    Return the number of cells that `mask` has in any view.
    """
    counts[:] = 0
    total, (word_count, view_count) = 0, mask.shape
    condition_count = counts.shape[1]
    matched, unmatched = np.zeros(condition_count, np.uint64), np.zeros(condition_count, np.uint64)
    for word_index in range(word_count):
        cells = np.uint64(0)
        for view_index in range(view_count):
            word, row = mask[word_index, view_index], condition_words[word_index, view_index]
            cells |= word
            if word and view_count == 1:
                for index in range(condition_count):
                    counts[0, index] += _count_bits(row[index] & word)
            elif word:
                for index in range(condition_count):
                    matched[index] |= row[index] & word
                    unmatched[index] |= ~row[index] & word
        total += _count_bits(cells)
        if cells and view_count > 1:
            for index in range(condition_count):
                counts[0, index] += _count_bits(matched[index])
                counts[1, index] += _count_bits(unmatched[index])
                matched[index] = unmatched[index] = 0
    if view_count == 1:
        for index in range(condition_count):
            counts[1, index] = total - counts[0, index]
    return total


@jit_helper
def _insert_candidate(table: np.ndarray, candidate: np.ndarray, is_distinct: bool) -> None:
    """Insert into `table`, which is sorted by estimate. If `is_distinct`, equal counts and sources occur once."""
    last = len(table) - 1
    for index in range(len(table)):
        row = table[index]
        has_same_counts = row[FIXED] == candidate[FIXED] and row[BROKEN] == candidate[BROKEN]
        if is_distinct and has_same_counts and row[SOURCE] == candidate[SOURCE]:
            last = index
            break
    if candidate[ESTIMATE] >= table[last, ESTIMATE]:
        return
    while last > 0 and table[last - 1, ESTIMATE] > candidate[ESTIMATE]:
        for column in range(len(candidate)):
            table[last, column] = table[last - 1, column]
        last -= 1
    for column in range(len(candidate)):
        table[last, column] = candidate[column]


@jit_helper
def _create_table(row_count: int) -> np.ndarray:
    table = np.full((row_count, LITERALS + MAX_CONDITIONS), -1.0)
    table[:, ESTIMATE] = np.inf
    return table


@jit_entry_point
def find_rules(
    condition_words: np.ndarray,
    condition_costs: np.ndarray,
    fixed_words: np.ndarray,
    broken_words: np.ndarray,
    source_costs: np.ndarray,
    remaining_costs: np.ndarray,
    logarithms: np.ndarray,
    rule_count: int,
) -> np.ndarray:
    """Return a table of up to `rule_count` rules that break no cell, by ascending estimate.

    `condition_words` is indexed by word, view and condition. For each source, `fixed_words` has the wrong cells that it
    would make right, and `broken_words` the cells to which it would give a wrong color. `remaining_costs` has the
    estimated bits of further rules, by the number of cells fixed. `logarithms` has each cell count's binary logarithm.
    """
    rules, beam = _create_table(rule_count), _create_table(2 * BEAM_WIDTH)
    candidate, count = _create_table(1)[0], len(condition_costs)
    fixed_counts, broken_counts, no_counts = [np.zeros((2, size), np.int64) for size in (count, count, 0)]
    for source in range(len(source_costs)):
        fixed = _count_matches(condition_words, fixed_words[source], no_counts)
        broken = _count_matches(condition_words, broken_words[source], no_counts)
        if fixed:
            impurity = (
                IMPURITY_COST + PRECISION_COST * (logarithms[fixed + broken] - logarithms[fixed]) if broken else 0
            )
            candidate[ESTIMATE] = source_costs[source] + remaining_costs[fixed] + impurity
            candidate[COST], candidate[FIXED], candidate[BROKEN] = source_costs[source], fixed, broken
            candidate[SOURCE] = source
            _insert_candidate(beam if broken else rules, candidate, broken > 0)
    for depth in range(MAX_CONDITIONS):
        parents, beam = beam, _create_table(BEAM_WIDTH)
        for parent in parents:
            if parent[ESTIMATE] == np.inf:
                break
            if parent[COST] + remaining_costs[int(parent[FIXED])] >= rules[-1, ESTIMATE]:
                continue
            fixed_mask, broken_mask = fixed_words[int(parent[SOURCE])].copy(), broken_words[int(parent[SOURCE])].copy()
            for position in range(depth):
                literal = int(parent[LITERALS + position])
                for word_index, view_index in np.ndindex(fixed_mask.shape):
                    word = condition_words[word_index, view_index, literal // 2]
                    fixed_mask[word_index, view_index] &= ~word if literal % 2 else word
                    broken_mask[word_index, view_index] &= ~word if literal % 2 else word
            _count_matches(condition_words, fixed_mask, fixed_counts)
            parent_broken = _count_matches(condition_words, broken_mask, broken_counts)
            pure_children, impure_children = _create_table(CHILDREN_PER_NODE), _create_table(CHILDREN_PER_NODE)
            candidate = parent.copy()
            for literal in range(2 * len(condition_costs)):
                fixed, broken = fixed_counts[literal % 2, literal // 2], broken_counts[literal % 2, literal // 2]
                if fixed == 0 or broken == parent_broken:
                    continue
                cost = parent[COST] + condition_costs[literal // 2] + NEGATION_COST * (literal % 2)
                estimate = cost + remaining_costs[fixed]
                if broken:
                    estimate += IMPURITY_COST + PRECISION_COST * (logarithms[fixed + broken] - logarithms[fixed])
                if estimate < (impure_children[-1, ESTIMATE] if broken else pure_children[-1, ESTIMATE]):
                    candidate[ESTIMATE], candidate[COST] = estimate, cost
                    candidate[FIXED], candidate[BROKEN], candidate[LITERALS + depth] = fixed, broken, literal
                    _insert_candidate(impure_children if broken else pure_children, candidate, broken > 0)
            for index in range(CHILDREN_PER_NODE):
                # Rules that complete a list are all kept, since they may differ on a test input.
                _insert_candidate(rules, pure_children[index], pure_children[index, FIXED] < len(remaining_costs) - 1)
                _insert_candidate(beam, impure_children[index], True)
    return rules
