"""The main window: workspaces, menus, messages and the persisted layout."""

from collections import defaultdict
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

from PySide6.QtCore import QByteArray, QPoint, Qt, QTimer
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMainWindow, QMenu, QSplitter, QStackedWidget, QWidget

from agents.catalogue import KINDS
from agents.torch_loading import is_torch_loading
from desktop.app.frame_timer import FrameTimer
from desktop.app.help_dialog import show_guide
from desktop.app.launch_target import (
    LaunchTarget,
    create_demo_manifest,
    is_arc_task_path,
    is_sokoban_path,
    resolve_launch_target,
)
from desktop.app.presentation import PresentationActions, restore_text_size
from desktop.app.replay_views import BOARD_FACTORIES, REPLAY_VIEW_FACTORIES
from desktop.app.tour_card import TourCard
from desktop.app.tour_steps import create_tour_steps
from desktop.arc.workspace import ArcWorkspace
from desktop.maze.workspace import MazeWorkspace
from desktop.maze_widgets.seed_experiment import SeedExperiment
from desktop.preferences import open_preferences, save_control_states
from desktop.runs.comparison.run_list import add_search_directory
from desktop.runs.workspace import RunsWorkspace
from desktop.side_by_side.spec import SideBySideSpec
from desktop.style.theme_manager import load_icon, theme_manager
from desktop.tables.workspace import TablesWorkspace
from desktop.widgets.base.factories import (
    ElidedLabel,
    Panel,
    create_action,
    create_hbox,
    create_tab_bar,
    create_vbox,
    make_actions_exclusive,
)
from desktop.widgets.base.focus_ring import FocusRing
from desktop.widgets.base.toast import Toast
from desktop.workers.executor import BackgroundExecutor
from desktop.workers.garbage_collection import unfreeze_objects
from desktop.workers.yield_points import install_yield_points, remove_yield_points
from desktop.workspace import Workspace
from engine.data_directory import get_runs_directory
from engine.errors import InputError
from engine.runs.gil_scheduler import prioritize_gui
from engine.runs.run_directory import MANIFEST_FILE, RunDirectory

MAX_INITIAL_WINDOW_SIZE = 1600, 960
# The delay before the first hidden page is built, and the interval between units of that work.
PRELOAD_DELAY_MILLISECONDS, PRELOAD_INTERVAL_MILLISECONDS = 500, 40
TAB_FOCUS = Qt.FocusPolicy.TabFocus
WORLD_FILE_FILTER = "Mazes and Sokoban levels (*.txt *.maze *.xsb *.sok);;All files (*)"
THEME_NAMES = "system", "light", "dark"


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self._theme_name = str(open_preferences().value("theme", "system"))
        theme_manager.set_theme(self._theme_name)
        restore_text_size()
        self.setWindowTitle("Lookahead Lab")
        self.setWindowIcon(load_icon("app"))
        self.setAcceptDrops(True)
        self.presentation = PresentationActions(self)
        self.executor = BackgroundExecutor(self)
        self.maze_workspace = MazeWorkspace(self.executor, self)
        self.runs_workspace = RunsWorkspace(
            self.executor, self, self._list_open_run_paths, REPLAY_VIEW_FACTORIES, BOARD_FACTORIES
        )
        self.tables_workspace = TablesWorkspace(self.executor, self)
        self.arc_workspace = ArcWorkspace(self.executor, self)
        self.workspaces: list[Workspace] = [
            self.maze_workspace,
            self.tables_workspace,
            self.arc_workspace,
            self.runs_workspace,
        ]
        self._is_demo_deferred = self._is_close_forced = False
        self._status_by_workspace: dict[Workspace, str] = {}
        self._build_layout()
        steps = create_tour_steps(self.maze_workspace, self.tables_workspace, self.arc_workspace)
        self.tour = TourCard(self._central_widget, steps, self._switch_to_workspace)
        self._create_actions()
        self.executor.error_occurred.connect(self.toast.show_error)
        self.runs_workspace.open_requested.connect(self._open_stored_run)
        self.runs_workspace.fork_requested.connect(self._fork_run)
        self.runs_workspace.experiment_dialog_requested.connect(self.maze_workspace.open_experiment_dialog)
        self.runs_workspace.sweep_dialog_requested.connect(self.maze_workspace.open_sweep_dialog)
        self.maze_workspace.sweep_requested.connect(self.runs_workspace.run_sweep)
        self.maze_workspace.sweep_requested.connect(lambda: self._select_workspace(self.runs_workspace))
        self.maze_workspace.experiment_requested.connect(self._run_experiment)
        self.maze_workspace.side_by_side.group_requested.connect(self._show_side_by_side)
        self.runs_workspace.side_by_side_actions[:0] = self.maze_workspace.side_by_side.menu_actions
        self.maze_workspace.world_actions.run_requested.connect(lambda: self._select_workspace(self.maze_workspace))
        self._preload_steps = (*workspace.preload_pages() for workspace in self.workspaces)
        self._preload_timer = QTimer(self, singleShot=True)
        self._preload_timer.timeout.connect(self._run_preload_step)
        self.frame_timer = FrameTimer(self, self._on_frame_tick, self._is_unthrottled)
        self.frame_timer.start()
        install_yield_points()
        self._show_workspace(0)
        geometry = open_preferences().value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            screen = self.screen().availableGeometry()
            self.resize(
                min(screen.width(), MAX_INITIAL_WINDOW_SIZE[0]), min(screen.height() - 30, MAX_INITIAL_WINDOW_SIZE[1])
            )

    @property
    def is_preloading(self) -> bool:
        return self._preload_timer.isActive()

    @property
    def menu_actions(self) -> list[QAction]:
        """Every menu action that is available on the current page."""
        return [entry for title in self._shared_actions_by_menu for entry in self._list_menu_entries(title) if entry]

    def start_preloading(self) -> None:
        """Build the hidden pages between frames, so that the first switch to a page is as fast as later ones."""
        self._preload_timer.start(PRELOAD_DELAY_MILLISECONDS)

    def open_initial_target(self, target: LaunchTarget) -> None:
        """Open `target`. Unless it is a maze, the demo and torch load only on the first switch to Maze."""
        self._is_demo_deferred = True
        self.open_target(target)

    def open_target(self, target: LaunchTarget) -> None:
        """Show a table or ARC tasks, start a new run, or show a stored one, paused at its last checkpoint."""
        if isinstance(target, Path):
            workspace = self.arc_workspace if is_arc_task_path(target) else self.tables_workspace
            workspace.open_path(target)
            self._select_workspace(workspace)
        elif isinstance(target, RunDirectory):
            self._open_stored_run(target, paused=True)
        else:
            self._select_workspace(self.maze_workspace)
            self.maze_workspace.start_new_run(target)

    def open_path(self, path: Path) -> None:
        if is_sokoban_path(path):
            self.maze_workspace.world_actions.open_level_file(path)
            return
        # On Tables, a file with an unknown suffix is more likely to be a table than a maze.
        is_table = (
            self.tables_workspace.isVisible()
            and path.is_file()
            and path.suffix != ".maze"
            and path.name != MANIFEST_FILE
        )
        try:
            self.open_target(path if is_table else resolve_launch_target(path))
        except (InputError, OSError) as error:
            self.toast.show_error(str(error))

    def quit_application(self) -> None:
        """Close the window, rejecting any open dialog."""
        for dialog in self.findChildren(QDialog):
            dialog.done(QDialog.DialogCode.Rejected)
        self.force_close()
        QApplication.exit()

    def force_close(self) -> None:
        self._is_close_forced = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self._is_close_forced or all(workspace.confirm_close() for workspace in self.workspaces)):
            event.ignore()
            return
        preferences = open_preferences()
        preferences.setValue("geometry", self.saveGeometry())
        preferences.setValue("theme", self._theme_name)
        save_control_states(self, preferences)
        preferences.sync()
        # An import or a first compilation cannot be interrupted, so the window is hidden before the wait.
        self.hide()
        self._preload_timer.stop()
        self.frame_timer.stop()
        for workspace in self.workspaces:
            workspace.stop_workers()
        remove_yield_points()
        self.executor.join_threads()
        unfreeze_objects()
        event.accept()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Put the top row first in the tab order. Qt uses creation order, in which a page precedes its toolbar."""
        toolbar = self.workspaces[self.workspace_tab_bar.currentIndex()].toolbar
        controls = [
            child for child in toolbar.findChildren(QWidget) if child.isVisible() and child.focusPolicy() & TAB_FOCUS
        ]
        controls.sort(key=lambda control: control.mapTo(self, QPoint()).x())
        for before, after in pairwise([self.workspace_tab_bar, *controls]):
            self.setTabOrder(before, after)
        return super().focusNextPrevChild(forward)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_path(Path(next(url for url in event.mimeData().urls() if url.isLocalFile()).toLocalFile()))

    def _on_frame_tick(self) -> None:
        for workspace in self.workspaces:
            workspace.on_frame_tick()
        self.executor.postpone_polling()

    def _is_unthrottled(self) -> bool:
        return self.workspaces[self.workspace_tab_bar.currentIndex()].is_unthrottled

    def _run_preload_step(self) -> None:
        # Preloading would compete for the GIL with work that the user is waiting for.
        if not (is_torch_loading() or self.executor.interactive_task_count):
            prioritize_gui()
            if not list(islice(self._preload_steps, 1)):
                return
        self._preload_timer.start(PRELOAD_INTERVAL_MILLISECONDS)

    def _build_layout(self) -> None:
        self.workspace_tab_bar = create_tab_bar([workspace.title for workspace in self.workspaces], role="workspaces")
        self._toolbar_stack, self._workspace_stack = QStackedWidget(), QStackedWidget()
        self._central_widget = central_widget = QWidget()
        central_widget.setLayout(
            create_vbox(
                create_hbox(self.workspace_tab_bar, 4, (self._toolbar_stack, 1)),
                (self._workspace_stack, 1),
                margins=(8, 0, 8, 0),
            )
        )
        self.setCentralWidget(central_widget)
        self.toast, self.focus_ring = Toast(central_widget), FocusRing(self)
        self._status_label = ElidedLabel("", "caption")
        self._status_label.setContentsMargins(10, 0, 0, 0)
        self.statusBar().addWidget(self._status_label, 1)
        self.statusBar().setSizeGripEnabled(False)
        for workspace in self.workspaces:
            self._toolbar_stack.addWidget(workspace.toolbar)
            self._workspace_stack.addWidget(workspace)
            workspace.notification_posted.connect(self.toast.show_notification)
            workspace.error_occurred.connect(self.toast.show_error)
            workspace.run_opened.connect(lambda run: add_search_directory(run.path))
            workspace.menus_changed.connect(self._fill_menus)
            workspace.context_changed.connect(self.toast.hide)
            workspace.status_changed.connect(partial(self._show_status, workspace))
        self.workspace_tab_bar.currentChanged.connect(self._show_workspace)

    def _create_actions(self) -> None:
        workspace_actions = [
            create_action(
                self, workspace.title, partial(self.workspace_tab_bar.setCurrentIndex, index), f"Ctrl+{index + 1}"
            )
            for index, workspace in enumerate(self.workspaces)
        ]
        themes = [
            create_action(self, f"{name.capitalize()} theme", partial(self._set_theme, name)) for name in THEME_NAMES
        ]
        theme_index = THEME_NAMES.index(self._theme_name) if self._theme_name in THEME_NAMES else 0
        self.theme_actions = dict(zip(THEME_NAMES, make_actions_exclusive(self, themes, theme_index), strict=True))
        QApplication.styleHints().colorSchemeChanged.connect(self._reapply_theme)
        open_maze_action = create_action(self, "Open maze or levels…", self._ask_maze_path, "Ctrl+O")
        self.maze_workspace.actions_by_menu["&File"].insert(1, open_maze_action)
        reset_action = create_action(self, "Reset layout", self._reset_layout)
        self._shared_actions_by_menu: dict[str, list[QAction | None]] = {
            "&File": [
                create_action(self, "Open run…", self._ask_run_directory, "Ctrl+Shift+O"),
                None,
                create_action(self, "Quit", self.close, "Ctrl+Q"),
            ],
            "&Edit": [],
            "&Run": [],
            "&View": [
                *workspace_actions,
                None,
                *self.presentation.menu_actions,
                None,
                *self.theme_actions.values(),
                None,
                reset_action,
                self.toast.dismiss_action,
            ],
            "&Help": [create_action(self, "Guide and shortcuts", self._show_guide, "F1"), self.tour.start_action],
        }
        # Reused, since PySide never frees the wrapper of a deleted one.
        self._separators: defaultdict[int, QAction] = defaultdict(QMenu(self).addSeparator)
        self._menus_by_title = {title: self.menuBar().addMenu(title) for title in self._shared_actions_by_menu}

    def _show_workspace(self, index: int) -> None:
        self.executor.prioritize_gui()
        workspace = self.workspaces[index]
        self._toolbar_stack.setCurrentIndex(index)
        self._workspace_stack.setCurrentIndex(index)
        self._status_label.setText(self._status_by_workspace.get(workspace, ""))
        self._fill_menus()
        if workspace is self.maze_workspace and self._is_demo_deferred:
            self.open_target(create_demo_manifest())

    def _list_menu_entries(self, title: str) -> list[QAction | None]:
        workspace = self.workspaces[self.workspace_tab_bar.currentIndex()]
        pages = workspace.page_actions if title == "&View" else []
        return [*workspace.actions_by_menu.get(title, []), None, *pages, None, *self._shared_actions_by_menu[title]]

    def _fill_menus(self) -> None:
        for title, menu in self._menus_by_title.items():
            # QMenu.clear would leave Python unable to use a submenu's action again.
            for action in menu.actions():
                menu.removeAction(action)
            for index, entry in enumerate(self._list_menu_entries(title)):
                menu.addAction(entry or self._separators[index])
            menu.menuAction().setEnabled(any(self._list_menu_entries(title)))

    def _select_workspace(self, workspace: Workspace) -> None:
        self._is_demo_deferred &= workspace is not self.maze_workspace
        self._switch_to_workspace(workspace)

    def _switch_to_workspace(self, workspace: Workspace) -> None:
        """Unlike `_select_workspace`, this starts a deferred demo."""
        self.workspace_tab_bar.setCurrentIndex(self.workspaces.index(workspace))

    def _show_guide(self) -> None:
        show_guide(self, self.workspaces[self.workspace_tab_bar.currentIndex()].title, self.menu_actions)

    def _show_status(self, workspace: Workspace, text: str) -> None:
        self._status_by_workspace[workspace] = text
        if self._workspace_stack.currentWidget() is workspace:
            self._status_label.setText(text)

    def _set_theme(self, name: str) -> None:
        self._theme_name = name
        theme_manager.set_theme(name)

    def _reapply_theme(self) -> None:
        theme_manager.set_theme(self._theme_name)

    def _reset_layout(self) -> None:
        for panel in self.findChildren(Panel):
            panel.enlarge_action.setChecked(False)
        for splitter in self.findChildren(QSplitter):
            splitter.setSizes(splitter.property("first_sizes"))

    def _ask_maze_path(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Open maze or levels", filter=WORLD_FILE_FILTER)
        if name:
            self.open_path(Path(name))

    def _ask_run_directory(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open run", str(get_runs_directory())):
            self.open_path(Path(name))

    def _open_stored_run(self, run: RunDirectory, paused: bool) -> None:
        if workspace := {workspace.kind: workspace for workspace in self.workspaces if workspace.kind}.get(
            run.manifest.kind
        ):
            self._select_workspace(workspace)
            workspace.open_run(run, paused)
        elif run.manifest.kind in KINDS:
            self.toast.show_notification(
                f"The window cannot display this kind of run. To continue training, use `lookahead resume {run.path}`."
            )
        else:
            self.toast.show_error(f"This version cannot open a run of kind {run.manifest.kind!r}.")

    def _list_open_run_paths(self) -> list[Path]:
        return [path for workspace in self.workspaces for path in workspace.open_run_paths]

    def _run_experiment(self, experiment: SeedExperiment) -> None:
        self.runs_workspace.run_experiment(experiment)
        self._select_workspace(self.runs_workspace)

    def _show_side_by_side(self, spec: SideBySideSpec) -> None:
        self.maze_workspace.run_controls.set_paused(True)
        self.runs_workspace.show_side_by_side(spec)
        self._select_workspace(self.runs_workspace)

    def _fork_run(self, run: RunDirectory, step: int) -> None:
        workspace = next(workspace for workspace in self.workspaces if workspace.kind == run.manifest.kind)
        self._select_workspace(workspace)
        workspace.start_forked_run(run, step)
