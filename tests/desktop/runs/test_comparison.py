"""The Compare page: the run list, the comparison chart, exports and multi-seed experiments."""

import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QLineEdit, QMessageBox

from desktop.maze_widgets.seed_experiment import NO_SUBGOALS_BASELINE, SeedExperiment
from engine.runs.run_directory import RunDirectory, find_runs
from tests.desktop.runs.page_driver import export_to_path, get_legend_labels, show_runs_workspace, train_stored_run
from tests.maze_factories import create_manifest

CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier


def store_short_run(output_directory=None, **settings):
    """Store a run of 20 steps, with at least two finished episodes."""
    return train_stored_run(20, output_directory, size=5, episode_limit=10, **settings).run_directory


def test_seed_experiment_plots_each_agent_as_a_band_with_a_summary(launch):
    driver = launch()
    driver.click_action_button(driver.maze_workspace.compare_seeds_action)
    dialog, page = driver.get_visible_dialog(), driver.runs_workspace.comparison_page
    driver.enter_text(dialog.settings_form.field_editors["size"], "5")
    driver.enter_text(dialog.settings_form.field_editors["episode_limit"], "40")
    driver.enter_text(dialog.seed_count_spin_box, "2\t")
    driver.enter_text(dialog.step_count_spin_box, "100\t")
    dialog.baseline_combo.setCurrentText("DQN")
    QTest.keyClick(dialog.environment_combo, Qt.Key.Key_Return)
    summary_label = page.experiment_summary_label
    driver.wait_until(summary_label.isVisible)
    assert summary_label.text().startswith("First goal, median of 2 seeds: GATS + stable subgoals, step ")
    assert [run.manifest.settings["seed"] for run in page.selected_runs] == [1, 1, 0, 0]
    assert [run.last_checkpoint_step for run in page.selected_runs] == [100] * 4
    expected_labels = ["perfect 5x5, GATS + stable subgoals (2 seeds)", "perfect 5x5, DQN (2 seeds)"]
    driver.wait_until(lambda: get_legend_labels(driver) == expected_labels)
    driver.click_row(page.run_list_panel.run_table, 0)
    driver.wait_until(lambda: get_legend_labels(driver) == ["perfect 5x5, DQN"])
    assert not summary_label.isVisible()


def test_canceled_seed_experiment_saves_and_unlocks_its_partial_run(launch, home):
    driver = show_runs_workspace(launch(), 0)
    page = driver.runs_workspace.comparison_page
    page.run_experiment(
        SeedExperiment(create_manifest(size=5), seed_count=3, step_count=10_000_000, baseline_name=NO_SUBGOALS_BASELINE)
    )
    driver.wait_until(lambda: page.selected_runs and page.selected_runs[0].last_checkpoint_step)
    driver.click_action_button(page.progress_task.cancel_action)
    driver.wait_until(lambda: not page.progress_task.is_busy)
    [run] = find_runs([home])
    run.acquire_lock()
    run.release_lock()
    assert (run.manifest.budget, page.experiment_summary_label.text()) == (10_000_000, "")


def test_svg_export_has_one_band_for_the_selected_seeds(launch, tmp_path):
    for seed in range(2):
        store_short_run(seed=seed)
    driver = show_runs_workspace(launch(), 2)
    page = driver.runs_workspace.comparison_page
    driver.click_row(page.run_list_panel.run_table, 0)
    driver.click_row(page.run_list_panel.run_table, 1, modifier=Qt.KeyboardModifier.ShiftModifier)
    driver.wait_until(lambda: [band.count for band in page.chart_panel.chart_view.chart.bands] == [2])
    export_to_path(driver, page.export_menu.svg_action, tmp_path / "plot")
    assert "(2 seeds)" in (tmp_path / "plot.svg").read_text()


def test_csv_export_writes_the_metrics_of_the_selected_run(launch, tmp_path):
    run = store_short_run()
    driver = show_runs_workspace(launch(), 1)
    export_to_path(driver, driver.runs_workspace.comparison_page.export_menu.csv_action, tmp_path / "metrics")
    assert (tmp_path / "metrics.csv").read_text() == run.metrics_path.read_text()


def test_rename_shows_markup_in_the_name_as_text(launch):
    store_short_run()
    driver = show_runs_workspace(launch(), 1)
    page = driver.runs_workspace.comparison_page
    driver.click_action_button(page.rename_action)
    dialog = driver.get_visible_dialog()
    driver.enter_text(dialog.findChild(QLineEdit), "<i>name</i>")
    driver.click_widget(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok))
    driver.wait_until(lambda: get_legend_labels(driver) == ["<i>name</i>"])
    assert "&lt;i&gt;name" in page.chart_panel.legend_table.topLevelItem(0).toolTip(0)
    assert "&lt;i&gt;name" in page.run_list_panel.run_table.topLevelItem(0).toolTip(0)


def test_delete_skips_a_run_that_has_been_resumed_in_the_window(launch, home, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.runs.run_directory.send2trash", lambda path: shutil.move(path, tmp_path / "trash"))
    deleted_run, resumed_run = store_short_run(seed=1), store_short_run()
    driver = show_runs_workspace(launch(), 2)
    page = driver.runs_workspace.comparison_page
    driver.click_action_button(page.resume_action)
    driver.wait_until(lambda: driver.snapshot and driver.snapshot.step_count > 20)
    show_runs_workspace(driver, 2).click_row(page.run_list_panel.run_table, 1, modifier=CONTROL_MODIFIER)
    driver.click_action_button(page.delete_action)
    driver.wait_until(lambda: "Moved 1 run to the trash. A run that is open" in driver.toast_message)
    assert [run.path for run in find_runs([home])] == [resumed_run.path]
    assert RunDirectory.open_existing(tmp_path / "trash").manifest == deleted_run.manifest


def test_list_and_legend_shorten_long_names_and_keep_them_distinct(launch):
    for index in range(2):
        store_short_run().update_manifest(name=f"\u202e{'x' * 300} trial {index} {'y' * 300}")
    driver = show_runs_workspace(launch(), 2)
    table = driver.runs_workspace.comparison_page.run_list_panel.run_table
    driver.click_row(table, 1, modifier=CONTROL_MODIFIER)
    driver.wait_until(lambda: len(get_legend_labels(driver)) == 2)
    names = [table.topLevelItem(index).text(0) for index in (1, 0)]
    for index, texts in enumerate(zip(names, get_legend_labels(driver), strict=True)):
        assert all(f"l {index}" in text and "\u202e" not in text and len(text) <= 64 for text in texts)
        assert table.fontMetrics().horizontalAdvance(texts[0]) < table.columnWidth(0)


def test_added_directory_is_still_listed_after_a_restart(launch, tmp_path, monkeypatch):
    store_short_run(tmp_path / "external" / "run")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "external"))
    driver = show_runs_workspace(launch(), 0)
    driver.click_action_button(driver.runs_workspace.comparison_page.add_directory_action)
    driver.wait_until(lambda: driver.runs_workspace.comparison_page.run_list_panel.entries)
    driver.window.close()
    [entry] = show_runs_workspace(launch(), 1).runs_workspace.comparison_page.run_list_panel.entries
    assert entry.step_count == 20


@pytest.mark.parametrize("answer", ["No", "Yes"])
def test_open_imports_the_module_of_a_run_only_after_confirmation(launch, tmp_path, monkeypatch, answer):
    marker_path, module_name = tmp_path / "imported", f"environment_module_{answer}"
    (tmp_path / f"{module_name}.py").write_text(f"open({str(marker_path)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    RunDirectory.create_new(replace(create_manifest(), inputs={"env": f"{module_name}:Room-v0"})).release_lock()
    driver = show_runs_workspace(launch(), 1)
    button = QMessageBox.StandardButton[answer]
    QTimer.singleShot(0, lambda: driver.click_widget(driver.get_visible_dialog().button(button)))
    driver.click_action_button(driver.runs_workspace.comparison_page.open_action)
    if answer == "Yes":
        driver.wait_until(lambda: f"Cannot run {module_name}" in driver.toast_message)
    # Closing joins the worker threads, so any import that was started has finished.
    driver.window.close()
    assert marker_path.exists() == (answer == "Yes")
