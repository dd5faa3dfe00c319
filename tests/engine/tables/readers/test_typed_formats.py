import datetime
import gzip
import io
import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import api
from engine.errors import InputError
from engine.tables.language.interpreter import run_program
from engine.tables.readers import databases, loading
from engine.tables.readers.file_contents import SQLITE_SIGNATURE
from engine.tables.readers.loading import parse_table, read_data_frame, read_table
from engine.tables.readers.sheet_selection import AmbiguousSheetError
from tests.engine.tables.examples import CLEAN, assert_reads_as_clean

RECORDS = [{"city": "Zürich", "rate": 1.234}, {"city": "Leeds", "rate": None}]
ROWS = [["city", "rate"], ["Zürich", "1.234"], ["Leeds", ""]]
FRAME = pd.DataFrame(RECORDS)


def get_rows(table):
    return [[column.header for column in table.columns], *map(table.get_row, range(table.size))]


def get_suffixes(table, index=0):
    return list(table.get_column_format(index).typed_columns)


def create_parquet(table):
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture
def save_database(tmp_path):
    def run_script(script):
        with closing(sqlite3.connect(path := tmp_path / "shop #1.db")) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {script}")
        return path

    return run_script


JSON_LAYOUTS = {
    "records": json.dumps(RECORDS, indent=2),
    "lines": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "envelope": json.dumps({"count": 2, "result": {"items": RECORDS}}),
    "lists by column": json.dumps({"city": ["Zürich", "Leeds"], "rate": [1.234, None]}),
    "objects by column": FRAME.to_json(),
    "split": FRAME.to_json(orient="split"),
    "table schema": FRAME.to_json(orient="table", index=False),
    "arrays": json.dumps([["city", "rate"], ["Zürich", 1.234], ["Leeds", None]]),
}


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
def test_json_layouts_give_same_table(layout, save_file):
    assert get_rows(read_table(save_file(JSON_LAYOUTS[layout]))) == ROWS


def test_json_objects_are_flattened_and_missing_keys_are_empty():
    table = parse_table('{"id": 1, "to": null}\n{"to": {"city": "Cork", "geo": {"lat": 51.9}}, "paid": true}')
    assert get_rows(table) == [["id", "to.city", "to.geo.lat", "paid"], ["1", "", "", ""], ["", "Cork", "51.9", "true"]]


def test_json_keyed_records_keep_their_keys():
    assert get_rows(parse_table('{"ann": {"age": 3}, "bo": {"age": 4}}')) == [["key", "age"], ["ann", "3"], ["bo", "4"]]


def test_json_arrays_are_sheets(save_file):
    path = save_file(json.dumps({"users": [{"id": 1}], "rates": RECORDS}))
    with pytest.raises(AmbiguousSheetError, match="'users', 'rates'"):
        read_table(path)
    assert get_rows(read_table(path, "rates")) == ROWS


def test_json_number_ignores_decimal_comma_of_other_column():
    table = parse_table('[{"rate": 1.234, "price": "5,50"}, {"rate": 2.345, "price": "6,25"}]')
    assert run_program(table, "(max all_rows r.rate-num)").get_answer() == [2.345]


def test_invalid_json_error_quotes_the_text(save_file):
    with pytest.raises(InputError, match=r"line 1 column 1 .* at '// export'"):
        read_table(save_file('// export\n[{"id": 1}]', "table.json"))


def test_json_list_is_text_only():
    table = parse_table('[{"sizes": [1, 234]}, {"sizes": [5]}]')
    assert (table.get_row(0), get_suffixes(table)) == (["[1, 234]"], ["str"])


@settings(max_examples=50)
@given(
    st.recursive(
        st.none() | st.floats() | st.integers() | st.sampled_from(["", "a", "\ud800"]),
        lambda items: st.lists(items, max_size=3) | st.dictionaries(st.sampled_from(["0", "data", "columns"]), items),
        max_leaves=8,
    )
)
def test_any_json_is_a_table_or_an_input_error(document):
    try:
        table = parse_table(json.dumps(document))
    except InputError:
        return
    assert all(len(column.codes) == table.size for column in table.get_typed_columns())


@pytest.mark.parametrize(
    ("values", "expected_cell", "expected_suffixes"),
    [
        (pa.array([1.234, float("nan")], pa.float32()), "1.234", ["str", "num"]),
        (pa.array([Decimal("1.500"), None]), "1.500", ["str", "num"]),
        (pa.array([True, None]), "true", ["str"]),
        (pa.array(["low", None]).dictionary_encode(), "low", ["str"]),
        (pa.array([[1, 234], None]), "[1, 234]", ["str"]),
        (pa.array([b"\xff\1", None]), "0xff01", ["str"]),
        (pa.array([{"size": 5}, None]), "5", ["str", "num"]),
        (pa.array([datetime.datetime(2024, 2, 1), None]), "2024-02-01", ["str", "num", "date"]),
        (pa.array([0, None], pa.timestamp("ns", "Asia/Tokyo")), "1970-01-01 09:00:00+0900", ["str", "num", "date"]),
        (pa.array([datetime.time(14, 5), None]), "14:05:00", ["str", "num"]),
        (pa.array([datetime.timedelta(hours=25, minutes=30), None]), "25:30:00", ["str", "num"]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_parquet_values_keep_their_types(values, expected_cell, expected_suffixes, save_file):
    table = read_table(save_file(create_parquet(pa.table({"value": values}))))
    assert (get_rows(table)[1:], get_suffixes(table)) == ([[expected_cell], [""]], expected_suffixes)
    assert not table.get_column_format(0).is_decimal_ambiguous


def test_parquet_long_integers_stay_exact(save_file):
    table = read_table(save_file(create_parquet(pa.table({"id": [-(2**60) - 1, 2**60 + 1]}))))
    assert table.get_column_format(0).typed_columns["num"].exact_numbers.tolist() == [-(2**60) - 1, 2**60 + 1]


def test_parquet_row_numbers_from_pandas_are_left_out(save_file):
    assert get_rows(read_table(save_file(FRAME.set_axis([7, 3]).to_parquet(index=True)))) == ROWS


@pytest.mark.parametrize("period", ["2024-03", "2024Q3", "2024-03-05"])
def test_pandas_periods_are_read_as_pandas_prints_them(period, save_file):
    frame = pd.DataFrame({"period": [pd.Period(period), None]})
    expected = [["period"], [period], [""]]
    assert get_rows(read_table(save_file(frame.to_parquet()))) == get_rows(read_data_frame(frame)) == expected


def test_parquet_that_expands_past_limit_is_rejected(save_file, monkeypatch):
    monkeypatch.setattr("engine.tables.limits.MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacked, is too large"):
        read_table(save_file(create_parquet(pa.table({"text": ["x" * 100] * 1000}))))


def test_data_frame_keeps_named_index_and_mixed_values():
    frame = pd.DataFrame({"code": [1.5, "A", None]}, pd.Index(["x", "y", "z"], name="id"))
    assert get_rows(read_data_frame(frame)) == [["id", "code"], ["x", "1.5"], ["y", "A"], ["z", ""]]


def test_run_program_accepts_data_frame():
    assert api.run_program(FRAME, "(sum all_rows r.rate-num)")["answer"] == [1.234]


def test_database_tables_and_views_are_sheets(save_database):
    path = save_database("""
        CREATE VIEW "a ""b" AS SELECT city, rate FROM rates; CREATE TABLE empty (a);
        CREATE TABLE rates (id INTEGER PRIMARY KEY AUTOINCREMENT, city, rate);
        INSERT INTO rates (city, rate) VALUES ('Zürich', 1.234), ('Leeds', NULL)""")
    with pytest.raises(AmbiguousSheetError) as raised:
        read_table(path)
    assert raised.value.sheets == ["rates", 'a "b']
    assert get_rows(read_table(path, 'a "b')) == ROWS


def test_reading_database_changes_no_file(save_database):
    path = save_database("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1)")
    content = path.read_bytes()
    assert read_table(path).size == 1
    assert (list(path.parent.glob("shop*")), path.read_bytes()) == ([path], content)


def test_database_rows_in_write_ahead_log_are_read(save_database):
    with closing(sqlite3.connect(path := save_database("PRAGMA journal_mode = WAL; CREATE TABLE t (a)"))) as writer:
        writer.executescript("INSERT INTO t VALUES (1)")
        assert read_table(path).size == 1


def test_endless_view_times_out(save_database, monkeypatch):
    monkeypatch.setattr(databases, "QUERY_TIMEOUT_SECONDS", 0)
    query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 0"
    with pytest.raises(InputError, match="took more than"):
        read_table(save_database(f"CREATE VIEW v AS {query}"))


def test_gzipped_csv_reads_as_clean(save_file):
    assert_reads_as_clean(read_table(save_file(gzip.compress(CLEAN.encode()), "table.csv.gz")))


def test_gzip_that_expands_past_limit_is_rejected(save_file, monkeypatch):
    monkeypatch.setattr(loading, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked, is too large"):
        read_table(save_file(gzip.compress(b"1,2\n" * 1000)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "is not a gzip file"),
        (create_parquet(pa.table({"a": [1]}))[:-20], "is not a Parquet file"),
        (SQLITE_SIGNATURE + bytes(200), "Cannot read the database"),
        ('{"a": 1}\n{"a": }\n', "not valid JSON.* line 2"),
        ('{"a":' * 200_000, "nested too deeply"),
        ("[]", "is empty"),
    ],
    ids=["gzip", "Parquet", "SQLite", "JSON", "deep JSON", "empty JSON"],
)
def test_invalid_files_are_rejected_with_cause(content, message, save_file):
    with pytest.raises(InputError, match=message):
        read_table(save_file(content))
