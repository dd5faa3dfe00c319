"""The steps of the tour: editing a subgoal, stepping a program and training on an ARC task."""

from typing import Any

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton, QWidget

from desktop.arc.workspace import GALLERY_PAGE_INDEX, ArcWorkspace
from desktop.maze.workspace import MazeWorkspace
from desktop.tables.workspace import QUERY_PAGE_INDEX, TablesWorkspace
from desktop.workspace import Workspace
lazy from engine.arc.library import DEFAULT_TASK_ID, find_task


class TourStep[WorkspaceType: Workspace = Workspace]:
    title = instruction_text = result_text = ""
    # The card is at the bottom of the window, on the side where it hides nothing that the step is about.
    is_card_on_left = False

    def __init__(self, workspace: WorkspaceType) -> None:
        self.workspace = workspace

    def prepare_page(self) -> None:
        """Called once `workspace` is shown."""

    def find_target_widget(self) -> QWidget | None:
        raise NotImplementedError

    def get_progress(self) -> object:
        """Return a value that changes when the user follows the instruction."""
        raise NotImplementedError

    def perform_action(self) -> None:
        """Follow the instruction for the user."""
        raise NotImplementedError

    def _find_button(self, action: QAction) -> QToolButton | None:
        buttons = self.workspace.window().findChildren(QToolButton)
        return next((button for button in buttons if button.defaultAction() is action and button.isVisible()), None)


class SubgoalStep(TourStep[MazeWorkspace]):
    title = "Edit a subgoal"
    instruction_text = "The blue agent is learning this world. Click any open cell to give it a subgoal."
    result_text = (
        "It heads for your pink subgoal, and the tree shows the route that it imagines. Drag the subgoal to move it."
    )

    def find_target_widget(self) -> QWidget:
        return self.workspace.run_panels.maze_view

    def get_progress(self) -> object:
        view = self.workspace.run_panels.published_state
        return len(view.edits) if view else 0

    def perform_action(self) -> None:
        """Choose a cell on the way to the goal or, in another world, one that the agent has just left."""
        if scene := self.workspace.run_panels.maze_view.scene:
            cells = [position.cell for position in scene.maze.shortest_route] if scene.maze else list(scene.trail)
            used_cells = {subgoal.cell for subgoal in scene.subgoals} | {scene.player_cell}
            cells = [cell for cell in cells if cell not in used_cells]
            if cells and (cell := scene.to_observation_cell(cells[len(cells) // 2])):
                self.workspace.subgoal_editor.add_subgoal(cell)


class ProgramStep(TourStep[TablesWorkspace]):
    title, is_card_on_left = "Step a program", True
    instruction_text = "This program answers a question about the table. Press Step to run its next line."
    result_text = "Green rows are kept and gray ones dropped. Step on to the answer, or ask your own question above."

    def prepare_page(self) -> None:
        self.workspace.show_page(QUERY_PAGE_INDEX)

    def find_target_widget(self) -> QWidget | None:
        return self._find_button(self.workspace.query_page.debugger.step_controls.step_action)

    def get_progress(self) -> object:
        return self.workspace.query_page.debugger.position

    def perform_action(self) -> None:
        debugger = self.workspace.query_page.debugger
        debugger.set_position(debugger.position + 1 if debugger.step_controls.step_action.isEnabled() else 0)


class ArcStep(TourStep[ArcWorkspace]):
    title = "Train on an ARC task"
    instruction_text = (
        "Each task shows a few inputs and their outputs. Press Train on it, and an agent learns the rule."
    )
    result_text = "It learns which cells to paint, then predicts the test output, which it never sees. F1 has more."
    is_card_on_left = True

    def prepare_page(self) -> None:
        workspace = self.workspace
        workspace.show_page(GALLERY_PAGE_INDEX)
        if workspace.selected_task is None:
            workspace.executor.submit_task(lambda: find_task(DEFAULT_TASK_ID), workspace.gallery_page.select_task)

    def find_target_widget(self) -> QWidget | None:
        return self._find_button(self.workspace.gallery_page.train_action)

    def get_progress(self) -> object:
        return (
            self.workspace.page_tab_bar.currentIndex() != GALLERY_PAGE_INDEX
            and self.workspace.training_page.isVisible()
        )

    def perform_action(self) -> None:
        self.workspace.gallery_page.train_action.trigger()


def create_tour_steps(maze: MazeWorkspace, tables: TablesWorkspace, arc: ArcWorkspace) -> list[TourStep[Any]]:
    return [SubgoalStep(maze), ProgramStep(tables), ArcStep(arc)]
