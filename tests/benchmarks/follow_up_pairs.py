"""The part of the questions benchmark that asks a question and then a follow-up."""

from functools import cache
from itertools import batched
from pathlib import Path

from agents.mapo.inference.follow_ups.answering import PreviousAnswer, answer_follow_up
from agents.mapo.inference.question_answering import QuestionAnswerer
from engine.errors import InputError
from engine.tables.datasets.spider import ANALYST_DIRECTORY, read_spider_questions
from engine.tables.readers.loading import read_table


def measure_follow_ups(report, model, half, print_failures):
    get_answerer = cache(lambda name: QuestionAnswerer(model, read_table(ANALYST_DIRECTORY / name), Path(name).name))
    results, results_after_correct, confident_results = [], [], []
    for question, follow_up in batched(
        read_spider_questions(ANALYST_DIRECTORY, f"follow_ups_{half}.jsonl"), 2, strict=True
    ):
        answerer = get_answerer(question.table)
        first = answerer.answer_question(question.text)
        previous = PreviousAnswer(first.candidates[0].program, first.probability, first.is_confident)
        try:
            second = answer_follow_up(answerer.table, follow_up.text, previous, answerer.answer_question)
            second = second or answerer.answer_question(follow_up.text)
        except InputError as error:
            is_correct, description = False, str(error)
        else:
            is_correct = follow_up.target.accepts_prediction(second.answer)
            description = f"{second.confidence_label}: {second.candidates[0].program}"
            confident_results += [is_correct] * second.is_confident
        results.append(is_correct)
        results_after_correct += [is_correct] * question.target.accepts_prediction(first.answer)
        if print_failures and not is_correct:
            print(f"{question.text}\n    {previous.program}\n  {follow_up.text}\n    {description}")
    for label, outcomes in (
        (f"Follow-ups, {half}: correct", results),
        ("  of those after a correct answer", results_after_correct),
        ("  of those that are confident", confident_results),
    ):
        report.add_measurement(label, f"{sum(outcomes)} of {len(outcomes)}")
