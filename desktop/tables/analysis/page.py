"""The page that compares predicted programs with gold ones, as the table paper does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QHeaderView, QTreeWidgetItem

from agents.studies import program_study
from agents.studies.gold_comparison import GoldAnalysis, QuestionComparison
from agents.studies.program_study import DevelopmentSet
from agents.studies.worker_pool import StudyProgress, WorkerPool, get_default_process_count
from desktop.paged_workspace import Page
from desktop.tables.analysis.comparison_panel import ProgramComparisonPanel, trace_program_pair
from desktop.tables.analysis.metric_tables import MetricTables
from desktop.tables.loading.dataset_download import (
    DATASET_PREFERENCE_KEY,
    ask_and_save_directory,
    ensure_dataset,
    resolve_dataset_directory,
)
from desktop.tables.loading.model_loader import ModelLoader
from desktop.widgets.base.dialogs import ask_confirmation
from desktop.widgets.base.factories import (
    Panel,
    create_action,
    create_button,
    create_combo_box,
    create_hbox,
    create_splitter,
    create_table_widget,
    create_vbox,
    format_tooltip,
)
from desktop.widgets.controls.progress_task import ProgressTask
from desktop.workers.executor import BackgroundExecutor, LatestTaskRunner
from engine.pluralization import format_count

BUNDLED_RESULT_TITLE, USER_RESULT_TITLE = "Bundled result", "Your result"
COLUMN_TOOLTIPS = {"BLEU": "", "Answer": "Whether the prediction's answer is correct", "Id": "", "Question": ""}
NO_DATASET_CAPTION = "The question texts are part of the data set. Click a question to download it."
STUDY_CONFIRMATION_PROMPT = (
    "This trains five models, in about seven CPU minutes each. It can be stopped and resumed. Continue?"
)


class AnalysisPage(Page):
    def __init__(self, executor: BackgroundExecutor, model_loader: ModelLoader) -> None:
        super().__init__(executor)
        self._model_loader, self._result_runner = model_loader, LatestTaskRunner(executor)
        self._results: dict[str, GoldAnalysis] = {}
        self._development_set: DevelopmentSet | None = None
        self.cases: list[QuestionComparison] = []
        self._trace_runner, self.progress_task = LatestTaskRunner(executor), ProgressTask(executor)
        self.result_source_combo = create_combo_box([], "Whose predictions are compared with gold programs")
        self.result_source_combo.setMaximumWidth(260)
        self.open_predictions_action = create_action(
            self,
            "Another system…",
            self._choose_predictions,
            "Ctrl+O",
            "Compare a file of programs: on each line an id, a tab and a program",
            "folder",
        )
        self.run_study_action = create_action(
            self, "Run the study", self._run_study, tooltip="Find gold programs on this machine", icon_name="play"
        )
        self.metric_tables, self.comparison_panel = MetricTables(), ProgramComparisonPanel()
        self.question_table, self._question_panel = create_table_widget(COLUMN_TOOLTIPS), Panel("Questions", "")
        self._build_layout()
        self.result_source_combo.textActivated.connect(self._show_result)
        self.metric_tables.cases_selected.connect(self._show_cases)
        self.question_table.itemSelectionChanged.connect(self._open_case)

    def showEvent(self, event: QShowEvent) -> None:
        self.metric_tables.bleu_band_table.setFocus()
        if not (self._results or self._result_runner.is_busy):
            self._result_runner.submit_task(
                lambda: _precompute_results({BUNDLED_RESULT_TITLE: program_study.load_bundled_analysis()}),
                self._add_bundled_then_user_result,
            )
            if directory := resolve_dataset_directory():
                self.executor.submit_task(partial(DevelopmentSet, directory), self._set_development_set)

    def stop_workers(self) -> None:
        self.progress_task.cancel_task()

    def _build_layout(self) -> None:
        self.toolbar_widget.setLayout(
            create_hbox(
                *self.comparison_panel.step_controls.create_buttons(),
                12,
                self.result_source_combo,
                create_button(self.open_predictions_action),
                create_button(self.run_study_action),
                None,
                spacing=3,
            )
        )
        choose_dataset_action = create_action(self, "WikiTableQuestions directory…", self._choose_dataset_directory)
        self.actions_by_menu = {
            "&File": [self.open_predictions_action, choose_dataset_action],
            "&Run": [
                *self.comparison_panel.step_controls.menu_actions,
                None,
                self.comparison_panel.edit_action,
                self.run_study_action,
                self._model_loader.choose_encoder_action,
            ],
        }
        self.question_table.setProperty("role", "dense")
        self.question_table.header().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for column_index, width in enumerate((52, 78, 76)):
            self.question_table.setColumnWidth(column_index, width)
        self._question_panel.body_layout.addWidget(self.question_table, 1)
        right_splitter = create_splitter(
            "tables/analysis_rows", Qt.Orientation.Vertical, (self._question_panel, 26), (self.comparison_panel, 74)
        )
        page_splitter = create_splitter(
            "tables/analysis", Qt.Orientation.Horizontal, (self.metric_tables, 30), (right_splitter, 70)
        )
        self.setLayout(create_vbox(self.progress_task, (page_splitter, 1)))

    def _add_bundled_then_user_result(self, bundled_results: dict[str, GoldAnalysis]) -> None:
        """Load the user's result separately, so that a corrupt file does not hide `bundled_results`."""
        self._add_results(bundled_results)
        self._result_runner.submit_task(
            lambda: _precompute_results({USER_RESULT_TITLE: program_study.load_user_analysis()}), self._add_results
        )

    def _add_results(self, results: dict[str, GoldAnalysis]) -> None:
        """Add `results` to the source list, and show the last one."""
        if not results:
            return
        self._results |= results
        self.result_source_combo.clear()
        self.result_source_combo.addItems(list(self._results))
        self.result_source_combo.setCurrentText(list(results)[-1])
        self._show_result(list(results)[-1])

    def _show_result(self, name: str) -> None:
        self.metric_tables.show_analysis(self._results[name])
        self.status_changed.emit(
            f"A gold program gives the correct answer, but may be spurious. {self._results[name].credit}"
        )

    def _show_cases(self, title: str, cases: list[QuestionComparison]) -> None:
        self.cases = cases
        self._question_panel.title_label.setText(f"{title}: {format_count(len(cases), 'question')}")
        self.question_table.clear()
        self.question_table.addTopLevelItems(
            [
                QTreeWidgetItem(
                    [f"{case.bleu_score:.0f}", "✓ correct" if case.is_correct else "✗ wrong", case.question_id]
                )
                for case in cases
            ]
        )
        self._show_question_texts()

    def _show_question_texts(self) -> None:
        questions_by_id = self._development_set.questions if self._development_set else {}
        self._question_panel.caption_label.setText(
            "Click one to compare its programs." if questions_by_id else NO_DATASET_CAPTION
        )
        for row_index, case in enumerate(self.cases):
            if item := self.question_table.topLevelItem(row_index):
                text = (
                    " ".join(questions_by_id[case.question_id].text.split())
                    if case.question_id in questions_by_id
                    else case.predicted_program
                )
                item.setText(3, text)
                item.setToolTip(3, format_tooltip(text))

    def _set_development_set(self, development_set: DevelopmentSet) -> None:
        self._development_set = development_set
        self._show_question_texts()

    def _ensure_development_set(self, on_success: Callable[[DevelopmentSet], object]) -> None:
        def on_loaded(development_set: DevelopmentSet) -> None:
            self._set_development_set(development_set)
            on_success(development_set)

        if self._development_set:
            on_success(self._development_set)
        else:
            ensure_dataset(
                self.progress_task,
                lambda directory: self.executor.submit_task(partial(DevelopmentSet, directory), on_loaded),
            )

    def _choose_dataset_directory(self) -> None:
        if directory := ask_and_save_directory(self, "The WikiTableQuestions directory", DATASET_PREFERENCE_KEY):
            self.executor.submit_task(partial(DevelopmentSet, directory), self._set_development_set)

    def _open_case(self) -> None:
        if items := self.question_table.selectedItems():
            case = self.cases[self.question_table.indexOfTopLevelItem(items[0])]
            self._ensure_development_set(
                lambda development_set: self._trace_runner.submit_task(
                    partial(trace_program_pair, development_set, case), self.comparison_panel.show_trace_pair
                )
            )

    def _choose_predictions(self) -> None:
        file_filter = "Programs (*.tsv *.txt);;All files (*)"
        file_name, _ = QFileDialog.getOpenFileName(self, "Predicted programs", filter=file_filter)
        reference_analysis = self._results.get(USER_RESULT_TITLE) or self._results.get(BUNDLED_RESULT_TITLE)

        def compare_predictions(development_set: DevelopmentSet) -> None:
            assert reference_analysis
            run_comparison = partial(
                program_study.compare_prediction_file, development_set, Path(file_name), reference_analysis
            )
            self.progress_task.run_task(
                "Comparing",
                lambda progress: _precompute_results({Path(file_name).name: run_comparison()}),
                self._add_results,
            )

        if file_name and reference_analysis:
            self._ensure_development_set(compare_predictions)

    def _run_study(self) -> None:
        progress_task, encoder_directory = self.progress_task, self._model_loader.encoder_directory

        def report_progress(progress: StudyProgress) -> None:
            progress_task.report_progress(progress.completed_count + progress.failed_count, progress.total_count)

        def run_program_study(directory: Path) -> dict[str, GoldAnalysis]:
            request = program_study.ProgramStudy(directory, encoder_name=encoder_directory)
            result = request.run(
                WorkerPool(get_default_process_count(), None, report_progress, progress_task.cancel_event)
            )
            return _precompute_results({USER_RESULT_TITLE: result[0] if result else None})

        if not progress_task.is_busy and ask_confirmation(self, "Run the study?", STUDY_CONFIRMATION_PROMPT):
            ensure_dataset(
                progress_task,
                lambda directory: progress_task.run_task(
                    "Training gold models", lambda _: run_program_study(directory), self._add_results
                ),
            )


def _precompute_results(results: dict[str, GoldAnalysis | None]) -> dict[str, GoldAnalysis]:
    """Drop empty `results`, and evaluate the cached tables of the rest, which is too slow for the GUI thread."""
    return {
        name: result for name, result in results.items() if result and result.coverage_rows and result.function_scores
    }
