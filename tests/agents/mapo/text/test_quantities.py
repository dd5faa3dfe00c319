import pytest

from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.text.table_index import TableIndex
from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.interpreter import run_program
from engine.tables.language.syntax import format_constant
from engine.tables.model.row_sets import to_indices
from engine.tables.model.table import Table

LAPS, FLIGHTS = ["1:02.35", "59.80", "1:02.61"], ["9:15 AM", "1:30 PM", "4:45 PM"]
OPENED = ["2024-03-05 09:00", "2024-03-05 17:30", "2024-03-04 15:00"]


def create_problem(header, cells, question):
    return SynthesisProblem(TableIndex(Table.from_rows([header], [[cell] for cell in cells])), question)


@pytest.mark.parametrize(
    ("header", "cells", "question", "function", "expected"),
    [
        ("Time", LAPS, "Who was faster than 1:02.5?", "<", [0, 1]),
        ("Time", LAPS, "Who took more than a minute?", ">", [0, 2]),
        ("Time", ["58:10", "1:15:00"], "Who took under 1 hour and 10 minutes?", "<", [0]),
        ("Departs", FLIGHTS, "Which leave after 2 pm?", ">", [2]),
        ("Departs", FLIGHTS, "Which leave after 2?", ">", [2]),
        ("Departs", FLIGHTS, "Which leave before noon?", "<", [0]),
        ("Opened", OPENED, "Which were opened after 2 p.m.?", ">", [1, 2]),
        ("Opened", OPENED, "Which were opened after 2pm on March 5?", ">", [1]),
        ("Opened", OPENED, "Which were opened on 2024-03-05?", "=", [0, 1]),
        ("Weight", ["900 g", "800 g", "2 kg"], "Which are heavier than 1 kg?", ">", [2]),
        ("Weight", ["0.9", "2"], "Which are heavier than 1 kg?", ">", [1]),
        ("Height ft (m)", ["629 (192)", "150 (46)"], "Which are taller than 200 ft?", ">", [0]),
        ("Height", ["1.9", "2.1"], "Who is taller than 2 m?", ">", [1]),
        ("Size", ["1/2", "3/8", "1 1/4"], "Which are larger than 1 1/8?", ">", [2]),
        ("Views", ["1.2k", "3M", "950"], "Which have over 1k views?", ">", [0, 1]),
        ("Budget ($m)", ["1.5", "3"], "Which cost over $2m?", ">", [1]),
        ("Post", ["1500000000000000001", "1500000000000000002"], "Who wrote 1500000000000000002?", "=", [1]),
        ("Born", ["14/03/45", "21/07/44"], "Who was born before 14/03/45?", "<", [1]),
    ],
)
def test_quantity_is_compared_on_the_scale_of_the_column(header, cells, question, function, expected):
    problem, name = create_problem(header, cells, question), f"filter_{function}"
    entity = max(
        (entity for entity in problem.entities if entity.quantity), key=lambda entity: entity.word_mask.bit_count()
    )
    index, column_filter = next(iter(entity.filters[FUNCTIONS[name]].items()))
    assert to_indices(column_filter.matching_rows).tolist() == expected
    program = f"({name} all_rows {format_constant(column_filter.value)} {problem.table_index.columns[index].token})"
    assert run_program(problem.table_index.table, program).steps[0].result.rows == column_filter.matching_rows


@pytest.mark.parametrize(("words", "expected"), [("faster", "<"), ("slower", ">"), ("no slower", "<=")])
def test_speed_comparison_selects_the_filter_for_a_duration(words, expected):
    (entity,) = (
        entity
        for entity in create_problem("Time", LAPS, f"Who was {words} than 1:02.5?").entities
        if entity.cued_filter and entity.quantity.is_numeral
    )
    assert list(entity.filters) == [FUNCTIONS[f"filter_{expected}"]]


def test_measure_is_compared_only_with_columns_of_its_dimension():
    table_index = TableIndex(Table.from_rows(["Weight", "Distance"], [["900 g", "800 m"], ["2 kg", "3 km"]]))
    (entity,) = (entity for entity in SynthesisProblem(table_index, "Which are over 2 km?").entities if entity.quantity)
    assert [table_index.columns[index].token for index in entity.filters[FUNCTIONS["filter_>"]]] == ["r.distance-num"]
