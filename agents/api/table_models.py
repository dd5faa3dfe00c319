"""Training and packing of table models, and predictions for a file of questions."""

import os
from pathlib import Path
from typing import Any

from agents.api.runs import train_from_manifest
from agents.keyword_arguments import PathArgument, parse_limits, parse_optional_path, parse_path, parse_settings
from agents.mapo.settings import TableSettings
from agents.stored_run import Run
from engine.runs.learner import Json
lazy from agents.mapo import cli as table_operations


def train_table(
    data: PathArgument | None = None,
    *,
    train: PathArgument | None = None,
    dev: PathArgument | None = None,
    samples: bool = False,
    spider: PathArgument | None = None,
    steps: int | None = None,
    output_directory: PathArgument | None = None,
    **settings: Any,
) -> Run:
    """Train MAPO on the questions in the directory `data`, on the bundled `samples` or on WikiTableQuestions."""
    data_directory, train_file, dev_file = map(parse_optional_path, (data, train, dev))
    manifest = table_operations.build_manifest_from_flags(
        parse_settings(settings, TableSettings),
        data_directory,
        train_file,
        dev_file,
        samples,
        parse_limits(steps)[0],
        parse_optional_path(spider),
    )
    return train_from_manifest(manifest, output_directory)


def predict_answers(
    questions: PathArgument,
    *,
    data: PathArgument | None = None,
    model: PathArgument | None = None,
    encoder: PathArgument | None = None,
) -> list[Json]:
    """Return the `id`, `program` and `answer` of each question in the TSV file `questions`."""
    return table_operations.predict_answers(
        parse_path(questions), parse_optional_path(data), *parse_model(model, encoder)
    )


def pack_table_model(run: PathArgument, file: PathArgument) -> Json:
    """Save the model of a table run as one safetensors `file`, and return its development-set metrics."""
    return table_operations.export_run_model(parse_path(run), parse_path(file))


def parse_model(model: PathArgument | None, encoder: PathArgument | None) -> tuple[Path | None, str | None]:
    return parse_optional_path(model), None if encoder is None else os.fspath(encoder)
