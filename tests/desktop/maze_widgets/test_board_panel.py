"""The board's gestures, disabled overlays, warning and success chart."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from agents.catalogue import build_learner
from desktop.maze_widgets.rendering.renderer import PATH_LAYER, VALUES_LAYER
from desktop.maze_widgets.views.board_panel import BoardPanel
from desktop.maze_widgets.views.run_panels import SUCCESS_CHART_INDEX, SUCCESS_METRIC, MazeRunPanels
from desktop.style.theme_manager import theme_manager
from engine.maze.rules import FLOOR, OFFSETS, WALL
from engine.runs.metrics import Curve
from engine.runs.runner import RunView
from tests.maze_factories import create_manifest, train_steps

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def create_board(qtbot):
    """A function that returns a board with the snapshot of a new run, and that run's learner."""

    def create(step_count=0, is_editable=True, **options):
        manifest = create_manifest(**options)
        learner = train_steps(build_learner(manifest, trusted=True), step_count)
        qtbot.addWidget(board := BoardPanel("test", is_editable))
        board.reset_for_run(manifest)
        board.show()
        show_snapshot(board, learner.create_snapshot())
        return board, learner

    return create


def show_snapshot(board, snapshot):
    board.maze_view.show_snapshot(snapshot)
    board.show_status()
    board.grab()


def record_edits(view):
    edits = []
    view.object_moved.connect(lambda source, target: edits.append(("object", source, target)))
    view.subgoal_add_requested.connect(lambda cell: edits.append(("subgoal", cell)))
    return edits


def count_walls(maze, cell):
    return sum(maze[cell[0] + down, cell[1] + right] == WALL for down, right in OFFSETS)


def drag_cell(view, source, target, modifier=NO_MODIFIER):
    QTest.mousePress(view, LEFT_BUTTON, modifier, view.get_cell_center(source))
    QTest.mouseMove(view, view.get_cell_center(target))
    view.grab()
    QTest.mouseRelease(view, LEFT_BUTTON, modifier, view.get_cell_center(target))


@pytest.mark.parametrize(
    ("is_editable", "is_mode_active", "modifier", "is_moved"),
    [
        (True, True, NO_MODIFIER, True),
        (True, False, SHIFT, True),
        (True, False, NO_MODIFIER, False),
        (False, False, SHIFT, False),
    ],
)
def test_drag_moves_an_object_only_in_its_mode_or_with_shift(
    create_board, is_editable, is_mode_active, modifier, is_moved
):
    board, _ = create_board(is_editable=is_editable, size=11)
    board.move_objects_action.setChecked(is_mode_active)
    edits = record_edits(board.maze_view)
    drag_cell(board.maze_view, (2, 2), (3, 3), modifier)
    assert edits == [("object", (2, 2), (3, 3))] * is_moved


def test_click_in_the_move_mode_adds_no_subgoal(create_board):
    board, _ = create_board(size=11)
    board.move_objects_action.setChecked(True)
    edits = record_edits(board.maze_view)
    drag_cell(board.maze_view, (3, 3), (3, 3))
    assert edits == []


def test_enter_starts_and_ends_a_move_by_keyboard(create_board):
    board, _ = create_board(size=11)
    board.move_objects_action.setChecked(True)
    view, edits = board.maze_view, record_edits(board.maze_view)
    view.set_hovered_cell((2, 2))
    QTest.keyClick(view, Qt.Key.Key_Return)
    QTest.keyClick(view, Qt.Key.Key_Right, SHIFT)
    QTest.keyClick(view, Qt.Key.Key_Return)
    assert edits == [("object", (2, 2), (2, 3))]


def test_new_layout_cancels_the_drag_of_an_object(create_board):
    board, learner = create_board(4, layout="sokoban", episode_limit=3)
    view, edits = board.maze_view, record_edits(board.maze_view)
    QTest.mousePress(view, LEFT_BUTTON, SHIFT, view.get_cell_center((2, 2)))
    show_snapshot(board, train_steps(learner, 3).create_snapshot())
    QTest.mouseRelease(view, LEFT_BUTTON, SHIFT, view.get_cell_center((3, 3)))
    assert edits == []


def test_click_on_a_rendering_requests_a_subgoal_on_the_state_of_that_cell(create_board):
    board, _ = create_board(env="FrozenLake-v1")
    edits = record_edits(board.maze_view)
    drag_cell(board.maze_view, (2, 1), (2, 1))
    assert edits == [("subgoal", (0, 9))]


@pytest.mark.parametrize(
    ("options", "layer", "reason"),
    [
        ({"layout": "sokoban", "episode_limit": 3}, VALUES_LAYER, "no Q-value"),
        ({"size": 11, "agent": "dqn"}, PATH_LAYER, "does not look ahead"),
        ({"env": "Taxi-v4"}, PATH_LAYER, "not cells"),
    ],
)
def test_overlay_without_data_is_disabled_with_the_reason(create_board, options, layer, reason):
    panel = create_board(4, **options)[0]
    action = panel.layer_actions[layer]
    assert not action.isEnabled()
    assert reason in action.toolTip()


def test_model_warning_is_plain_text_and_shown_only_while_present(create_board):
    board, learner = create_board(size=11)
    assert not board.warning_label.isVisible()
    show_snapshot(board, replace(learner.create_snapshot(), model_warning="<b>inaccurate</b>"))
    label = board.warning_label
    assert (label.isVisible(), label.text(), label.textFormat()) == (True, "<b>inaccurate</b>", Qt.TextFormat.PlainText)


def test_wall_dragged_in_a_live_run_is_drawn_on_its_new_cell(launch):
    driver = launch(create_manifest(size=11))
    driver.pause_training()
    view = driver.run_panels.maze_view
    maze, source = view.maze, next(cell for cell in view.maze.find_cells(WALL) if min(cell) > 0 and max(cell) < 10)
    route_cells = {position.cell for position in maze.shortest_route}
    dead_ends = [cell for cell in maze.find_cells(FLOOR) if cell not in route_cells and count_walls(maze, cell) == 3]
    target = next(cell for cell in dead_ends if cell != driver.snapshot.player_cell)
    drag_cell(view, source, target, SHIFT)
    driver.wait_until(lambda: view.scene.maze[target] == WALL)
    pixel = view.grab().toImage().pixelColor(view.get_cell_center(target))
    assert pixel.getRgb() == pytest.approx(QColor(theme_manager.theme.wall).getRgb(), abs=2)
    assert (view.scene.maze[source], view.maze) == (FLOOR, maze)


def test_success_chart_appears_with_the_first_evaluation(qtbot):
    manifest, curve = create_manifest(layout="sokoban"), Curve()
    run_view = RunView(build_learner(manifest, trusted=True).create_snapshot(), 0, 0, 0.0, (), False)
    qtbot.addWidget(panels := MazeRunPanels("test", False, [], []))
    panels.reset_for_run(manifest)
    chart = panels.curves_panel.chart_views[SUCCESS_CHART_INDEX]
    panels.show_run(run_view, {})
    assert not chart.isVisibleTo(panels)
    curve.append_point((500, 4, 1.0, 0.6))
    curves = {SUCCESS_METRIC: curve}

    def is_point_drawn():
        panels.show_run(run_view, curves)
        return chart.isVisibleTo(panels) and chart.smoothed_lines[SUCCESS_METRIC].yData.tolist() == [0.6]

    qtbot.waitUntil(is_point_drawn, timeout=30_000)
