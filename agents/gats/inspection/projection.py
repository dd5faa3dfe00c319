"""Relates the agent's map, whose origin and orientation are its own, to the grid that the user sees."""

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.perception.grid_state import PADDING, UNKNOWN, GridState, rotate_offsets
from engine.maze.rules import Cell
from engine.maze.worlds import World

FOG_COLOR = 120, 126, 138
AGENT_COLOR = 36, 116, 255
# The side of the displayed part of a map, where the environment does not say where the agent is.
DEFAULT_SIDE = 31


class MapProjection:
    """For the map of `state`, which must be the agent's present state in `world`."""

    def __init__(self, state: GridState, world: World) -> None:
        self._world = world
        map_shape = np.array([len(state.cells) // state.width, state.width])
        if not state.is_egocentric:
            shape, origin, anchor, turns = tuple(map_shape - 2 * PADDING), (0, 0), (PADDING, PADDING), 0
        elif pose := world.get_agent_pose():
            shape, origin = pose.grid_shape, pose.cell
            anchor, turns = divmod(state.position, state.width), state.heading - pose.heading
        else:
            shape, origin = (DEFAULT_SIDE, DEFAULT_SIDE), (DEFAULT_SIDE // 2, DEFAULT_SIDE // 2)
            anchor, turns = (state.width // 2, state.width // 2), 0
        cells = rotate_offsets(np.moveaxis(np.indices(shape), 0, 2) - origin, turns) + anchor
        # For each displayed cell, its index on the map.
        self.positions = np.clip(cells, 1, map_shape - 1) @ (state.width, 1)

    def to_position(self, cell: Cell) -> int:
        """Return the index on the map of a displayed `cell`, or -1 if it is outside the grid."""
        is_inside = all(0 <= coordinate < side for coordinate, side in zip(cell, self.positions.shape, strict=True))
        return int(self.positions[cell]) if is_inside else -1

    def to_cell(self, position: int) -> Cell | None:
        rows, columns = (self.positions == position).nonzero()
        return (int(rows[0]), int(columns[0])) if len(rows) else None

    def find_unseen_cells(self, state: GridState) -> np.ndarray:
        return state.cells[self.positions] == UNKNOWN

    def render_states(self, states: list[GridState], agent: GatsAgent) -> np.ndarray:
        """Return RGB images of one pixel a cell, with shape (states, rows, columns, 3)."""
        colors = np.full((UNKNOWN + 1, 3), FOG_COLOR, np.uint8)
        colors[1 : len(agent.cell_classes)] = self._world.colorize_cells(agent.cell_classes.channels[1:])
        images = np.empty((len(states), *self.positions.shape, 3), np.uint8)
        for image, state in zip(images, states, strict=True):
            image[:] = colors[state.cells[self.positions]]
            if state.is_egocentric:
                image[self.positions == state.position] = AGENT_COLOR
        return images
