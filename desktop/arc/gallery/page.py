"""The page on which a task is chosen: from ARC-AGI-1 or 2, or from the user's own files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit

from desktop.arc.gallery.solved_runs import find_hashes_solved_without_test_hints
from desktop.arc.gallery.task_collections import (
    BUNDLED_COLLECTIONS,
    DEFAULT_COLLECTION_TITLE,
    TaskCollection,
    TaskEntry,
    get_collection_for_task,
    load_bundled_collection,
    load_user_collection,
)
from desktop.arc.gallery.thumbnails import ThumbnailList
from desktop.arc.grids.grid_strip import (
    GridCard,
    GridStrip,
    build_demonstration_cards,
    format_grid_size,
    format_short_id,
)
from desktop.paged_workspace import Page
from desktop.widgets.base.factories import (
    ElidedLabel,
    Panel,
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_primary_button,
    create_splitter,
    create_vbox,
)
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.arc.tasks import Task
from engine.pluralization import format_count

# Its two demonstrations are small enough to show large, and quick to train on.
DEFAULT_TASK_ID = "4258a5f9"
SOLVED_FILTER_TOOLTIP = (
    "Only tasks whose demonstrations an agent has solved in one of your runs, without a hint on a test input"
)
STUDY_FILTER_TOOLTIP = "Only tasks whose test DreamerV3 got right in the bundled study"
STUDY_OUTCOME_TEXTS = {
    True: "DreamerV3 got its test right in the bundled study.",
    False: "DreamerV3 did not solve it in the bundled study. Your hints may help.",
    None: "The bundled study does not include this task.",
}
NO_MATCH_MESSAGE = "No task matches. Change the search, or turn a filter off."
NONE_SOLVED_MESSAGE = (
    "No task here is solved and matches. A task counts once an agent has solved all its demonstrations."
)


class GalleryPage(Page):
    # Argument: the Task.
    task_selected = Signal(object)
    train_requested = Signal()
    play_requested = Signal()

    def __init__(self, executor: BackgroundExecutor, show_digits_action: QAction) -> None:
        super().__init__(executor)
        self.collection = TaskCollection("", [])
        self.selected_entry: TaskEntry | None = None
        self._user_collections: dict[str, TaskCollection] = {}
        self._load_runner = LatestTaskRunner(executor)
        # Fingerprints of the tasks that stored runs have solved, and that the open run has, which may be unsaved.
        self._stored_solved: set[int] = set()
        self._live_solved: set[int] = set()
        self._create_controls()
        self.thumbnail_list, self.preview_strip, self.outcome_label = (
            ThumbnailList(),
            GridStrip(show_digits_action),
            ElidedLabel(" ", "reason"),
        )
        self.thumbnail_panel = Panel("Tasks", "", self.collection_combo)
        self.task_panel = Panel(
            "Task", "Find the rule that turns each input into its output.", create_button(show_digits_action, "chip")
        )
        self._build_layout(show_digits_action)
        self.thumbnail_list.entry_selected.connect(self._show_entry)
        self.thumbnail_list.doubleClicked.connect(self.train_action.trigger)
        self.search_edit.textChanged.connect(self._apply_filters)
        self.search_edit.returnPressed.connect(self.thumbnail_list.setFocus)
        self.collection_combo.textActivated.connect(self._select_collection)

    def open_path(self, path: Path) -> None:
        """Load a task file, or a directory of task files."""
        self._load_collection(f"Reading {path.name}…", partial(load_user_collection, path))

    def select_task(self, task: Task) -> None:
        self._load_collection(f"Finding {task.id}…", partial(get_collection_for_task, task, self.collection), task.id)

    def set_live_solved(self, fingerprints: set[int]) -> None:
        self._live_solved = fingerprints
        self._show_solved()

    def showEvent(self, event: QShowEvent) -> None:
        self.thumbnail_list.setFocus()
        if not (self.collection.entries or self._load_runner.is_busy):
            self._select_collection(DEFAULT_COLLECTION_TITLE)
        self.executor.submit_task(find_hashes_solved_without_test_hints, self._set_stored_solved)

    def _create_controls(self) -> None:
        new_action = partial(create_action, self)
        self.train_action = new_action(
            "Train on it", self.train_requested.emit, "Ctrl+Return", "Train a new agent on this task"
        )
        self.play_action = new_action(
            "Play it", self.play_requested.emit, tooltip="Solve this task yourself", icon_name="pencil"
        )
        self.open_file_action = new_action(
            "Open task…", self._choose_file, "Ctrl+O", "Open a task in ARC's JSON format", "plus"
        )
        self.open_directory_action = new_action(
            "Open directory…", self._choose_directory, tooltip="Open a directory of such tasks", icon_name="folder"
        )
        self.solved_filter_action = new_action("Solved", self._apply_filters, tooltip=SOLVED_FILTER_TOOLTIP)
        self.study_filter_action = new_action("Solved in study", self._apply_filters, tooltip=STUDY_FILTER_TOOLTIP)
        for filter_action in (self.solved_filter_action, self.study_filter_action):
            filter_action.setCheckable(True)
        for action in (self.train_action, self.play_action):
            action.setEnabled(False)
        self.collection_combo = create_combo_box(BUNDLED_COLLECTIONS, "Which set of tasks to show")
        self.collection_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.collection_combo.setMinimumContentsLength(18)
        self.search_edit = QLineEdit(placeholderText="Search by id, size or color: 3x3 red", clearButtonEnabled=True)
        self.search_edit.setProperty("role", "question")
        self.find_task_action = new_action("Find a task", self.search_edit.setFocus, "Ctrl+F")

    def _build_layout(self, show_digits_action: QAction) -> None:
        secondary_buttons = map(create_button, (self.play_action, self.open_file_action, self.open_directory_action))
        self.toolbar_widget.setLayout(
            create_hbox(create_primary_button(self.train_action), *secondary_buttons, None, spacing=3)
        )
        self.actions_by_menu = {
            "&File": [self.open_file_action, self.open_directory_action],
            "&Edit": [self.find_task_action],
            "&Run": [self.train_action, self.play_action],
            "&View": [self.solved_filter_action, self.study_filter_action, show_digits_action],
        }
        self.thumbnail_panel.body_layout.addLayout(
            create_hbox(
                (self.search_edit, 1),
                create_button(self.solved_filter_action, "chip"),
                create_button(self.study_filter_action, "chip"),
            )
        )
        self.thumbnail_panel.body_layout.addWidget(self.thumbnail_list, 1)
        self.task_panel.body_layout.addWidget(self.outcome_label)
        self.task_panel.body_layout.addWidget(self.preview_strip, 1)
        self.setLayout(
            create_vbox(
                create_splitter(
                    "arc/gallery", Qt.Orientation.Horizontal, (self.thumbnail_panel, 54), (self.task_panel, 46)
                )
            )
        )

    def _choose_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open task", filter="ARC tasks (*.json);;All files (*)")[0]:
            self.open_path(Path(name))

    def _choose_directory(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a directory of tasks"):
            self.open_path(Path(name))

    def _select_collection(self, title: str) -> None:
        self._load_collection(
            f"Loading {title}…", lambda: self._user_collections.get(title) or load_bundled_collection(title)
        )

    def _load_collection(
        self, status_text: str, read_collection: Callable[[], TaskCollection], selected_task_id: str = DEFAULT_TASK_ID
    ) -> None:
        self.context_changed.emit()
        self.thumbnail_panel.caption_label.setText(status_text)
        self.status_changed.emit(status_text)
        self.thumbnail_list.placeholder_text = status_text
        self._load_runner.submit_task(
            read_collection, partial(self._show_collection, selected_task_id), self._restore_collection
        )

    def _restore_collection(self) -> None:
        """After a load error, keep the current collection, or load the default one if there is none."""
        if self.collection.entries:
            self.collection_combo.setCurrentText(self.collection.title)
            self._apply_filters()
        else:
            self._load_runner.submit_task(
                partial(load_bundled_collection, DEFAULT_COLLECTION_TITLE),
                partial(self._show_collection, DEFAULT_TASK_ID),
            )

    def _show_collection(self, selected_task_id: str, collection: TaskCollection) -> None:
        if collection.title not in BUNDLED_COLLECTIONS:
            if collection.title not in self._user_collections:
                self.collection_combo.addItem(collection.title)
            self._user_collections[collection.title] = collection
        self.collection_combo.setCurrentText(collection.title)
        self.collection, self.selected_entry = (
            collection,
            next((entry for entry in collection.entries if entry.task.id == selected_task_id), None),
        )
        self.study_filter_action.setEnabled(any(entry.is_solved_in_study for entry in collection.entries))
        for filter_action in (self.solved_filter_action, self.study_filter_action):
            filter_action.setChecked(False)
        self.search_edit.clear()
        self._apply_filters()

    def _apply_filters(self) -> None:
        if not self.collection.entries:
            return
        query, only_solved, only_solved_in_study = (
            self.search_edit.text(),
            self.solved_filter_action.isChecked(),
            self.study_filter_action.isChecked(),
        )
        matching_entries = [
            entry
            for entry in self.collection.entries
            if entry.matches_query(query)
            and (entry.is_solved_in_study or not only_solved_in_study)
            and (entry.fingerprint in self.thumbnail_list.solved_fingerprints or not only_solved)
        ]
        self.thumbnail_list.show_entries(
            matching_entries, self.selected_entry, NONE_SOLVED_MESSAGE if only_solved else NO_MATCH_MESSAGE
        )
        count_text = f"{len(matching_entries):,} of " * (
            len(matching_entries) < len(self.collection.entries)
        ) + format_count(len(self.collection.entries), "task")
        self.thumbnail_panel.caption_label.setText(
            f"{count_text}, each shown by its first demonstration. Double-click one to train on it."
        )
        self.status_changed.emit(f"{self.collection.title} · {count_text}")

    def _set_stored_solved(self, fingerprints: set[int]) -> None:
        self._stored_solved = fingerprints
        self._show_solved()

    def _show_solved(self) -> None:
        if (fingerprints := self._stored_solved | self._live_solved) != self.thumbnail_list.solved_fingerprints:
            self.thumbnail_list.solved_fingerprints = fingerprints
            self._apply_filters()

    def _show_entry(self, entry: TaskEntry) -> None:
        self.selected_entry, task = entry, entry.task
        test_cards = [
            (
                GridCard(grid, f"Test input · {format_grid_size(grid)}", "accent"),
                GridCard(None, "To be found", "accent"),
            )
            for grid in task.test_inputs
        ]
        self.preview_strip.set_aspect_ratio_from_task(task)
        self.preview_strip.show_groups([*build_demonstration_cards(task), *test_cards])
        self.task_panel.title_label.setText(f"Task {format_short_id(task)}")
        self.outcome_label.setText(self._format_outcome(entry))
        for action in (self.train_action, self.play_action):
            action.setEnabled(True)
        self.task_selected.emit(task)

    def _format_outcome(self, entry: TaskEntry) -> str:
        if entry.fingerprint in self.thumbnail_list.solved_fingerprints:
            return "Solved: in one of your runs, an agent solved every demonstration."
        return STUDY_OUTCOME_TEXTS[entry.is_solved_in_study]
