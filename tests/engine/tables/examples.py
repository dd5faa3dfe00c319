"""Example tables and helpers that several test modules share."""

from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table
from engine.tables.readers.loading import parse_table


def read_column_values(cells, suffix):
    table = Table.from_rows(["x"], [[cell] for cell in cells])
    return (
        run_program(table, f"(hop all_rows r.x-{suffix})").get_answer()
        if suffix in table.get_column_format(0).typed_columns
        else None
    )


def make_table(header, cells):
    return Table.from_rows(["Row", header], [[str(index), cell] for index, cell in enumerate(cells)])


def run_on_column(header, cells, program):
    """NUM and DATE in `program` stand for the column's tokens."""
    table = make_table(header, cells)
    return run_program(
        table,
        program.replace("NUM", f"r.{table.column_names[1]}-num").replace("DATE", f"r.{table.column_names[1]}-date"),
    )


def select_rows(header, cells, program):
    return [int(row[0]) for row in run_on_column(header, cells, program).get_answer()]


TABLE = parse_table(
    """Nation,Group,Gold Medals,Joined
Türkiye (TUR),male,4,24 May 1990
Peru,female,0.1,1990-12-31
Chile,male,,1985
Niger,female,0.2,
Nigeria,mixed,4,1 Feb 2001
"""
)
MALE = '(filter_= all_rows ["male"] r.group-str)'
NO_ROWS = '(filter_= all_rows ["Mars"] r.nation-str)'
CLEAN = 'City,Date,Amount\nZürich,2024-01-24,1234.5\n"Leeds, UK",2024-02-03,-20.25\nMálaga,2023-11-05,7\n'
EUROPEAN = "City;Date;Amount\nZürich;24.01.2024;1.234,50 €\nLeeds, UK;03.02.2024;-20,25 €\nMálaga;05.11.2023;7,00 €\n"


def assert_reads_as_clean(table):
    assert table.column_names == ["city", "date", "amount"]
    assert [
        run_program(table, f"(hop all_rows r.{token})").get_answer()
        for token in ("city-str", "date-date", "amount-num")
    ] == [
        ["Zürich", "Leeds, UK", "Málaga"],
        ["2024-01-24", "2024-02-03", "2023-11-05"],
        [1234.5, -20.25, 7],
    ]
    assert table.length == 3
