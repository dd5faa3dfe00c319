"""The panel with the board: its overlay switches, the level-editing mode, the metrics and the model's warning."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from agents.gats.inspection.snapshot import MazeSnapshot
from agents.gats.manifests import parse_settings
from desktop.maze_widgets.rendering.overlay_scales import build_overlay_scales
from desktop.maze_widgets.rendering.renderer import (
    DEFAULT_LAYERS,
    PATH_LAYER,
    SUBGOALS_LAYER,
    VALUES_LAYER,
    VISITS_LAYER,
)
from desktop.maze_widgets.rendering.scene import BoardStyle, SceneBuilder
from desktop.maze_widgets.views.maze_view import MazeView
from desktop.preferences import persist_control_state
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.color_scales import ColorScaleRow
from desktop.widgets.base.factories import (
    Panel,
    create_action,
    create_button,
    create_hbox,
    create_label,
    format_tooltip,
)
from desktop.widgets.base.row_fitter import set_short_text
from desktop.widgets.lookahead.inspector import MetricsView
from engine.pluralization import format_count
from engine.runs.run_directory import Manifest

LAYER_ACTION_SPECS = {
    VISITS_LAYER: ("Visits", "1", "Shade each cell by how often the agent has visited it"),
    VALUES_LAYER: (
        "Values",
        "2",
        "Tint each cell by its Q-value, violet for low and gold for high, with the greedy arrow",
    ),
    SUBGOALS_LAYER: (
        "Subgoals",
        "3",
        "Pink ones are yours and green ones the agent's; hollow once reached in this episode",
    ),
    PATH_LAYER: ("Imagined path", "4", "The path that the agent expects to take, as its generator imagines it"),
}
METRICS_TOOLTIP = (
    "Model accuracy: the fraction of moves never taken whose next frame the generator predicts exactly. "
    "The shortest route is for reference only; the agent does not observe it."
)
MOVE_OBJECTS_TOOLTIP = (
    "Drag a wall, a key or a box to another cell for the rest of this episode, and watch the agent replan. "
    "Shift+drag does the same without this mode"
)
MOVE_OBJECTS_CAPTION = "Drag a wall or an object to an empty cell. It stays there for this episode."
NO_VALUES_REASON = (
    "The agent is searching its learned rules from the current state, so it has no Q-value for each cell."
)
NO_PATH_REASON = "DQN does not look ahead, so it imagines no path."
NO_LEVEL_EDITS_REASON = "Only the levels of mazes, Sokoban and MiniGrid can be changed."
AGENT_METHODS_BY_LAYER = {VALUES_LAYER: "get_action_values", SUBGOALS_LAYER: "set_subgoals", PATH_LAYER: "get_tree"}
TITLES_BY_STYLE = {BoardStyle.MAZE: "Maze", BoardStyle.SOKOBAN: "Sokoban", BoardStyle.MINIGRID: "MiniGrid"}


def create_layer_actions(parent: QWidget, name: str) -> dict[str, QAction]:
    """Return a checkable action for each overlay layer. Their states persist under `name`."""
    actions = {}
    for layer, (text, shortcut, tooltip) in LAYER_ACTION_SPECS.items():
        actions[layer] = action = create_action(parent, text, tuple, shortcut, tooltip)
        action.setCheckable(True)
        action.setChecked(layer in DEFAULT_LAYERS)
        persist_control_state(action, f"{name}/{layer}")
    set_short_text(actions[PATH_LAYER], "Path")
    return actions


class BoardPanel(Panel):
    def __init__(self, name: str, is_editable: bool) -> None:
        super().__init__("Maze", "", controls := create_hbox(spacing=4))
        self.maze_view = MazeView(is_editable)
        self.metrics_view = MetricsView(METRICS_TOOLTIP)
        self.warning_label = create_label(role="warning", word_wrap=True)
        self.scale_row = ColorScaleRow()
        self.layer_actions = create_layer_actions(self, name)
        for action in self.layer_actions.values():
            action.toggled.connect(self._show_layers)
            controls.addWidget(create_button(action, "chip"))
        self.move_objects_action = create_action(self, "Move objects", tuple, "M", MOVE_OBJECTS_TOOLTIP)
        self.move_objects_action.setCheckable(True)
        set_short_text(self.move_objects_action, "Move")
        self.move_objects_action.toggled.connect(self._set_moves_objects)
        if is_editable:
            controls.addSpacing(6)
            controls.addWidget(create_button(self.move_objects_action, "chip"))
        self.body_layout.addWidget(self.warning_label)
        self.body_layout.addLayout(create_hbox((self.maze_view, 1), 4, self.metrics_view), 1)
        self.body_layout.addWidget(self.scale_row)
        self._default_tooltips = {
            action: action.toolTip() for action in (*self.layer_actions.values(), self.move_objects_action)
        }
        self._previous_caption = ""
        self._uses_lookahead = True
        theme_manager.theme_changed.connect(self._show_scales)
        self._show_layers()

    def reset_for_run(self, manifest: Manifest) -> None:
        self._uses_lookahead = parse_settings(manifest).agent == "gats"
        self.move_objects_action.setChecked(False)
        self.maze_view.show_environment(SceneBuilder(manifest))
        self.show_status()

    def show_status(self) -> None:
        """Update everything but the board itself from the snapshot that `maze_view` shows."""
        snapshot, scene = self.maze_view.snapshot, self.maze_view.scene
        default_title = "Agent's map" if scene and scene.unseen_cells is not None else "Environment"
        self.title_label.setText(TITLES_BY_STYLE.get(scene.style, default_title) if scene else default_title)
        self.warning_label.setText(snapshot.model_warning if snapshot else "")
        self.warning_label.setVisible(bool(self.warning_label.text()))
        reasons = {
            VALUES_LAYER: NO_VALUES_REASON if snapshot and not snapshot.uses_layout else "",
            PATH_LAYER: "" if self._uses_lookahead else NO_PATH_REASON,
        }
        if snapshot and (methods := snapshot.agent_methods) is not None:
            reasons = {
                layer: "" if method in methods else f"Your agent has no method {method}."
                for layer, method in AGENT_METHODS_BY_LAYER.items()
            }
        for layer, action in self.layer_actions.items():
            self._set_disabled_reason(action, (scene and scene.no_overlay_reason) or reasons.get(layer, ""))
        self._set_disabled_reason(
            self.move_objects_action, NO_LEVEL_EDITS_REASON if scene and not scene.is_level_editable else ""
        )
        self._show_metrics(snapshot)
        self._show_scales()

    def _set_disabled_reason(self, action: QAction, reason: str) -> None:
        """Disable `action` with `reason` as its tooltip, or enable it if `reason` is empty."""
        action.setEnabled(not reason)
        action.setToolTip(format_tooltip(reason) if reason else self._default_tooltips[action])

    def _set_moves_objects(self, is_active: bool) -> None:
        self.maze_view.moves_objects = is_active
        self.maze_view.cancel_drag()
        if is_active:
            self._previous_caption = self.caption_label.full_text
            self.caption_label.setText(MOVE_OBJECTS_CAPTION)
        elif self.caption_label.full_text == MOVE_OBJECTS_CAPTION:
            self.caption_label.setText(self._previous_caption)

    def _show_layers(self) -> None:
        self.maze_view.visible_layers = frozenset(
            layer for layer, action in self.layer_actions.items() if action.isChecked()
        )
        self.maze_view.update()
        self._show_scales()

    def _show_scales(self) -> None:
        self.scale_row.show_scales(
            build_overlay_scales(self.maze_view.scene, self.maze_view.visible_layers, theme_manager.theme)
        )

    def _show_metrics(self, snapshot: MazeSnapshot | None) -> None:
        maze = self.maze_view.maze

        def format_steps(count: int | None) -> str:
            return format_count(count, "step") if count else "–"

        metrics = {
            "Step": f"{snapshot.step_count if snapshot else 0:,}",
            "Episode": f"{snapshot.episode_count + 1 if snapshot else 1:,}",
            "First goal": f"step {snapshot.first_goal_step:,}" if snapshot and snapshot.first_goal_step else "not yet",
            "Last episode": format_steps(snapshot.last_episode_length if snapshot else None),
            "Shortest route" if maze else "Best episode": format_steps(
                len(maze.shortest_route) if maze else snapshot.best_episode_length if snapshot else None
            ),
            "Model accuracy": f"{snapshot.generator_accuracy.correct_fraction:.1%}"
            if snapshot and snapshot.generator_accuracy
            else "–",
        }
        if snapshot and snapshot.agent_methods is not None:
            del metrics["Model accuracy"]
        self.metrics_view.show_metrics(metrics)
