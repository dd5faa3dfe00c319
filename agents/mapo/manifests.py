"""Describes a table run before any network exists, so that bad input is refused without loading torch."""

import math
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from agents.mapo.data.question_sets import (
    QuestionSet,
    find_default_split_files,
    load_bundled_questions,
    resolve_dataset_root,
)
from agents.mapo.data.written_questions import count_written_questions
from agents.mapo.encoding.encoder_loading import load_encoder
from agents.mapo.settings import GENERATED_QUESTIONS_PER_TABLE, TableSettings
from agents.mapo.training.batch_schedule import SQL_QUESTION_REPEATS
from engine.errors import InputError
from engine.pluralization import format_count
from engine.runs.learner import Json, State
from engine.runs.run_directory import Manifest, RunDirectory
from engine.tables.datasets.download import find_dataset_directory
lazy from agents.mapo.learner import TableLearner

RUN_KIND = "table"
# By default each network trains for this many epochs, and for at least this many updates.
DEFAULT_EPOCH_COUNT, MIN_UPDATES = 6, 150
MIN_QUESTIONS_FOR_GENERATION, QUESTIONS_PER_GENERATED_TABLE = 1000, 16
DEFAULT_WRITTEN_COPY_COUNT = 3


def build_manifest(
    settings: TableSettings,
    data: Path | None = None,
    train: Path | None = None,
    dev: Path | None = None,
    step_budget: int | None = None,
    spider: Path | None = None,
) -> Manifest:
    """Describe a run on the questions in the directory `data`, or on the bundled ones if that is None."""
    inputs: Json = {}
    if data:
        root = resolve_dataset_root(data)
        if train is None:
            train, default_dev = find_default_split_files(root)
            dev = dev or default_dev
        files = {"train": train, "dev": dev}
        inputs = {"data": str(root)} | {name: file and _get_stored_path(root, file) for name, file in files.items()}
    if spider:
        inputs["spider"] = str(spider.resolve())
    questions = load_question_set(inputs)
    count = len(questions.train_questions)
    is_enabled = count >= MIN_QUESTIONS_FOR_GENERATION and settings.synthetic_questions_per_table > 0
    if settings.written_copy_count is None:
        settings = replace(settings, written_copy_count=is_enabled * DEFAULT_WRITTEN_COPY_COUNT)
    if settings.generated_table_count is None:
        settings = replace(settings, generated_table_count=is_enabled * count // QUESTIONS_PER_GENERATED_TABLE)
    inputs["digest"] = questions.digest
    inputs["table_digests"] = questions.compute_table_digests()
    max_question_count = len(questions.train_questions) + settings.synthetic_questions_per_table * len(
        {question.table for question in questions.train_questions}
    )
    max_question_count += GENERATED_QUESTIONS_PER_TABLE * (settings.generated_table_count or 0)
    max_question_count += settings.written_copy_count * count_written_questions() if settings.written_copy_count else 0
    max_question_count += (SQL_QUESTION_REPEATS - 1) * sum(bool(question.sql) for question in questions.train_questions)
    update_count = max(MIN_UPDATES, DEFAULT_EPOCH_COUNT * math.ceil(max_question_count / settings.batch_size))
    name = f"{questions.root_directory.name if data else 'Sample questions'}, MAPO"
    return Manifest(RUN_KIND, name, settings.to_json(), inputs, step_budget or settings.ensemble_size * update_count)


def _get_stored_path(root: Path, file: Path) -> str:
    """Return the path of `file`, relative to `root` if it is inside, so that the directory can move."""
    file = (file if file.exists() else root / file).resolve()
    return file.relative_to(root).as_posix() if file.is_relative_to(root) else str(file)


def find_data_directory(inputs: Json) -> Path | None:
    """Return the data directory that `inputs` names, or None if its training questions are not found."""
    # On another machine, or on a cluster's worker, the data set is wherever it was downloaded.
    roots = Path(inputs["data"]), find_dataset_directory()
    return next((root for root in roots if root and root.is_dir() and (root / inputs["train"]).is_file()), None)


def relocate_data(manifest: Manifest, directory: Path) -> Manifest:
    """`manifest` with its questions and tables in `directory`. Building its learner verifies their digests."""
    if manifest.kind != RUN_KIND or "data" not in manifest.inputs:
        raise InputError("--data applies only to a table run that was trained on a data directory.")
    root = resolve_dataset_root(directory)
    inputs = manifest.inputs | {"data": str(root)}
    for key in ("train", "dev"):
        if inputs[key] and not (root / inputs[key]).is_file():
            # A question file outside the data directory is stored as an absolute path.
            name = PureWindowsPath(inputs[key]).name
            if not (root / name).is_file():
                raise InputError(f"{root} does not contain this run's question file {inputs[key]}.")
            inputs[key] = name
    return replace(manifest, inputs=inputs)


def load_question_set(inputs: Json) -> QuestionSet:
    if "data" not in inputs:
        questions = load_bundled_questions()
    else:
        if not (root := find_data_directory(inputs)):
            raise InputError(
                f"This run learns from {Path(inputs['data'], inputs['train'])}, which is not there. "
                "If the data has moved, pass its directory with --data DIR."
            )
        questions = QuestionSet.from_files(root, root / inputs["train"], inputs["dev"] and root / inputs["dev"])
    if "spider" in inputs:
        questions = questions.add_spider_questions(Path(inputs["spider"]))
    if inputs.get("digest", questions.digest) != questions.digest:
        raise InputError(
            f"The questions in {questions.root_directory} are not those that this run began with. Start a new run."
        )
    # Runs stored without table digests are checked by their questions only.
    if expected := inputs.get("table_digests"):
        actual = questions.compute_table_digests()
        if changed := [name for name, digest in actual.items() if digest != dict(expected).get(name)]:
            others = f" (and {format_count(len(changed) - 1, 'other table')})" if changed[1:] else ""
            raise InputError(
                f"The table {changed[0]}{others} in {questions.root_directory} has changed since this run began. "
                "Restore the original, or start a new run."
            )
    return questions


def parse_settings(manifest: Manifest) -> TableSettings:
    return TableSettings.from_values(**manifest.settings)


def build_learner(manifest: Manifest) -> TableLearner:
    settings, questions = parse_settings(manifest), load_question_set(manifest.inputs)
    encoder = load_encoder(settings.encoder)
    return TableLearner(settings, questions, encoder)


def load_latest_state(path: Path) -> tuple[Manifest, State]:
    """A table run's manifest, and its learner's state at the last checkpoint."""
    run = RunDirectory.open_existing(path)
    if run.manifest.kind != RUN_KIND:
        raise InputError(f"{path} is not a table run: its kind is {run.manifest.kind}.")
    if not (checkpoint := run.checkpoints.load_latest()):
        raise InputError(f"{path} has no checkpoint yet.")
    return run.manifest, checkpoint["learner"]


def format_summary(result: Json) -> list[str]:
    return [
        f"Buffers:       hold a program for {result['buffer_coverage']:.1%} of the questions seen",
        *format_evaluation_summary(result),
    ]


def format_evaluation_summary(result: Json) -> list[str]:
    lines = []
    if result["dev_questions"]:
        lines.append(f"Development:   {result['dev_accuracy']:.1%} of {result['dev_questions']:,} questions correct")
    if result["confident_share"]:
        fraction, accuracy = result["confident_share"], result["confident_accuracy"]
        lines.append(f"Confident:     on {fraction:.1%}, of which {accuracy:.1%} correct")
    for source, metrics in result.get("sources", {}).items():
        lines.append(f"  {source:<12} {metrics['dev_accuracy']:.1%} of {metrics['dev_questions']:,} correct")
    return lines
