"""Columns from a table or view of an SQLite database, which is never written to."""

import time
from contextlib import closing
from pathlib import Path
lazy import sqlite3

from engine.errors import InputError
from engine.tables.limits import MAX_ROWS, MAX_TEXT_BYTES, check_size
from engine.tables.model.columns import Column
from engine.tables.readers.sheet_selection import select_sheet
from engine.tables.readers.typed_values import ValueEncoder
lazy from engine.tables.readers.arrow_values import ArrowValueEncoder

CHUNK_ROW_COUNT = 1000
# From this many cells on, Arrow saves more time than its import takes.
MIN_ARROW_CELLS = 300_000
# A view may never finish. This limits the time to count its rows, and to fetch each chunk of them.
QUERY_TIMEOUT_SECONDS = 30
PROGRESS_INSTRUCTION_COUNT = 100_000

_LIST_TABLES = """
SELECT list.name, list.type FROM pragma_table_list AS list JOIN sqlite_schema USING (name)
WHERE list.type != 'shadow' AND list.name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY sqlite_schema.rowid
"""


def read_database(path: Path, sheet: str | None) -> list[Column]:
    """`sheet` is the name of a table or view."""
    try:
        with closing(sqlite3.connect(_build_uri(path), uri=True)) as connection:
            connection.setconfig(sqlite3.SQLITE_DBCONFIG_TRUSTED_SCHEMA, False)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES)
            table_name = select_sheet(_list_tables(connection, path.name, sheet is not None), path.name, sheet)
            return _read_columns(connection, table_name, f"{table_name!r} in {path.name}")
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
            raise InputError(f"A query of {path.name} took more than {QUERY_TIMEOUT_SECONDS} s.") from None
        raise InputError(f"Cannot read the database {path.name}: {error}.") from None


def _build_uri(path: Path) -> str:
    path = path.resolve()
    with path.open("rb") as file:
        is_wal_mode = file.read(19)[18:] == b"\2"
    # A read-only connection would leave -wal and -shm files beside a closed database in WAL mode.
    is_immutable = is_wal_mode and not Path(f"{path}-wal").exists()
    return f"{path.as_uri()}?mode=ro&immutable={int(is_immutable)}"


def _quote_identifier(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def _list_tables(connection: sqlite3.Connection, name: str, includes_empty: bool) -> list[str]:
    """Return the tables, then the views. Unless `includes_empty`, empty tables are listed only if there is no other."""
    entries = sorted(dict(connection.execute(_LIST_TABLES)).items(), key=lambda entry: entry[1] != "table")
    if not entries:
        raise InputError(f"{name} is a database with no tables.")
    return [
        table_name
        for table_name, kind in entries
        if includes_empty
        or kind != "table"
        or connection.execute(f"SELECT 1 FROM {_quote_identifier(table_name)} LIMIT 1").fetchall()
    ] or [table_name for table_name, _ in entries]


def _restart_timeout(connection: sqlite3.Connection) -> None:
    deadline = time.monotonic() + QUERY_TIMEOUT_SECONDS
    connection.set_progress_handler(lambda: time.monotonic() > deadline, PROGRESS_INSTRUCTION_COUNT)


def _read_columns(connection: sqlite3.Connection, table_name: str, name: str) -> list[Column]:
    query = f"SELECT * FROM {_quote_identifier(table_name)} LIMIT {MAX_ROWS + 1}"
    _restart_timeout(connection)
    (row_count,) = connection.execute(f"SELECT count(*) FROM ({query})").fetchone()
    _restart_timeout(connection)
    cursor = connection.execute(query)
    encoder_type = ArrowValueEncoder if row_count * len(cursor.description) >= MIN_ARROW_CELLS else ValueEncoder
    encoders = [encoder_type() for _ in cursor.description]
    check_size(name, row_count, len(encoders))
    while rows := cursor.fetchmany(CHUNK_ROW_COUNT):
        for encoder, values in zip(encoders, zip(*rows, strict=True), strict=True):
            encoder.add_values(values)
        check_size(name, byte_count=sum(encoder.character_count for encoder in encoders))
        _restart_timeout(connection)
    return [encoder.build_column(entry[0]) for encoder, entry in zip(encoders, cursor.description, strict=True)]
