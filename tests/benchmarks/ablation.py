"""What the encoder, the ensemble, the heuristic score and the synthetic questions each add to a table model.

Every variant trains from nothing, with the same number of updates for each network.
"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from agents.mapo.data.question_sets import (
    QuestionSet,
    find_default_split_files,
    get_source_name,
    load_calibration_questions,
)
from agents.mapo.encoding.encoder_loading import fetch_encoder, load_encoder
from agents.mapo.learner import TableLearner
from agents.mapo.settings import DEFAULT_TEXT_ENCODER, TableSettings
from tests.benchmarks.common import BenchmarkReport
from tests.benchmarks.questions import SPIDER_DIRECTORY
from tests.benchmarks.tables import SHARED

VARIANTS = {
    "single": {},
    "ensemble": {"members": 3},
    "untrained-encoder": {},
    "no-heuristic": {"luck_discount": 0.0},
    "no-synthetic": {"drills": 0, "generated_tables": 0},
    "tuned-encoder": {"tuned_layers": 2},
    "larger-encoder": {"encoder": "sentence-transformers/all-MiniLM-L12-v2"},
}


def write_untrained_encoder(directory):
    """The default encoder with the entries of each matrix shuffled, which keeps only their scale."""
    shutil.copytree(fetch_encoder(DEFAULT_TEXT_ENCODER), directory)
    rng, weights = np.random.default_rng(0), load_file(path := directory / "model.safetensors")
    save_file({name: rng.permuted(array) if array.ndim > 1 else array for name, array in weights.items()}, path)
    return str(directory)


def sample_tables(questions, interval):
    """Return the questions of one table in `interval`."""
    names = set(sorted({question.table for question in questions})[::interval])
    return [question for question in questions if question.table in names]


def load_questions(interval):
    questions = QuestionSet.from_files(SHARED.parent, *find_default_split_files(SHARED.parent))
    questions = questions.add_spider_questions(SPIDER_DIRECTORY)
    spider = [question for question in questions.dev_questions if get_source_name(question) == "spider"]
    others = [question for question in questions.dev_questions if get_source_name(question) != "spider"]
    train, dev = sample_tables(questions.train_questions, interval), sample_tables(others, interval) + spider
    return replace(questions, train_questions=train, dev_questions=dev)


def measure_variant(questions, values, update_count):
    settings = TableSettings.from_values(**values)
    if not settings.generated_table_count:
        questions = replace(questions, dev_questions=questions.dev_questions + load_calibration_questions())
    learner = TableLearner(settings, questions, load_encoder(settings.encoder))
    for _ in range(update_count * settings.ensemble_size):
        learner.step()
    sources = learner.compute_result()["sources"].items()
    return ", ".join(f"{name} {result['dev_accuracy']:.1%} of {result['dev_questions']}" for name, result in sources)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="*", choices=list(VARIANTS), help="Default: all.")
    parser.add_argument("--interval", type=int, default=16, help="Use one table in this many; 1 is the full size.")
    parser.add_argument("--updates", type=int, default=200, help="Of each network, on 32 questions.")
    args, report = parser.parse_args(), BenchmarkReport()
    questions = load_questions(args.interval)
    for name in args.variants or VARIANTS:
        with tempfile.TemporaryDirectory() as directory:
            values = {"members": 1, "drills": 2, "generated_tables": 1300 // args.interval} | VARIANTS[name]
            if name == "untrained-encoder":
                values["encoder"] = write_untrained_encoder(Path(directory) / "encoder")
            report.add_measurement(name, measure_variant(questions, values, args.updates))


if __name__ == "__main__":
    main()
