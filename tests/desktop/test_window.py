"""What the workspaces share: the keyboard, and starting and stopping in any order."""

import gc
import shutil
import sys
from collections import Counter
from threading import Event

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QTextBrowser, QWidget

from desktop.paged_workspace import PagedWorkspace
from desktop.workers.garbage_collection import freeze_surviving_objects
from desktop.workers.yield_points import MONITORING_TOOL_ID
from tests.desktop.stress_sequence import StressSequence
from tests.maze_factories import ROOT, create_manifest


def visit_every_page(user):
    """Switch to each page by keyboard, and yield its workspace."""
    for shortcut_digit, workspace in enumerate(user.window.workspaces, 1):
        user.press_keys(f"Ctrl+{shortcut_digit}")
        if shortcut_digit == 4:
            user.wait_until(lambda: user.runs_workspace.comparison_page.selected_runs)
        for page in range(workspace.page_tab_bar.count()) if isinstance(workspace, PagedWorkspace) else [None]:
            if page is not None:
                user.press_keys(f"Alt+{page + 1}")
                assert workspace.page_tab_bar.currentIndex() == page
            assert workspace.isVisible()
            yield workspace


@pytest.fixture
def idle_user(launch):
    """A window with one paused maze run, in which no page starts further work."""
    user = launch(create_manifest(size=5))
    user.pause_training()
    # With no task selected, Train and Play load nothing.
    user.window.arc_workspace.gallery_page.task_selected.disconnect()
    return user


def test_no_page_has_duplicate_shortcuts(idle_user):
    for _ in visit_every_page(idle_user):
        counts = Counter(key.toString() for action in idle_user.window.menu_actions for key in action.shortcuts())
        assert [key for key, count in counts.items() if count > 1] == []


def test_tab_reaches_every_control_on_every_page(idle_user):
    for workspace in visit_every_page(idle_user):
        controls = [
            widget
            for parent in (workspace, workspace.toolbar)
            for widget in parent.findChildren(QWidget)
            if isinstance(widget, QAbstractButton | QComboBox) and widget.isVisible() and widget.isEnabled()
        ]
        visited = []
        while (focused := QApplication.focusWidget()) not in visited[1:]:
            visited.append(focused)
            idle_user.press_keys("Tab")
            assert idle_user.window.focus_ring.target_widget is QApplication.focusWidget()
        assert [widget for widget in controls if widget not in visited and widget.isEnabled()] == []


def test_enter_presses_focused_button(launch):
    user = launch()
    tables = user.window.tables_workspace
    user.press_keys("Ctrl+2")
    user.wait_until(lambda: tables.query_page.session.trace)
    tables.page_tab_bar.setFocus(Qt.FocusReason.TabFocusReason)
    user.press_keys("Tab", "Return")
    assert tables.query_page.debugger.position == 1


def test_guide_lists_only_shortcuts_of_current_page(launch):
    user = launch()
    user.press_keys("Ctrl+2")
    query_shortcuts = {action.shortcut().toString() for action in user.window.menu_actions}
    user.press_keys("Ctrl+PgDown", "F1")
    query_shortcuts -= {action.shortcut().toString() for action in user.window.menu_actions}
    guide = user.get_visible_dialog().findChild(QTextBrowser).toPlainText()
    assert "Space\nStart or pause" in guide
    assert "Alt+3\nAnalyze" in guide
    assert query_shortcuts
    assert not query_shortcuts & set(guide.splitlines())


def test_close_unfreezes_garbage_collector(launch):
    window = launch().window
    freeze_surviving_objects()
    assert gc.get_freeze_count() > 0
    window.close()
    assert gc.get_freeze_count() == 0


def test_close_removes_yield_points(launch):
    window = launch().window
    assert sys.monitoring.get_tool(MONITORING_TOOL_ID)
    window.close()
    assert sys.monitoring.get_tool(MONITORING_TOOL_ID) is None


def test_switching_workspaces_leaks_no_actions(launch):
    user = launch(create_manifest(size=11))

    def count_actions_after_switching():
        for shortcut_digit in 2, 3, 4, 1:
            user.press_keys(f"Ctrl+{shortcut_digit}")
        gc.collect()
        return sum(type(instance) is QAction for instance in gc.get_objects())

    initial_count = count_actions_after_switching()
    assert 0 < count_actions_after_switching() <= initial_count


def test_close_hides_window_before_joining_threads(launch):
    window, hidden = launch().window, Event()
    window.windowHandle().visibleChanged.connect(hidden.set)
    future = window.executor.submit_task(lambda: hidden.wait(60))
    window.close()
    assert future.result(0)


def test_random_operations_lose_no_edit_and_leak_no_thread(launch, tiny_encoder):
    sequence = StressSequence(1, tiny_encoder)
    sequence.run_rounds(4)
    assert sequence.applied_subgoals
    assert sequence.typed_lines
    assert (sequence.errors, sequence.leaked_threads, sequence.find_lost_edits()) == ([], [], [])


def test_opening_run_without_workspace_suggests_resume_command(launch, tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/arc-shared.zip", run := tmp_path / "shared")
    user = launch()
    user.window.open_path(run)
    assert f"lookahead resume {run}" in user.window.toast.message_label.text()
