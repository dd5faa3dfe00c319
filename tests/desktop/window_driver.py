"""Drives the window by mouse and keyboard."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QToolButton

LEFT_BUTTON = Qt.MouseButton.LeftButton
# Only a failing test waits this long.
TIMEOUT_SECONDS = 60


class WindowDriver:
    def __init__(self, window, qtbot):
        self.window, self._qtbot = window, qtbot
        self.maze_workspace, self.runs_workspace, self.run_panels = (
            window.maze_workspace,
            window.runs_workspace,
            window.maze_workspace.run_panels,
        )

    @property
    def snapshot(self):
        return self.run_panels.snapshot

    @property
    def user_subgoals(self):
        return [subgoal for subgoal in self.snapshot.subgoals if subgoal.placement.origin == "user"]

    @property
    def toast_message(self):
        return self.window.toast.message_label.text() if self.window.toast.isVisible() else ""

    def wait_until(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=1000 * TIMEOUT_SECONDS)

    def get_visible_dialog(self):
        return next(dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())

    def click_action_button(self, action):
        """Click the visible button of `action`."""
        buttons = self.window.findChildren(QToolButton)
        self.click_widget(next(button for button in buttons if button.defaultAction() is action and button.isVisible()))

    def click_widget(self, widget, point=None, button=LEFT_BUTTON, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.mouseClick(widget, button, modifier, point or widget.rect().center())

    def click_cell(self, cell):
        self.click_widget(self.run_panels.maze_view, self.run_panels.maze_view.get_cell_center(cell))

    def click_row(self, table, row, **options):
        self.click_widget(
            table.viewport(), table.visualItemRect(table.topLevelItem(row)).topLeft() + QPoint(40, 8), **options
        )

    def click_tab(self, bar, index):
        self.click_widget(bar, bar.tabRect(index).center())

    def drag_between_cells(self, canvas, start, end):
        QTest.mousePress(canvas, LEFT_BUTTON, pos=canvas.get_cell_center(start))
        QTest.mouseMove(canvas, canvas.get_cell_center(end))
        QTest.mouseRelease(canvas, LEFT_BUTTON, pos=canvas.get_cell_center(end))

    def press_keys(self, *keys):
        if QApplication.activeWindow() is None:
            with self._qtbot.waitActive(self.window):
                self.window.activateWindow()
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))

    def enter_text(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)

    def pause_training(self):
        """Pause, and wait until the view shows the run's current step."""
        if not self.maze_workspace.run_controls.is_paused:
            self.click_action_button(self.maze_workspace.run_controls.start_pause_action)
        runner = self.maze_workspace.live_run.active_runner
        # Commands are executed in order, so the save follows the pause.
        saved_step = runner.request_save().result(TIMEOUT_SECONDS)
        self.wait_until(
            lambda: self.snapshot.step_count == saved_step and not self.run_panels.published_state.allow_cached
        )

    def run_unthrottled(self, until):
        self.press_keys("F")
        if self.maze_workspace.run_controls.is_paused:
            self.click_action_button(self.maze_workspace.run_controls.start_pause_action)
        self.wait_until(lambda: until(self.snapshot))
        self.pause_training()
