"""An episode that the user plays on one pair, with ARCLE's operations, undo and redo."""

from typing import Any

import numpy as np

from engine.arc.actions import Operation
from engine.arc.env import ArcEnv
from engine.arc.state import extract_grid
from engine.arc.tasks import MAX_SIDE, Grid, Task


class ManualEpisode:
    def __init__(self, task: Task, index: int = 0, is_test: bool = True) -> None:
        """`index` selects a test input if `is_test`, and a demonstration otherwise."""
        self._env = ArcEnv(task)
        self._env.reset(options={"adaptation": not is_test, "subprob_index": index})
        self._target_grid = task.test_outputs[index] if is_test else task.demonstrations[index].output
        self._undo_stack: list[np.ndarray] = []
        self._redo_stack: list[np.ndarray] = []

    @property
    def grid(self) -> Grid:
        return self._env.grid

    @property
    def clipboard(self) -> Grid:
        return extract_grid(self._env.boards[0], "clip")

    @property
    def active_object_mask(self) -> np.ndarray:
        """A 30x30 mask of the object that the last move, rotation or flip left selected."""
        return self._env.get_observation()["selected"].astype(bool)

    @property
    def move_count(self) -> int:
        return len(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def apply_operation(self, operation: int, selection: Any = None) -> bool:
        """Apply `operation`, and return whether the state changed. `selection` is a mask of up to 30x30 cells.

        Without a selection, a move, rotation or flip applies to the active object.
        """
        plane, previous_state = np.zeros((MAX_SIDE, MAX_SIDE), np.int8), self._env.memory.copy()
        if selection is not None:
            plane[: len(selection), : len(selection[0])] = selection
        if operation != Operation.SUBMIT:
            self._env.step({"selection": plane, "operation": operation})
        if changed := not np.array_equal(previous_state, self._env.memory):
            self._undo_stack.append(previous_state)
            self._redo_stack.clear()
        return changed

    def undo(self) -> None:
        self._restore_state(self._undo_stack, self._redo_stack)

    def redo(self) -> None:
        self._restore_state(self._redo_stack, self._undo_stack)

    def submit_grid(self) -> bool | None:
        """Return whether the grid equals the target, or None if the task does not include this output."""
        return None if self._target_grid is None else np.array_equal(self.grid, self._target_grid)

    def _restore_state(self, source: list[np.ndarray], target: list[np.ndarray]) -> None:
        if source:
            target.append(self._env.memory.copy())
            self._env.memory[:] = source.pop()
