"""ARCLE's O2ARCv2 with Crop as a Gymnasium environment, and a wrapper that takes selector actions."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from engine.arc.actions import ACTION_SETS, OPERATION_NAMES, Operation
from engine.arc.cli_choices import ActionSetName
from engine.arc.masks import create_color_mask, to_plane
from engine.arc.operations import apply_operation
from engine.arc.selectors import select_cells
from engine.arc.state import BOARD_DTYPE, OBJECT_STATE_DTYPE, create_boards, extract_grid
from engine.arc.tasks import COLOR_COUNT, MAX_SIDE, Grid, Task
from engine.errors import InputError
from engine.jit import jit_entry_point

type Observation = dict[str, Any]

_SUBMIT = int(Operation.SUBMIT)
_EPISODE_KEYS = "trials_remain", "terminated"
# The state is one contiguous buffer, so that an observation takes a single copy.
_STATE_DTYPE = np.dtype(
    BOARD_DTYPE.descr + OBJECT_STATE_DTYPE.descr + [(name, np.int8, (1,)) for name in _EPISODE_KEYS]
)
_BOARD_END, _OBJECT_STATE_END = BOARD_DTYPE.itemsize, BOARD_DTYPE.itemsize + OBJECT_STATE_DTYPE.itemsize
_VALUE_RANGES = {"object_pos": (-128, 127), "trials_remain": (-1, 127)}
_VALUE_RANGES |= dict.fromkeys(("selected", "object_sel", "active", "rotation_parity", "terminated"), (0, 1))


class ArcEnv(gymnasium.Env[Observation, dict[str, Any]]):
    """An action is {"selection": a 30x30 plane, "operation": 0 to 35}, and an observation is ARCLE's state.

    Submit gives reward 1 and ends the episode if the grid equals the target. Otherwise it consumes a trial. For a test
    pair no target is loaded: Submit gives reward 0 and ends the episode, and `grid` is the prediction.

    `reset` takes ARCLE's options: `adaptation` (false for a test pair) and `subprob_index` (random by default).
    """

    def __init__(self, task: Task, trials: int = -1) -> None:
        """`trials` is the maximum number of submissions, or -1 for no limit."""
        if trials not in range(1, 128) and trials != -1:
            raise InputError(f"trials must be from 1 to 127, or -1 for no limit, not {trials}.")
        self._task, self._max_trials = task.remove_test_outputs(), trials
        self._target_grid: Grid | None = None
        self.memory = np.zeros(_STATE_DTYPE.itemsize, np.int8)
        self.boards = self.memory[:_BOARD_END].view(BOARD_DTYPE)
        self._trials_remain, self._terminated = (self.memory.view(_STATE_DTYPE)[name][0] for name in _EPISODE_KEYS)
        self.observation_space = _build_dict_space(self.get_observation())
        self.action_space = spaces.Dict(
            selection=_build_box_space("selected"), operation=spaces.Discrete(len(OPERATION_NAMES))
        )

    @property
    def grid(self) -> Grid:
        return extract_grid(self.boards[0])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        options, task = options or {}, self._task
        pairs = task.demonstrations if options.get("adaptation", True) else [(grid, None) for grid in task.test_inputs]
        index = options.get("subprob_index")
        if index is not None and index not in range(len(pairs)):
            raise InputError(f"subprob_index must be from 0 to {len(pairs) - 1}, not {index}.")
        grid, self._target_grid = pairs[self.np_random.integers(len(pairs)) if index is None else index]
        self.memory[:_BOARD_END], self.memory[_BOARD_END:] = create_boards([grid]).view(np.int8), 0
        self._trials_remain[0] = self._max_trials
        return self.get_observation(), {}

    def step(self, action: dict[str, Any]) -> tuple[Observation, float, bool, bool, dict]:
        operation, selection = int(action["operation"]), np.ascontiguousarray(action["selection"], np.int8)
        if not 0 <= operation < len(OPERATION_NAMES):
            raise InputError(f"The operation must be from 0 to {len(OPERATION_NAMES) - 1}, not {operation}.")
        if selection.shape != (MAX_SIDE, MAX_SIDE):
            raise InputError(f"The selection must have the shape ({MAX_SIDE}, {MAX_SIDE}), not {selection.shape}.")
        reward = 0.0
        if operation != _SUBMIT:
            _step_state(self.memory, selection, operation)
        elif not self._terminated[0]:
            reward = float(self._target_grid is not None and np.array_equal(self.grid, self._target_grid))
            self._trials_remain[0] -= self._max_trials > 0
            self._terminated[0] = bool(reward) or self._target_grid is None or self._trials_remain[0] == 0
        return self.get_observation(), reward, self._terminated.item() == 1, False, {}

    def get_observation(self) -> Observation:
        """Return a copy of the state. The keys are listed literally, since creating the views dominates step time."""
        state = np.ndarray((), _STATE_DTYPE, self.memory.copy())
        return {
            "input": state["input"],
            "input_dim": state["input_dim"],
            "grid": state["grid"],
            "grid_dim": state["grid_dim"],
            "clip": state["clip"],
            "clip_dim": state["clip_dim"],
            "selected": state["selected"],
            "trials_remain": state["trials_remain"],
            "terminated": state["terminated"],
            "object_states": {
                "active": state["active"],
                "object": state["object"],
                "object_sel": state["object_sel"],
                "object_dim": state["object_dim"],
                "object_pos": state["object_pos"],
                "background": state["background"],
                "rotation_parity": state["rotation_parity"],
            },
        }


class SelectorActions(gymnasium.ActionWrapper):
    """An action is an index into the action set `actions`, and becomes one step of the wrapped `ArcEnv`."""

    def __init__(self, env: ArcEnv, actions: ActionSetName = "large") -> None:
        super().__init__(env)
        self.actions, self._boards = ACTION_SETS[actions], env.boards
        self.action_space = spaces.Discrete(len(self.actions))

    def action(self, action: int) -> dict[str, Any]:
        if action not in range(len(self.actions)):
            raise InputError(f"The action must be from 0 to {len(self.actions) - 1}, not {action}.")
        selector, operation = self.actions[action]
        selection = to_plane(select_cells(self._boards[0], int(selector))).astype(np.int8)
        return {"selection": selection, "operation": operation if selection.any() else int(Operation.COLOR)}


def _build_dict_space(observation: Observation) -> spaces.Dict:
    return spaces.Dict(
        {
            key: _build_dict_space(value) if isinstance(value, dict) else _build_box_space(key)
            for key, value in observation.items()
        }
    )


def _build_box_space(name: str) -> spaces.Box:
    low, high = _VALUE_RANGES.get(name, (0, MAX_SIDE if name.endswith("_dim") else COLOR_COUNT - 1))
    return spaces.Box(low, high, _STATE_DTYPE[name].shape, np.int8)


@jit_entry_point
def _step_state(memory: np.ndarray, selection: np.ndarray, operation: int) -> None:
    """`memory` is a byte array, since numba takes a microsecond longer to dispatch on a structured array."""
    board, object_state = (
        memory[:_BOARD_END].view(BOARD_DTYPE)[0],
        memory[_BOARD_END:_OBJECT_STATE_END].view(OBJECT_STATE_DTYPE)[0],
    )
    apply_operation(board, object_state, create_color_mask(selection, (MAX_SIDE, MAX_SIDE), 0, False), operation)
