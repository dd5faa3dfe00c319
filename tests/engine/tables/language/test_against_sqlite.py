import datetime
import sqlite3
import statistics
from contextlib import closing, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.tables.language.interpreter import run_program
from engine.tables.model.table import Table

# Few values, so that ties and equal cells are common.
WORDS = st.text("abc", max_size=3)
NUMBERS = st.sampled_from([-1200.5, -3, 0, 0.1, 0.2, 7, 1234, 1_000_000.25])
DAYS = st.sampled_from([datetime.date(*day) for day in [(1999, 12, 31), (2000, 1, 31), (2000, 2, 1), (2000, 1, 2)]])
ROWS = st.lists(st.tuples(WORDS, st.none() | NUMBERS, st.none() | DAYS), max_size=12).flatmap(
    lambda rows: st.tuples(WORDS, NUMBERS, DAYS).flatmap(lambda complete_row: st.permutations([complete_row, *rows]))
)
COMPARISONS = {">": ">", ">=": ">=", "<": "<", "<=": "<=", "=": "=", "!=": "IS NOT"}
fewer_examples, fewest_examples = settings(max_examples=40), settings(max_examples=20)


class StandardDeviation(list):
    step = list.append

    def finalize(self):
        numbers = [number for number in self if number is not None]
        return statistics.stdev(numbers) if len(numbers) > 1 else None


class Median(StandardDeviation):
    def finalize(self):
        numbers = [number for number in self if number is not None]
        return statistics.median(numbers) if numbers else None


@contextmanager
def open_table_and_database(rows):
    """SQLite gets the raw values, and the table gets them as formatted text."""
    cells = [
        [f"#{id}", word.upper(), "" if x is None else f"${x:,.2f}", f"{day:%d %b %Y}" if day else ""]
        for id, (word, x, day) in enumerate(rows)
    ]
    # A random row can look like a subtotal.
    table = Table.from_rows(["id", "word", "x", "day"], cells).with_options(keep_total=True)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (id, word, x, day)")
        values = [(id, word, x, day and day.isoformat()) for id, (word, x, day) in enumerate(rows)]
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", values)
        database.create_aggregate("stdev", 1, StandardDeviation)
        database.create_aggregate("median", 1, Median)
        yield table, database


def assert_rows_match_sqlite(rows, *pairs):
    """Compare the rows of the answers in order."""
    with open_table_and_database(rows) as (table, database):
        for program, query in pairs:
            answer = run_program(table, program).steps[-1].result.to_rows(table)
            cells = [cell.lower() if isinstance(cell, str) else +cell for row in answer for cell in row]
            expected = ["" if cell is None else cell for row in database.execute(query) for cell in row]
            tolerant = [pytest.approx(x, rel=1e-12, abs=1e-8) if isinstance(x, float) else x for x in expected]
            assert cells == tolerant, program


def assert_matches_sqlite(rows, *pairs):
    with open_table_and_database(rows) as (table, database):
        for program, query in pairs:
            expected = sorted(value for (value,) in database.execute(query) if value is not None)
            assert sorted(run_program(table, program).get_answer()) == pytest.approx(expected, abs=1e-8), program


def build_row_query(expression, condition):
    return f"{expression} (hop v{expression.count('(') - 1} r.id-num)", f"SELECT id FROM t WHERE {condition}"


@fewer_examples
@given(ROWS, NUMBERS, DAYS)
def test_comparison_filters_match_sqlite(rows, number, day):
    for name, sign in COMPARISONS.items():
        assert_matches_sqlite(
            rows,
            build_row_query(f"(filter_{name} all_rows [{number}] r.x-num)", f"x {sign} {number}"),
            build_row_query(f"(filter_{name} all_rows [{day}] r.day-date)", f"day {sign} '{day}'"),
            build_row_query(
                f"(filter_{name} all_rows [{day.year}] r.day-date)", f"substr(day, 1, 4) {sign} '{day.year}'"
            ),
        )


@given(ROWS, st.lists(WORDS, min_size=1, max_size=6))
def test_text_filters_match_sqlite(rows, words):
    constant = " ".join(f'"{word}"' for word in words)
    contains = " OR ".join(f"word LIKE '%{word}%'" for word in words)
    equals = " OR ".join(f"word = '{word}'" for word in words)
    conditions = {"in": contains, "!in": f"NOT ({contains})", "=": equals, "!=": f"NOT ({equals})"}
    assert_matches_sqlite(
        rows,
        *(
            build_row_query(f"(filter_{name} all_rows [{constant}] r.word-str)", condition)
            for name, condition in conditions.items()
        ),
    )


@given(ROWS, st.sampled_from("abc"))
def test_functions_on_filtered_rows_match_sqlite(rows, letter):
    selection = f'(filter_!in all_rows ["{letter}"] r.word-str)'
    from_clause = f"FROM t WHERE word NOT LIKE '%{letter}%'"
    counts = f"SELECT x, count(x) AS n {from_clause} GROUP BY x"
    top, bottom = f"(SELECT min(id) {from_clause})", f"(SELECT max(id) {from_clause})"
    assert_matches_sqlite(
        rows,
        (f"{selection} (count v0)", f"SELECT count(*) {from_clause}"),
        (f"{selection} (hop v0 r.x-num)", f"SELECT DISTINCT x {from_clause}"),
        (f"{selection} (sum v0 r.x-num)", f"SELECT sum(x) {from_clause}"),
        (f"{selection} (average v0 r.x-num)", f"SELECT avg(x) {from_clause}"),
        (f"{selection} (min v0 r.x-num)", f"SELECT min(x) {from_clause}"),
        (f"{selection} (max v0 r.day-date)", f"SELECT max(day) {from_clause}"),
        (f"{selection} (mode v0 r.x-num)", f"SELECT x FROM ({counts}) WHERE n = (SELECT max(n) FROM ({counts}))"),
        (
            f"{selection} (first v0) (last v0) (diff v1 v2 r.x-num)",
            f"SELECT abs(a.x - b.x) FROM t a, t b WHERE a.id = {top} AND b.id = {bottom}",
        ),
        build_row_query(
            f"{selection} (argmax v0 r.x-num)", f"id IN (SELECT id {from_clause}) AND x = (SELECT max(x) {from_clause})"
        ),
        build_row_query(
            f"{selection} (argmin v0 r.day-date)",
            f"id IN (SELECT id {from_clause}) AND day = (SELECT min(day) {from_clause})",
        ),
        build_row_query(f"{selection} (next v0)", f"id - 1 IN (SELECT id {from_clause})"),
        build_row_query(f"{selection} (previous v0)", f"id + 1 IN (SELECT id {from_clause})"),
        build_row_query(
            f"{selection} (first v0) (same_as v1 r.x-num)", f"id != {top} AND x = (SELECT x FROM t WHERE id = {top})"
        ),
    )


AGGREGATES = {
    "sum": "sum(x)",
    "average": "avg(x)",
    "max": "max(x)",
    "min": "min(x)",
    "median": "median(x)",
    "stdev": "stdev(x)",
    "range": "max(x) - min(x)",
    "count_distinct": "count(DISTINCT x)",
}
BY_WORD, WORD_ORDER = "(group all_rows r.word-str)", "ORDER BY nullif(word, '') NULLS LAST"


@fewest_examples
@given(ROWS)
def test_aggregates_of_groups_match_sqlite(rows):
    steps = " ".join(f"({name} v{index} r.x-num)" for index, name in enumerate(AGGREGATES))
    columns = ", ".join(AGGREGATES.values())
    assert_rows_match_sqlite(
        rows,
        (f"{BY_WORD} {steps}", f"SELECT word, {columns} FROM t GROUP BY word {WORD_ORDER}"),
        (
            "(group all_rows r.day-date r.x-num) (count v0)",
            "SELECT day, x, count(*) FROM t GROUP BY day, x ORDER BY day NULLS LAST, x NULLS LAST",
        ),
        (
            " ".join(f"({name} all_rows r.x-num)" for name in AGGREGATES) + " (combine v0 v1 v2 v3 v4 v5 v6 v7)",
            f"SELECT {columns} FROM t",
        ),
    )


@fewest_examples
@given(ROWS, st.integers(1, 3))
def test_filtering_and_ranking_of_groups_match_sqlite(rows, count):
    assert_rows_match_sqlite(
        rows,
        (
            f"{BY_WORD} (count v0) (filter_>= v1 [{count}] v1) (select v2 r.word-str)",
            f"SELECT word FROM t GROUP BY word HAVING count(*) >= {count} {WORD_ORDER}",
        ),
        (
            f"{BY_WORD} (max v0 r.x-num) (top v1 [{count}] v1)",
            f"SELECT word, max(x) FROM t WHERE word != '' GROUP BY 1 HAVING count(x) ORDER BY 2 DESC, 1 LIMIT {count}",
        ),
        (
            f"(filter_> all_rows [0] r.x-num) {BY_WORD} (share v1 v0)",
            f"SELECT word, 100 * avg((x > 0) IS TRUE) FROM t GROUP BY word {WORD_ORDER}",
        ),
        (f"{BY_WORD} (count v0) (average v1 v1)", "SELECT avg(n) FROM (SELECT count(*) AS n FROM t GROUP BY word)"),
    )


@fewest_examples
@given(ROWS, st.integers(1, 4))
def test_sorting_and_positions_match_sqlite(rows, count):
    descending = "SELECT id FROM t ORDER BY x DESC NULLS LAST, id"
    assert_rows_match_sqlite(
        rows,
        ("(sort_desc all_rows r.x-num) (select v0 r.id-num)", descending),
        (
            f"(sort_desc all_rows r.x-num) (nth v0 [{count}]) (select v1 r.id-num)",
            f"{descending} LIMIT 1 OFFSET {count - 1}",
        ),
        (
            f"(sort_desc all_rows r.day-date) (sort_asc v0 r.word-str) (head v1 [{count}]) (select v2 r.id-num)",
            f"SELECT id FROM t {WORD_ORDER}, day DESC NULLS LAST, id LIMIT {count}",
        ),
        (
            f"(bottom all_rows [{count}] r.x-num) (select v0 r.id-num r.x-num)",
            f"SELECT id, x FROM t WHERE x NOT NULL ORDER BY x, id LIMIT {count}",
        ),
        (
            f"(tail all_rows [{count}]) (select v0 r.id-num)",
            f"SELECT id FROM t WHERE id >= (SELECT count(*) FROM t) - {count}",
        ),
    )


@fewest_examples
@given(ROWS)
def test_computed_columns_match_sqlite(rows):
    arithmetic = {"add": "x + id", "subtract": "x - id", "multiply": "x * id", "divide": "1.0 * x / id"}
    arithmetic |= {"percent": "100.0 * x / id", "percent_change": "100.0 * (id - x) / abs(x)"}
    date_parts = {"year": "%Y", "month": "%m", "day": "%d"}
    weekday = (
        "trim(substr('monday   tuesday  wednesdaythursday friday   saturday sunday', 9 * strftime('%u', day) - 8, 9))"
    )
    assert_rows_match_sqlite(
        rows,
        *((f"({name} r.x-num r.id-num)", f"SELECT {sql} FROM t") for name, sql in arithmetic.items()),
        *((f"({name} r.day-date)", f"SELECT 0 + strftime('{code}', day) FROM t") for name, code in date_parts.items()),
        ("(weekday r.day-date)", f"SELECT {weekday} FROM t"),
        ("(subtract r.day-date [2000-01-01])", "SELECT julianday(day) - julianday('2000-01-01') FROM t"),
    )


@fewest_examples
@given(ROWS, st.text("abc", min_size=1, max_size=2))
def test_conditions_and_set_operations_match_sqlite(rows, text):
    both = f'(filter_starts all_rows ["{text}"] r.word-str) (filter_blank all_rows r.x-num)'
    starts, words = f"word LIKE '{text}%'", f"{both} (hop v0 r.word-str) (hop v1 r.word-str)"
    assert_matches_sqlite(
        rows,
        build_row_query(f'(filter_ends all_rows ["{text}"] r.word-str)', f"word LIKE '%{text}'"),
        build_row_query("(filter_> all_rows r.id-num r.x-num)", "x > id"),
        build_row_query("(average all_rows r.id-num) (filter_< all_rows v0 r.x-num)", "x < (SELECT avg(id) FROM t)"),
        build_row_query(f"{both} (or v0 v1)", f"{starts} OR x IS NULL"),
        build_row_query(f"{both} (except v0 v1)", f"{starts} AND x NOT NULL"),
        (
            f"{words} (and v2 v3)",
            f"SELECT upper(word) FROM t WHERE {starts} INTERSECT SELECT upper(word) FROM t WHERE x IS NULL",
        ),
    )
    assert_rows_match_sqlite(
        rows,
        (
            f"{both} (any v0) (all v1 v0) (count v1) (is_>= v4 [2]) (not v5) (combine v2 v3 v6)",
            f"SELECT max({starts}), min(x NOT NULL OR {starts}), count(*) - count(x) < 2 FROM t",
        ),
    )
