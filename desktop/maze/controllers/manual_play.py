"""Manual play. The agent is paused meanwhile, and does not observe or learn from it.

A maze is played in the maze view. Any other world is played in `panel`, in a separate instance.
"""

from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop.maze.play.panel import PlayPanel
from desktop.maze.play.sessions import PlaySession, create_session
from desktop.maze_widgets.rendering.renderer import PlayerMarker
from desktop.maze_widgets.views.maze_view import MazeView
from desktop.widgets.base.factories import create_action
from desktop.widgets.controls.run_controls import RunControls
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.maze.rules import Position
from engine.runs.run_directory import Manifest

MANUAL_PLAYER_COLOR = 24, 165, 88
MAX_TRAIL_CELLS = 10


class ManualPlayController(QObject):
    state_changed = Signal()
    goal_reached = Signal(str)

    def __init__(
        self, maze_view: MazeView, run_controls: RunControls, executor: BackgroundExecutor, manifest: Manifest
    ) -> None:
        super().__init__(maze_view)
        self._maze_view = maze_view
        self._run_controls = run_controls
        self._manifest = manifest
        # Empty while the user is not playing a maze.
        self.positions: list[Position] = []
        self.panel = PlayPanel()
        self.is_panel_active = False
        # Retained until the run is replaced, so that returning to the agent loses no progress.
        self._session: PlaySession | None = None
        self._session_task = LatestTaskRunner(executor)
        self._was_paused = False
        self.play_action = create_action(
            self, "Play yourself", self._toggle_manual_play, "P", "Play this world with the keyboard", "keys"
        )
        self.play_action.setCheckable(True)
        self.play_action.setIconText("Play")
        run_controls.state_changed.connect(lambda: None if run_controls.is_paused else self.clear_episode())
        run_controls.step_requested.connect(self.clear_episode)
        self.panel.exit_requested.connect(self.return_control_to_agent)
        self.panel.environment_failed.connect(self._abort_session)

    @property
    def is_playing(self) -> bool:
        return self.is_panel_active or bool(self.positions)

    def reset_for_run(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._discard_session()
        self.clear_episode()

    def move_player(self, action: int, is_auto_repeat: bool) -> None:
        """Apply `action` in a maze, starting an episode if none is active. In any other world, only start playing.

        An auto-repeated key does not start an episode.
        """
        maze = self._maze_view.maze
        if not maze or not self.positions or self.positions[-1].cell == maze.goal:
            if is_auto_repeat:
                return
            self._start_episode()
        if not maze:
            return
        self._set_positions([*self.positions, maze.apply_action(self.positions[-1], action)])
        if self.positions[-1].cell == maze.goal:
            best_length = self._maze_view.snapshot and self._maze_view.snapshot.best_episode_length
            agent_summary = f"the agent's best is {best_length:,}" if best_length else "the agent has not found it yet"
            self.goal_reached.emit(
                f"You reached the goal in {len(self.positions) - 1:,} steps. "
                f"The shortest route takes {len(maze.shortest_route):,}, and {agent_summary}."
            )

    def return_control_to_agent(self) -> None:
        """End manual play, and resume training if it was running before."""
        if self.is_playing:
            self.clear_episode()
            self._run_controls.set_paused(self._was_paused)

    def clear_episode(self) -> None:
        self.is_panel_active = False
        self._set_positions([])

    def _toggle_manual_play(self) -> None:
        self.return_control_to_agent() if self.is_playing else self._start_episode()

    def _start_episode(self) -> None:
        if not self.is_playing:
            self._was_paused = self._run_controls.is_paused
        self._run_controls.set_paused(True)
        if maze := self._maze_view.maze:
            self._maze_view.setFocus()
            self._set_positions([maze.start])
            return
        if not (self._session or self._session_task.is_busy):
            episode_index = self._maze_view.snapshot.episode_count if self._maze_view.snapshot else 0
            self._session_task.submit_task(
                partial(create_session, self._manifest, episode_index), self._set_session, self.return_control_to_agent
            )
        self.panel.show_session(self._session)
        self.is_panel_active = True
        self._publish_state()

    def _set_session(self, session: PlaySession) -> None:
        self._session = session
        self.panel.show_session(session)

    def _discard_session(self) -> None:
        self._session_task.discard_task()
        self._session = None
        self.panel.show_session(None)

    def _abort_session(self) -> None:
        self._discard_session()
        self.return_control_to_agent()

    def _set_positions(self, positions: list[Position]) -> None:
        self.positions = positions
        trail = tuple(position.cell for position in positions[-MAX_TRAIL_CELLS:])
        self._maze_view.manual_player = (
            PlayerMarker(trail[-1], trail, positions[-1].has_key, MANUAL_PLAYER_COLOR) if positions else None
        )
        self._maze_view.update()
        self._publish_state()

    def _publish_state(self) -> None:
        self.play_action.setChecked(self.is_playing)
        self.state_changed.emit()
