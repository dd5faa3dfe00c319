import pytest

from agents.mapo.inference.question_answering import QuestionAnswerer
from engine.tables.readers.loading import parse_table

RACE = "Runner,Time,Born\nUma,1:02.35,14/03/45\nVic,59.80,21/07/62\nWes,1:05.00,30/11/58\n"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who was the slowest?", ["Wes"]),
        ("Who was faster than 1:02.5?", ["Uma", "Vic"]),
        ("Who is the youngest?", ["Vic"]),
    ],
)
def test_answer_takes_only_the_requested_extreme(bundled_model, question, expected):
    assert QuestionAnswerer(bundled_model, parse_table(RACE)).answer_question(question).answer == expected
