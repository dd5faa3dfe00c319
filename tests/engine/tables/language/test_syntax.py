from hypothesis import given
from hypothesis import strategies as st

from engine.tables.language.interpreter import run_program
from engine.tables.language.syntax import Constant, format_constant, tokenize_program
from engine.tables.language.values import Value
from engine.tables.model.columns import ValueType
from engine.tables.readers.loading import parse_table


def test_constant_uses_decimal_mark_of_column():
    table = parse_table("x;path\n1,234;C:\\data\n2,5;D:\n")
    assert run_program(table, '(filter_= all_rows ["1,234"] r.x-num) (count v0)').get_answer() == [1]


def test_constant_keeps_unknown_backslash_escape():
    table = parse_table("x;path\n1,234;C:\\data\n2,5;D:\n")
    assert run_program(table, '(filter_= all_rows ["C:\\data"] r.path-str) (count v0)').get_answer() == [1]


@given(st.lists(st.text(), min_size=1, max_size=3))
def test_text_constant_round_trips(items):
    value = Constant(tuple(items)).to_value(ValueType.TEXT)
    (token,) = tokenize_program(format_constant(value))
    assert Constant.from_token(token).items == value.items


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_number_constant_round_trips(number):
    value = Value(ValueType.NUMBER, items=(number,))
    assert Constant.from_token(tokenize_program(format_constant(value))[0]).to_value(ValueType.NUMBER) == value
