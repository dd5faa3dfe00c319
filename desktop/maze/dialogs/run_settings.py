"""The dialogs that configure maze runs: one to watch, or several seeds to compare."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QWidget

from agents.catalogue import validate_maze_manifest
from agents.gats.manifests import (
    GYM_ENV_DEFAULT_SETTINGS,
    EnvironmentSource,
    build_manifest,
    get_environment_source,
    is_sokoban_run,
)
from agents.gats.settings import (
    DEFAULT_STEP_BUDGET,
    SOKOBAN_LAYOUT,
    MazeSettings,
    is_custom_agent,
    is_setting_applicable,
)
from desktop.maze.world_manifests import get_world_settings, list_classic_envs
from desktop.maze_widgets.seed_experiment import BASELINE_OVERRIDES, SeedExperiment
from desktop.widgets.base.factories import create_combo_box, create_hbox, create_label, create_spin_box, format_tooltip
from desktop.widgets.controls.settings_dialog import SettingsDialog
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.errors import InputError
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest

GENERATED_MAZE_OPTION, CURRENT_MAZE_OPTION = "A generated maze", "The current maze"
GENERATED_LEVELS_OPTION, CURRENT_LEVELS_OPTION = "Generated Sokoban levels", "The current Sokoban levels"
MAZE_OPTIONS = GENERATED_MAZE_OPTION, CURRENT_MAZE_OPTION
SOKOBAN_OPTIONS = GENERATED_LEVELS_OPTION, CURRENT_LEVELS_OPTION
EXAMPLE_ENV_IDS = "MiniGrid-DoorKey-8x8-v0", "MiniGrid-FourRooms-v0"
ENVIRONMENT_TOOLTIP = (
    "Choose one, or type any Gymnasium id. For your own environment, type module:Id, as in my_envs:Room-v0."
)
EXAMPLE_AGENT = "agents.custom.examples.q_learning:QLearningAgent"
DEFAULT_SEED_COUNT = 5
StandardButton = QDialogButtonBox.StandardButton


class RunSettingsDialog(SettingsDialog[MazeSettings]):
    """On acceptance, `manifest` describes the new run."""

    def __init__(self, current_manifest: Manifest, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(get_world_settings(current_manifest), parent)
        self.manifest = current_manifest
        self._source, self._title = get_environment_source(current_manifest)
        self._environment_check = LatestTaskRunner(executor)
        self.environment_combo = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        generated_option, current_option = SOKOBAN_OPTIONS if is_sokoban_run(current_manifest) else MAZE_OPTIONS
        # Any other text is a Gymnasium id.
        self._sources_by_option: dict[str, EnvironmentSource] = {
            GENERATED_MAZE_OPTION: None,
            GENERATED_LEVELS_OPTION: None,
        }
        if isinstance(self._source, str):
            current_option = self._source
        elif self._source is None:
            current_option = generated_option
        else:
            self._sources_by_option[current_option] = self._source
        self.environment_combo.addItems([*self._sources_by_option, *EXAMPLE_ENV_IDS, *list_classic_envs()])
        self.environment_combo.setCurrentText(current_option)
        self.environment_combo.setToolTip(format_tooltip(ENVIRONMENT_TOOLTIP))
        self.button_box.addButton(StandardButton.RestoreDefaults).clicked.connect(self._restore_defaults)
        hint_label = create_label("or type a Gymnasium id, or module:Id for your own", "caption")
        self.body_layout.insertLayout(
            0, create_hbox(create_label("Train in", "strong"), (self.environment_combo, 1), hint_label)
        )
        self.setTabOrder(self.button_box, self.environment_combo)
        self.environment_combo.setFocus()
        # Select the text, so that typing an id replaces it.
        field = self.environment_combo.lineEdit()
        assert field
        field.selectAll()
        # The combo box consumes Enter when its text matches one of its items.
        field.returnPressed.connect(self.accept, Qt.ConnectionType.QueuedConnection)
        self._was_maze = current_option in MAZE_OPTIONS
        layout_combo = self.settings_form.field_editors["layout"]
        assert isinstance(layout_combo, QComboBox)
        self._layout_combo = layout_combo
        layout_combo.textActivated.connect(self._on_layout_activated)
        self.environment_combo.currentTextChanged.connect(self._on_environment_changed)
        agent_combo = self.settings_form.field_editors["agent"]
        assert isinstance(agent_combo, QComboBox)
        self.agent_combo = agent_combo
        agent_combo.addItem(EXAMPLE_AGENT)
        agent_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        agent_combo.view().setMinimumWidth(agent_combo.view().sizeHintForColumn(0) + 24)
        agent_combo.currentTextChanged.connect(self._on_agent_changed)
        self._on_agent_changed()
        self.finished.connect(lambda: self._environment_check.discard_task())
        self._on_environment_changed()

    def accept(self) -> None:
        """Validate the environment in the background before accepting, while the current run still trains."""
        self.validate_inputs()
        if self.isVisible() and not self.error_label.text():
            self.button_box.button(StandardButton.Ok).setEnabled(False)
            self._environment_check.submit_task(
                partial(_get_input_error, self.prepare_check()), self._on_environment_checked, self.validate_inputs
            )

    def prepare_check(self) -> Callable[[], object]:
        """Return a function that raises InputError if the inputs cannot be run. It may take seconds."""
        return partial(validate_maze_manifest, self.manifest)

    def read_inputs(self) -> None:
        self._environment_check.discard_task()
        super().read_inputs()
        if not (environment := self.environment_combo.currentText().strip()):
            raise InputError("Choose an environment.")
        title = self._title if environment in (CURRENT_MAZE_OPTION, CURRENT_LEVELS_OPTION) else None
        self.manifest = build_manifest(self.settings, self._sources_by_option.get(environment, environment), title)

    def _on_environment_checked(self, error_message: str) -> None:
        self.error_label.setText(error_message)
        self.button_box.button(StandardButton.Ok).setEnabled(True)
        if not error_message:
            self.done(self.DialogCode.Accepted)

    def _on_agent_changed(self) -> None:
        """Enable only the settings that apply to the selected agent."""
        agent = self.agent_combo.currentText().strip()
        for spec in MazeSettings.get_specs():
            if spec.group != "World":
                self.settings_form.field_editors[spec.name].setEnabled(is_setting_applicable(spec.name, agent))
        if not is_custom_agent(agent):
            self.settings_form.set_values({"agent_options": ""})
        self.validate_inputs()

    def _on_layout_activated(self, layout: str) -> None:
        if layout == SOKOBAN_LAYOUT:
            self.environment_combo.setCurrentText(GENERATED_LEVELS_OPTION)

    def _on_environment_changed(self) -> None:
        """Enable only the settings that apply to the selected world, and set those that it implies."""
        option, editors = self.environment_combo.currentText().strip(), self.settings_form.field_editors
        for name in ("layout", "size"):
            editors[name].setEnabled(option == GENERATED_MAZE_OPTION)
        editors["full_view"].setEnabled(option not in self._sources_by_option)
        values: Json = {"full_view": False} if option in self._sources_by_option else {}
        if option in SOKOBAN_OPTIONS:
            values["layout"] = SOKOBAN_LAYOUT
        elif self._layout_combo.currentText() == SOKOBAN_LAYOUT:
            values["layout"] = MazeSettings().layout
        if self._was_maze != (option in MAZE_OPTIONS):
            self._was_maze = option in MAZE_OPTIONS
            values |= self._get_world_defaults()
        self.settings_form.set_values(values)
        self.validate_inputs()

    def _get_world_defaults(self) -> Json:
        """Return the defaults that differ between a maze and any other world."""
        maze_defaults = {name: MazeSettings().to_json()[name] for name in GYM_ENV_DEFAULT_SETTINGS}
        return maze_defaults if self._was_maze else GYM_ENV_DEFAULT_SETTINGS

    def _restore_defaults(self) -> None:
        self.settings_form.set_values(MazeSettings().to_json() | self._get_world_defaults())
        self._on_environment_changed()


class SeedExperimentDialog(RunSettingsDialog):
    def __init__(self, current_manifest: Manifest, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(current_manifest, executor, parent)
        self.setWindowTitle("Compare seeds")
        self.seed_count_spin_box = create_spin_box(
            1, 100, DEFAULT_SEED_COUNT, "Runs of each agent. Their seeds count up from the Seed below"
        )
        self.step_count_spin_box = create_spin_box(100, 10_000_000, DEFAULT_STEP_BUDGET, "Steps of each run")
        self.baseline_combo = create_combo_box(BASELINE_OVERRIDES, "A second agent, trained on the same seeds")
        fields = {"Seeds": self.seed_count_spin_box, "Steps": self.step_count_spin_box, "Against": self.baseline_combo}
        layout_items = [item for name, field in fields.items() for item in (create_label(name, "strong"), field, 10)]
        self.body_layout.insertLayout(1, create_hbox(*layout_items, None))
        for before, after in pairwise([self.environment_combo, *fields.values()]):
            self.setTabOrder(before, after)
        self.note_label.setText("The runs train sequentially and are plotted under Runs. The current run continues.")
        self.button_box.button(StandardButton.Ok).setText("Train and compare")

    @property
    def experiment(self) -> SeedExperiment:
        return SeedExperiment(
            self.manifest,
            self.seed_count_spin_box.value(),
            self.step_count_spin_box.value(),
            self.baseline_combo.currentText(),
        )


def _get_input_error(check_inputs: Callable[[], object]) -> str:
    try:
        check_inputs()
    except InputError as error:
        return str(error)
    return ""
