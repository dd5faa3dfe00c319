"""What the board draws for one state of any world, in the board's own cells. It needs neither Qt nor a display."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from agents.gats.inspection.snapshot import CellOverlays, MazeSnapshot, SubgoalSnapshot
from agents.gats.manifests import build_gym_config, is_sokoban_run, parse_manifest_maze
from desktop.maze_widgets.rendering.edited_maze import infer_edited_maze
from engine.maze.env import CELL_COLORS
from engine.maze.minigrid_display import SPRITE_SIZE
from engine.maze.rules import WALL, Cell, Maze
from engine.maze.worlds import World
from engine.runs.run_directory import Manifest

# Gymnasium's environments whose state is the row-major index of a square cell of their rendering.
ROW_MAJOR_ENV_PREFIXES = "FrozenLake", "CliffWalking"
# An observation of one longer row, without a rendering, is wrapped into several rows.
MAX_UNWRAPPED_COLUMNS = 32


class BoardStyle(Enum):
    MAZE = auto()
    SOKOBAN = auto()
    MINIGRID = auto()
    # The rendering of an environment with discrete states.
    RENDERING = auto()
    # One color for each cell of the observation, or of the agent's map.
    CELLS = auto()


@dataclass(frozen=True)
class Scene:
    style: BoardStyle
    # Rows and columns of cells or, for a rendering without cells, of pixels.
    shape: tuple[int, int]
    # None for a maze, which is drawn from `maze`.
    image: np.ndarray | None = None
    maze: Maze | None = None
    # Why the agent's cells have no position on the board, or an empty string if they have one.
    no_overlay_reason: str = ""
    player_cell: Cell | None = None
    trail: tuple[Cell, ...] = ()
    has_key: bool = False
    imagined_path: tuple[Cell, ...] = ()
    overlays: CellOverlays | None = None
    subgoals: tuple[SubgoalSnapshot, ...] = ()
    unseen_cells: np.ndarray | None = None
    # The partial view, which is drawn beside the board.
    view_image: np.ndarray | None = None
    # If nonzero, the observation is one row of this many cells, which the board shows in row-major order.
    state_count: int = 0

    @property
    def is_level_editable(self) -> bool:
        return self.style in (BoardStyle.MAZE, BoardStyle.SOKOBAN, BoardStyle.MINIGRID)

    def to_observation_cell(self, cell: Cell) -> Cell | None:
        """Return the agent's coordinates for the board's `cell`, or None if it has none."""
        if self.no_overlay_reason:
            return None
        index = cell[0] * self.shape[1] + cell[1]
        return cell if not self.state_count else (0, index) if index < self.state_count else None

    def to_board_cell(self, cell: Cell) -> Cell:
        return divmod(cell[1], self.shape[1]) if self.state_count else cell


class SceneBuilder:
    """Builds the scenes of one run."""

    def __init__(self, manifest: Manifest) -> None:
        self.maze = parse_manifest_maze(manifest)
        self.is_sokoban = is_sokoban_run(manifest)
        config = None if self.maze or self.is_sokoban else build_gym_config(manifest)
        self._shows_full_grid = config is not None and (config.shows_full_grid or config.has_legacy_encoding)
        self._is_row_major = config is not None and config.env_id.startswith(ROW_MAJOR_ENV_PREFIXES)

    def build_initial_scene(self) -> Scene | None:
        """Return what is known before the first snapshot."""
        maze = self.maze
        return Scene(BoardStyle.MAZE, maze.shape, maze=maze, player_cell=maze.start.cell) if maze else None

    def build_from_snapshot(self, snapshot: MazeSnapshot) -> Scene:
        is_located = snapshot.player_cell is not None or snapshot.unseen_cells is not None
        scene = self._build_board(snapshot.observation_image, snapshot.rendered_image, is_located)
        if scene.no_overlay_reason:
            return replace(scene, view_image=scene.view_image if snapshot.view_image is None else snapshot.view_image)
        # Cached visit counts of the navigator may be those of an earlier episode's layout.
        is_current = snapshot.uses_layout or snapshot.decision_step >= snapshot.step_count - snapshot.episode_step_count
        overlays, subgoals = snapshot.overlays, snapshot.subgoals
        if scene.state_count:
            overlays = CellOverlays(
                _wrap_row(overlays.visit_counts, scene.shape, 0),
                _wrap_row(overlays.state_values, scene.shape, np.nan),
                _wrap_row(overlays.greedy_actions, scene.shape, -1),
            )
            subgoals = tuple(replace(each, cell=each.cell and scene.to_board_cell(each.cell)) for each in subgoals)
        return replace(
            scene,
            player_cell=snapshot.player_cell and scene.to_board_cell(snapshot.player_cell),
            trail=tuple(map(scene.to_board_cell, snapshot.recent_cells)),
            has_key=snapshot.has_key,
            imagined_path=tuple(map(scene.to_board_cell, snapshot.imagined_path)),
            overlays=overlays if is_current else None,
            subgoals=subgoals,
            unseen_cells=snapshot.unseen_cells,
            view_image=snapshot.view_image,
        )

    def build_from_world(self, world: World, observation: np.ndarray) -> Scene:
        """Return the scene of `world`, whose last frame is `observation`, without an agent's overlays."""
        player_cell = world.locate_player(observation)
        scene = self._build_board(world.colorize_cells(observation), world.render_image(), player_cell is not None)
        if scene.view_image is not None:
            return replace(scene, view_image=world.render_cells(observation))
        if scene.no_overlay_reason:
            return scene
        return replace(scene, player_cell=player_cell and scene.to_board_cell(player_cell))

    def _build_board(self, observation: np.ndarray, rendering: np.ndarray | None, is_located: bool) -> Scene:
        """`is_located` says whether the agent's cell in `observation` is known."""
        rows, columns = shape = observation.shape[:2]
        if self.maze:
            return Scene(BoardStyle.MAZE, shape, maze=infer_edited_maze(self.maze, observation))
        if self.is_sokoban:
            return Scene(BoardStyle.SOKOBAN, shape, observation)
        if rendering is None and rows == 1 and columns > MAX_UNWRAPPED_COLUMNS:
            width = math.ceil(math.sqrt(columns))
            shape = math.ceil(columns / width), width
            return Scene(BoardStyle.CELLS, shape, _wrap_row(observation, shape, CELL_COLORS[WALL]), state_count=columns)
        if rendering is None:
            return Scene(BoardStyle.CELLS, shape, observation)
        height, width = rendering.shape[:2]
        if rows == 1:
            row_count = round(math.sqrt(columns * height / width))
            if self._is_row_major and columns % row_count == 0:
                return Scene(BoardStyle.RENDERING, (row_count, columns // row_count), rendering, state_count=columns)
            reason = "This world's states are not cells of its picture."
            return Scene(BoardStyle.RENDERING, (height, width), rendering, no_overlay_reason=reason)
        grid_shape = height // SPRITE_SIZE, width // SPRITE_SIZE
        if grid_shape == shape and (is_located or self._shows_full_grid):
            return Scene(BoardStyle.MINIGRID, shape, rendering)
        reason = "The agent has only its partial view, and no map of this grid."
        return Scene(BoardStyle.MINIGRID, grid_shape, rendering, no_overlay_reason=reason, view_image=observation)


def _wrap_row(row: np.ndarray, shape: tuple[int, int], fill_value: object) -> np.ndarray:
    """Reshape the single row of `row` to `shape`, with `fill_value` in the remaining cells."""
    cells = np.full((shape[0] * shape[1], *row.shape[2:]), fill_value, row.dtype)
    cells[: row.shape[1]] = row[0]
    return cells.reshape(*shape, *row.shape[2:])
