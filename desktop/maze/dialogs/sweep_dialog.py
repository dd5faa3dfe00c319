"""The dialog that configures a sweep."""

from collections.abc import Callable
from itertools import chain, pairwise

from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QGridLayout, QLineEdit, QWidget

from agents.custom.loading import list_loaded_option_names
from agents.gats.manifests import GYM_ENV_DEFAULT_SETTINGS, get_environment_source, has_custom_agent
from agents.gats.settings import (
    DEFAULT_STEP_BUDGET,
    DEFAULT_SWEEP_SEED_COUNT,
    SOKOBAN_LAYOUT,
    MazeSettings,
    is_setting_applicable,
)
from agents.studies.sweep import Sweep, parse_variations
from agents.studies.worker_pool import WorkerPool, get_default_process_count
from desktop.maze.dialogs.run_settings import RunSettingsDialog
from desktop.widgets.base.factories import create_hbox, create_label, create_spin_box, format_tooltip
from desktop.workers.executor import BackgroundExecutor
from engine.pluralization import format_count
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest

VARIATION_COUNT = 4
MIN_WIDTH_PIXELS = 900
NAME_TOOLTIP = "A setting to vary, or a constructor argument of your own agent"


class SweepDialog(RunSettingsDialog):
    """On acceptance, `sweep` and `pool` say what to run and where."""

    sweep: Sweep
    # The base class validates before these fields exist.
    _has_sweep_fields = False

    def __init__(self, current_manifest: Manifest, executor: BackgroundExecutor, parent: QWidget) -> None:
        super().__init__(current_manifest, executor, parent)
        self.setWindowTitle("Sweep")
        names = _list_variable_names(current_manifest)
        self.variation_fields = [self._create_variation_fields(names) for _ in range(VARIATION_COUNT)]
        self.seed_count_spin_box = create_spin_box(
            1, 1000, DEFAULT_SWEEP_SEED_COUNT, "Runs of each combination. Their seeds count up from the Seed below"
        )
        self.step_count_spin_box = create_spin_box(100, 10_000_000, DEFAULT_STEP_BUDGET, "Steps of each run")
        self.process_count_spin_box = create_spin_box(1, 256, get_default_process_count(), "Parallel runs")
        self.scheduler_edit = QLineEdit(placeholderText="none: run locally")
        self.scheduler_edit.setToolTip(format_tooltip("The address of a Dask cluster to use instead"))
        self._create_sweep_layout()
        self.button_box.button(QDialogButtonBox.StandardButton.Ok).setText("Run the sweep")
        for spin_box in (self.seed_count_spin_box, self.step_count_spin_box):
            spin_box.setKeyboardTracking(True)
            spin_box.valueChanged.connect(self.validate_inputs)
        self.setMinimumWidth(MIN_WIDTH_PIXELS)
        self._has_sweep_fields = True
        self.validate_inputs()

    @property
    def pool(self) -> WorkerPool:
        return WorkerPool(self.process_count_spin_box.value(), self.scheduler_edit.text().strip() or None)

    def read_inputs(self) -> None:
        super().read_inputs()
        if not self._has_sweep_fields:
            return
        texts = [(combo.currentText(), edit.text()) for combo, edit in self.variation_fields]
        variations = parse_variations(f"{name}={values}" for name, values in texts if values.strip())
        source, title = get_environment_source(self.manifest)
        values = self._get_explicit_values(source) | {"steps": self.step_count_spin_box.value()}
        values = {name: value for name, value in values.items() if name not in variations}
        seed_count = self.seed_count_spin_box.value()
        self.sweep = Sweep(values, variations, seed_count, None if isinstance(source, str) else source, title)
        self.note_label.setText(
            f"{format_count(len(self.sweep.combinations), 'combination')} × {format_count(seed_count, 'seed')} = "
            f"{format_count(self.sweep.run_count, 'run')}, listed under Runs as they finish. The form sets the rest."
        )

    def prepare_check(self) -> Callable[[], object]:
        sweep = self.sweep
        return lambda: sweep.jobs

    def _get_explicit_values(self, source: object) -> Json:
        """Return the flags that give the form's settings, so that a varied agent or preset implies its defaults."""
        values = self.settings.to_json()
        is_env = isinstance(source, str)
        defaults = MazeSettings().to_json() | MazeSettings.get_implied_values(values)
        defaults |= GYM_ENV_DEFAULT_SETTINGS if is_env else {}
        unused_names = ("layout", "size") if is_env else ("size",) if values["layout"] == SOKOBAN_LAYOUT else ()
        return {
            name: value
            for name, value in values.items()
            if value != defaults[name] and name not in unused_names and is_setting_applicable(name, values["agent"])
        } | ({"env": source} if is_env else {})

    def _create_variation_fields(self, names: list[str]) -> tuple[QComboBox, QLineEdit]:
        combo = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        specs = {spec.name: spec for spec in MazeSettings.get_specs()}
        combo.addItems(["", *names])
        combo.setToolTip(format_tooltip(NAME_TOOLTIP))
        edit = QLineEdit(placeholderText="values, such as 1, 4, 12")

        def show_example(name: str) -> None:
            spec = specs.get(name)
            examples = spec and (spec.choices or spec.suggestions or (("on", "off") if spec.value_type is bool else ()))
            edit.setPlaceholderText(", ".join(examples) if examples else "values, such as 1, 4, 12")

        combo.currentTextChanged.connect(show_example)
        combo.currentTextChanged.connect(self.validate_inputs)
        edit.textChanged.connect(self.validate_inputs)
        return combo, edit

    def _create_sweep_layout(self) -> None:
        grid = QGridLayout()
        for index, (combo, edit) in enumerate(self.variation_fields):
            grid.addWidget(create_label("and" if index else "Vary", "strong"), index // 2, 2 * (index % 2))
            grid.addLayout(create_hbox(combo, create_label("="), (edit, 1)), index // 2, 2 * (index % 2) + 1)
        fields = {
            "Seeds": self.seed_count_spin_box,
            "Steps": self.step_count_spin_box,
            "Processes": self.process_count_spin_box,
            "Scheduler": self.scheduler_edit,
        }
        items = [item for name, field in fields.items() for item in (10, create_label(name, "strong"), field)]
        self.body_layout.insertLayout(1, grid)
        self.body_layout.insertLayout(2, create_hbox(*items[1:]))
        widgets = [self.environment_combo, *chain(*self.variation_fields), *fields.values()]
        for before, after in pairwise(widgets):
            self.setTabOrder(before, after)
        self.variation_fields[0][0].setFocus()


def _list_variable_names(manifest: Manifest) -> list[str]:
    """Return the options of a user-supplied agent, if it is loaded, and then the settings that the agent takes."""
    is_custom = has_custom_agent(manifest)
    option_names = list_loaded_option_names(manifest) if is_custom else []
    setting_names = {
        spec.name
        for spec in MazeSettings.get_specs()
        if not is_custom or is_setting_applicable(spec.name, manifest.settings["agent"])
    }
    return option_names + sorted(setting_names - {"seed", "agent_options", *option_names} | {"env", "steps"})
