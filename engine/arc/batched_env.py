"""A vectorized environment in which each action is applied to all of a task's demonstrations."""

from collections.abc import Iterable, Sequence

import numpy as np

from engine.arc.actions import ACTION_SETS, Operation, get_action_table
from engine.arc.cli_choices import ActionSetName
from engine.arc.masks import copy_cells
from engine.arc.operations import compute_mismatch
from engine.arc.palette import PADDING
from engine.arc.selectors import apply_action
from engine.arc.state import BOARD_DTYPE, OBJECT_STATE_DTYPE, create_boards, view_as_words
from engine.arc.tasks import Pair
from engine.jit import jit_entry_point, jit_helper

# Progress rewards sum to at most 1, so an exact match always has a higher return than a partial match.
MATCH_BONUS = 3.0
# The cost of a step, and the extra cost for each action set that lacks the action. Of two solutions that fit the
# demonstrations, the shorter one with more common actions is more likely to generalize.
STEP_COST, RARITY_COST = 0.05, 0.015
_ACTION_SETS = [frozenset(actions) for actions in ACTION_SETS.values()]


type Canvas = tuple[int, int]


def compute_min_canvas(demonstrations: Iterable[Pair]) -> Canvas:
    return tuple(np.max([grid.shape for pair in demonstrations for grid in pair], 0))


class BatchedEnv:
    """An episode observes one demonstration (its view), but its reward is computed over all demonstrations.

    Only a rule that they share therefore earns a reward. An episode ends when all demonstrations match exactly, when an
    action changes none of them (as Submit does), or after `max_episode_length` steps.
    """

    errors: np.ndarray
    _board_buffer: np.ndarray

    def __init__(
        self,
        demonstrations: Sequence[Pair],
        action_set: ActionSetName,
        max_episode_length: int,
        canvas: Canvas | None = None,
    ) -> None:
        self.action_table = get_action_table(action_set)
        rarities = [
            sum(action not in action_subset for action_subset in _ACTION_SETS) for action in ACTION_SETS[action_set]
        ]
        self._action_costs = STEP_COST + RARITY_COST * np.array(rarities)
        self.max_episode_length = max_episode_length
        self.demonstration_count = len(demonstrations)
        # The height and width of an observation.
        self.canvas = canvas or compute_min_canvas(demonstrations)
        self.cell_count = int(np.prod(self.canvas))
        # Counts each operation once for each grid that it is applied to.
        self.step_count = 0
        self.initial_boards = create_boards([pair.input for pair in demonstrations])
        self.target_boards = create_boards([pair.output for pair in demonstrations])
        self._object_states = np.zeros(1, OBJECT_STATE_DTYPE)
        self.release_buffers()
        self.reset(np.zeros(1, np.int64))
        self._initial_error = self.errors.sum()

    def reset(self, view_indices: np.ndarray) -> None:
        """Start one episode for each of `view_indices`."""
        self.reset_from_boards(self.initial_boards, len(view_indices))
        self._view_indices = view_indices

    def reset_from_boards(self, boards: np.ndarray, episode_count: int) -> None:
        """Start `episode_count` episodes from `boards`, which has one board for each demonstration."""
        if episode_count > len(self._board_buffer):
            self._board_buffer = np.zeros((episode_count, self.demonstration_count), BOARD_DTYPE)
        self.boards, self._time_step = self._board_buffer[:episode_count], 0
        view_as_words(self.boards)[:] = view_as_words(boards)
        # The fraction of mismatched cells, by episode and demonstration.
        self.errors = np.tile(list(map(compute_mismatch, boards, self.target_boards, strict=True)), (episode_count, 1))

    def release_buffers(self) -> None:
        """Free the board buffer, since hundreds of environments cannot each keep a large batch in memory."""
        self.boards = self._board_buffer = np.zeros((0, self.demonstration_count), BOARD_DTYPE)

    def step(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Apply `actions` in the active episodes `rows`. Return their rewards and termination flags."""
        previous_progress = self._compute_progress(rows)
        changed = _step_batch(
            self.boards,
            view_as_words(self.boards),
            self._object_states,
            self.target_boards,
            rows,
            self.action_table[actions],
            self.errors,
        )
        self.step_count += len(rows) * self.demonstration_count
        self._time_step += 1
        progress = self._compute_progress(rows)
        solved = progress == 1
        rewards = progress - previous_progress + MATCH_BONUS * solved - self._action_costs[actions] * changed
        return rewards, solved | ~changed | (self._time_step >= self.max_episode_length)

    def get_frames(self, rows: np.ndarray) -> np.ndarray:
        """Return the grid of each episode's view, padded to the canvas and flattened."""
        return self._build_frames(self.boards, (rows, self._view_indices[rows]))

    def get_demonstration_frames(self) -> np.ndarray:
        """Return the input frame and the output frame of each demonstration."""
        return np.stack([self._build_frames(self.initial_boards), self._build_frames(self.target_boards)], 1)

    def _build_frames(self, boards: np.ndarray, index: tuple = (slice(None),)) -> np.ndarray:
        shapes, (height, width) = boards["grid_dim"][index][:, :, None, None], self.canvas
        is_inside = (np.arange(height)[:, None] < shapes[:, 0]) & (np.arange(width) < shapes[:, 1])
        return np.where(is_inside, boards["grid"][*index, :height, :width], PADDING).reshape(-1, self.cell_count)

    def _compute_progress(self, rows: np.ndarray) -> np.ndarray:
        """Return 0 for the initial state and 1 for a match. It is never below -1, however small the initial error."""
        error = self.errors[rows] @ np.ones(self.demonstration_count)
        return 1 - 2 * error / (error + self._initial_error + 1e-9)


@jit_helper
def _words_differ(first: np.ndarray, second: np.ndarray) -> bool:
    bits = np.uint64(0)
    for word in range(len(first)):
        bits |= first[word] ^ second[word]
    return bool(bits)


@jit_entry_point
def _step_batch(
    boards: np.ndarray,
    board_words: np.ndarray,
    object_states: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    errors: np.ndarray,
) -> np.ndarray:
    changed, previous_words = np.zeros(len(rows), np.bool_), np.zeros(board_words.shape[3], np.uint64)
    for index, row in enumerate(rows):
        # Copy operations write to the clipboard plane. All others write to the grid plane.
        plane_index = 1 if Operation.COPY_INPUT <= actions[index, 1] <= Operation.COPY_GRID else 0
        for pair in range(len(targets)):
            words = board_words[row, pair, plane_index]
            copy_cells(words, previous_words)
            apply_action(boards[row, pair], object_states[0], actions[index, 0], actions[index, 1])
            if _words_differ(previous_words, words):
                changed[index] = True
                errors[row, pair] = compute_mismatch(boards[row, pair], targets[pair])
    return changed
