"""Stores runs, and drives the pages of the Runs workspace."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit

from agents.run_lifecycle import start_run
from tests.maze_factories import create_manifest


def train_stored_run(step_count, output_directory=None, size=11, **settings):
    runner = start_run(create_manifest(size=size, **settings), output_directory)
    runner.run(step_count)
    return runner


def show_runs_workspace(driver, run_count):
    """Switch to the Runs workspace, wait until it lists `run_count` runs, and return `driver`."""
    driver.click_tab(driver.window.workspace_tab_bar, driver.window.workspaces.index(driver.runs_workspace))
    driver.wait_until(lambda: len(driver.runs_workspace.comparison_page.run_list_panel.entries) == run_count)
    return driver


def get_legend_labels(driver):
    return [band.legend for band in driver.runs_workspace.comparison_page.chart_panel.chart_view.chart.bands]


def export_to_path(driver, action, path):
    """Trigger an export `action`, enter `path` in its file dialog, and wait until the file is written."""

    def enter_path():
        dialog = driver.get_visible_dialog()
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    QTimer.singleShot(0, enter_path)
    action.trigger()
    driver.wait_until(lambda: driver.toast_message.startswith(f"Exported to {path}"))
