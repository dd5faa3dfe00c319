"""The baselines: breadth-first and random search over the agents' actions. No agent may import this."""

from collections import deque
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from engine.arc.actions import ACTION_SETS, Action, Operation
from engine.arc.batched_env import BatchedEnv
from engine.arc.cli_choices import ActionSetName
from engine.arc.masks import Record, to_shape
from engine.arc.operations import compute_mismatch
from engine.arc.selectors import apply_action
from engine.arc.state import OBJECT_STATE_DTYPE, view_as_words
from engine.arc.tasks import COLOR_COUNT, MAX_SIDE, Pair
from engine.jit import jit_entry_point, jit_helper

RANDOM_BATCH_SIZE = 1024


class SearchResult(NamedTuple):
    # The first sequence that fits every demonstration, if any did.
    actions: tuple[Action, ...] | None
    step_count: int


def search_randomly(
    demonstrations: Sequence[Pair],
    step_budget: int,
    seed: int = 0,
    action_set: ActionSetName = "large",
    max_length: int = 4,
) -> SearchResult:
    """Run uniformly random episodes under the agents' rules, until one matches or `step_budget` is used up."""
    env, rng = BatchedEnv(demonstrations, action_set, max_length), np.random.default_rng(seed)
    while env.step_count < step_budget:
        env.reset(np.zeros(RANDOM_BATCH_SIZE, np.int64))
        action_sequences = rng.integers(len(env.action_table), size=(RANDOM_BATCH_SIZE, max_length))
        rows = np.arange(RANDOM_BATCH_SIZE)
        for time_step in range(max_length):
            _, ended = env.step(rows, action_sequences[rows, time_step])
            if len(solved_rows := rows[~env.errors[rows].any(1)]):
                solution = action_sequences[solved_rows[0], : time_step + 1]
                return SearchResult(tuple(ACTION_SETS[action_set][index] for index in solution), env.step_count)
            rows = rows[~ended]
    return SearchResult(None, env.step_count)


def search_breadth_first(
    demonstrations: Sequence[Pair], step_budget: float = inf, action_set: ActionSetName = "large", max_depth: int = 3
) -> SearchResult:
    """Find a shortest sequence of up to `max_depth` actions, merging sequences that produce equal boards.

    Each new state is immediately tested with the few actions that could reach the target from it, so the last and by
    far the largest level is never enumerated.
    """
    sorted_pairs = sorted(demonstrations, key=lambda pair: pair.input.size)
    env, object_states = BatchedEnv(sorted_pairs, action_set, max_depth), np.zeros(1, OBJECT_STATE_DTYPE)
    all_actions, initial_words = np.arange(len(env.action_table)), view_as_words(env.initial_boards)
    visited_hashes: set[int] = set()
    # Paths that have not been expanded. The root node is produced by applying Submit to the initial state.
    queue: deque[tuple[int, ...]] = deque([()])
    scratch, is_root = env.initial_boards.copy(), True
    if not env.errors.any():
        return SearchResult((), 0)
    while queue and env.step_count < step_budget:
        path, candidate_actions = queue.popleft(), all_actions[-1:] if is_root else all_actions
        view_as_words(scratch)[:] = initial_words
        for action in path:
            for board in scratch:
                apply_action(board, object_states[0], *env.action_table[action])
        env.step_count += len(path) * env.demonstration_count
        env.reset_from_boards(scratch, len(candidate_actions))
        env.step(np.arange(len(candidate_actions)), candidate_actions)
        hashes = _hash_boards(view_as_words(env.boards)).tolist()
        new_rows = []
        for row, board_hash in enumerate(hashes):
            if board_hash not in visited_hashes:
                visited_hashes.add(board_hash)
                new_rows.append(row)
        paths = [() if is_root else (*path, row) for row in new_rows]
        row_index, final_action, step_count = _find_final_action(
            env.boards, np.array(new_rows, np.int64), scratch, object_states, env.target_boards, env.action_table
        )
        env.step_count += step_count
        if row_index >= 0:
            return SearchResult(
                tuple(ACTION_SETS[action_set][index] for index in (*paths[row_index], final_action)), env.step_count
            )
        queue.extend(child for child in paths if len(child) + 2 <= max_depth)
        is_root = False
    return SearchResult(None, env.step_count)


@jit_entry_point
def _hash_boards(board_words: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(board_words), np.uint64)
    for row in range(len(board_words)):
        board_hash = np.uint64(0)
        for word in board_words[row].ravel():
            board_hash = (board_hash ^ word) * np.uint64(0x9E3779B97F4A7C15)
            board_hash ^= board_hash >> np.uint64(32)
        hashes[row] = board_hash
    return hashes


@jit_entry_point
def _find_final_action(
    boards: np.ndarray,
    rows: np.ndarray,
    scratch: np.ndarray,
    object_states: np.ndarray,
    targets: np.ndarray,
    action_table: np.ndarray,
) -> tuple[int, int, int]:
    """Return the first index into `rows` that one more action solves (or -1), that action, and the step count."""
    step_count = 0
    for row_index, row in enumerate(rows):
        is_feasible = _get_feasible_operations(boards[row, 0], targets[0])
        for action in range(len(action_table)):
            pair, is_match = 0, is_feasible[action_table[action, 1]]
            while is_match and pair < len(targets):
                scratch[pair] = boards[row, pair]
                apply_action(scratch[pair], object_states[0], action_table[action, 0], action_table[action, 1])
                is_match = compute_mismatch(scratch[pair], targets[pair]) == 0
                pair, step_count = pair + 1, step_count + 1
            if is_match:
                return row_index, action, step_count
    return -1, -1, step_count


@jit_helper
def _get_feasible_operations(board: Record, target: Record) -> np.ndarray:
    """Return a flag for each operation, which is false if it cannot transform `board` into `target`."""
    height, width = to_shape(target.grid_dim)
    has_target_shape = to_shape(board.grid_dim) == (height, width)
    color_surplus, missing_colors = np.zeros(COLOR_COUNT, np.int64), 0
    for row in range(MAX_SIDE):
        for column in range(MAX_SIDE):
            if board.grid[row, column]:
                color_surplus[board.grid[row, column]] += 1
    for row in range(height):
        for column in range(width):
            color_surplus[target.grid[row, column]] -= 1
            missing_colors |= (board.grid[row, column] != target.grid[row, column]) << target.grid[row, column]
    # Moves, rotations, flips and crops add no nonzero cell.
    has_enough_cells = True
    for color in range(1, COLOR_COUNT):
        has_enough_cells &= color_surplus[color] >= 0
    is_feasible = np.zeros(Operation.CROP.value + 1, np.bool_)
    for operation in range(len(is_feasible)):
        if operation < Operation.MOVE_UP:
            is_feasible[operation] = has_target_shape and missing_colors & ~(1 << operation % COLOR_COUNT) == 0
        elif operation < Operation.COPY_INPUT:
            is_feasible[operation] = has_target_shape and has_enough_cells
        elif operation == Operation.PASTE:
            is_feasible[operation] = has_target_shape
        else:
            is_feasible[operation] = has_enough_cells or operation == Operation.COPY_FROM_INPUT
    return is_feasible
