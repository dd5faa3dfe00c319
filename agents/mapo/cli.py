"""The table operations that need a model, with progress bars on standard error."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Lock

from agents.mapo.data.question_sets import read_questions, resolve_dataset_root
from agents.mapo.encoding.encoder_loading import fetch_encoder
from agents.mapo.manifests import build_learner, build_manifest, load_latest_state
from agents.mapo.settings import TableSettings
from agents.mapo.text.tokenization import tokenize_question
from engine.errors import InputError
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest
from engine.runs.terminal import show_progress_bar
from engine.tables.datasets.download import download_dataset, find_dataset_directory
from engine.tables.language.ambiguity import require_unambiguous_answer
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table
from engine.tables.output.run_report import collect_notes, format_run
from engine.tables.readers.loading import read_table
lazy from agents.mapo.inference.batch_prediction import predict_programs
lazy from agents.mapo.inference.follow_ups.answering import PreviousAnswer, answer_follow_up
lazy from agents.mapo.inference.model import ParserModel, export_model
lazy from agents.mapo.teaching.corrections import CorrectionStore
lazy from agents.mapo.teaching.taught_answerer import TaughtAnswerer

ENCODER_DOWNLOAD_TITLE = "Downloading the text encoder"
MAX_ALTERNATIVE_COUNT, MIN_ALTERNATIVE_PROBABILITY = 3, 0.01
MAX_CACHED_MODEL_COUNT = 4

# Held while a cached model is loaded or used, since every thread shares it.
_model_lock = Lock()


def resolve_dataset_directory(data_directory: Path | None) -> Path:
    """Return `data_directory` or, by default, the directory of WikiTableQuestions, which is downloaded if missing."""
    if directory := data_directory or find_dataset_directory():
        return directory
    with show_progress_bar("Downloading WikiTableQuestions") as report_progress:
        return download_dataset(report_progress)


def build_manifest_from_flags(
    setting_values: Json,
    data_directory: Path | None,
    train_file: Path | None,
    dev_file: Path | None,
    use_samples: bool,
    step_budget: int | None,
    spider_directory: Path | None = None,
) -> Manifest:
    settings = TableSettings.from_values(**setting_values)
    if use_samples and (data_directory or train_file or dev_file):
        raise InputError("--samples trains on the bundled questions, so it takes no --data, --train or --dev.")
    if Path(settings.encoder).is_dir():
        settings = TableSettings.from_values(**setting_values | {"encoder": str(Path(settings.encoder).absolute())})
    if settings.initial_model:
        if not (path := Path(settings.initial_model)).is_file():
            raise InputError(f"There is no model at {path}.")
        settings = replace(settings, initial_model=str(path.absolute()))
    if not use_samples:
        data_directory = resolve_dataset_directory(data_directory or (train_file and train_file.parent))
    manifest = build_manifest(settings, data_directory, train_file, dev_file, step_budget, spider_directory)
    with show_progress_bar(ENCODER_DOWNLOAD_TITLE) as report_progress:
        fetch_encoder(settings.encoder, report_progress)
    return manifest


def _load_model(model_path: Path | None, encoder: str | None) -> ParserModel:
    """Return the model from the cache, unless its files have changed since it was loaded."""
    files = [model_path, *sorted(model_path.glob("checkpoints/*.npz"))] if model_path else []
    file_versions = tuple((file.resolve(), file.stat().st_mtime_ns) for file in files if file.is_file())
    return _read_model(model_path, encoder, file_versions)


@lru_cache(MAX_CACHED_MODEL_COUNT)
def _read_model(model_path: Path | None, encoder: str | None, _file_versions: object) -> ParserModel:
    with show_progress_bar(ENCODER_DOWNLOAD_TITLE) as report_progress:
        return ParserModel.from_path(model_path, encoder, report_progress)


def answer_question(
    table: Table,
    question: str,
    model_path: Path | None,
    encoder: str | None,
    title: str = "",
    previous: Json | None = None,
) -> tuple[Json, str]:
    """Return the reply as JSON and as text. `title` names the table, and a follow-up edits the reply `previous`."""
    # Rejects an invalid question before the model is loaded.
    tokenize_question(question)
    with _model_lock:
        ask_model = TaughtAnswerer(_load_model(model_path, encoder), table, title, CorrectionStore()).answer_question
        follow_up_reply = previous and answer_follow_up(table, question, PreviousAnswer.from_json(previous), ask_model)
        reply = follow_up_reply or ask_model(question)
    run = run_program(table, reply.candidates[0].program)
    require_unambiguous_answer(run)
    result = {
        "answer": reply.answer,
        "program": reply.candidates[0].program,
        "confident": reply.is_confident,
        "unmatched": reply.unmatched_names,
        "probability": reply.probability,
        "confidence": reply.confidence,
        "reasons": reply.low_confidence_reasons,
        "candidates": [
            {"program": candidate.program, "answer": candidate.answer, "probability": candidate.probability}
            for candidate in reply.candidates
        ],
        "notes": collect_notes(run),
    }
    lines = [format_run(run), "\n  ".join([f"{reply.confidence_label}.", *reply.low_confidence_reasons])]
    alternatives = [
        f"  {candidate.probability:4.0%}  {candidate.program}"
        for candidate in reply.candidates
        if candidate.answer != reply.answer and candidate.probability >= MIN_ALTERNATIVE_PROBABILITY
    ]
    if alternatives and not reply.is_confident:
        lines += ["Alternative programs:", *alternatives[:MAX_ALTERNATIVE_COUNT]]
    return result, "\n".join(lines)


def predict_answers(
    questions_file: Path, data_directory: Path | None, model_path: Path | None, encoder: str | None
) -> list[Json]:
    """Return the `id`, `program` and `answer` of each question in `questions_file`."""
    root = resolve_dataset_root(resolve_dataset_directory(data_directory))
    questions = read_questions(questions_file, root, include_answers=False)
    predictions = []
    with _model_lock:
        model = _load_model(model_path, encoder)
        with show_progress_bar("Answering") as report_progress:
            for question, program, answer in predict_programs(model, questions, lambda name: read_table(root / name)):
                predictions.append({"id": question.id, "program": program, "answer": answer})
                report_progress(len(predictions), len(questions))
    return predictions


def export_run_model(run_directory: Path, model_file: Path) -> Json:
    manifest, state = load_latest_state(run_directory)
    learner = build_learner(manifest)
    learner.set_state(state)
    return export_model(learner, model_file) | {"model": str(model_file)}
