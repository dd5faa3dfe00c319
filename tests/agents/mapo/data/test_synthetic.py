import re
from random import Random

import pytest

from agents.mapo.data.synthetic import generate_domain_questions, generate_table_questions, load_training_table
from agents.mapo.data.synthetic.domains import generate_schema, load_domains
from agents.mapo.data.synthetic.generation import load_families, sample_family_question
from agents.mapo.data.synthetic.inferred_schema import infer_schema
from agents.mapo.data.synthetic.programs import flatten_expression, parse_expression
from engine.tables.datasets.samples import SAMPLE_DIRECTORY
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table
from engine.tables.readers.loading import read_table


def load_sample(name):
    return read_table(SAMPLE_DIRECTORY / name)


@pytest.fixture(scope="module")
def schemas():
    return [generate_schema(index) for index in range(0, len(load_domains()), 3)]


def test_every_family_gives_a_fully_expanded_question(schemas):
    rng = Random(0)
    for name, family in load_families().items():
        sample = next(filter(None, (sample_family_question(schema, family, rng) for schema in 5 * schemas)), None)
        assert sample, name
        assert not re.search(r"[\[\]{}|~\ue000-\ue005]|<\w+>", sample[0])


def test_program_gives_the_expected_answer_on_the_reloaded_table():
    questions = generate_domain_questions(2, 6) + generate_table_questions(["orders.csv"], load_sample, 6)
    assert len(questions) == 18
    for question in questions:
        table = load_training_table(load_sample, question.table)
        assert question.target.accepts_prediction(run_program(table, question.program).get_answer())


def test_fewer_tables_give_a_prefix_of_the_questions():
    assert generate_domain_questions(1, 5) == generate_domain_questions(2, 5)[:5]


def test_filters_follow_the_order_of_the_question(schemas):
    family = {"program": parse_expression("(count R)"), "conditions": [0, 0, 1], "templates": "count {rows}"}
    rng, checked_count = Random(0), 0
    for text, program, _ in filter(None, (sample_family_question(schema, family, rng) for schema in 3 * schemas)):
        values = re.findall(r'\["([^"]{5,})"\]', program.lower())
        if len(values) == 2 and all(text.lower().count(value) == 1 for value in values):
            assert text.lower().index(values[0]) < text.lower().index(values[1])
            checked_count += 1
    assert checked_count


def test_flatten_expression_shares_equal_subexpressions():
    expression = parse_expression("(argmax (count (group all_rows r.a-str)) (count (group all_rows r.a-str)))")
    assert flatten_expression(expression) == "(group all_rows r.a-str) (count v0) (argmax v1 v1)"


def test_program_that_the_interpreter_rejects_gives_no_question():
    table = Table.from_rows(["Height (ft)", "Length (mi)"], [["10", "3"], ["20", "5"], ["30", "4"]])
    family = {"program": parse_expression("(sum R (subtract M N))"), "templates": "total {m} minus {n}"}
    assert sample_family_question(infer_schema(table, "bridges.csv"), family, Random(0)) is None
