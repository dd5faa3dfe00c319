"""The maze view, metrics, curves, subgoal list and lookahead tree of a live run."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QApplication

from desktop.style.theme_manager import theme_manager


def click_last_node(driver):
    """Select the tree's last node, and return the snapshot that this freezes."""
    panel = driver.run_panels.tree_panel
    driver.wait_until(lambda: panel.snapshot is driver.snapshot)
    driver.click_widget(panel.tree_view, panel.tree_view.compute_node_rects()[-1].center().toPoint())
    return panel.snapshot


def test_every_panel_shows_the_route_learned_in_a_live_run(driver):
    driver.run_unthrottled(lambda snapshot: snapshot.step_count > 600)
    panels, route_length = driver.run_panels, len(driver.run_panels.maze_view.maze.shortest_route)
    driver.wait_until(lambda: panels.metrics_view.metrics["Step"] == f"{driver.snapshot.step_count:,}")
    assert panels.metrics_view.metrics["Last episode"] == f"{route_length} steps"
    length_line = panels.curves_panel.chart_views[1].smoothed_lines["episode/length"]
    driver.wait_until(lambda: length_line.yData[-1:].tolist() == [route_length])
    driver.wait_until(lambda: panels.subgoal_panel.subgoal_table.topLevelItem(0).text(1) == "best route")
    imagined_frame, real_frame = panels.tree_panel.frame_comparison_view.frames
    assert (imagined_frame == real_frame).all()


def test_maze_view_draws_walls_in_the_theme_color(driver):
    view = driver.run_panels.maze_view
    pixel = view.grab().toImage().pixelColor(view.get_cell_center((0, 4)))
    assert pixel.getRgb() == pytest.approx(QColor(theme_manager.theme.wall).getRgb(), abs=2)


def test_deferred_frame_equals_painted_frame(driver):
    driver.pause_training()
    view = driver.run_panels.maze_view
    view.is_animated = False
    view.show_snapshot(driver.snapshot)
    painted_image = view.grab().toImage()
    view.draw_deferred_frame()
    frame_count = view.drawn_frame_count
    assert (view.grab().toImage(), view.drawn_frame_count) == (painted_image, frame_count)


def test_frames_are_half_as_frequent_at_maximum_speed(driver):
    interval = driver.window.frame_timer.interval()
    driver.press_keys("F")
    driver.wait_until(lambda: driver.window.frame_timer.interval() == 2 * interval)


def test_each_overlay_layer_changes_the_image(trained_driver):
    view, previous_images = trained_driver.run_panels.maze_view, []
    trained_driver.wait_until(lambda: view._player_position == trained_driver.snapshot.player_cell)
    for action in trained_driver.run_panels.layer_actions.values():
        previous_images.append(view.grab().toImage())
        trained_driver.click_action_button(action)
        assert view.grab().toImage() not in previous_images


def test_pause_after_unthrottled_training_shows_the_tree_of_the_current_step(trained_driver):
    snapshot = trained_driver.snapshot
    assert snapshot.decision_step == snapshot.step_count == snapshot.overlays.visit_counts.sum()
    assert (snapshot.lookahead_tree.images[0] == snapshot.observation_image).all()


def test_selected_node_shows_components_that_sum_to_its_score(trained_driver):
    click_last_node(trained_driver)
    node = trained_driver.run_panels.tree_panel.tree_view.tree.nodes[-1]
    rows = trained_driver.run_panels.tree_panel.score_view.score_rows
    values = {name: float(text.replace("none", "0")) for name, text in rows}
    component_sum = values["Predicted reward"] + values["Subgoal bonus"] + values["Q of this frame"]
    assert values["Score"] == pytest.approx(component_sum, abs=0.002)
    assert values["Score"] == pytest.approx(node.score, abs=0.001)


def test_selected_node_freezes_the_tree_until_go_live(trained_driver):
    panel, frozen_snapshot = trained_driver.run_panels.tree_panel, click_last_node(trained_driver)
    trained_driver.run_unthrottled(lambda snapshot: snapshot.step_count > frozen_snapshot.step_count + 50)
    trained_driver.wait_until(lambda: panel._latest_snapshot.step_count > frozen_snapshot.step_count)
    assert panel.snapshot is frozen_snapshot
    trained_driver.click_action_button(panel.go_live_action)
    assert panel.snapshot.step_count > frozen_snapshot.step_count


def test_wheel_zooms_around_the_pointer_and_fit_resets_it(trained_driver):
    panel = trained_driver.run_panels.tree_panel
    view, initial_rect = panel.tree_view, panel.tree_view.get_node_rect(1)
    buttons, modifiers, phase = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(initial_rect.center(), QPointF(), QPoint(), QPoint(0, 480), buttons, modifiers, phase, False)
    QApplication.sendEvent(view, event)
    assert view.get_node_rect(1).width() > 1.9 * initial_rect.width()
    assert view.get_node_rect(1).contains(initial_rect.center())
    trained_driver.click_action_button(panel.zoom_to_fit_action)
    assert view.get_node_rect(1) == initial_rect
