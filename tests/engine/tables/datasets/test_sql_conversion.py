import sqlite3
from contextlib import closing

import pytest

from engine.tables.datasets.answer_matching import ExpectedAnswer
from engine.tables.datasets.sql_conversion import convert_sql
from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table

ROWS = [("Ann", "Leeds", 31, 10), ("Bob", "York", 45, 25), ("Cy", "Leeds", 22, 5), ("Dee", "Hull", 58, 40)]
TABLE = Table.from_rows(["Name", "Home_Town", "Age", "Pay"], [list(map(str, row)) for row in ROWS])


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT name, age FROM t WHERE home_town = "Leeds" OR age > 50',
        "SELECT min(age), avg(pay * 2), count(DISTINCT home_town) FROM t WHERE age BETWEEN 25 AND 50",
        "SELECT count(*), home_town FROM t GROUP BY home_town HAVING sum(pay) < 30",
        "SELECT home_town FROM t GROUP BY home_town ORDER BY count(*) DESC LIMIT 1",
        "SELECT name FROM t ORDER BY home_town DESC, pay",
        "SELECT name FROM t ORDER BY pay DESC LIMIT 2",
        "SELECT name FROM t WHERE age > (SELECT avg(age) FROM t) AND name NOT LIKE 'B%'",
        "SELECT home_town FROM t EXCEPT SELECT home_town FROM t WHERE age < 30",
        "SELECT name FROM t WHERE pay NOT IN (SELECT pay FROM t WHERE age > 40)",
    ],
)
def test_converted_program_gives_the_answer_of_the_query(sql):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (name, home_town, age, pay)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", ROWS)
        expected = ExpectedAnswer(tuple(database.execute(sql)), "ORDER BY" in sql)
    assert expected.accepts_prediction(run_program(TABLE, convert_sql(sql, TABLE)[0]).get_answer())


@pytest.mark.parametrize("sql", ["SELECT (", "DROP TABLE t", "SELECT height FROM t", "SELECT age FROM t JOIN u"])
def test_unsupported_query_gives_no_program(sql):
    assert convert_sql(sql, TABLE) == []
