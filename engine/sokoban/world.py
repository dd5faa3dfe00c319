"""Sokoban as the world of a run: which level each episode plays, and the hooks for viewers."""

from collections.abc import Sequence

import numpy as np

from engine.maze.character_grid import Cell
from engine.maze.rules import Action
from engine.maze.worlds import World
from engine.sokoban import editing
from engine.sokoban.env import CELL_COLORS, SokobanEnv, render_level
from engine.sokoban.generation import generate_level
from engine.sokoban.rules import CELL_NAMES, PLAYERS, Level

# In a collection with at least MIN_LEVELS_TO_HOLD_OUT distinct levels, every tenth is played only in evaluation.
HOLD_OUT_INTERVAL, MIN_LEVELS_TO_HOLD_OUT = 10, 20


class SokobanWorld(World):
    env: SokobanEnv

    def __init__(
        self,
        levels: Sequence[Level] | None,
        seed: int,
        episode_limit: int | None,
        fixed_level_seed: int | None = None,
        *,
        evaluate_all_levels: bool = False,
    ) -> None:
        """Play `levels`, or generated levels if it is None.

        With `fixed_level_seed`, every episode plays the level generated from it, or the one at that index modulo the
        number of `levels`. With `evaluate_all_levels`, evaluation episode i plays `levels[i]`, and none is held out.
        """
        if fixed_level_seed is not None:
            levels = [levels[fixed_level_seed % len(levels)] if levels else generate_level(fixed_level_seed)]
        super().__init__(SokobanEnv(levels, episode_limit), tuple(action.name.lower() for action in Action))
        self._seed = seed
        # A duplicate of a held-out level must not be trained on.
        distinct = list({level.rows: level for level in self.env.levels}.values())
        self.is_layout_fixed = len(distinct) == 1
        self.has_many_levels = not self.is_layout_fixed
        held_out = distinct[HOLD_OUT_INTERVAL - 1 :: HOLD_OUT_INTERVAL]
        if evaluate_all_levels or len(distinct) < MIN_LEVELS_TO_HOLD_OUT:
            held_out = []
        # Whether evaluation plays only levels that training does not.
        self.is_evaluation_held_out = bool(held_out) or levels is None
        # Both are empty if levels are generated.
        self.evaluation_levels = tuple(held_out) or self.env.levels
        self.evaluation_level_count = len(self.evaluation_levels) or None
        held_out_rows = {level.rows for level in held_out}
        self.training_levels = tuple(level for level in distinct if level.rows not in held_out_rows)

    def select_level(self, episode_index: int, is_evaluation: bool) -> Level:
        """Evaluation cycles through its levels in order. Training shuffles its levels again for each pass."""
        if not self.env.levels:
            return generate_level(f"{self._seed} {'evaluation' if is_evaluation else 'training'} {episode_index}")
        if is_evaluation:
            return self.evaluation_levels[episode_index % len(self.evaluation_levels)]
        epoch, index = divmod(episode_index, len(self.training_levels))
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self.training_levels))
        return self.training_levels[order[index]]

    def reset(self, episode_index: int = 0, is_evaluation: bool = False) -> np.ndarray:
        return self.env.reset(options={"level": self.select_level(episode_index, is_evaluation)})[0]

    def locate_player(self, frame: np.ndarray) -> Cell | None:
        cells = [cell for kind in PLAYERS for cell in np.argwhere((frame == CELL_COLORS[kind]).all(2)).tolist()]
        return (cells[0][0], cells[0][1]) if len(cells) == 1 else None

    def name_cells(self, channel: int, cell: tuple[int, ...]) -> str | None:
        return next((CELL_NAMES[kind] for kind, color in CELL_COLORS.items() if color[channel] == cell[channel]), None)

    def validate_move(self, source: Cell, target: Cell) -> None:
        editing.move_object(self.env.level, source, target)

    def move_object(self, source: Cell, target: Cell) -> np.ndarray:
        self.env.level = editing.move_object(self.env.level, source, target)
        return render_level(self.env.level)
