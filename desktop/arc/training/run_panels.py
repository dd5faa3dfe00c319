"""The panels that display one ARC run, on the Train page and on the timeline."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QStackedWidget, QWidget

from desktop.arc.training.attempt_panel import AttemptPanel
from desktop.arc.training.charts import TrainingCharts
from desktop.arc.training.displayed_run import DisplayedRun
from desktop.arc.training.hint_editor import HintEditor
from desktop.arc.training.hints_panel import HintsPanel, format_grid_name
from desktop.arc.training.rollout_panel import RolloutPanel
from desktop.arc.training.rule_panel import RulePanel
from desktop.arc.training.tree_panel import ArcTreePanel
from desktop.widgets.base.factories import LayoutItem, Panel, create_splitter, create_tab_bar, create_vbox
from engine.arc.tasks import Task

LOADING_MESSAGE = "Loading the learner. The first time, compiling takes up to a minute…"
START_FAILED_MESSAGE = "This run could not start. Restart it, or choose other settings."
NO_WORLD_MODEL_TEMPLATE = "The actor-critic has no world model, so it imagines nothing.\nBoth Dreamers {} here."
NO_POLICY_MESSAGE = "There is no policy yet."
SELECTOR_SET_TEMPLATE = "Hints need the cells action set, not {}. Choose it under Train, Settings."
RULE_TAB_INDEX, TREE_TAB_INDEX = range(2)


class RunPanels(QWidget):
    # The user has changed what is displayed.
    redraw_requested = Signal()

    def __init__(
        self, name: str, show_digits_action: QAction, hint_editor: HintEditor, *task_controls: LayoutItem
    ) -> None:
        """The layout persists under `name`."""
        super().__init__()
        # The demonstration or, after those, the test input whose imagined rollout is displayed.
        self.grid_index, self._selectable_grid_count = 0, 0
        self.episode_panel = AttemptPanel(show_digits_action, *task_controls)
        self.rule_panel, self.hints_panel = RulePanel(self.episode_panel.attempt_actions), HintsPanel(hint_editor)
        self.rollout_panel, self.tree_panel = RolloutPanel(show_digits_action), ArcTreePanel()
        self.training_charts = TrainingCharts(name)
        self.side_tab_bar, self._side_stack = create_tab_bar(["Rule and hints", "Lookahead tree"]), QStackedWidget()
        self._build_layout(name)
        self.side_tab_bar.currentChanged.connect(self._show_side_tab)
        self.episode_panel.grid_strip.group_selected.connect(self._select_grid)
        self.episode_panel.attempt_selected.connect(self.redraw_requested)
        self.episode_panel.cell_marked.connect(hint_editor.add_hint)
        self.rollout_panel.enlarge_action.toggled.connect(self.redraw_requested)

    def reset_for_run(self, task: Task, is_cells: bool) -> None:
        self.grid_index, self._selectable_grid_count = 0, len(task.demonstrations) + len(task.test_inputs) * is_cells
        self.episode_panel.set_task(task)
        self.episode_panel.reset_for_run(is_cells)
        self.rollout_panel.grid_strip.set_aspect_ratio_from_task(task)
        self.tree_panel.tree_view.reset_zoom()
        self.side_tab_bar.setCurrentIndex(RULE_TAB_INDEX if is_cells else TREE_TAB_INDEX)

    def animate_episode(self, task: Task, member: DisplayedRun, is_playing: bool) -> None:
        """Called in every frame. Only an episode of ready-made actions is animated."""
        if member.is_cells:
            return
        if snapshot := member.snapshot:
            self.episode_panel.show_episode(task, snapshot.latest_solution, self.grid_index, is_playing)
        else:
            self.episode_panel.show_placeholder(task, format_loading_message(member), self.grid_index)

    def show_member(self, task: Task, member: DisplayedRun, members: Sequence[DisplayedRun]) -> None:
        snapshot, loading_message = member.snapshot, format_loading_message(member)
        cells = snapshot.cells if snapshot else None
        if member.is_cells:
            self.episode_panel.show_attempts(task, cells, self.grid_index, loading_message)
        if attempt := self.episode_panel.displayed_attempt:
            self.rule_panel.show_attempt(attempt)
        elif snapshot and not cells:
            self.rule_panel.show_solution(snapshot.best_solution)
        else:
            self.rule_panel.show_message(NO_POLICY_MESSAGE)
        if not member.is_cells:
            self.hints_panel.disable_hints(SELECTOR_SET_TEMPLATE.format(member.action_set))
        elif all(each.has_failed for each in members):
            self.hints_panel.disable_hints("The run was stopped by an error, so it takes no hints.")
        elif cells:
            self.hints_panel.show_hints(task, cells)
        else:
            self.hints_panel.disable_hints(loading_message)
        self._show_rollout(task, member)

    def _build_layout(self, name: str) -> None:
        horizontal, vertical = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self._side_stack.addWidget(
            create_splitter(f"{name}/side", vertical, (self.rule_panel, 38), (self.hints_panel, 62))
        )
        self._side_stack.addWidget(self.tree_panel)
        top = create_splitter(f"{name}/task", horizontal, (self.episode_panel, 63), (self._side_stack, 37))
        bottom = create_splitter(f"{name}/bottom", horizontal, (self.rollout_panel, 35), (self.training_charts, 65))
        self.setLayout(create_vbox(create_splitter(f"{name}/run_rows", vertical, (top, 63), (bottom, 37))))
        self.episode_panel.grid_strip.show_message("Choose a task under Tasks.")

    def _show_rollout(self, task: Task, member: DisplayedRun) -> None:
        if (snapshot := member.snapshot) and snapshot.imagined_rollouts:
            rollout, has_rewards = (
                snapshot.imagined_rollouts[self.grid_index],
                self.grid_index < len(task.demonstrations),
            )
            self.rollout_panel.show_rollout(
                rollout, format_grid_name(task, self.grid_index), member.is_cells, has_rewards
            )
            self.tree_panel.show_tree(rollout.lookahead_tree)
        elif member.agent_name == "actor-critic":
            self.rollout_panel.show_message(NO_WORLD_MODEL_TEMPLATE.format("show imagined rollouts"))
            self.tree_panel.show_message(NO_WORLD_MODEL_TEMPLATE.format("show a lookahead tree"))
        else:
            for panel in (self.rollout_panel, self.tree_panel):
                panel.show_message(NO_POLICY_MESSAGE if snapshot else format_loading_message(member))

    def _select_grid(self, index: int) -> None:
        if index < self._selectable_grid_count:
            self.grid_index = index
            self.redraw_requested.emit()

    def _show_side_tab(self, index: int) -> None:
        """An enlarged panel is restored, since it would hide the tab."""
        for panel in self.findChildren(Panel):
            panel.enlarge_action.setChecked(False)
        self._side_stack.setCurrentIndex(index)


def format_loading_message(member: DisplayedRun) -> str:
    return START_FAILED_MESSAGE if member.has_failed else LOADING_MESSAGE
