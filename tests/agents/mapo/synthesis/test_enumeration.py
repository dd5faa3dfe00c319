import pytest

from agents.mapo.data.question_sets import load_bundled_questions
from agents.mapo.synthesis.enumeration import ProgramEnumerator
from agents.mapo.synthesis.grammar import create_root_node
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.synthesis.vocabulary import Vocabulary
from agents.mapo.text.table_index import TableIndex
from agents.mapo.training.memory_buffer import ProgramBuffer
from engine.tables.datasets.scoring import Target
from engine.tables.language.interpreter import run_program
from tests.agents.mapo.staff_table import STAFF


@pytest.mark.parametrize(
    ("question", "answer", "program"),
    [
        ("Who has the highest salary?", "A-3", "(argmax all_rows r.salary-num) (hop v0 r.id-str)"),
        ("What is the total salary in York?", "1900", '(filter_= all_rows ["york"] r.city-str) (sum v0 r.salary-num)'),
        (
            "What is the difference in salary between A-1 and A-2?",
            "300",
            '(filter_= all_rows ["a-1"] r.id-str) (filter_= all_rows ["a-2"] r.id-str) (diff v0 v1 r.salary-num)',
        ),
        (
            "How many have a higher salary than A-5?",
            "3",
            '(filter_= all_rows ["a-5"] r.id-str) (hop v0 r.salary-num) (filter_> all_rows v1 r.salary-num) (count v2)',
        ),
    ],
)
def test_intended_program_ranks_among_the_first(question, answer, program):
    problem = SynthesisProblem(STAFF, question, Vocabulary.from_language(is_paper_language=True))
    root, found = create_root_node(problem), ProgramEnumerator(problem, Target([answer])).find_programs(3)
    assert program in [
        problem.format_program(root.find_leaf_by_program(problem, each).prefix.program) for each in found
    ]


def test_search_finds_correct_programs_for_bundled_questions():
    questions, solved_count = load_bundled_questions(), 0
    table_indices = {
        name: TableIndex(questions.get_table(name))
        for name in {question.table for question in questions.train_questions}
    }
    for question in questions.train_questions:
        problem = SynthesisProblem(table_indices[question.table], question.text)
        buffer = ProgramBuffer(problem, 0, question.target)
        for program in ProgramEnumerator(problem, question.target).find_programs(3):
            if buffer.add_if_correct(leaf := buffer.root.find_leaf_by_program(problem, program)):
                assert question.target.accepts_prediction(
                    run_program(problem.table_index.table, problem.format_program(leaf.prefix.program)).get_answer()
                )
        solved_count += bool(buffer.leaves)
    assert solved_count >= 0.95 * len(questions.train_questions)
