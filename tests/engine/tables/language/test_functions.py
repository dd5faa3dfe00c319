import pytest

from engine.tables.language.interpreter import run_program
from engine.tables.model.row_sets import to_indices
from tests.engine.tables.examples import MALE, NO_ROWS, TABLE, run_on_column

BY_GROUP = "(group all_rows r.group-str)"


@pytest.mark.parametrize(
    ("program", "rows"),
    [
        (MALE, [0, 2]),
        ('(filter_in all_rows ["male"] r.group-str)', [0, 1, 2, 3]),
        ('(filter_!in all_rows ["fem" "mix"] r.group-str)', [0, 2]),
        ('(filter_= all_rows ["NIGER", "turkiye"] r.nation-str)', [0, 3]),
        ("(filter_in all_rows [“Niger”] r.nation-str)", [3, 4]),
        ("(filter_= all_rows [4 0.1] r.gold_medals-num)", []),
        ("(filter_≠ all_rows [4] r.gold_medals-num)", [1, 2, 3]),
        ("(filter_> all_rows [0 0.1] r.gold_medals-num)", [0, 3, 4]),
        ("(filter_> all_rows [1990] r.joined-date)", [4]),
        ("(filter_= all_rows [1990] r.joined-date)", [0, 1]),
        ("(filter_<= all_rows [1990-05-xx] r.joined-date)", [0, 2]),
        ('(filter_>= all_rows ["31 December 1990"] r.joined-date)', [1, 4]),
        ("(max all_rows r.gold_medals-num) (filter_< all_rows v0 r.gold_medals-num)", [1, 3]),
        ("(argmax all_rows r.gold_medals-num)", [0, 4]),
        ("(argmin all_rows r.joined-date)", [2]),
        (f"{MALE} (previous v0)", [1]),
        (f"{MALE} (next v0) ; a comment\n(next v1) (next v2)", [3]),
        ("(first all_rows) (same_as v0 r.gold_medals-num)", [4]),
        (f"{NO_ROWS} (last v0)", []),
    ],
)
def test_row_functions_select_expected_rows(program, rows):
    assert to_indices(run_program(TABLE, program).steps[-1].result.rows).tolist() == rows


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("(first all_rows) (hop v0 r.nation-str)", ["Türkiye (TUR)"]),
        ("(hop all_rows r.joined-date)", ["1990-05-24", "1990-12-31", 1985, "2001-02-01"]),
        ("(min all_rows r.joined-num)", [1985]),
        ("(mode all_rows r.group-str)", ["male", "female"]),
        ('(filter_= all_rows ["female"] r.group-str) (sum v0 r.gold_medals-num)', [0.3]),
        ("(first all_rows) (sum v0 r.gold_medals-num)", [4]),
        ("(average all_rows r.gold_medals-num)", [2.075]),
        ("(first all_rows) (next v0) (diff v1 v0 r.gold_medals-num)", [3.9]),
        ("(first all_rows) (diff v0 all_rows r.gold_medals-num)", []),
        (f"{NO_ROWS} (count v0)", [0]),
        (f"{NO_ROWS} (sum v0 r.gold_medals-num)", []),
        ("(percentile all_rows [25] r.gold_medals-num)", [0.175]),
        ("(multiply r.gold_medals-num [-2]) (correlation all_rows v0 r.gold_medals-num)", [-1]),
        (f"{BY_GROUP} (sum v0 r.gold_medals-num) (filter_= v1 [0.3] v1)", [["female", 0.3]]),
        (f"{BY_GROUP} (count v0) (count all_rows) (percent v1 v2) (select v3 v3)", [40, 40, 20]),
        (f"{BY_GROUP} (select v0 r.group-str) (count v1)", [3]),
        (
            "(sort_asc all_rows r.joined-date) (group v0 r.group-str) (hop v1 r.nation-str)",
            ["Peru", "Chile", "Nigeria"],
        ),
        ('(month r.joined-date) (filter_>= all_rows ["May"] v0) (count v1)', [2]),
        ("(year_month r.joined-date)", ["1990-05-xx", "1990-12-xx", "", "", "2001-02-xx"]),
        ("(max all_rows r.joined-date) (is_= v0 [2001])", [True]),
        ("(max all_rows r.joined-date) (is_> [2001] v0)", [False]),
        ("(hop all_rows r.gold_medals-num) (is_> v0 [1])", []),
        ("(count all_rows) (divide v0 [0])", []),
        ("(first all_rows) " * 500 + "(count v499)", [1]),
    ],
    ids=lambda value: str(value)[:50],
)
def test_value_functions_return_expected_answer(program, answer):
    assert run_program(TABLE, program).get_answer() == answer


@pytest.mark.parametrize(
    ("cells", "blank_count"), [(["male", "NA", "", "N/A", "female"], 3), (["EU", "NA", "", "APAC", "NA"], 1)]
)
def test_na_is_blank_unless_cells_are_codes(cells, blank_count):
    assert run_on_column("Kind", cells, "(filter_blank all_rows r.kind-str) (count v0)").get_answer() == [blank_count]


@pytest.mark.parametrize(
    ("cells", "token"),
    [(["2024-03-05 09:30", "2024-03-06 2:05 PM", ""], "DATE"), (["9:30 AM", "2:05 PM", ""], "NUM")],
)
def test_hour_reads_timestamps_and_times_of_day(cells, token):
    assert run_on_column("Start", cells, f"(hour {token})").get_answer() == [9, 14, ""]


def test_weekday_groups_are_in_calendar_order():
    program = "(weekday DATE) (group all_rows v0)"
    answer = run_on_column("Day", ["2024-03-03", "2024-03-01", "2024-03-04"], program).get_answer()
    assert answer == ["Monday", "Friday", "Sunday"]


def test_sum_of_long_group_has_no_rounding_error():
    program = "(multiply NUM [0]) (group all_rows v0) (sum v1 NUM)"
    assert run_on_column("Fee", ["0.1"] * 5000, program).get_answer() == [[0, 500]]
