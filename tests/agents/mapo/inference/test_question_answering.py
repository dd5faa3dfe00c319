"""The bundled model, on a table that it was not trained on."""

import pytest

from agents.mapo.inference.question_answering import QuestionAnswerer
from engine.errors import InputError
from engine.tables.language.interpreter import run_program
from engine.tables.model.row_sets import to_indices
from engine.tables.readers.loading import parse_table

SALES = """Shop,Region,Gender,Opened,Units,Sales
Oslo,North,Female,12 March 2015,40,"$1,200"
Bergen,North,Male,3 May 2018,25,$900
Málaga,South,Female,24 June 2020,60,"$2,500"
New York,West,Male,9 July 2021,10,$300
York,North,Female,1 August 2022,55,"$1,700"
Porto,South,Female,30 January 2012,5,$100
Total,,,,195,"$6,700"
"""


@pytest.fixture(scope="module")
def answer_question(bundled_model):
    return QuestionAnswerer(bundled_model, parse_table(SALES)).answer_question


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which shop has the highest sales?", ["Málaga"]),
        ("What are the total sales?", [6700]),
        ("what is the total of units in the north", [120]),
        ("How many shops are male?", [2]),
        ("How many shops opened after 2018?", [3]),
        ("What is the difference in units between Oslo and Bergen?", [15]),
        ("Which region is York in?", ["North"]),
    ],
)
def test_simple_question_is_answered_with_confidence(answer_question, question, answer):
    prediction = answer_question(question)
    assert (prediction.answer, prediction.is_confident) == (answer, True)
    assert prediction.low_confidence_reasons == prediction.unmatched_names == []


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What are the total sales by region?", [["North", 3800], ["South", 2600], ["West", 300]]),
        ("How many shops are in each region?", [["North", 3], ["South", 2], ["West", 1]]),
        ("Which region has the highest total sales?", ["North"]),
        ("How many different regions are there?", [3]),
        ("What is the median of sales?", [1050]),
        ("What percentage of shops are in the North?", [50]),
        ("Is Oslo in the North?", [True]),
        ("Which shop has the second highest sales?", ["York"]),
        ("How much more sales did Bergen have than Oslo?", [-300]),
        ("half of the total sales", [3350]),
        ("Which shop is the runner-up in sales?", ["York"]),
    ],
)
def test_question_beyond_the_paper_functions_is_answered(answer_question, question, answer):
    assert answer_question(question).answer == answer


def test_answer_probability_is_part_of_the_candidates_total(answer_question):
    prediction = answer_question("What are the total units in the South?")
    assert 0 < prediction.probability <= sum(candidate.probability for candidate in prediction.candidates) <= 1.0001


def test_every_candidate_gives_its_answer_in_the_interpreter(answer_question):
    candidates, table = answer_question("What are the total units in the South?").candidates, parse_table(SALES)
    assert len(candidates) > 1
    assert all(run_program(table, candidate.program).get_answer() == candidate.answer for candidate in candidates)


def test_beam_tree_has_a_leaf_for_every_candidate(answer_question):
    prediction = answer_question("What are the total units in the South?")
    leaves = {node.program: node.probability for node in prediction.beam if node.is_complete}
    assert all(leaves[candidate.program] == candidate.probability for candidate in prediction.candidates)
    assert all(node.probability <= prediction.beam[node.parent_index].probability for node in prediction.beam[1:])


def test_words_link_to_headers_and_cells(answer_question):
    question = "What are the total units in the South?"
    prediction = answer_question(question)
    links = {
        question[start:end]: (index, to_indices(rows).tolist())
        for start, end, index, rows in prediction.candidates[0].links
    }
    assert links == {"units": (4, []), "South": (1, [2, 5])}


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("What are the sales of Narnia?", "Narnia"),
        ("how many units did madrid sell?", "madrid"),
        ("What are the sales of New Jersey?", "New Jersey"),
        ("How many shops are in the East?", "East"),
        ("What are the sales of Bergamo?", "Bergamo"),
        ("How many shops opened in 1999?", "1999"),
    ],
)
def test_unmatched_name_is_reported(answer_question, question, name):
    prediction = answer_question(question)
    assert (prediction.unmatched_names, prediction.is_confident) == ([name], False)


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("What is the total profit?", "names the column"),
        ("Welcher Shop hat die meisten Sales?", "English"),
        ("¿Cuál es el total de Sales?", "English"),
        ("Salesが一番高いのは?", "English"),
    ],
)
def test_unsupported_question_is_not_confident(answer_question, question, reason):
    prediction = answer_question(question)
    assert not prediction.is_confident
    assert any(reason in text for text in prediction.low_confidence_reasons), prediction.low_confidence_reasons


@pytest.mark.parametrize(
    ("question", "word"), [("total sales of the flagship shops", "flagship"), ("total yearly sales", "yearly")]
)
def test_answer_that_ignores_a_word_is_not_confident(answer_question, question, word):
    prediction = answer_question(question)
    assert not prediction.is_confident
    assert any(f"“{word}" in reason for reason in prediction.low_confidence_reasons), prediction.low_confidence_reasons


@pytest.mark.parametrize(
    ("question", "cause"), [(" ?! ", "no words"), ("a " * 200, "120 words"), ("a" * 5000, "1,000")]
)
def test_invalid_question_is_rejected(answer_question, question, cause):
    with pytest.raises(InputError, match=cause):
        answer_question(question)
