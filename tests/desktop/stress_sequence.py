"""Rounds of start, pause, edit, switch and close in a seeded order, across every workspace."""

import json
import logging
import random
import sys
import threading
from collections import Counter
from time import monotonic

from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest

from agents.dreamer.settings import ArcSettings
from agents.gats.subgoal_edits import SubgoalEdit
from agents.mapo.settings import TableSettings
from desktop.app.main_window import MainWindow
from desktop.arc.training.page import ALL_AGENTS_INDEX
from desktop.paged_workspace import PagedWorkspace
from engine.data_directory import get_data_directory
from engine.runs.edit_log import EditLog
from engine.runs.run_directory import RunDirectory, find_runs
from tests.maze_factories import create_manifest

SMALL_ARC_SETTINGS = ArcSettings.from_values(
    actions="small", episode_limit=1, guided=16, branches=256, memory=32, hidden=32, batch_size=16
)
ARC_TASK_JSON = {"train": [{"input": [[1, 0]], "output": [[2, 0]]}], "test": [{"input": [[0, 1]], "output": [[0, 2]]}]}
# Between two operations, the window runs for one of these times.
OPERATION_DELAYS_MILLISECONDS = 0, 0, 10, 60
# Only a failing test waits this long.
TIMEOUT_SECONDS = 120


def run_event_loop(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition):
    deadline = monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert monotonic() < deadline, "The condition was not met within TIMEOUT_SECONDS."
        run_event_loop(5)


class StressSequence:
    """The order of the operations is seeded; the state of the training threads at each one is not."""

    def __init__(self, seed, encoder):
        self._rng = random.Random(seed)
        self._table_settings = TableSettings(encoder=str(encoder), hidden_size=16, ensemble_size=1, batch_size=4)
        self._task_path = get_data_directory() / "task.json"
        self._task_path.parent.mkdir(parents=True, exist_ok=True)
        self._task_path.write_text(json.dumps(ARC_TASK_JSON))
        self._initial_threads = set(threading.enumerate())
        self.window = None
        self.errors, self.leaked_threads, self.operation_counts = [], [], Counter()
        # Each subgoal that was displayed as applied, with its run, and each line typed into a program.
        self.applied_subgoals, self.typed_lines = [], []

    def run_rounds(self, count):
        """A round runs each of the five operations once. The operation after a close opens a new window."""
        previous_hook, sys.excepthook = sys.excepthook, lambda kind, error, _: self.errors.append(repr(error))
        # Errors during a window's close are logged, not displayed.
        handler = logging.Handler(logging.ERROR)
        handler.emit = lambda record: self.errors.append(record.getMessage())
        logging.getLogger("desktop").addHandler(handler)
        try:
            for _ in range(count):
                for operation in self._rng.sample(
                    [
                        self.start_random_run,
                        self.trigger_random_run_control,
                        self.apply_random_edit,
                        self.switch_to_random_page,
                        self.close_window,
                    ],
                    5,
                ):
                    self.window = self.window or self._open_window()
                    operation()
                    run_event_loop(self._rng.choice(OPERATION_DELAYS_MILLISECONDS))
            if self.window:
                self.close_window()
        finally:
            sys.excepthook = previous_hook
            logging.getLogger("desktop").removeHandler(handler)

    def find_lost_edits(self):
        """Return the applied edits that are not on disk."""
        logged = {
            run.path: [SubgoalEdit.from_json(entry.edit).after for entry in EditLog(run.edits_path).edits]
            for run in find_runs([get_data_directory()])
            if run.manifest.kind == "maze"
        }
        subgoals = Counter((path, placement) for path, placements in logged.items() for placement in placements)
        programs = "\n".join(path.read_text() for path in get_data_directory().glob("unsaved-*")).splitlines()
        return [
            *(Counter(self.applied_subgoals) - subgoals),
            *(line for line in self.typed_lines if line not in programs),
        ]

    def start_random_run(self):
        """Half the time, the next operation comes while the learner is still being built."""
        live_run = self._run_random_operation(
            self._start_maze, self._start_table, self._start_arc, self._resume_random_run
        )
        if self._rng.random() < 0.5 and live_run:
            wait_until(lambda: self.errors or live_run.active_runner)

    def trigger_random_run_control(self):
        window = self.window
        all_controls = (
            window.maze_workspace.run_controls,
            window.tables_workspace.training_page.run_controls,
            window.arc_workspace.training_page.run_controls,
        )
        run_controls = self._rng.choice(all_controls)
        self._rng.choice(
            [
                run_controls.start_pause_action,
                run_controls.start_pause_action,
                run_controls.step_action,
                run_controls.max_speed_action,
            ]
        ).trigger()
        self.operation_counts["pause"] += 1

    def apply_random_edit(self):
        self._run_random_operation(self._add_subgoals, self._add_subgoals, self._type_line)

    def switch_to_random_page(self):
        window = self.window
        window.workspace_tab_bar.setCurrentIndex(index := self._rng.randrange(len(window.workspaces)))
        if isinstance(workspace := window.workspaces[index], PagedWorkspace):
            workspace.page_tab_bar.setCurrentIndex(self._rng.randrange(workspace.page_tab_bar.count()))
        self.operation_counts["switch"] += 1

    def close_window(self):
        window, self.window = self.window, None
        window.force_close()
        self.leaked_threads += set(threading.enumerate()) - self._initial_threads
        window.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self.operation_counts["close"] += 1

    def _run_random_operation(self, *operations):
        operation = self._rng.choice(operations)
        self.operation_counts[operation.__name__.strip("_")] += 1
        return operation()

    def _open_window(self):
        window = MainWindow()
        for source in (window.executor, *window.workspaces):
            source.error_occurred.connect(self.errors.append)
        window.maze_workspace.subgoal_editor.edit_applied.connect(
            lambda placement: self.applied_subgoals.append(
                (window.maze_workspace.live_run.last_runner.run_directory.path, placement)
            )
        )
        window.tables_workspace.training_page.settings, window.arc_workspace.training_page.settings = (
            self._table_settings,
            SMALL_ARC_SETTINGS,
        )
        window.show()
        return window

    def _start_maze(self):
        self.window.open_target(create_manifest(size=7, seed=self._rng.randrange(100)))
        return self.window.maze_workspace.live_run

    def _start_table(self):
        self.window.tables_workspace.training_page.restart_action.trigger()
        return self.window.tables_workspace.training_page.live_run

    def _start_arc(self):
        arc = self.window.arc_workspace
        self.window.open_target(self._task_path)
        wait_until(lambda: arc.selected_task and arc.selected_task.id == self._task_path.stem)
        arc.training_page.agent_combo.setCurrentIndex(self._rng.choice([0, ALL_AGENTS_INDEX]))
        arc.train_selected_task()
        return arc.training_page.selected_member

    def _resume_random_run(self):
        fraction = self._rng.random()
        if runs := find_runs([get_data_directory()]):
            self.window.runs_workspace.open_requested.emit(
                RunDirectory.open_existing(runs[int(fraction * len(runs))].path), False
            )

    def _add_subgoals(self):
        """Click three cells. The next operation may start before the last edit is applied."""
        maze, fractions = self.window.maze_workspace, [self._rng.random() for _ in range(3)]
        self.window.workspace_tab_bar.setCurrentIndex(0)
        if not maze.live_run.active_runner:
            self.window.open_target(create_manifest(size=7))
        wait_until(lambda: maze.run_panels.snapshot and maze.run_panels.maze_view.drawn_frame_count)
        view = maze.run_panels.maze_view
        view.repaint()
        cells = [position.cell for position in view.maze.reachable_positions]
        for fraction in fractions:
            run_event_loop(10)
            QTest.mouseClick(
                view, Qt.MouseButton.LeftButton, pos=view.get_cell_center(cells[int(fraction * len(cells))])
            )

    def _type_line(self):
        tables = self.window.tables_workspace
        self.window.workspace_tab_bar.setCurrentIndex(1)
        tables.show_page(0)
        wait_until(lambda: tables.query_page.session.trace)
        self.typed_lines.append(f"; note {len(self.typed_lines)}")
        tables.query_page.program_panel.editor.appendPlainText(self.typed_lines[-1])
