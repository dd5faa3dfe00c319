import pytest

from engine.tables.language.explanation import explain_step, find_emptying_step, format_preview
from engine.tables.language.interpreter import run_program
from tests.engine.tables.examples import MALE, NO_ROWS, TABLE


@pytest.mark.parametrize(
    ("program", "sentence"),
    [
        ('(filter_= all_rows ["Peru"] r.nation-str)', 'Kept 1 of 5 rows: those where Nation is "Peru".'),
        ("(filter_> all_rows [2005] r.joined-date)", "Kept none of 5 rows: those where Joined is after 2005."),
        ("(argmax all_rows r.gold_medals-num)", "Kept 2 of 5 rows: where Gold Medals is highest, at 4."),
        ("(sum all_rows r.gold_medals-num)", "Added up Gold Medals over 4 rows, leaving out 1 with no number: 8.3."),
        ("(group all_rows r.group-str)", "Grouped 5 rows by Group, into 3 groups."),
        (
            "(group all_rows r.group-str) (sum v0 r.gold_medals-num) (top v1 [2] v1)",
            "Kept 2 of 3 groups: those with the highest sum of Gold Medals, in that order.",
        ),
        ("(count all_rows) (is_> v0 [3])", "Checked whether 5 is more than 3: yes."),
        ("(first all_rows) (previous v0)", "There is no row above row 1."),
        (f"{MALE} (last v0) (max v1 r.gold_medals-num)", "Found nothing, since Gold Medals has no number in row 3."),
    ],
)
def test_explain_step_names_header_and_row_counts(program, sentence):
    assert explain_step(run_program(TABLE, program).steps[-1], TABLE) == sentence


def test_format_preview_truncates_long_lists():
    assert format_preview(run_program(TABLE, "(hop all_rows r.nation-str)").steps[0].result, TABLE).endswith(
        '"Niger" and 1 more'
    )


@pytest.mark.parametrize(
    ("program", "variable"),
    [
        (f"{NO_ROWS} (first v0) (hop v1 r.nation-str)", "v0"),
        (f"{NO_ROWS} (last all_rows) (next v1) (hop v2 r.nation-str)", "v2"),
        (f"{NO_ROWS} (hop v0 r.group-str) (filter_= all_rows v1 r.group-str)", "v0"),
        (f"{NO_ROWS} (count v0)", None),
    ],
)
def test_find_emptying_step_follows_inputs(program, variable):
    step = find_emptying_step(run_program(TABLE, program).steps)
    assert (step and step.variable) == variable
