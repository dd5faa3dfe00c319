from PySide6.QtCore import QPoint

from tests.custom_agents import Q_LEARNING
from tests.desktop.runs.page_driver import get_legend_labels, show_runs_workspace


def test_sweep_is_listed_plotted_summarized_and_can_be_sorted_and_filtered(launch, in_process):
    driver = show_runs_workspace(launch(), 0)
    page = driver.runs_workspace.comparison_page
    driver.click_action_button(page.sweep_action)
    dialog, panel = driver.get_visible_dialog(), page.run_list_panel
    name_combo, values_edit = dialog.variation_fields[0]
    for field, text in (
        (dialog.settings_form.field_editors["size"], "5"),
        (dialog.agent_combo.lineEdit(), Q_LEARNING),
        (name_combo.lineEdit(), "alpha"),
        (values_edit, "0.1, 0.9"),
        (dialog.seed_count_spin_box, "2\t"),
        (dialog.step_count_spin_box, "200\t"),
    ):
        driver.enter_text(field, text)
    dialog.accept()
    expected_labels = [f"perfect 5x5, QLearningAgent, alpha {alpha} (2 seeds)" for alpha in (0.1, 0.9)]
    driver.wait_until(lambda: page.sweep_panel.isVisible() and get_legend_labels(driver) == expected_labels)
    assert [row[:2] for row in page.sweep_panel.summary_table.displayed_rows] == [["0.1", "2"], ["0.9", "2"]]
    header = panel.run_table.header()
    driver.click_widget(header.viewport(), QPoint(header.sectionPosition(1) + 15, 8))
    driver.wait_until(
        lambda: [panel.run_table.topLevelItem(row).text(1) for row in range(4)] == ["0.1", "0.1", "0.9", "0.9"]
    )
    driver.enter_text(panel.filter_edit, "alpha>0.5")
    driver.wait_until(lambda: get_legend_labels(driver) == ["perfect 5x5, QLearningAgent (2 seeds)"])
