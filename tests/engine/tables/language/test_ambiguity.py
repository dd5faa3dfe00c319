import pytest

from engine.errors import InputError
from engine.tables.language.ambiguity import apply_default_formats, find_deciding_ambiguity, require_unambiguous_answer
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table
from engine.tables.readers.loading import parse_table

AMBIGUOUS_TEXT = "Item;Day;Weight\nDesk;01/02/2024;1.234\nLamp;02/01/2024;2.500\n"


@pytest.mark.parametrize(
    ("text", "program", "message"),
    [
        (AMBIGUOUS_TEXT, "(argmax all_rows r.day-date) (hop v0 r.item-str)", "'Day', 01/02/2024 .*--dates day-first"),
        (
            AMBIGUOUS_TEXT,
            "(filter_= all_rows [2024] r.day-date) (sum v0 r.weight-num)",
            r"'Weight'.* 1\.234 .*--decimal",
        ),
        ("x\t\n1.5\n2.25\n3,5\n1,234\n", "(sum all_rows r.x-num)", "1,234 .*--decimal"),
        ("x\n24/02/2024\n25/02/2024\n02/26/2024\n03/04/2024\n", "(max all_rows r.x-date)", "03/04/2024 .*--dates"),
    ],
)
def test_ambiguous_answer_is_rejected_until_format_is_given(text, program, message):
    with pytest.raises(InputError, match=message):
        require_unambiguous_answer(run_program(parse_table(text), program))
    require_unambiguous_answer(run_program(apply_default_formats(parse_table(text), ".", "day-first"), program))


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("(argmax all_rows r.weight-num) (hop v0 r.item-str)", ["Lamp"]),
        ("(filter_> all_rows [2023] r.day-date) (count v0)", [2]),
        ("(hop all_rows r.day-str)", ["01/02/2024", "02/01/2024"]),
    ],
)
def test_answer_independent_of_format_is_accepted(program, answer):
    run = run_program(parse_table(AMBIGUOUS_TEXT), program)
    require_unambiguous_answer(run)
    assert run.get_answer() == answer


def test_apply_default_formats_skips_proven_columns():
    table = apply_default_formats(parse_table("a;b;c;d\n1.234;2.5;01/02/2024;02/24/2024\n"), ",", "day-first")
    answers = [
        run_program(table, f"(hop all_rows r.{token})").get_answer() for token in ("a-num", "b-num", "c-date", "d-date")
    ]
    assert answers == [[1234], [2.5], ["2024-02-01"], ["2024-02-24"]]


@pytest.mark.parametrize(
    ("program", "is_conflict"),
    [
        ("(group all_rows r.shop-str) (sum v0 r.price-num)", False),
        ("(group all_rows r.shop-str) (sum v0 r.price-num) (argmax v1 v1)", True),
        ("(group all_rows r.size-num) (sum v0 r.price-num)", True),
        ("(multiply r.price-num r.size-num) (sum all_rows v0)", True),
        ('(multiply r.price-num r.size-num) (filter_= all_rows ["Ohio"] r.shop-str) (sum v1 v0)', False),
        ("(first all_rows) (sum v0 r.price-num) (last all_rows) (sum v2 r.price-num) (add v1 v3)", True),
        ("(select all_rows r.shop-str r.price-num)", False),
    ],
)
def test_unit_conflict_follows_groups_and_computed_values(program, is_conflict):
    rows = [["Ohio", "$5", "1"], ["Ohio", "$6", "2"], ["Lyon", "€7", "1"], ["Lyon", "€9", "2"]]
    run = run_program(Table.from_rows(["Shop", "Price", "Size"], rows), program)
    assert bool(find_deciding_ambiguity(run)) == is_conflict
