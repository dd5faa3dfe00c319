from agents.gats.manifests import build_manifest
from agents.gats.settings import MazeSettings


def test_agent_typed_in_settings_shows_its_tree_metrics_and_subgoals(launch):
    driver = launch(build_manifest(MazeSettings(agent="tests.custom_agents:SamplingAgent", size=5)))
    driver.click_action_button(driver.maze_workspace.world_actions.settings_action)
    dialog = driver.get_visible_dialog()
    driver.enter_text(dialog.agent_combo.lineEdit(), "tests.custom_agents:PlanningAgent")
    assert not dialog.settings_form.field_editors["depth"].isEnabled()
    dialog.accept()
    panels = driver.run_panels
    driver.wait_until(lambda: panels.tree_panel.tree_view.tree and panels.agent_metric_combo.isVisible())
    driver.click_cell((3, 3))
    driver.wait_until(lambda: driver.user_subgoals)
    assert panels.agent_metric_combo.currentText() == "subgoal_count"
    assert driver.user_subgoals[0].cell == (3, 3)
