"""Asks which ARC study to run, on which tasks and for how long."""

import os
from pathlib import Path
from typing import NamedTuple, get_args

from PySide6.QtWidgets import QDialog, QFileDialog, QFormLayout, QLineEdit, QWidget

from agents.dreamer.settings import STUDY_SEED_COUNT, STUDY_TIME_BUDGET_SECONDS, ArcSettings
from agents.studies.arc.jobs import ComputeBudget
from agents.studies.arc.study import ArcStudy, StudyName
from agents.studies.worker_pool import get_default_process_count
from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import (
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_label,
    create_spin_box,
    create_vbox,
)
from engine.arc.cli_choices import AgentActionSetName
from engine.arc.tasks import MAX_FILES

STUDY_LABELS: dict[StudyName, str] = {
    "arc": "Compare the agents and baselines",
    "arc-clusters": "Cluster the tasks, for the map",
    "arc-priors": "Find the priors that each task needs",
}
# For each task, the approximate number of runs that may each use the time budget.
RUN_COUNTS: dict[StudyName, float] = {"arc": 4.3, "arc-clusters": 6.3, "arc-priors": 8}


class StudyRequest(NamedTuple):
    study: ArcStudy
    process_count: int
    scheduler_address: str | None


class DirectoryField(QWidget):
    def __init__(self, title: str, placeholder_text: str, directory: Path | None) -> None:
        super().__init__()
        self.path_edit = QLineEdit(str(directory or ""), placeholderText=placeholder_text, clearButtonEnabled=True)
        self.path_edit.setMinimumWidth(300)
        self.setLayout(
            create_hbox(
                (self.path_edit, 1),
                create_button(
                    create_action(self, "Choose…", lambda: self._choose_directory(title), icon_name="folder")
                ),
            )
        )

    @property
    def directory(self) -> Path | None:
        # Windows Explorer's "Copy as path" adds quotes.
        text = self.path_edit.text().strip().strip('"')
        return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111

    def _choose_directory(self, title: str) -> None:
        if name := QFileDialog.getExistingDirectory(self, title):
            self.path_edit.setText(name)


class StudyDialog(QDialog):
    def __init__(self, parent: QWidget, last_request: StudyRequest | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Run an ARC study")
        study, process_count, scheduler_address = last_request or StudyRequest(
            ArcStudy("arc"), get_default_process_count(), None
        )
        self.study_combo = create_combo_box(
            list(STUDY_LABELS.values()), "The studies share their trained models, so each costs less after another"
        )
        self.action_set_combo = create_combo_box(
            get_args(AgentActionSetName), "With cells the policy draws its own selections; the others are ready-made"
        )
        self.action_set_combo.setCurrentText(study.settings.action_set)
        self.sample_size_spin_box = create_spin_box(
            0, MAX_FILES, study.sample_size or 0, "Run only this many tasks, evenly spaced by name"
        )
        self.sample_size_spin_box.setSpecialValueText("all tasks")
        self.task_directory_field = DirectoryField(
            "A directory of tasks", "ARC-AGI-1's 400 training tasks", study.tasks_directory
        )
        self.concept_directory_field = DirectoryField(
            "ConceptARC's directory", "none: skip this check", study.concepts_directory
        )
        self.seconds_spin_box = create_spin_box(
            1, 3600, round(study.budget.seconds or STUDY_TIME_BUDGET_SECONDS), "Processor time for each task and agent"
        )
        self.seed_count_spin_box = create_spin_box(
            1, 100, study.seed_count or STUDY_SEED_COUNT, "On the tasks that an agent solves"
        )
        self.process_count_spin_box = create_spin_box(
            1, 256, process_count, "Parallel runs; leave one core for the window"
        )
        self.scheduler_edit = QLineEdit(scheduler_address or "", placeholderText="none: run here")
        self._estimate_label = create_label(role="reason", word_wrap=True)
        self._form = QFormLayout()
        fields = {
            "Study": self.study_combo,
            "Action set": self.action_set_combo,
            "Tasks": self.task_directory_field,
            "Sample": self.sample_size_spin_box,
            "ConceptARC": self.concept_directory_field,
            "Seconds per task": self.seconds_spin_box,
            "Seeds": self.seed_count_spin_box,
            "Processes": self.process_count_spin_box,
            "Dask scheduler": self.scheduler_edit,
        }
        for name, field in fields.items():
            self._form.addRow(name, field)
        self.setLayout(
            create_vbox(
                self._form, self._estimate_label, create_dialog_buttons(self, "Run"), margins=DIALOG_MARGINS, spacing=10
            )
        )
        self.study_combo.setCurrentText(STUDY_LABELS[study.name])
        for signal in (
            self.study_combo.currentIndexChanged,
            self.seconds_spin_box.valueChanged,
            self.process_count_spin_box.valueChanged,
        ):
            signal.connect(self._update_form)
        self._update_form()

    @property
    def _study_name(self) -> StudyName:
        return list(STUDY_LABELS)[self.study_combo.currentIndex()]

    def build_request(self) -> StudyRequest:
        study = ArcStudy(
            self._study_name,
            self.task_directory_field.directory,
            None if self._study_name == "arc" else self.concept_directory_field.directory,
            ComputeBudget(float(self.seconds_spin_box.value())),
            self.seed_count_spin_box.value(),
            settings=ArcSettings.from_values(actions=self.action_set_combo.currentText()),
            sample_size=self.sample_size_spin_box.value() or None,
        )
        return StudyRequest(study, self.process_count_spin_box.value(), self.scheduler_edit.text().strip() or None)

    def _update_form(self) -> None:
        self._form.setRowVisible(self.concept_directory_field, self._study_name != "arc")
        self.action_set_combo.setEnabled(self._study_name != "arc-priors")
        if self._study_name == "arc-priors":
            self.action_set_combo.setCurrentText("cells")
        seconds_per_task = self.seconds_spin_box.value() * RUN_COUNTS[self._study_name]
        minutes = 10 * seconds_per_task / self.process_count_spin_box.value() / 60
        self._estimate_label.setText(
            f"Up to about {minutes:.0f} minutes for every ten tasks. Results show as they arrive, and a study that is "
            "stopped resumes when it is run again."
        )
