"""Full screen, the text size, enlarged panels and color scales."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from agents.gats.inspection.snapshot import CellOverlays
from desktop.app.presentation import restore_text_size
from desktop.maze_widgets.rendering.overlay_scales import build_overlay_scales
from desktop.maze_widgets.rendering.renderer import VALUES_LAYER, VISITS_LAYER
from desktop.maze_widgets.rendering.scene import BoardStyle, Scene
from desktop.style.theme_manager import theme_manager
from desktop.widgets.base.factories import Panel, create_action, create_button, create_hbox, create_label
from desktop.widgets.base.row_fitter import mark_optional, set_short_text


@pytest.fixture
def user(launch):
    yield launch()
    theme_manager.set_text_scale(1.0)


def list_visible_panels(user):
    return [panel for panel in user.window.findChildren(Panel) if panel.isVisible()]


def test_f11_toggles_full_screen(user):
    user.press_keys("F11")
    assert user.window.isFullScreen()
    assert user.window.presentation.full_screen_action.isChecked()
    user.press_keys("F11")
    assert not user.window.isFullScreen()


def test_text_size_scales_labels_and_plots_and_persists(user):
    plot = user.run_panels.curves_panel.chart_views[0].plot
    user.press_keys("Alt+=")
    assert user.run_panels.maze_panel.title_label.font().pixelSize() == 16
    assert user.run_panels.tree_panel.explanation_label.font().pixelSize() == 15
    assert plot.getAxis("left").style["tickFont"].pixelSize() == 13
    theme_manager.text_scale = 1.0
    restore_text_size()
    assert theme_manager.text_scale == 1.15


def test_narrow_panel_shortens_its_buttons_and_a_wide_one_restores_them(qtbot):
    action = create_action(QApplication.instance(), "A long button text", tuple)
    set_short_text(action, "Short")
    button, label = create_button(action), mark_optional(create_label("Optional"))
    qtbot.addWidget(panel := Panel("Title", "", create_hbox(label, button)))
    panel.setMinimumWidth(1)
    panel.show()
    full_width, states = panel.sizeHint().width(), []
    for width in (full_width - 20, 60, full_width):
        panel.resize(width, 80)
        states.append((button.text(), label.isVisible()))
    assert states == [("Short", True), ("Short", False), ("A long button text", True)]


def test_enlarged_panel_is_alone_until_restored_or_hidden(user):
    panels, tree_panel = list_visible_panels(user), user.run_panels.tree_panel
    for restoring_keys in (["F4"], ["Ctrl+4", "Ctrl+1"]):
        user.click_action_button(tree_panel.enlarge_action)
        assert list_visible_panels(user) == [tree_panel]
        user.press_keys(*restoring_keys)
        assert list_visible_panels(user) == panels


@pytest.mark.parametrize(
    ("layers", "values", "expected_labels"),
    [
        ({VISITS_LAYER}, [0.5, 1.0], [("1", "1,200")]),
        ({VISITS_LAYER, VALUES_LAYER}, [-0.5, np.nan], [("1", "1,200"), ("-0.500", "-0.480")]),
        ({VALUES_LAYER}, [0.25, 1.0], [("0.250", "1.000")]),
        ({VALUES_LAYER}, [np.nan, np.nan], []),
    ],
)
def test_color_scales_give_the_range_of_each_visible_overlay(layers, values, expected_labels):
    overlays = CellOverlays(np.array([[3, 1200]]), np.array([values]), np.zeros((1, 2), int))
    scales = build_overlay_scales(
        Scene(BoardStyle.CELLS, (1, 2), overlays=overlays), frozenset(layers), theme_manager.theme
    )
    assert [(scale.low_label, scale.high_label) for scale in scales] == expected_labels
