import pytest

from agents.mapo.synthesis.alignment import find_program_leaf
from agents.mapo.synthesis.grammar import create_root_node
from agents.mapo.synthesis.problem import SynthesisProblem
from tests.agents.mapo.staff_table import STAFF


def align_program(question, text):
    problem = SynthesisProblem(STAFF, question)
    leaf = find_program_leaf(create_root_node(problem), problem, text)
    return leaf and problem.format_program(leaf.prefix.program)


@pytest.mark.parametrize(
    ("question", "program"),
    [
        (
            "cities with duplicates",
            "(group all_rows r.city-str) (count v0) (filter_> v1 [1] v1) (select v2 r.city-str)",
        ),
        ("2 best paid", "(top all_rows [2] r.salary-num) (select v0 r.id-str r.salary-num)"),
        ("share in York", '(filter_= all_rows ["york"] r.city-str) (share all_rows v0)'),
        ("pay range", "(min all_rows r.salary-num) (max all_rows r.salary-num) (combine v0 v1)"),
        ("Is the mean above 900?", "(average all_rows r.salary-num) (is_> v0 [900])"),
    ],
)
def test_program_with_new_functions_is_in_the_grammar(question, program):
    assert align_program(question, program) == program


def test_filter_is_replaced_by_one_that_keeps_the_same_rows():
    program = align_program("How many women?", '(filter_!= all_rows ["Male"] r.gender-str) (count v0)')
    assert program == '(filter_= all_rows ["female"] r.gender-str) (count v0)'


@pytest.mark.parametrize("program", ["(filter_> all_rows [950] r.salary-num) (count v0)", "(count", "(count v3)"])
def test_program_that_the_question_cannot_give_has_no_leaf(program):
    assert align_program("How many are well paid?", program) is None
