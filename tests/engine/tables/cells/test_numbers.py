import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.tables.model.columns import StoredNumber
from tests.engine.tables.examples import read_column_values, run_on_column, select_rows


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200.50", "€ 3", "12%", "USD 7", "1 000", "2'500", "1,23,456"], [1200.5, 3, 12, 7, 1000, 2500, 123456]),
        (["-1", "−2", "(3.50)", "-$4", "$-5", "6.00-", "▲7", "+8"], [-1, -2, -3.5, -4, -5, -6, -7, 8]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.5", "2.25", "3,5", "1.000,25"], [1.5, 2.25, 3.5, 1000.25]),
        (["$11 million", "£2.5m", "800 m", "5 kg", "1.5E+03", "１２", ".5"], [11e6, 2.5e6, 800, 5, 1500, 12, 0.5]),  # noqa: RUF001
        (["950K", "1.2M"], [950_000, 1_200_000]),
        (["A-12", "W 34–17", "n/a", ""], [12, 34]),
        (["July 8, 1982", "06.06.1992"], [1982, 1992]),
        (["#DIV/0!", "5", "Err:502", "#N/A"], [5]),
        (["red", "blue"], None),
    ],
)
def test_number_formats_are_parsed(cells, numbers):
    assert read_column_values(cells, "num") == numbers


def test_stored_percentage_reads_as_its_displayed_number():
    assert read_column_values([StoredNumber("12.5%"), StoredNumber("1.234%"), "7,5%"], "num") == [12.5, 1.234, 7.5]


def test_num2_is_second_number_of_cell():
    assert read_column_values(["W 34–17", "4:32.43", "3 to -2"], "num2") == [17, 32.43, -2]


@given(st.integers(2**53, 10**22), st.permutations([0, 1, 2]))
def test_long_integers_are_exact(base, offsets):
    cells = [str(base + offset) for offset in offsets]
    assert select_rows("Id", cells, f"(filter_= all_rows [{base + 1}] NUM)") == [offsets.index(1)]
    assert select_rows("Id", cells, f'(filter_> all_rows ["{base + 1}"] NUM)') == [offsets.index(2)]
    assert run_on_column("Id", cells, "(max all_rows NUM)").get_answer() == [base + 2]
    assert run_on_column("Id", cells, "(sum all_rows NUM)").get_answer() == [3 * base + 3]
