import pytest

from agents.mapo.confidence.ties import check_ties
from engine.tables.language.interpreter import run_program
from engine.tables.readers.loading import parse_table

SCORES = parse_table("name,score\nAsh,9\nElm,7\nFir,7\nOak,2\nYew,2\n")


@pytest.mark.parametrize(
    ("program", "is_tied"),
    [
        ("(argmax all_rows r.score-num) (hop v0 r.name-str)", False),
        ("(argmin all_rows r.score-num) (hop v0 r.name-str)", True),
        ("(argmin all_rows r.score-num) (count v0)", False),
        ("(top all_rows [2] r.score-num) (select v0 r.name-str)", True),
        ("(top all_rows [2] r.score-num) (select v0 r.score-num)", False),
        ("(top all_rows [3] r.score-num) (select v0 r.name-str)", False),
        ("(bottom all_rows [1] r.score-num) (select v0 r.name-str)", True),
        ("(sort_desc all_rows r.score-num) (nth v0 [3]) (select v1 r.name-str)", True),
        ("(sort_desc all_rows r.score-num) (nth v0 [9]) (select v1 r.name-str)", False),
        ("(group all_rows r.score-num) (count v0) (top v1 [1] v1) (select v2 r.score-num)", True),
    ],
)
def test_tie_is_reported_only_if_the_answer_depends_on_it(program, is_tied):
    assert bool(list(check_ties(run_program(SCORES, program)))) == is_tied
