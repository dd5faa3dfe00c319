import math
import random
import sqlite3
from contextlib import closing

import pytest

from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.interpreter import run_program
from engine.tables.output.pandas_export import export_pandas
from engine.tables.output.sql_export import export_sql
from engine.tables.readers.loading import read_table
from tests.engine.tables.random_programs import generate_run, generate_table


def run_sql(run, path=None):
    """The table has the file's cells as text, as the sqlite3 shell imports them."""
    setup, _, query = export_sql(run, path).partition("\nWITH\n")
    columns = run.table.source_columns
    with closing(sqlite3.connect(":memory:")) as database:
        if "CREATE TEMP TABLE" not in setup:
            database.execute(f"CREATE TABLE data ({', '.join(f'[{column.header}] TEXT' for column in columns)})")
            rows = [[column.get_cell(row) for column in columns] for row in range(run.table.size)]
            database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(columns))})", rows)
        database.executescript(setup)
        return database.execute(f"WITH {query}").fetchall()


def run_pandas(run, path=None):
    namespace = {"print": lambda text: None}
    exec(export_pandas(run, path), namespace)
    return namespace["answer"].astype(object).to_numpy().tolist()


def assert_gives_answer(run_code, run, path=None):
    result = run.steps[-1].result
    rows = [["" if cell is None or cell != cell else cell for cell in row] for row in run_code(run, path)]
    expected_rows = result.to_rows(run.table)
    # An aggregate with no value is one row with no value.
    rows = [] if rows == [[""]] and not expected_rows else rows
    program = " ".join(step.text for step in run.steps)
    assert len(rows) == len(expected_rows), program
    for row, expected_row in zip(rows, expected_rows, strict=True):
        for cell, expected in zip(row, expected_row, strict=True):
            is_close = isinstance(expected, float) and cell != "" and math.isclose(cell, expected, rel_tol=1e-7)
            assert cell == expected or is_close or cell == pytest.approx(expected, abs=1e-8), program


@pytest.mark.parametrize("name", FUNCTIONS)
def test_exports_of_random_program_give_its_answer(name):
    rng = random.Random(name)
    run = generate_run(rng, generate_table(rng), name)
    assert_gives_answer(run_sql, run)
    assert_gives_answer(run_pandas, run)


FILES = {
    "plain": b'Shop,Sales\n North ,"$1,200"\nSouth,$300\nNorth,$50\nTotal,"$1,550"\n',
    "european": "Shop;Sales\nNorth;1.200,00 €\nSouth;300,00 €\nNorth;50,00 €\n".encode("utf-8-sig"),
    "titled": "Sales in März\n\nShop,Sales\nNorth,1200\nSouth,300\nNorth,50\n".encode("cp1252"),
}


@pytest.mark.parametrize("run_code", [run_sql, run_pandas])
@pytest.mark.parametrize("name", FILES)
def test_exported_code_reads_file_as_the_program_does(run_code, name, tmp_path):
    (path := tmp_path / "sales.csv").write_bytes(FILES[name])
    run = run_program(read_table(path), "(group all_rows r.shop-str) (sum v0 r.sales-num)")
    assert list(map(list, run_code(run, path))) == [["North", 1250], ["South", 300]]


@pytest.mark.parametrize("run_code", [run_sql, run_pandas])
def test_exported_code_keeps_line_breaks_and_quotes_as_text(run_code, tmp_path):
    text = "x'\"\nraise SystemExit; -- {0}"
    quoted = '"' + text.replace('"', '""') + '"'
    (path := tmp_path / "notes.csv").write_text(f"Note,Size\n{quoted},1\nb,2\nc,3\n")
    program = f'(filter_= all_rows ["{text.replace('"', '\\"')}"] r.note-str) (select v0 r.note-str)'
    assert list(map(list, run_code(run_program(read_table(path), program), path))) == [[text]]
