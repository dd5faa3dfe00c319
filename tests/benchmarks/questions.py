"""A table model's accuracy, confidence and speed. Name sections to run only those."""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from time import perf_counter

from agents.mapo.data.question_sets import QuestionSet, find_default_split_files
from agents.mapo.inference.model import ParserModel
from agents.mapo.inference.question_answering import QuestionAnswerer
from agents.mapo.synthesis.enumeration import ProgramEnumerator
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.table_index import TableIndex
from agents.mapo.training.memory_buffer import ProgramBuffer
from engine.errors import InputError
from engine.tables.datasets.scoring import Target
from engine.tables.datasets.spider import (
    ANALYST_DIRECTORY,
    read_analyst_questions,
    read_spider_questions,
    split_by_database,
)
from engine.tables.readers.loading import read_table
from tests.benchmarks.common import BenchmarkReport
from tests.benchmarks.follow_up_pairs import measure_follow_ups
from tests.benchmarks.tables import ROOT, SHARED, write_table

SECTIONS = (
    "speed",
    "analysts",
    "blind-development",
    "blind-held-out",
    "follow-ups-development",
    "follow-ups-held-out",
    "sheets",
    "wtq",
)
SHEETS_DIRECTORY = Path(__file__).parent / "sheets"
SPIDER_DIRECTORY = ROOT.parent / "shared/data/Spider"
ORDER_QUESTIONS = [
    "Which order has the highest amount?",
    "What is the total amount in the North region?",
    "How many orders are unpaid?",
    "What is the difference in quantity between SO-0000012 and SO-0001500?",
    "How many orders came from Leeds after 2020?",
    "What is the average profit of refunded orders over 100 in quantity?",
    "Which city is the most common?",
]


def run_command(*arguments):
    start_time = perf_counter()
    process = subprocess.run([sys.executable, ROOT / "main.py", *arguments], capture_output=True, check=True)
    return process.stdout.decode(), perf_counter() - start_time


def measure_search(report, question_set):
    start_time, solved_count = perf_counter(), 0
    get_table_index = cache(lambda name: TableIndex(question_set.get_table(name)))
    for question in question_set.train_questions:
        problem = SynthesisProblem(get_table_index(question.table), question.text)
        buffer, programs = (
            ProgramBuffer(problem, 0, question.target),
            ProgramEnumerator(problem, question.target).find_programs(32),
        )
        solved_count += any(
            buffer.add_if_correct(buffer.root.find_leaf_by_program(problem, program)) for program in programs
        )
    fraction, seconds = solved_count / len(question_set.train_questions), perf_counter() - start_time
    report.check_target("Search: training questions with a program", f"{fraction:.1%}", "80%", fraction >= 0.8)
    report.check_target("Search: time on one core", f"{seconds:.0f} s", "300 s", seconds <= 300)


def measure_development(report, question_set, model, directory):
    """Through the command line, from a file with no answers."""
    unlabeled_path = directory / "questions.tsv"
    lines = find_default_split_files(question_set.root_directory)[1].read_text("utf-8").splitlines()
    unlabeled_path.write_text("".join("\t".join(line.split("\t")[:3]) + "\n" for line in lines), "utf-8")
    output, seconds = run_command("table", "predict", unlabeled_path, "--data", question_set.root_directory)
    answers = {question_id: items for question_id, *items in (line.split("\t") for line in output.split("\n") if line)}
    correct = {
        question.id: question.target.accepts_prediction(answers[question.id]) for question in question_set.dev_questions
    }
    report.check_target(
        "Development accuracy",
        f"{statistics.mean(correct.values()):.1%}",
        "60%",
        statistics.mean(correct.values()) >= 0.6,
    )
    report.add_measurement(f"table predict on {len(correct):,} questions", f"{seconds:.0f} s")
    get_answerer = cache(lambda name: QuestionAnswerer(model, question_set.get_table(name)))
    predictions = [
        (question, get_answerer(question.table).answer_question(question.text))
        for question in question_set.dev_questions
    ]
    confident = [
        question.target.accepts_prediction(prediction.answer)
        for question, prediction in predictions
        if prediction.is_confident
    ]
    report.check_target(
        "Confident answers that are correct",
        f"{statistics.mean(confident):.1%}",
        "80%",
        statistics.mean(confident) >= 0.8,
    )
    fraction = len(confident) / len(predictions)
    report.check_target("Fraction of answers that are confident", f"{fraction:.1%}", "30%", fraction >= 0.3)


def ask_sheet_questions(model, split):
    """Yields each question's kind, whether its answer is correct, and whether it is confident."""
    get_answerer = cache(lambda name: QuestionAnswerer(model, read_table(SHEETS_DIRECTORY / name), name))
    with (SHEETS_DIRECTORY / f"{split}.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            prediction = get_answerer(row["context"]).answer_question(row["utterance"])
            yield (
                row["kind"],
                Target(row["targetValue"].split("|")).accepts_prediction(prediction.answer),
                prediction.is_confident,
            )


def measure_sheets(report, model):
    for split in ("dev", "test"):
        asked, correct, confident = Counter(), Counter(), []
        for kind, is_correct, is_confident in ask_sheet_questions(model, split):
            asked[kind] += 1
            correct[kind] += is_correct
            confident += [is_correct] * is_confident
        fraction = correct.total() / asked.total()
        report.check_target(
            f"Business sheets, {split}", f"{correct.total()} of {asked.total()}", "80%", fraction >= 0.8
        )
        report.add_measurement("  confident, and of those correct", f"{len(confident)}, {sum(confident)}")
        report.add_measurement("  by kind", ", ".join(f"{kind} {correct[kind]}/{asked[kind]}" for kind in asked))
    for split in ("dev", "test"):
        results = list(ask_sheet_questions(model, f"qualifiers-{split}"))
        confident = [is_correct for _, is_correct, is_confident in results if is_confident]
        report.add_measurement(
            f"Qualifiers, {split}: correct", f"{sum(is_correct for _, is_correct, _ in results)} of {len(results)}"
        )
        report.add_measurement("  confident, and of those correct", f"{len(confident)}, {sum(confident)}")


def measure_question_set(report, model, name, root, questions, accuracy_target, print_failures=False):
    get_answerer = cache(lambda table: QuestionAnswerer(model, read_table(root / table), Path(table).name))
    correct_count, confident = 0, []
    for question in questions:
        try:
            prediction = get_answerer(question.table).answer_question(question.text)
        except InputError as error:
            # A question for which the model finds no program counts as incorrect.
            is_correct, description = False, str(error)
        else:
            is_correct = question.target.accepts_prediction(prediction.answer)
            description = f"{prediction.confidence_label}: {' '.join(prediction.candidates[0].program.split())}"
            confident += [is_correct] * prediction.is_confident
        correct_count += is_correct
        if print_failures and not is_correct:
            print(f"{question.id}: {question.text}\n    {description}")
    for label, count, total, target in (
        (name, correct_count, len(questions), accuracy_target),
        ("  confident", len(confident), len(questions), 0.5),
        ("  confident and correct", sum(confident), len(confident), 0.95),
    ):
        fraction = count / max(total, 1)
        report.check_target(label, f"{count} of {total}, {fraction:.1%}", f"{target:.0%}", fraction >= target)


def measure_analysts(report, model):
    for half in ("calibration", "held_out"):
        questions = read_analyst_questions(half)
        measure_question_set(report, model, f"Analysts' questions, {half}", ANALYST_DIRECTORY, questions, 0.85)
    if SPIDER_DIRECTORY.is_dir():
        questions = split_by_database(read_spider_questions(SPIDER_DIRECTORY))[1]
        measure_question_set(report, model, "Spider, development databases", SPIDER_DIRECTORY, questions, 0.75)


def measure_blind_half(report, model, half, print_failures):
    questions = read_spider_questions(ANALYST_DIRECTORY, f"blind_{half}.jsonl")
    measure_question_set(report, model, f"Blind questions, {half}", ANALYST_DIRECTORY, questions, 0.85, print_failures)


def measure_speed(report, model, directory):
    for rows, width, limit in ((30, 20, 0.2), (100_000, 20, 1.0)):
        write_table(path := directory / f"{rows}.csv", rows, copies=width // 20)
        table, start_time = read_table(path), perf_counter()
        answerer = QuestionAnswerer(model, table)
        report.add_measurement(
            f"{rows:,} x {width}: reading it for a first question", f"{perf_counter() - start_time:.2f} s"
        )
        times = []
        for question in ORDER_QUESTIONS:
            start_time = perf_counter()
            answerer.answer_question(question)
            times.append(perf_counter() - start_time)
        latency = f"{statistics.median(times):.3f} s, worst {max(times):.3f}"
        report.check_target(f"{rows:,} x {width}: a warm question", latency, f"{limit} s", max(times) < limit)
        report.add_measurement(
            "  table ask, as a whole process", f"{run_command('table', 'ask', path, ORDER_QUESTIONS[0])[1]:.1f} s"
        )


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--model", type=Path, help="a model file or a run directory (default: the bundled model)")
    parser.add_argument("--failures", action="store_true", help="list the failures on the development halves")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    report, model, sections = BenchmarkReport(), ParserModel.from_path(arguments.model), arguments.sections or SECTIONS
    with tempfile.TemporaryDirectory() as directory:
        if "speed" in sections:
            measure_speed(report, model, Path(directory))
        if "analysts" in sections:
            measure_analysts(report, model)
        if "blind-development" in sections:
            measure_blind_half(report, model, "development", arguments.failures)
        if "blind-held-out" in sections:
            measure_blind_half(report, model, "held_out", print_failures=False)
        if "follow-ups-development" in sections:
            measure_follow_ups(report, model, "development", arguments.failures)
        if "follow-ups-held-out" in sections:
            measure_follow_ups(report, model, "held_out", print_failures=False)
        if "sheets" in sections:
            measure_sheets(report, model)
        if "wtq" in sections and SHARED.is_dir():
            question_set = QuestionSet.from_files(SHARED.parent, *find_default_split_files(SHARED.parent))
            measure_search(report, question_set)
            measure_development(report, question_set, model, Path(directory))
    report.exit_with_status()


if __name__ == "__main__":
    main()
