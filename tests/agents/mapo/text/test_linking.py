"""Links from words to headers and to cells that are spelled differently."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.mapo.data.corpus import ExampleBuilder
from agents.mapo.synthesis.alignment import find_program_leaf
from agents.mapo.synthesis.grammar import create_root_node
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.identifiers import split_compounds
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.user_links import UserLink
from engine.tables.model.table import Table
from engine.tables.readers.loading import parse_table

GUESTS = parse_table(
    "Guest,Gender,Day,Smoker,State,MonthlyIncome,Meal\n"
    + "Ash,F,Sun,Yes,IN,5200,Dinner\nElm,M,Sat,No,TX,9100,Lunch\n" * 3
)
MEMBERS = parse_table(
    "age,joined,wait_min,attendance,savings,major,hobbies\n"
    "44,1994-08-02,150,0.8,900000,Comp Sci,['chess']\n"
    "50,2001-01-15,45,0.4,20000,Comp Sci,\"['golf', 'chess']\"\n"
    "31,1988-03-09,10,0.1,5000,History,['golf']\n"
)


@pytest.fixture(scope="module")
def build_problem(bundled_model):
    get_builder = cache(lambda table: ExampleBuilder(table, bundled_model.text_encoder, bundled_model.vocabulary))

    def build_problem(question, table=GUESTS, links=()):
        builder = get_builder(table)
        builder.links = links
        return builder.build_examples([question])[0].problem

    return build_problem


def list_cell_links(problem):
    return {
        (problem.get_original_text(entity.word_mask), *mention.full_matches)
        for entity in problem.entities
        for mention in entity.mentions
    }


def link_header(header, question):
    return SynthesisProblem(TableIndex(Table.from_rows([header], [["1"]])), question).header_links[0]


@pytest.mark.parametrize(
    ("header", "question"),
    [
        ("MonthlyIncome", "total MonthlyIncome"),
        ("MonthlyIncome", "total monthly income"),
        ("monthly_income", "total MonthlyIncome"),
        ("clubname", "list the club names"),
        ("StuID", "list stu ids"),
        ("id", "list the ids"),
    ],
)
def test_header_matches_however_its_words_are_divided(header, question):
    assert link_header(header, question).fraction == 1


@pytest.mark.parametrize(
    ("header", "question", "mask"),
    [("temp", "mean temperature", 0b10), ("mpg", "mean miles per gallon", 0b1110), ("yrs", "mean years", 0b10)],
)
def test_abbreviated_header_links_to_its_words(header, question, mask):
    assert link_header(header, question).abbreviation_mask == mask


@given(st.text("abelnost _", max_size=30))
def test_splitting_compounds_only_inserts_spaces(text):
    get_rank = {"tons": 1, "sale": 2, "base": 3, "ten": 4}.get
    assert split_compounds(text, get_rank).replace(" ", "") == text.replace(" ", "")


def test_compound_is_split_into_known_words():
    assert split_compounds("poptotal bodywt", {"pop": 1, "total": 2, "body": 3}.get) == "pop total body wt"


@pytest.mark.parametrize(
    ("question", "link"),
    [
        ("guests on Sunday", ("Sunday", "sun")),
        ("guests at the weekend", ("weekend", "sun", "sat")),
        ("guests in Texas", ("Texas", "tx")),
        ("guests in Indiana", ("Indiana", "in")),
        ("guests who came for supper", ("supper", "dinner")),
        ("guests who smoke", ("smoke", "yes")),
        ("guests who do not smoke", ("smoke", "no")),
    ],
)
def test_word_gives_a_candidate_for_its_coded_cell(build_problem, question, link):
    assert link in list_cell_links(build_problem(question))


def test_plural_of_a_cell_of_several_words_is_one_mention():
    table = parse_table("Role\nResearch Scientist\nResearch Director\n")
    problem = SynthesisProblem(TableIndex(table), "count Research Scientists")
    assert list_cell_links(problem) == {("Research Scientists", "research scientist")}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("60 and over", ">="),
        ("not over 60", "<="),
        ("older than 60", ">"),
        (">= 60", ">="),
        ("<$60", "<"),
        ("60+", ">="),
        ("!= 60", "!="),
    ],
)
def test_comparison_is_the_cue_of_its_number(text, name):
    assert SynthesisProblem(TableIndex(GUESTS), f"income {text}").entities[-1].cued_filter.name == f"filter_{name}"


@pytest.mark.parametrize(
    ("question", "program"),
    [
        ("members in their forties", "(filter_>= all_rows [40] r.age-num) (filter_< v0 [50] r.age-num)"),
        ("joined in the 90s", "(filter_>= all_rows [1990] r.joined-date) (filter_< v0 [2000] r.joined-date)"),
        (
            "joined in Q3 1994",
            "(filter_>= all_rows [1994-07-xx] r.joined-date) (filter_<= v0 [1994-09-xx] r.joined-date)",
        ),
        ("waited over 2 hours", "(filter_> all_rows [120] r.wait_min-num)"),
        ("waited over half an hour", "(filter_> all_rows [30] r.wait_min-num)"),
        ("attendance over 50%", "(filter_> all_rows [0.5] r.attendance-num)"),
        ("savings over half a million", "(filter_> all_rows [500000] r.savings-num)"),
        ("any member of age 99", "(filter_= all_rows [99] r.age-num) (any v0)"),
        ("computer science majors", '(filter_= all_rows ["comp sci"] r.major-str)'),
        ("members who like chess", '(filter_in all_rows ["chess"] r.hobbies-str)'),
    ],
)
def test_question_gives_the_constants_of_its_program(build_problem, question, program):
    problem = build_problem(question, MEMBERS)
    assert (
        problem.format_program(find_program_leaf(create_root_node(problem), problem, program).prefix.program) == program
    )


def test_user_link_makes_a_phrase_mention_a_cell(build_problem):
    assert ("regulars", "elm") in list_cell_links(
        build_problem("count regulars", links=[UserLink("regular", 0, "Elm")])
    )


def test_user_link_makes_a_phrase_name_a_column(build_problem):
    assert build_problem("total dough", links=[UserLink("dough", 5)]).header_links[5][:2] == (0b10, 1)


def test_wide_table_is_reduced_to_columns_that_include_the_named_one(build_problem):
    table = Table.from_rows([f"metric_{index}" for index in range(160)], [["1"] * 160])
    indices = build_problem("total of metric 150", table).table_index.source_indices
    assert 150 in indices
    assert len(indices) <= 24
