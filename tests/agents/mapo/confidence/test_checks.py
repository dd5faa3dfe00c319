"""The confidence checks on given programs, so that they do not depend on which program a model prefers."""

from functools import cache, partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.mapo.confidence.checks import UNSIGNED_DIFFERENCE, find_low_confidence_reasons
from agents.mapo.data.corpus import ExampleBuilder
from agents.mapo.inference.question_answering import QuestionAnswerer
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.parser import Candidate, ParseResult, compute_unaccounted_probabilities
from agents.mapo.synthesis.chains import ChainCall, convert_chain
from agents.mapo.synthesis.grammar import create_root_node
from engine.tables.language.functions import FUNCTIONS
from engine.tables.readers.loading import parse_table

STAFF = """Employee,Role,Shift,Age,MonthlyIncome,Hired,OverTime
Birch,Research Scientist,Sun,34,5200,2019-03-04,Yes
Alder,Research Director,Sat,51,9100,2012-07-19,No
Cedar,Research Scientist,Sun,34,4800,2022-01-10,No
Hazel,Manager,Sat,45,7300,2015-11-02,Yes
Maple,Manager,Sun,29,6100,2021-05-24,No
Rowan,Manager,Sun,45,6900,2017-09-13,No
"""
COUNT, TOTAL_INCOME = "count", "sum:monthlyincome-num"
BIRCH_MINUS_ALDER = "filter_=:employee-str:Birch; filter_=:employee-str:Alder; diff:monthlyincome-num"


@pytest.fixture(scope="module")
def list_reasons(bundled_model):
    get_builder = cache(
        partial(ExampleBuilder, parse_table(STAFF), bundled_model.text_encoder, bundled_model.vocabulary)
    )

    def list_reasons(question, steps, title="staff.csv"):
        """`steps` is "function:column:constant; ...", with each constant as the question spells it."""
        problem, inputs = example = get_builder(title).build_examples([question])[0]
        tokens, chain = [column.token for column in problem.table_index.columns], []
        constants = [problem.get_original_text(entity.word_mask) for entity in problem.entities]
        for index, step in enumerate(steps.split("; ")):
            name, column, constant = [*step.split(":"), None, None][:3]
            entity_index, column_index = constant and constants.index(constant), column and tokens.index(f"r.{column}")
            chain.append(ChainCall(FUNCTIONS[name], entity_index, column_index, "diff" in steps and index == 1))
        prefix = create_root_node(problem).find_leaf_by_program(problem, convert_chain(chain)).prefix
        candidate = Candidate(prefix.program, prefix.last_result.to_answer(problem.table_index.table), 1.0, 1.0)
        batch = QuestionBatch.from_inputs([inputs], bundled_model.ensemble[0].device)
        [unaccounted] = compute_unaccounted_probabilities(bundled_model.ensemble, batch, [problem], [prefix.program])
        return find_low_confidence_reasons(ParseResult(example, [candidate], [0.0] * len(problem.words), unaccounted))

    return list_reasons


@pytest.mark.parametrize(
    ("question", "steps"),
    [
        ("total MonthlyIncome", TOTAL_INCOME),
        ("most common age", "mode:age-num"),
        ("Who is the oldest?", "argmax:age-num; hop:employee-str"),
        ("Who joined most recently?", "argmax:hired-date; hop:employee-str"),
        ("Who is listed last?", "last; hop:employee-str"),
        ("How many workers are at least 45 years old?", "filter_>=:age-num:45; count"),
        ("How many employees are aged 45+?", "filter_>=:age-num:45; count"),
        ("How many employees are no older than 34?", "filter_<=:age-num:34; count"),
        ("How many employees are aged 30-45?", "filter_>=:age-num:30; filter_<=:age-num:45; count"),
        ("How many employees aren't managers?", "filter_!=:role-str:managers; count"),
        ("What is the difference in income between Birch and Alder?", BIRCH_MINUS_ALDER),
        ("List the distinct ages of managers", "filter_=:role-str:managers; hop:age-num"),
    ],
)
def test_program_that_accounts_for_every_word_passes_all_checks(list_reasons, question, steps):
    assert list_reasons(question, steps) == []


@pytest.mark.parametrize(
    ("question", "steps", "phrase"),
    [
        ("total income * 12", TOTAL_INCOME, "12"),
        ("total yearly income", TOTAL_INCOME, "yearly"),
        ("total income on sunday", TOTAL_INCOME, "sunday"),
        ("How many customers are there?", COUNT, "customers"),
        ("How many employees were hired by 2019?", "filter_=:hired-date:2019; count", "2019"),
        ("How many are managers or over 50?", "filter_=:role-str:managers; filter_>:age-num:50; count", "or"),
        ("most common age", "max:age-num", "common"),
        ("Who has the lowest income?", "argmax:monthlyincome-num; hop:employee-str", "lowest"),
        ("How many employees work overtime?", COUNT, "overtime"),
        ("How many employees were on time?", COUNT, "time"),
        ("How many veterans are there?", COUNT, "veterans"),
        ("How many employees are aged at least 45?", "filter_>:age-num:45; count", "45"),
        ("How many employees are aged 45+?", "filter_=:age-num:45; count", "45"),
        ("How many employees are not managers?", "filter_=:role-str:managers; count", "managers"),
    ],
)
def test_reason_names_the_unaccounted_word(list_reasons, question, steps, phrase):
    reasons = list_reasons(question, steps)
    assert any(f"“{phrase}" in reason for reason in reasons), reasons


@pytest.mark.parametrize(
    "question", ["How much more income does Birch have than Alder?", "How much did income fall from Birch to Alder?"]
)
def test_unsigned_difference_fails_a_check_where_the_sign_matters(list_reasons, question):
    assert UNSIGNED_DIFFERENCE in list_reasons(question, BIRCH_MINUS_ALDER)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("half of the total income", [19700]),
        ("total income * 12", [472800]),
        ("total income of research scientists", [10000]),
        ("Who is the runner-up in income?", ["Hazel"]),
        ("Who is the oldest?", ["Alder"]),
        ("How many employees were hired by 2019?", [4]),
        ("How many are managers or over 50?", [4]),
        ("How much less income does Birch have than Alder?", [3900]),
        ("incomes of the managers", [7300, 6100, 6900]),
    ],
)
def test_question_with_a_qualifier_is_answered_correctly(bundled_model, question, answer):
    prediction = QuestionAnswerer(bundled_model, parse_table(STAFF), "staff.csv").answer_question(question)
    assert prediction.answer == answer


def test_last_row_fails_a_check_if_the_dates_are_in_another_order(list_reasons):
    reasons = list_reasons("Who is the last employee?", "last; hop:employee-str")
    assert "The last row is used, but Hired is in another order." in reasons


def test_function_that_no_word_requests_fails_a_check(list_reasons):
    reasons = list_reasons("income of managers", "filter_=:role-str:managers; max:monthlyincome-num")
    assert "No word of the question asks for max." in reasons


def test_list_that_loses_repeats_fails_a_check(list_reasons):
    reasons = list_reasons("What are the ages of the managers?", "filter_=:role-str:managers; hop:age-num")
    assert reasons == ["Several rows have the same Age, and the program lists each value once."]


def test_flag_whose_header_adds_a_prefix_to_the_word_is_a_guess(bundled_model):
    table = parse_table("Patient,Readmitted\nAsh,1\nElm,0\nFir,0\n")
    prediction = QuestionAnswerer(bundled_model, table, "patients.csv").answer_question(
        "How many patients were admitted?"
    )
    assert "“admitted” is taken to mean that Readmitted is 1." in prediction.low_confidence_reasons


def test_table_title_accounts_for_its_subject(list_reasons):
    assert list_reasons("How many foresters are there?", COUNT, "foresters.csv") == []


@settings(max_examples=14)
@given(st.text("bfjkqvxz", min_size=4, max_size=12), st.integers(0, 6))
def test_unknown_word_fails_a_check_at_any_index(list_reasons, word, index):
    words = ["what", "is", "the", "total", "monthly", "income"]
    words.insert(index, word)
    assert any(word in reason for reason in list_reasons(" ".join(words), TOTAL_INCOME))
