"""The world picker's pages: the options of each kind of world."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QCheckBox,
    QFileDialog,
    QHeaderView,
    QLayout,
    QLineEdit,
    QTreeWidgetItem,
    QWidget,
)

from agents.gats.manifests import build_manifest, parse_settings
from agents.gats.settings import MazeSettings
from desktop.maze.dialogs.sokoban_editor import LEVEL_FILE_FILTER
from desktop.maze.world_manifests import (
    build_gym_manifest,
    build_sokoban_manifest,
    get_world_settings,
    list_classic_envs,
    read_sokoban_manifest,
)
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_hbox,
    create_label,
    create_spin_box,
    create_table_widget,
    create_vbox,
    format_tooltip,
)
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.errors import InputError
from engine.maze.minigrid_catalog import list_minigrid_envs
from engine.maze.rules import MAX_SIDE
from engine.runs.run_directory import Manifest
from engine.sokoban.levels import read_bundled_levels

LAYOUT_DESCRIPTIONS = {
    "perfect": "Exactly one route between any two cells.",
    "loops": "Several routes, of different lengths.",
    "key-door": "A locked door, whose key lies off the route.",
}
GENERATED_LEVELS, BUNDLED_LEVELS, FILE_LEVELS = "Generated", "Bundled", "A file"
SOKOBAN_DESCRIPTIONS = {
    GENERATED_LEVELS: "A new solvable 10x10 level with four boxes in every episode.",
    BUNDLED_LEVELS: "A starter collection, from one box to four.",
    FILE_LEVELS: "Your own levels, in XSB or Boxoban format.",
}
BUNDLED_LEVELS_TITLE = "Sokoban starter levels"
DEFAULT_MINIGRID_ID = "MiniGrid-DoorKey-8x8-v0"
CUSTOM_ENV_HELP = (
    "Enter module:Id, where module is a Python module that registers Id with Gymnasium. It must be installed or in "
    "the working directory, and importing it runs its code. An id that is already registered needs no module.\n\n"
    "The built-in agents need 2 to 12 discrete actions, and observations that are an image of a grid or a discrete "
    "state. An agent of your own, chosen under Settings, takes any environment. Action names come from the "
    "environment's get_action_meanings() or its actions enum."
)


class WorldPage(QWidget):
    selection_changed = Signal()
    activated = Signal()

    def select_world(self, manifest: Manifest) -> None:
        """Preselect the options of `manifest`, which is of this page's kind."""

    def prepare_manifest(self) -> Callable[[], Manifest]:
        """Return a function that builds the manifest on any thread. Either may raise InputError."""
        raise NotImplementedError


class _ListPage(WorldPage):
    def __init__(self, heading: str, descriptions: Mapping[str, str]) -> None:
        super().__init__()
        self.option_list = create_table_widget({heading: "", "Description": ""})
        self.option_list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.option_list.setStyleSheet("QTreeView::item { padding: 5px 14px 5px 4px; }")
        self.option_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.option_list.currentItemChanged.connect(self.selection_changed)
        self.option_list.itemDoubleClicked.connect(self.activated)
        self.body_layout = create_vbox((self.option_list, 1))
        self.setLayout(self.body_layout)
        self.show_options(descriptions)

    @property
    def selected_option(self) -> str:
        """Empty if the list is empty."""
        return next((item.text(0) for item in self.option_list.selectedItems()), "")

    def show_options(self, descriptions: Mapping[str, str]) -> None:
        self.option_list.clear()
        for name, description in descriptions.items():
            QTreeWidgetItem(self.option_list, [name, description]).setToolTip(1, format_tooltip(description))
        self.select_option(next(iter(descriptions), ""))

    def add_footer(self, footer: QLayout) -> None:
        """Shrink the list to its rows, and put `footer` directly below it."""
        self.option_list.setSizeAdjustPolicy(QAbstractScrollArea.SizeAdjustPolicy.AdjustToContents)
        self.body_layout.setStretch(0, 0)
        self.body_layout.addSpacing(10)
        self.body_layout.addLayout(footer)
        self.body_layout.addStretch(1)

    def select_option(self, name: str) -> None:
        for item in self.option_list.findItems(name, Qt.MatchFlag.MatchExactly):
            self.option_list.setCurrentItem(item)


class MazePage(_ListPage):
    def __init__(self) -> None:
        super().__init__("Layout", LAYOUT_DESCRIPTIONS)
        self.size_spin_box = create_spin_box(5, MAX_SIDE - 1 | 1, MazeSettings().size, "An odd number")
        self.size_spin_box.setSingleStep(2)
        caption = create_label("cells along a side, walls included", "caption")
        self.add_footer(create_hbox(create_label("Size", "strong"), self.size_spin_box, caption, None))

    def select_world(self, manifest: Manifest) -> None:
        settings = parse_settings(manifest)
        self.select_option(settings.layout)
        self.size_spin_box.setValue(settings.size)

    def prepare_manifest(self) -> Callable[[], Manifest]:
        self.size_spin_box.interpretText()
        try:
            settings = MazeSettings.from_values(layout=self.selected_option, size=self.size_spin_box.value())
        except InputError as error:
            raise InputError(str(error).replace("--size", "Size")) from error
        return partial(build_manifest, settings)


class SokobanPage(_ListPage):
    def __init__(self) -> None:
        super().__init__("Levels", SOKOBAN_DESCRIPTIONS)
        self.path_field = QLineEdit(placeholderText="Path of a level file")
        self.path_field.textChanged.connect(lambda: self.select_option(FILE_LEVELS))
        self.browse_action = create_action(self, "Browse…", self._ask_path, icon_name="folder")
        self.add_footer(
            create_hbox(create_label("File", "strong"), (self.path_field, 1), create_button(self.browse_action))
        )

    def select_world(self, manifest: Manifest) -> None:
        if manifest.inputs.get("title") == BUNDLED_LEVELS_TITLE:
            self.select_option(BUNDLED_LEVELS)

    def prepare_manifest(self) -> Callable[[], Manifest]:
        if self.selected_option == GENERATED_LEVELS:
            return build_sokoban_manifest
        if self.selected_option == BUNDLED_LEVELS:
            return lambda: build_sokoban_manifest(read_bundled_levels(), BUNDLED_LEVELS_TITLE)
        if not self.path_field.text().strip():
            self._ask_path()
        if not (name := self.path_field.text().strip()):
            raise InputError("Choose a level file.")
        return partial(read_sokoban_manifest, Path(name).expanduser())

    def _ask_path(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open levels", filter=LEVEL_FILE_FILTER)[0]:
            self.path_field.setText(name)


class MiniGridPage(_ListPage):
    """MiniGrid is imported on a background thread when the page is first shown."""

    def __init__(self, executor: BackgroundExecutor) -> None:
        super().__init__("Environment", {})
        self.listing_task = LatestTaskRunner(executor)
        self._descriptions: dict[str, str] = {}
        self._initial_id = DEFAULT_MINIGRID_ID
        self._layout_seed = 0
        self.filter_field = QLineEdit(placeholderText="Filter, such as: doorkey 8x8", clearButtonEnabled=True)
        self.filter_field.textChanged.connect(self._apply_filter)
        self.status_label = create_label("Loading MiniGrid…", "warning", word_wrap=True)
        self.status_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._description_label = create_label(role="reason", word_wrap=True)
        self._description_label.hide()
        self.option_list.itemSelectionChanged.connect(self._show_description)
        self.full_view_check_box = QCheckBox("Full view: the agent observes the whole grid")
        self.fixed_layout_check_box = QCheckBox("Fixed layout: every episode starts from the same seed")
        self.body_layout.insertLayout(0, create_vbox(self.filter_field, self.status_label))
        self.body_layout.addLayout(
            create_vbox(self._description_label, self.full_view_check_box, self.fixed_layout_check_box)
        )
        self.setTabOrder(self.filter_field, self.option_list)

    def select_world(self, manifest: Manifest) -> None:
        settings = get_world_settings(manifest)
        self._initial_id, self._layout_seed = manifest.inputs["env"], settings.maze_seed or 0
        self.full_view_check_box.setChecked(settings.shows_full_grid)
        self.fixed_layout_check_box.setChecked(settings.maze_seed is not None)

    def prepare_manifest(self) -> Callable[[], Manifest]:
        if not self.selected_option:
            raise InputError(self.status_label.text())
        layout_seed = self._layout_seed if self.fixed_layout_check_box.isChecked() else None
        return partial(build_gym_manifest, self.selected_option, self.full_view_check_box.isChecked(), layout_seed)

    def showEvent(self, event: QShowEvent) -> None:
        def list_envs() -> dict[str, str] | InputError:
            try:
                return list_minigrid_envs()
            except InputError as error:
                return error

        if not (self._descriptions or self.listing_task.is_busy):
            self.listing_task.submit_task(list_envs, self._show_listing)

    def _show_listing(self, result: dict[str, str] | InputError) -> None:
        if isinstance(result, InputError):
            self.status_label.setText(f"{result}.")
        else:
            self._descriptions = result
            self._apply_filter()

    def _show_description(self) -> None:
        self._description_label.setText(self._descriptions.get(self.selected_option, ""))
        self._description_label.setVisible(bool(self._description_label.text()))

    def _apply_filter(self) -> None:
        if not self._descriptions:
            return
        words, selected_id = self.filter_field.text().lower().split(), self.selected_option or self._initial_id
        self.show_options(
            {name: text for name, text in self._descriptions.items() if all(word in name.lower() for word in words)}
        )
        self.select_option(selected_id)
        self.status_label.setText("No environment matches the filter.")
        self.status_label.setVisible(not self.selected_option)


class ClassicPage(_ListPage):
    def __init__(self) -> None:
        super().__init__("Environment", list_classic_envs())

    def select_world(self, manifest: Manifest) -> None:
        self.select_option(manifest.inputs["env"])

    def prepare_manifest(self) -> Callable[[], Manifest]:
        return partial(build_gym_manifest, self.selected_option)


class CustomPage(WorldPage):
    def __init__(self) -> None:
        super().__init__()
        self.id_field = QLineEdit(placeholderText="my_envs:Room-v0")
        self.id_field.textChanged.connect(self.selection_changed)
        id_row = create_hbox(create_label("Environment", "strong"), (self.id_field, 1))
        self.setLayout(create_vbox(id_row, create_label(CUSTOM_ENV_HELP, word_wrap=True), None, spacing=12))

    def select_world(self, manifest: Manifest) -> None:
        self.id_field.setText(manifest.inputs["env"])

    def prepare_manifest(self) -> Callable[[], Manifest]:
        if not (env_id := self.id_field.text().strip()):
            raise InputError("Enter the environment as module:Id, as in my_envs:Room-v0.")
        return partial(build_gym_manifest, env_id)
