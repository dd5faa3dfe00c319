import pytest

from agents.mapo.synthesis.problem import SynthesisProblem
from engine.tables.language.syntax import format_constant
from tests.agents.mapo.staff_table import STAFF


def list_filters(question):
    """By (function, constant, column), the ids of the rows that pass."""
    return {
        (function.name, format_constant(column_filter.value), STAFF.columns[column].token): [
            STAFF.table.get_row(row)[0] for row in range(5) if column_filter.matching_rows >> row & 1
        ]
        for entity in SynthesisProblem(STAFF, question).entities
        for function, by_column in entity.filters.items()
        for column, column_filter in by_column.items()
    }


@pytest.mark.parametrize(
    ("question", "expected_filter", "rows"),
    [
        ("How many males?", ("filter_=", '["male"]', "r.gender-str"), ["A-1", "A-4"]),
        ("Who is in malaga?", ("filter_=", '["malaga"]', "r.city-str"), ["A-4"]),
        ("Who is in St Louis?", ("filter_=", '["st. louis"]', "r.city-str"), ["A-3"]),
        ("Who came after 1990?", ("filter_>", "[1990]", "r.hired-date"), ["A-3", "A-4", "A-5"]),
        ("Who came on July 8, 1990?", ("filter_=", "[1990-07-08]", "r.hired-date"), ["A-2"]),
        ("Who earns over $1.2k?", ("filter_>", "[1200]", "r.salary-num"), ["A-3"]),
        ("Who earns at least one thousand?", ("filter_>=", "[1000]", "r.salary-num"), ["A-1", "A-3"]),
        ("Who earns -40?", ("filter_=", "[-40]", "r.salary-num"), ["A-4"]),
        ("Does A-2 or A-3 earn more?", ("filter_=", '["a-2" "a-3"]', "r.id-str"), ["A-2", "A-3"]),
        ("How many wins?", ("filter_in", '["w"]', "r.result-str"), ["A-1", "A-3", "A-5"]),
    ],
)
def test_question_yields_filter_with_its_constant(question, expected_filter, rows):
    assert list_filters(question).get(expected_filter) == rows


@pytest.mark.parametrize(
    ("question", "rows"), [("How many are male?", ["A-1", "A-4"]), ("Who is in York?", ["A-1", "A-5"])]
)
def test_whole_cell_match_excludes_substring_matches(question, rows):
    assert [row_ids for (name, *_), row_ids in list_filters(question).items() if "!" not in name] == [rows]
