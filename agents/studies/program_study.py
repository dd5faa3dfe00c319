"""The table paper's study: gold programs from models trained on the development questions, beside predicted ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from agents.mapo.data.question_sets import QuestionSet, find_default_split_files, resolve_dataset_root
from agents.mapo.encoding.encoder_loading import fetch_encoder
from agents.mapo.manifests import build_manifest
from agents.mapo.settings import DEFAULT_TEXT_ENCODER, TableSettings
from agents.studies.catalog import Study
from agents.studies.gold_comparison import GoldAnalysis, QuestionComparison, tokenize_program
from agents.studies.jobs import RunJob
from agents.studies.report import StudyReport, format_aligned_table, translate_result_errors
from agents.studies.worker_pool import WorkerPool
from engine.data_directory import get_data_directory
from engine.errors import InputError
from engine.key_map import KeyMap
from engine.runs.atomic_io import write_text_atomic
from engine.tables.datasets.wtq import Question, split_line
from engine.tables.language.interpreter import run_program
from engine.tables.language.syntax import ProgramError
from engine.tables.model.table import Table
from engine.tables.readers.loading import read_text
lazy from agents.mapo.inference.batch_prediction import predict_programs
lazy from agents.mapo.inference.model import ParserModel

STUDY_NAME, ANALYSIS_FILE_NAME = "programs", "programs.json"
DEFAULT_MODEL_COUNT, DEFAULT_STEP_BUDGET = 5, 1200
# Distinct from the seed of any model under study.
FIRST_SEED = 100
# A gold model should answer as many of its questions as possible, with programs that follow their wording.
GOLD_SETTINGS = {"members": 1, "dropout": 0.1, "clip": 1.0, "luck_discount": 0.7, "warm_start": 4, "drills": 0}

type GoldPrograms = dict[str, dict[str, int]]

_COVERAGE_KEYS = KeyMap(
    model_count="models",
    total_count="total",
    exact_match_count="eq",
    mismatch_count="neq",
    error_count="error",
    missing_gold_count="without_gold",
)
_SCORE_KEYS = KeyMap(unigram_count="unigrams", bigram_count="bigrams")


def load_bundled_analysis() -> GoldAnalysis:
    return GoldAnalysis.from_json((resources.files("assets") / "results" / ANALYSIS_FILE_NAME).read_bytes())


def load_user_analysis(directory: Path | None = None) -> GoldAnalysis | None:
    file = (directory or get_data_directory() / "studies" / STUDY_NAME) / ANALYSIS_FILE_NAME
    with translate_result_errors(file):
        return GoldAnalysis.from_json(file.read_bytes()) if file.exists() else None


class DevelopmentSet:
    """The development questions of a data directory."""

    def __init__(self, data_directory: Path) -> None:
        self.root_directory = resolve_dataset_root(data_directory)
        dev_file = find_default_split_files(self.root_directory)[1]
        if dev_file is None:
            raise InputError(f"{self.root_directory} has no development questions, such as dev.tsv.")
        self.questions_path, self._question_set = (
            dev_file,
            QuestionSet.from_files(self.root_directory, dev_file, dev_file),
        )
        self.questions = {question.id: question for question in self._question_set.dev_questions}

    def get_question(self, question_id: str) -> Question:
        if question_id not in self.questions:
            raise InputError(
                f"{self.questions_path} has no question {question_id}. Is it WikiTableQuestions' development set?"
            )
        return self.questions[question_id]

    def get_table(self, question: Question) -> Table:
        return self._question_set.get_table(question.table)

    def is_correct(self, question_id: str, program: str) -> bool:
        question = self.questions[question_id]
        try:
            return question.target.accepts_prediction(run_program(self.get_table(question), program).get_answer())
        except ProgramError:
            return False

    def read_predictions(self, file: Path) -> dict[str, str]:
        """Return another system's programs by question id. Each line of `file` has an id, a tab and a program."""
        programs: dict[str, str] = {}
        for line_number, line in enumerate(read_text(file).splitlines(), 1):
            question_id, program, *_ = (cell.strip() for cell in [*split_line(line), ""])
            if not line.strip() or (not programs and question_id.lower() == "id"):
                continue
            if question_id not in self.questions or question_id in programs:
                cause = "is repeated" if question_id in programs else "is not a development question's id"
                raise InputError(
                    f"Line {line_number} of {file.name}: {question_id[:40]!r} {cause}. Give an id, a tab and a program."
                )
            programs[question_id] = program
        if not any("(" in program for program in programs.values()):
            raise InputError(f"{file.name} holds no programs. Give on each line an id, a tab and a program.")
        return programs

    def predict_programs(self, model_path: Path | None, encoder: str | None) -> dict[str, str]:
        predictions = predict_programs(
            ParserModel.from_path(model_path, encoder),
            list(self.questions.values()),
            self._question_set.get_table,
            paper_only=True,
        )
        return {question.id: program for question, program, _ in predictions}

    def compare_with_gold(
        self, subject: str, predicted: Mapping[str, str], gold: GoldPrograms, model_count: int
    ) -> GoldAnalysis:
        cases = []
        for question_id in self.questions:
            program, gold_programs = predicted.get(question_id, ""), gold.get(question_id, {})
            is_correct = self.is_correct(question_id, program)
            cases.append(QuestionComparison.from_programs(question_id, program, is_correct, gold_programs))
        return GoldAnalysis(subject, model_count, cases)


def compare_prediction_file(
    development: DevelopmentSet, predictions: Path, stored_analysis: GoldAnalysis
) -> GoldAnalysis:
    """Compare the programs in the file `predictions` with the gold programs of `stored_analysis`."""
    gold = {case.question_id: case.gold_programs for case in stored_analysis.cases}
    if gold.keys() != development.questions.keys():
        raise InputError(
            f"The gold programs are not of the questions in {development.questions_path}. Run the study on them first."
        )
    return development.compare_with_gold(
        predictions.name, development.read_predictions(predictions), gold, stored_analysis.model_count
    )


@dataclass(frozen=True)
class ProgramStudy:
    """What to study: a file of predictions, a model, or by default the bundled model."""

    data_directory: Path
    predictions_path: Path | None = None
    model_path: Path | None = None
    encoder_name: str | None = None

    def run(
        self,
        pool: WorkerPool,
        directory: Path | None = None,
        seed_count: int | None = None,
        step_count: int | None = None,
    ) -> tuple[GoldAnalysis, StudyReport] | None:
        """Train the missing gold models, then compare. Returns None if `pool` is stopped first."""
        development = DevelopmentSet(self.data_directory)
        # First, so that a bad file or model is refused before an hour of training.
        if self.predictions_path:
            subject, predicted = self.predictions_path.name, development.read_predictions(self.predictions_path)
        else:
            subject = self.model_path.name if self.model_path else "the bundled model"
            predicted = development.predict_programs(self.model_path, self.encoder_name)
        fetch_encoder(self.encoder_name or DEFAULT_TEXT_ENCODER)
        analyses: list[GoldAnalysis] = []

        def build_jobs(seed_count: int, step_count: int) -> list[RunJob]:
            model_settings = (
                TableSettings.from_values(
                    **GOLD_SETTINGS,
                    language="paper",
                    seed=FIRST_SEED + index,
                    encoder=self.encoder_name or DEFAULT_TEXT_ENCODER,
                )
                for index in range(seed_count)
            )
            dev_file = development.questions_path
            return [
                RunJob(
                    ("gold",),
                    build_manifest(settings, development.root_directory, dev_file, dev_file, step_count),
                    (step_count,),
                )
                for settings in model_settings
            ]

        def analyze_results(jobs: list[RunJob], runs_directory: Path) -> StudyReport:
            programs_by_model = [
                results[-1]["programs"] for job in jobs if (results := job.load_results(runs_directory))
            ]
            gold = _collect_gold_programs(development, programs_by_model)
            analyses.append(development.compare_with_gold(subject, predicted, gold, len(programs_by_model)))
            write_text_atomic(runs_directory.parent / ANALYSIS_FILE_NAME, analyses[0].to_json())
            return build_report(analyses[0])

        study = Study(STUDY_NAME, "Gold programs", DEFAULT_STEP_BUDGET, build_jobs, analyze_results)
        report = study.run(pool, directory, seed_count or DEFAULT_MODEL_COUNT, step_count)
        return (analyses[0], report) if report else None


def _collect_gold_programs(development: DevelopmentSet, programs_by_model: list[dict[str, str]]) -> GoldPrograms:
    gold: GoldPrograms = {question_id: {} for question_id in development.questions}
    for model_count, programs in enumerate(programs_by_model, 1):
        for question_id, program in programs.items():
            is_new = tokenize_program(program) not in map(tokenize_program, gold[question_id])
            if is_new and development.is_correct(question_id, program):
                gold[question_id][program] = model_count
    return gold


def build_report(analysis: GoldAnalysis) -> StudyReport:
    caption = (
        f"Predictions by {analysis.subject}: {analysis.accuracy:.1%} of {len(analysis.cases):,} correct. "
        f"Mean best-match BLEU: {analysis.mean_bleu:.1f}."
    )
    rows = [[*map(str, row), f"{row.error_count / max(1, row.total_count):.1%}"] for row in analysis.coverage_rows]
    return StudyReport(
        caption, [], ["Models", "Total", "Eq", "Neq", "Error", "Of which no gold", "Error / total"], rows
    )


def format_analysis(analysis: GoldAnalysis) -> str:
    scores = [
        [function, f"{unigram_f1:.1f}", str(unigram_count), f"{bigram_f1:.1f}", str(bigram_count)]
        for function, unigram_f1, unigram_count, bigram_f1, bigram_count in analysis.function_scores
    ]
    by_function = format_aligned_table([["Function", "Unigram F1", "Count", "Bigram F1", "Count"], *scores])
    summary = build_report(analysis)
    return f"{summary.format_table()}\n\n{by_function}\n\n{summary.caption}"


def summarize_as_json(analysis: GoldAnalysis) -> dict[str, object]:
    return {
        "accuracy": analysis.accuracy,
        "mean_bleu": analysis.mean_bleu,
        "rows": [_COVERAGE_KEYS.to_stored(row._asdict()) for row in analysis.coverage_rows],
        "functions": [_SCORE_KEYS.to_stored(score._asdict()) for score in analysis.function_scores],
    }
