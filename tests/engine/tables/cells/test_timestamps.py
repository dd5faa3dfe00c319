import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.tables.examples import select_rows

OPENED = ["2024-03-05 09:00", "2024-03-05 17:30:00.250", "2024-03-04 23:00", "5 March 2024, 5:30 PM", "2024-03-06"]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(filter_= all_rows [2024-03-05] DATE)", [0, 1, 3]),
        ("(filter_> all_rows [2024-03-05] DATE)", [4]),
        ("(filter_<= all_rows [2024-03-05] DATE) (argmax v0 DATE)", [1]),
        ("(filter_> all_rows [2024-03-05T12:00] DATE)", [1, 3, 4]),
        ('(filter_= all_rows ["2024-03-05 17:30"] DATE)', [3]),
        ('(filter_> all_rows ["2 pm"] DATE)', [1, 2, 3]),
        ("(first all_rows) (hop v0 DATE) (filter_> all_rows v1 DATE)", [1, 3, 4]),
        ("(first all_rows) (same_as v0 DATE)", [1, 3]),
    ],
)
def test_timestamps_order_by_time_and_match_by_day(program, expected):
    assert select_rows("Opened", OPENED, program) == expected


ZONES = st.sampled_from([datetime.timezone(datetime.timedelta(hours=hours)) for hours in (-8, 0, 5.5, 13)])


@given(
    st.lists(st.datetimes(datetime.datetime(2024, 2, 28), datetime.datetime(2024, 3, 2), timezones=ZONES), min_size=1)
)
def test_zone_offsets_count_in_ordering(instants):
    instants = [instant.replace(microsecond=instant.microsecond // 1000 * 1000) for instant in instants]
    cells = [instant.isoformat(timespec="milliseconds") for instant in instants]
    expected = [index for index, instant in enumerate(instants) if instant == min(instants)]
    assert select_rows("At", cells, "(argmin all_rows DATE)") == expected
    assert select_rows("At", cells, f'(filter_<= all_rows ["{cells[expected[0]]}"] DATE)') == expected
