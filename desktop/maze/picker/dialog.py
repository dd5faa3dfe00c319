"""The world picker: the kinds of world beside the options of the selected one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFrame, QListWidget, QListWidgetItem, QStackedWidget, QWidget

from agents.catalogue import validate_maze_manifest
from agents.gats.manifests import has_custom_agent
from desktop.maze.picker.pages import ClassicPage, CustomPage, MazePage, MiniGridPage, SokobanPage, WorldPage
from desktop.maze.world_manifests import WorldKind, get_world_kind, keep_custom_agent
from desktop.style.theme_manager import set_scaled_width
from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import create_hbox, create_label, create_vbox
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.errors import InputError
from engine.runs.run_directory import Manifest

WORLD_DESCRIPTIONS = {
    WorldKind.MAZE: "Find the goal in one fixed layout",
    WorldKind.SOKOBAN: "Push every box onto a target",
    WorldKind.MINIGRID: "Keys, doors and lava, in a partial view",
    WorldKind.CLASSIC: "FrozenLake, CliffWalking and Taxi",
    WorldKind.CUSTOM: "Any Gymnasium grid, as module:Id",
}
KIND_LIST_WIDTH_PIXELS = 260
INITIAL_SIZE = 1000, 460


class WorldPickerDialog(QDialog):
    """On acceptance, `manifest` describes a run in the selected world, with that world's default settings."""

    def __init__(self, current_manifest: Manifest, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose a world")
        self.manifest = current_manifest
        self._validation_task = LatestTaskRunner(executor)
        minigrid_page = MiniGridPage(executor)
        self.pages: dict[WorldKind, WorldPage] = {
            WorldKind.MAZE: MazePage(),
            WorldKind.SOKOBAN: SokobanPage(),
            WorldKind.MINIGRID: minigrid_page,
            WorldKind.CLASSIC: ClassicPage(),
            WorldKind.CUSTOM: CustomPage(),
        }
        self.kind_list, self._page_stack = QListWidget(), QStackedWidget()
        self.error_label = create_label(role="bad", word_wrap=True)
        self.button_box = create_dialog_buttons(self, "Start a new run")
        self._build_layout()
        kind = get_world_kind(current_manifest)
        self.pages[kind].select_world(current_manifest)
        for page in self.pages.values():
            page.selection_changed.connect(self._cancel_validation)
            page.activated.connect(self.accept)
        self.kind_list.currentRowChanged.connect(self._page_stack.setCurrentIndex)
        self.kind_list.currentRowChanged.connect(self._cancel_validation)
        self.kind_list.itemDoubleClicked.connect(self.accept)
        self.kind_list.setCurrentRow(list(self.pages).index(kind))
        self.kind_list.setFocus()
        self.finished.connect(lambda: self._validation_task.discard_task())
        self.finished.connect(lambda: minigrid_page.listing_task.discard_task())

    def accept(self) -> None:
        """Create the world in the background before accepting, while the current run still trains."""
        try:
            build_manifest = list(self.pages.values())[self.kind_list.currentRow()].prepare_manifest()
        except InputError as error:
            self._finish_validation(error)
            return
        self._show_validation_state(is_busy=True)
        self._validation_task.submit_task(
            partial(_validate_world, build_manifest, self.manifest), self._finish_validation, self._cancel_validation
        )

    def _build_layout(self) -> None:
        for kind, page in self.pages.items():
            row, item = QWidget(), QListWidgetItem(self.kind_list)
            labels = create_label(kind, "title"), create_label(WORLD_DESCRIPTIONS[kind], "caption")
            row.setLayout(create_vbox(*labels, margins=(10, 10, 6, 10), spacing=2))
            row.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            item.setData(Qt.ItemDataRole.AccessibleTextRole, str(kind))
            self.kind_list.setItemWidget(item, row)
            item.setSizeHint(row.sizeHint())
            self._page_stack.addWidget(page)
        set_scaled_width(self.kind_list, KIND_LIST_WIDTH_PIXELS)
        self.kind_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        panels = QFrame(), QFrame()
        for panel, content in zip(panels, (self.kind_list, self._page_stack), strict=True):
            panel.setProperty("role", "panel")
            panel.setLayout(create_vbox(content, margins=(10, 10, 10, 10)))
        note = "Your agent trains there." if has_custom_agent(self.manifest) else "The world's default settings apply."
        note_label = create_label(f"{note} The current run is saved under Runs.", "caption")
        self.setLayout(
            create_vbox(
                (create_hbox(panels[0], (panels[1], 1), spacing=10), 1),
                self.error_label,
                create_hbox(note_label, None, self.button_box),
                margins=DIALOG_MARGINS,
            )
        )
        self.resize(*INITIAL_SIZE)

    def _cancel_validation(self) -> None:
        self._validation_task.discard_task()
        self._show_validation_state()

    def _finish_validation(self, result: Manifest | InputError) -> None:
        if isinstance(result, InputError):
            self._show_validation_state(error_message=str(result))
        else:
            self.manifest = result
            self.done(self.DialogCode.Accepted)

    def _show_validation_state(self, is_busy: bool = False, error_message: str = "") -> None:
        self.error_label.setText(error_message)
        self.error_label.setVisible(bool(error_message))
        button = self.button_box.button(QDialogButtonBox.StandardButton.Ok)
        button.setText("Loading…" if is_busy else "Start a new run")
        button.setEnabled(not is_busy)


def _validate_world(build_manifest: Callable[[], Manifest], current_manifest: Manifest) -> Manifest | InputError:
    try:
        manifest = keep_custom_agent(build_manifest(), current_manifest)
        validate_maze_manifest(manifest)
    except InputError as error:
        return error
    return manifest
