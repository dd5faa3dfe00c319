import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.tables.language.ambiguity import apply_default_formats, require_unambiguous_answer
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table
from engine.tables.model.unit_columns import find_unit_columns
from engine.tables.readers.loading import parse_table

PAYMENTS = parse_table("Payee,Quantity,Amount,Currency\nOak,1,50,USD\nElm,2,70,EUR\nAsh,4,5,$\nFir,8,,GBP\n")
PARCELS = parse_table("Parcel,Weight,Unit\nA,900,g\nB,2,kg\nC,1.5,KG\nD,,g\n")


def get_validated_answer(table, program):
    require_unambiguous_answer(run := run_program(table, program))
    return run.get_answer()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Id,Qty,Price,Fee,Currency/1,2,3,4,USD/2,3,4,5,TRY", {"Price": "Currency", "Fee": "Currency"}),
        ("Name,Amount,Paid in/Oak,3,USD/Elm,4,EUR", {"Amount": "Paid in"}),
        ("Name,CCY,Notional/Oak,NGN,3/Elm,KES,4", {"Notional": "CCY"}),
        ("salary,salary_currency,salary_in_usd/3,USD,3/4,EUR,5", {"salary": "salary_currency"}),
        ("Amount,Currency,Exchange rate,Base amount/3,USD,1,3/4,EUR,2,8", {"Amount": "Currency"}),
        ("Price,Cur,Fee,Ccy/3,USD,1,EUR/4,EUR,2,GBP", {"Price": "Cur", "Fee": "Ccy"}),
        ("Item,Qty,Unit,Price/Rice,2,kg,3/Eggs,6,pcs,4", {"Qty": "Unit"}),
        ("Item,Qty,Weight,UOM/Rice,2,5,kg/Tea,6,80,g", {"Weight": "UOM"}),
        ("Width,Height,Unit/2,5,m/60,80,cm", {"Width": "Unit", "Height": "Unit"}),
        ("Name,Value,Unit/Cost,2,USD/Growth,6,%", {"Value": "Unit"}),
        ("Weight,In/2,kg/60,lbs", {"Weight": "In"}),
        ("Weight,Unit,Amount,Currency/2,kg,5,USD/60,g,80,EUR", {"Weight": "Unit", "Amount": "Currency"}),
        ("Country,Population,Currency/Peru,34,PEN/Chile,19,CLP", {}),
        ("Unit,Total/HR,3/IT,4/Sales,5", {}),
        ("Unit,Area/B,3/D,4", {}),
        ("Size,Length/S,3/M,4/L,5", {}),
        ("Weight (kg),Unit/3,kg/4,g", {}),
    ],
)
def test_find_unit_columns_pairs_amounts_with_their_units(text, expected):
    header, *rows = [line.split(",") for line in text.split("/")]
    unit_columns = find_unit_columns(Table.from_rows(header, rows).columns)
    assert {header[index]: header[unit.column_index] for index, unit in unit_columns.items()} == expected


@pytest.mark.parametrize("function", ["sum", "average", "argmax", "min"])
def test_amounts_in_two_currencies_are_rejected(function):
    with pytest.raises(InputError, match=r"'Amount', 50 USD and 70 EUR .*--ignore-units"):
        get_validated_answer(PAYMENTS, f"({function} all_rows r.amount-num)")


def test_amounts_filtered_to_one_currency_are_summed():
    program = '(filter_!= all_rows ["EUR"] r.currency-str) (sum v0 r.amount-num)'
    assert get_validated_answer(PAYMENTS, program) == [55]


def test_ignore_units_sums_amounts_as_written():
    table = apply_default_formats(PAYMENTS, ignore_units=True)
    assert get_validated_answer(table, "(sum all_rows r.amount-num)") == [125]


def test_currency_does_not_apply_to_quantity():
    assert get_validated_answer(PAYMENTS, "(sum all_rows r.quantity-num)") == [15]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(sum all_rows r.weight-num)", [4.4]),
        ("(argmax all_rows r.weight-num) (hop v0 r.parcel-str)", ["B"]),
        ("(min all_rows r.weight-num)", ["900 g"]),
        ('(filter_> all_rows ["1600 g"] r.weight-num) (count v0)', [1]),
    ],
)
def test_convertible_units_are_put_on_one_scale(program, expected):
    assert get_validated_answer(PARCELS, program) == expected


@pytest.mark.parametrize(
    "text", ["Item,Value,Unit\nRice,2,kg\nMilk,3,l\n", "Item,Price,Unit\nRice,2,kg\nTea,3,g\n"], ids=["volume", "price"]
)
def test_inconvertible_units_are_rejected(text):
    table = parse_table(text)
    with pytest.raises(InputError, match="cannot be converted"):
        get_validated_answer(table, f"(sum all_rows r.{table.column_names[1]}-num)")


def test_units_follow_their_rows_when_summary_rows_are_excluded():
    table = parse_table("Parcel,Weight,Unit\nA,500,g\nB,2,kg\nSubtotal,2.5,kg\nC,1,kg\n")
    assert get_validated_answer(table, "(sum all_rows r.weight-num)") == [3.5]


@given(st.lists(st.tuples(st.integers(1, 999), st.sampled_from(["g", "kg", "lb"])), min_size=2, max_size=8))
def test_unit_column_gives_same_sum_as_units_in_cells(weights):
    separate = Table.from_rows(["Weight", "Unit"], [[str(number), unit] for number, unit in weights])
    joined = Table.from_rows(["Weight"], [[f"{number} {unit}"] for number, unit in weights])
    program = "(sum all_rows r.weight-num)"
    assert get_validated_answer(separate, program) == pytest.approx(get_validated_answer(joined, program))
