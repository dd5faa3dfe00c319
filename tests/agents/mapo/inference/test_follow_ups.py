"""Follow-up questions, which edit the previous program."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import api
from agents.mapo.inference.follow_ups.answering import PREVIOUS_GUESS_REASON, PreviousAnswer, answer_follow_up
from agents.mapo.inference.question_answering import Prediction, ProgramCandidate
from engine.errors import InputError
from engine.tables.model.table import Table

SALES_CSV = """Seller,Sex,Region,Date,Amount,UnitCount
Ada,Female,North,2019-03-02,10,1
Ben,Male,North,2019-04-09,20,5
Cy,Male,South,2019-03-20,40,2
Di,Female,South,2020-03-11,80,9
Eve,Female,North,2020-04-15,160,4
Flo,Female,New East,2020-05-01,320,3
"""
HEADER, *ROWS = (line.split(",") for line in SALES_CSV.splitlines())
TABLE = Table.from_rows(HEADER, ROWS)
TOTAL = "(sum all_rows r.amount-num)"
TOTAL_IN_2019 = "(filter_= all_rows [2019] r.date-date) (sum v0 r.amount-num)"
TOTAL_IN_NORTH = '(filter_= all_rows ["North"] r.region-str) (sum v0 r.amount-num)'
TOTAL_IN_MARCH_2019 = "(filter_= all_rows [2019-03-xx] r.date-date) (sum v0 r.amount-num)"
TOTAL_BY_YEAR = "(year r.date-date) (group all_rows v0) (sum v1 r.amount-num)"
NORTH_PERCENTAGE = '(filter_= all_rows ["North"] r.region-str) (share all_rows v0)'
COUNT_OVER_30 = "(filter_> all_rows [30] r.amount-num) (count v0)"
COUNT_IN_RANGE = "(filter_>= all_rows [20] r.amount-num) (filter_<= v0 [40] r.amount-num) (count v1)"
ABOVE_AVERAGE = "(average all_rows r.amount-num) (filter_> all_rows v0 r.amount-num) (select v1 r.seller-str)"
BEST_SELLER = "(argmax all_rows r.amount-num) (hop v0 r.seller-str)"
TOP_TWO_SELLERS = "(top all_rows [2] r.amount-num) (select v0 r.seller-str)"
NORTH_MINUS_SOUTH = (
    '(filter_= all_rows ["North"] r.region-str) (first v0) (filter_= all_rows ["South"] r.region-str) (first v2) '
    "(diff v1 v3 r.amount-num)"
)


def link_women(question):
    """Stands in for a model that links only "women"."""
    program = '(filter_= all_rows ["female"] r.sex-str) (count v0)' if "women" in question else "(count all_rows)"
    return Prediction(question, [ProgramCandidate(program, [], 0.5, [])], 0.5, True, [], [])


def ask_follow_up(program, question, **options):
    return answer_follow_up(TABLE, question, PreviousAnswer(program, **options), link_women)


@pytest.mark.parametrize(
    ("program", "question", "expected"),
    [
        (TOTAL_IN_2019, "and in 2020?", [560]),
        (TOTAL_IN_NORTH, "And in 2020?", [160]),
        (TOTAL_IN_NORTH, "what about new east?", [320]),
        (TOTAL_IN_NORTH, "and South or New East", [440]),
        (TOTAL_IN_2019, "for males", [60]),
        (TOTAL_IN_2019, "what about women?", [10]),
        (TOTAL_IN_2019, "for women", [10]),
        (TOTAL_IN_2019, "and in March?", [50]),
        (TOTAL_IN_2019, "and in April 2020?", [160]),
        (TOTAL_IN_MARCH_2019, "and in 2020?", [80]),
        (TOTAL, "excluding North", [440]),
        (TOTAL, "and with unit count over 4?", [100]),
        (COUNT_OVER_30, "and 100?", [2]),
        (COUNT_OVER_30, "what about under 30?", [2]),
        (COUNT_OVER_30, "and in 2019?", [1]),
        (COUNT_OVER_30, "what about sellers in March?", [2]),
        (COUNT_IN_RANGE, "and over 30?", [4]),
        (TOTAL_IN_NORTH, "South?", [120]),
        (TOTAL_IN_NORTH, "same for South", [120]),
        (TOTAL_IN_NORTH, "and overall?", [630]),
        (TOTAL_IN_NORTH, "and the rest?", [440]),
        (TOTAL_IN_2019, "and the following year?", [560]),
        (TOTAL_IN_MARCH_2019, "the month after", [20]),
        (TOTAL, "only where sex is male", [60]),
        (TOTAL, "on Saturdays", [10]),
        (TOTAL, "from 2019-04-01 to 2020-03-31", [100]),
        (TOTAL, "on 9 April 2019", [20]),
        (COUNT_OVER_30, "and between 15 and 80?", [3]),
        (COUNT_OVER_30, "what about 0.16k or more?", [2]),
        (COUNT_OVER_30, "how many of those are under 100?", [2]),
        (TOTAL_BY_YEAR, "only over 100", [[2020, 560]]),
    ],
)
def test_follow_up_replaces_or_adds_filter(program, question, expected):
    prediction = ask_follow_up(program, question)
    assert (prediction.answer, prediction.is_confident) == (expected, True)


@pytest.mark.parametrize(
    ("program", "question", "expected"),
    [
        (TOTAL, "and the average?", [105]),
        (TOTAL_IN_NORTH, "and how many?", [3]),
        (TOTAL, "and the highest for women?", [320]),
        (COUNT_OVER_30, "and the total UnitCount?", [18]),
        (TOTAL, "and unit count?", [24]),
        (ABOVE_AVERAGE, "and how many?", [2]),
        (ABOVE_AVERAGE, "and the median?", ["Di", "Eve", "Flo"]),
        (BEST_SELLER, "and the lowest?", ["Ada"]),
        (BEST_SELLER, "by unit count?", ["Di"]),
        (TOTAL_IN_2019, "and the median?", [20]),
        (TOTAL_IN_2019, "by region?", [["North", 30], ["South", 40]]),
        (TOTAL_IN_NORTH, "by region?", [["New East", 320], ["North", 190], ["South", 120]]),
        (TOTAL_IN_NORTH, "per year", [[2019, 30], [2020, 160]]),
        (TOTAL_BY_YEAR, "and by sex?", [["Female", 570], ["Male", 60]]),
        (TOTAL_BY_YEAR, "what about women?", [[2019, 10], [2020, 560]]),
        (TOTAL_BY_YEAR, "only the top 1", [[2020, 560]]),
        (NORTH_PERCENTAGE, "by sex?", [["Female", 50], ["Male", 50]]),
        (BEST_SELLER, "and the top three?", ["Flo", "Eve", "Di"]),
        (BEST_SELLER, "and their unit count?", [3]),
        (BEST_SELLER, "and the second highest?", ["Eve"]),
        (TOP_TWO_SELLERS, "make it 3", ["Flo", "Eve", "Di"]),
        (TOP_TWO_SELLERS, "how many of them are in North?", [1]),
        (TOP_TWO_SELLERS, "which of those has the highest unit count?", ["Eve"]),
        (TOP_TWO_SELLERS, "sort by seller", ["Eve", "Flo"]),
        (COUNT_OVER_30, "which ones?", ["Cy", "Di", "Eve", "Flo"]),
        (COUNT_OVER_30, "what percent of those are male?", [25]),
        (COUNT_IN_RANGE, "what's their average unit count?", [3.5]),
        (TOTAL_IN_2019, "median?", [20]),
        (TOTAL_BY_YEAR, "which is lowest?", [2019]),
        (TOTAL_BY_YEAR, "largest first", [[2020, 560], [2019, 70]]),
        ("(group all_rows r.date-num) (count v0)", "as a percentage", [[2019, 50], [2020, 50]]),
        ("(mode all_rows r.region-str)", "and the least common?", ["New East"]),
    ],
)
def test_follow_up_changes_result(program, question, expected):
    assert ask_follow_up(program, question).answer == expected


@pytest.mark.parametrize(
    "question",
    [
        "Total amount in 2020?",
        "In 2020, how many sales?",
        "for each region total amount",
        "And who sold most?",
        "and",
        "median amount",
        "amount by region",
        "Who has the highest amount?",
        "Which region is the most common?",
        "List the regions",
        "How many days did it snow?",
        "Is it true that Ada sold most?",
        "Which seller is top, and what is their amount?",
        "amount over 30",
    ],
)
def test_complete_question_is_not_follow_up(question):
    assert ask_follow_up(TOTAL_IN_NORTH, question) is None


@pytest.mark.parametrize(
    ("program", "question", "message"),
    [
        (NORTH_MINUS_SOUTH, "and New East?", "several values"),
        (TOTAL_IN_NORTH, "what about Narnia?", "Narnia"),
        ("(count all_rows)", "and the average?", "no column"),
        ("(count", "and in 2020?", "previous program"),
    ],
)
def test_follow_up_that_does_not_fit_names_cause(program, question, message):
    with pytest.raises(InputError, match=message):
        ask_follow_up(program, question)


def test_follow_up_selects_column_by_year_in_header():
    table = Table.from_rows(["Town", "Size 2019", "Size 2020"], [["Ajax", "1", "2"], ["Brock", "3", "4"]])
    previous = PreviousAnswer("(sum all_rows r.size_2019-num)")
    assert answer_follow_up(table, "and in 2020?", previous, link_women).answer == [6]


def test_adjective_that_implies_column_gives_guess():
    prediction = ask_follow_up(BEST_SELLER, "and the cheapest?")
    assert (prediction.answer, prediction.is_confident) == (["Ada"], False)


def test_follow_up_of_guess_is_guess():
    assert ask_follow_up(TOTAL, "and in 2020?", is_confident=False).low_confidence_reasons == [PREVIOUS_GUESS_REASON]


@settings(max_examples=60)
@given(
    st.sampled_from([TOTAL_IN_2019, TOTAL_BY_YEAR, COUNT_IN_RANGE, BEST_SELLER, NORTH_MINUS_SOUTH]),
    st.lists(
        st.sampled_from(
            [
                "by",
                "top",
                "3",
                "sort",
                "second",
                "percent",
                "amount",
                "North",
                "over",
                "in",
                "2020",
                "May",
                "month",
                "mean",
                "not",
                "x",
            ]
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_any_follow_up_uses_its_cell_or_raises_input_error(program, words):
    with suppress(InputError):
        prediction = ask_follow_up(program, f"and South {' '.join(words)}?")
        # A draft that dropped the filter would silently ignore part of the question.
        assert '"south"' in prediction.candidates[0].program or not prediction.is_confident


def test_ask_table_links_follow_up_with_model(bundled_model, monkeypatch, tmp_path):
    monkeypatch.setattr("agents.mapo.cli._load_model", lambda *_: bundled_model)
    (path := tmp_path / "sales.csv").write_text(SALES_CSV)
    previous = api.ask_table(path, "What is the total amount in the North region?")
    assert api.ask_table(path, "what about women?", previous=previous)["answer"] == [170]
