from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.tables.language.ambiguity import apply_default_formats, require_unambiguous_answer
from engine.tables.language.explanation import explain_step
from engine.tables.language.interpreter import run_program
from engine.tables.language.syntax import ProgramError
from engine.tables.model.columns import StoredNumber
from tests.engine.tables.examples import make_table, run_on_column, select_rows


def read_numbers(header, cells):
    column = make_table(header, cells).get_column_format(1).typed_columns["num"]
    return [column.numbers[code] if code >= 0 else None for code in column.codes]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Time", ["1:02.35", "59.8", "1:02.31", "58.91 PB", "DNF"], [62.35, 59.8, 62.31, 58.91, None]),
        ("Time", ["0:01:02.350", "0:00:59.800"], [62.35, 59.8]),
        ("Time", ["45:00", "1:30:00", "2:15:00"], [0.75, 1.5, 2.25]),
        ("Hours", ["26:30:00", "7:45", "8", "-0:30"], [26.5, 7.75, 8, -0.5]),
        ("Wait (min)", ["1:30:00", "2:30", StoredNumber("1.5")], [90, 2.5, 1.5]),
        ("Length", ["3:45", "10:30"], [3.75, 10.5]),
        ("Spent", ["1h 30m", "45m", "2 hours", "1h15", "PT2H30M"], [1.5, 0.75, 2, 1.25, 2.5]),
        ("Spent", ["1 day, 2:30:00", "3:00:00"], [26.5, 3]),
        ("Latency", ["250 ms", "1.5 s", "2 s"], [0.25, 1.5, 2]),
        ("Result", ["1:30:00.5", "+2.25", "+1:00.0", "+1 lap"], [5400.5, 5402.75, 5460.5, None]),
        (
            "At",
            ["9:15 AM", "1:30 p.m.", "12:30 AM", "12 PM", "9.45pm", "noon", "14:00"],
            [9.25, 13.5, 0.5, 12, 21.75, 12, 14],
        ),
        ("Departs", ["09:15", "17:30:00"], [9.25, 17.5]),
        ("Lap", ["1'02\"35", "1'01\"10"], [62.35, 61.1]),
        ("Score", ["25:21", "19:25"], [25, 19]),
        ("Game", ["2:1", "3:0", "10:12"], [2, 3, 10]),
        ("Bolt", ["1/2", "3/8", "1 1/4", "2", "1-1/2", "-3/4"], [0.5, 0.375, 1.25, 2, 1.5, -0.75]),
        ("Bolt", ["1/2", "3/8", "5/16"], [0.5, 0.375, 0.3125]),
        ("Bolt", ["½", "1 ½", "2⅛", "⅜", "1 3\u20448", "0,25"], [0.5, 1.5, 2.125, 0.375, 1.375, 0.25]),
        ("Pipe", ['3/4"', '1 1/2"', "1 ft"], [0.75, 1.5, 12]),
        ("Date", ["1/2", "3/8"], [1, 3]),
        ("Held", ["3/14", "12/25", "4/22"], [3, 12, 4]),
        ("Played", ["1999/00", "2000/01"], [1999, 2000]),
        ("Played", ["97/98", "98/99"], [97, 98]),
        ("Rating", ["7/10", "9/10"], [7, 9]),
        ("Weight", ["500 g", "2 kg", "1.5kg", "approx. 3 kilos"], [0.5, 2, 1.5, 3]),
        ("Weight (g)", ["1,5 kg", "2 kg", "250"], [1500, 2000, 250]),
        ("Weight", ["6 lb 4 oz", "7 lbs"], [6.25, 7]),
        ("Distance", ["800 m", "5 km", "1,500 m"], [800, 5000, 1500]),
        ("Height", ["5'6\"", "6 ft 3 in (1.91 m)"], [5.5, 6.25]),
        ("Distance", ["22 mi 35 km", "10 mi 16 km"], [22, 10]),
        ("Area", ["2 km²", "500,000 m²", "1 km2"], [2, 0.5, 1]),
        ("Size", ["750 MB", "1.5 GB", "2 TB", "3 GB"], [0.75, 1.5, 2000, 3]),
        ("Views", ["1.2k", "3M", "950", "2B"], [1200, 3e6, 950, 2e9]),
        ("Views", ["12k", "3m"], [12_000, 3e6]),
        ("Views", ["3M", "500,000"], [3e6, 500_000]),
    ],
)
def test_measures_are_read_on_one_scale(header, cells, expected):
    assert read_numbers(header, cells) == expected


@given(st.lists(st.integers(0, 400_000_000), min_size=1, max_size=8))
def test_durations_sum_to_the_millisecond(milliseconds):
    cells = [f"{ms // 3_600_000}:{ms // 60_000 % 60:02}:{ms % 60_000 / 1000:06.3f}" for ms in milliseconds]
    assert run_on_column("Time", cells, "(sum all_rows NUM)").get_answer() == [sum(milliseconds) / 1000]


def test_thirds_of_an_hour_sum_without_rounding_noise():
    assert run_on_column("Hours", ["0:20:00"] * 3, "(sum all_rows NUM)").get_answer() == [1]


@given(st.lists(st.times(), min_size=1, max_size=8))
def test_twelve_hour_times_order_as_times_of_day(times):
    times = [time.replace(microsecond=0) for time in times]
    cells = [f"{time.hour % 12 or 12}:{time:%M:%S} {'PM' if time.hour >= 12 else 'AM'}" for time in times]
    assert select_rows("At", cells, "(argmax all_rows NUM)") == [
        i for i, time in enumerate(times) if time == max(times)
    ]


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 15)), min_size=1, max_size=8))
def test_mixed_numbers_are_read_exactly(pairs):
    cells = [f"{whole} {Fraction(sixteenths, 16)}" for whole, sixteenths in pairs]
    assert read_numbers("x", cells) == [whole + sixteenths / 16 for whole, sixteenths in pairs]


@given(st.integers(1, 10**7))
def test_equal_amounts_in_two_units_are_equal(grams):
    cells = [f"{grams} g", f"{grams / 1000:.4f} kg"]
    assert select_rows("Weight", cells, f'(filter_= all_rows ["{grams} g"] NUM)') == [0, 1]


CELL_PARTS = [
    "1",
    "30",
    "0",
    "999",
    ":",
    "/",
    ".",
    ",",
    " ",
    "-",
    "+",
    "h",
    "m",
    "kg",
    "pm",
    "'",
    "½",
    "$",
    "noon",
    "T",
]


@given(st.lists(st.lists(st.sampled_from(CELL_PARTS), max_size=7).map("".join), min_size=1, max_size=4))
def test_any_cells_give_finite_sorted_levels(cells):
    for column in make_table("Size", cells).get_typed_columns():
        levels = column.numbers.tolist()
        assert levels == sorted(level for level in levels if abs(level) < float("inf"))


@pytest.mark.parametrize(
    ("header", "cells", "test", "expected"),
    [
        ("Time", ["1:02.35", "59.8", "1:02.6"], "< all_rows [1:02.5]", [0, 1]),
        ("Time", ["1:02.35", "59.8", "1:02.6"], '> all_rows ["1 minute"]', [0, 2]),
        ("Time", ["58:10", "1:02:30"], "< all_rows [59:00]", [0]),
        ("Time", ["2:08:33", "2:15:00"], "< all_rows [2:10]", [0]),
        ("Length", ["3:45", "4:10"], '> all_rows ["4 minutes"]', [1]),
        ("Flight", ["1:15", "2:10"], '> all_rows ["90 min"]', [1]),
        ("At", ["9:15 AM", "2:30 PM"], '> all_rows ["2 pm"]', [1]),
        ("At", ["9:15 AM", "2:30 PM"], "= all_rows [14:30]", [1]),
        ("At", ["09:15", "14:30"], '< all_rows ["noon"]', [0]),
        ("Weight", ["900 g", "800 g", "2 kg"], '> all_rows ["1 kg"]', [2]),
        ("Weight (g)", ["900", "1200"], '> all_rows ["1 kg"]', [1]),
        ("Size", ["1/2", "3/8", "1 1/4"], "> all_rows [3/8]", [0, 2]),
        ("Views", ["1.2k", "3M"], '> all_rows ["2.5M"]', [1]),
    ],
)
def test_constant_is_compared_on_the_scale_of_the_column(header, cells, test, expected):
    assert select_rows(header, cells, f"(filter_{test} NUM)") == expected


@pytest.mark.parametrize(
    ("cells", "constant"), [(["2 kg", "900 g"], "3 km"), (["$5", "$7"], "€6"), (["5", "7"], "6 kg")]
)
def test_constant_in_an_inconvertible_unit_is_an_error(cells, constant):
    with pytest.raises(ProgramError, match="cannot be compared"):
        run_on_column("x", cells, f'(filter_> all_rows ["{constant}"] NUM)')


def test_converted_cell_is_answered_as_written():
    assert run_on_column("At", ["9:15 AM", "1:30 PM"], "(max all_rows NUM)").get_answer() == ["1:30 PM"]


def test_explanation_of_a_sum_names_its_unit():
    run = run_on_column("Weight", ["900 g", "2 kg", "1.5 kg"], "(sum all_rows NUM)")
    assert explain_step(run.steps[0], run.table) == "Added up Weight over 3 rows: 4.4 (kg)."


@pytest.mark.parametrize(
    "cells",
    [["$5", "€7"], ["5 USD", "7 CHF"], ["$5", "C$7"], ["5 kg", "7 l"], ["5 kg", "7 boxes"], ["$5/hr", "$7/day"]],
)
def test_sum_of_inconvertible_units_is_refused_until_units_are_ignored(cells):
    table, program = make_table("x", cells), "(sum all_rows r.x-num)"
    with pytest.raises(InputError, match=r"'x', .*5.* and .*7.* cannot be converted.*--ignore-units"):
        require_unambiguous_answer(run_program(table, program))
    require_unambiguous_answer(run := run_program(apply_default_formats(table, ignore_units=True), program))
    assert run.get_answer() == [12]


def test_letters_of_seat_numbers_are_no_units():
    assert not make_table("Seat", ["4B", "12A", "3D"]).get_column_format(1).has_mixed_units


def test_rows_in_one_currency_are_summed_in_a_column_with_two():
    run = run_on_column("x", ["$5", "€7", "6 USD"], '(filter_!in all_rows ["€"] r.x-str) (sum v0 NUM)')
    require_unambiguous_answer(run)
    assert run.get_answer() == [11]
