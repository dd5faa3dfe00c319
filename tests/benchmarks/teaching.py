"""Teaching: each wrongly answered question of Spider's development part is corrected with its SQL's program.

Spider words many queries twice, which gives the paraphrases. Each correction is undone before the next.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from time import process_time

from agents.mapo.inference.model import ParserModel
from agents.mapo.teaching.corrections import CorrectionStore, ProgramCorrection
from agents.mapo.teaching.taught_answerer import TaughtAnswerer
from engine.errors import InputError
from engine.tables.datasets.spider import read_spider_questions, split_by_database
from engine.tables.datasets.sql_conversion import convert_sql
from engine.tables.language.interpreter import run_program
from engine.tables.readers.loading import read_table
from tests.benchmarks.common import BenchmarkReport
from tests.benchmarks.questions import SPIDER_DIRECTORY

# For each table.
MAX_CORRECTION_COUNT = 2


def is_answered_correctly(answerer, question):
    try:
        return question.target.accepts_prediction(answerer.answer_question(question.text).answer)
    except InputError:
        return False


def measure_table(answerer, store, questions, counts, times):
    was_correct = {question: is_answered_correctly(answerer, question) for question in questions}
    sql_counts, programs = Counter(question.sql for question in questions), {}
    for question in sorted(questions, key=lambda question: -sql_counts[question.sql]):
        for program in () if was_correct[question] else convert_sql(question.sql, answerer.table):
            if question.target.accepts_prediction(run_program(answerer.table, program).get_answer()):
                programs.setdefault(question.sql, (question, program))
    for taught, program in list(programs.values())[:MAX_CORRECTION_COUNT]:
        start_time = process_time()
        correction = store.add_correction(answerer.table, answerer.title, ProgramCorrection(taught.text, program))
        answerer.apply_corrections()
        times.append(process_time() - start_time)
        for question in questions:
            kind = "taught" if question is taught else "paraphrase" if question.sql == taught.sql else "other"
            counts[kind].update(asked=1, before=was_correct[question], after=is_answered_correctly(answerer, question))
        store.remove_correction(correction.id)


def main():
    report, model = BenchmarkReport(), ParserModel.from_path(*map(Path, sys.argv[1:]))
    questions_by_table, counts, times = defaultdict(list), defaultdict(Counter), []
    for question in split_by_database(read_spider_questions(SPIDER_DIRECTORY))[1]:
        questions_by_table[question.table].append(question)
    with tempfile.TemporaryDirectory() as directory:
        store = CorrectionStore(Path(directory))
        for name, questions in questions_by_table.items():
            answerer = TaughtAnswerer(model, read_table(SPIDER_DIRECTORY / name), Path(name).stem, store)
            measure_table(answerer, store, questions, counts, times)
    for kind, count in counts.items():
        report.add_measurement(
            f"Correct, {kind}", f"{count['before']} before, {count['after']} after, of {count['asked']}"
        )
    loss = 100 * (counts["other"]["before"] - counts["other"]["after"]) / counts["other"]["asked"]
    report.check_target("Loss on the table's other questions", f"{loss:.2f} points", "0.5", loss < 0.5)
    report.check_target("Slowest update, CPU time", f"{max(times):.1f} s", "5 s", max(times) < 5)
    report.exit_with_status()


if __name__ == "__main__":
    main()
