"""Tables from files and from pasted text."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from engine.errors import InputError
from engine.pluralization import format_count
from engine.tables.cells.numbers import DecimalMark
from engine.tables.limits import MAX_BYTES, MAX_JSON_BYTES, MAX_TEXT_BYTES, check_size, create_size_error
from engine.tables.model.columns import Column
from engine.tables.model.table import Table
from engine.tables.readers.column_building import build_arrow_columns, build_columns
from engine.tables.readers.delimited import DelimitedReader
from engine.tables.readers.file_contents import (
    COMPOUND_SIGNATURE,
    GZIP_SIGNATURE,
    SQLITE_SIGNATURE,
    ZIP_SIGNATURE,
    count_bytes,
    count_lines,
    decompress_gzip,
    open_binary,
    read_signature,
    read_start,
)
from engine.tables.readers.json_records import JSON_SUFFIXES, JsonArrays, is_json, read_json
from engine.tables.readers.layout_detection import TableLayout
from engine.tables.readers.regions import split_tables
from engine.tables.readers.text_decoding import open_decoded
lazy from engine.tables.readers.arrow_tables import convert_data_frame, read_parquet
lazy from engine.tables.readers.databases import read_database
lazy from engine.tables.readers.typed_values import format_value
lazy from engine.tables.readers.workbooks import read_sheet_rows

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".gz", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq"),
    *(".sqlite", ".sqlite3", ".db", ".db3", *JSON_SUFFIXES),
)
MAX_LISTED_TABLES = 8
# From this size on, Arrow saves more time on a text file than its import takes.
MIN_ARROW_BYTES = 3_000_000
JSON_SAMPLE_CHARACTERS = 10_000

# A control character starts the first page header, so a column named PAR1 does not match.
_PARQUET_SIGNATURE = re.compile(rb"PAR[1E][\x00-\x08\x0e-\x1f]")


class LayoutOptions(NamedTuple):
    """The user's choices about where the table is. A field that is None is detected."""

    has_header: bool | None = None
    # Which of several tables, from 1. "all" reads them as one.
    table_number: int | Literal["all"] | None = None


DETECT_LAYOUT = LayoutOptions()


class LoadedTable(Table):
    """A table with the facts about its source that the window needs to offer other `LayoutOptions`."""

    # False for a source that names its columns, such as a database.
    has_layout = True
    has_header = True
    is_header_certain = True
    # One for each table that was found in the source.
    table_titles: tuple[str, ...] = ()
    # Those of `notes` that name a command-line flag.
    flag_notes: tuple[str, ...] = ()


def read_table(
    path: Path, sheet: str | None = None, encoding: str | None = None, options: LayoutOptions = DETECT_LAYOUT
) -> LoadedTable:
    """Raise AmbiguousSheetError or AmbiguousEncodingError if the user must choose `sheet` or `encoding`."""
    try:
        if read_signature(path, len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE:
            return _build_typed_table(read_database(path, sheet), path.name, options)
        with open_binary(path, MAX_BYTES) as file:
            is_compressed = read_start(file, len(GZIP_SIGNATURE)) == GZIP_SIGNATURE
            content = decompress_gzip(file, path.name, MAX_BYTES) if is_compressed else file
            return _read_file(content, path, sheet, encoding, options)
    except MemoryError:
        raise create_size_error(path.name, "it does not fit in memory") from None


def parse_table(text: str, options: LayoutOptions = DETECT_LAYOUT) -> LoadedTable:
    name, line_count = "The pasted text", text.count("\n") - 1
    check_size(name, row_count=line_count, byte_count=len(text))
    if is_json(text[:JSON_SAMPLE_CHARACTERS]):
        return _read_json_table(text, name, None, options)
    return _read_delimited_table(DelimitedReader(io.StringIO(text, newline=None), name), line_count, options)


def read_data_frame(frame: Any, options: LayoutOptions = DETECT_LAYOUT) -> LoadedTable:
    """`frame` is a pandas DataFrame."""
    name = "The data frame"
    return _build_typed_table(convert_data_frame(frame, name), name, options)


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_binary(path, MAX_TEXT_BYTES) as file, open_decoded(file, path.name, encoding) as stream:
        return stream.read().removeprefix("\ufeff")


def _read_file(
    file: BinaryIO, path: Path, sheet: str | None, encoding: str | None, options: LayoutOptions
) -> LoadedTable:
    signature = read_start(file, len(SQLITE_SIGNATURE))
    if signature == SQLITE_SIGNATURE:
        raise InputError(f"{path.name} is a compressed or piped SQLite database. Open the database file itself.")
    # The suffix does not identify a workbook, since many programs export text as .xls.
    if signature.startswith((ZIP_SIGNATURE, COMPOUND_SIGNATURE)):
        notes: list[str] = []
        with closing(read_sheet_rows(file.read(), path.name, sheet, notes)) as rows:
            table = _select_table(rows, path.name, options, ".", is_sheet=True)
        table.notes += notes
        return table
    if not _PARQUET_SIGNATURE.match(signature):
        return _read_text_file(file, path, sheet, encoding, options)
    if sheet is not None:
        raise InputError(f"{path.name} is a Parquet file, so it has no sheet {sheet!r}.")
    return _build_typed_table(read_parquet(file.read(), path.name), path.name, options)


def _read_text_file(
    file: BinaryIO, path: Path, sheet: str | None, encoding: str | None, options: LayoutOptions
) -> LoadedTable:
    byte_count = count_bytes(file)
    with open_decoded(file, path.name, encoding) as stream:
        has_json_suffix = path.name.lower().removesuffix(".gz").endswith(JSON_SUFFIXES)
        has_json = has_json_suffix or is_json(stream.read(JSON_SAMPLE_CHARACTERS))
        stream.seek(0)
        if has_json:
            if byte_count > MAX_JSON_BYTES:
                raise create_size_error(path.name, f"it has more than {MAX_JSON_BYTES:,} bytes of JSON")
            return _read_json_table(stream.read(), path.name, sheet, options)
        if sheet is not None:
            raise InputError(f"{path.name} is a text file, so it has no sheet {sheet!r}.")
        in_wtq_directory = bool(re.fullmatch(r"20\d-csv", path.absolute().parent.name))
        reader = DelimitedReader(stream, path.name, in_wtq_directory, allows_arrow=byte_count >= MIN_ARROW_BYTES)
        check_size(path.name, row_count=(line_count := count_lines(file) - 1))
        return _read_delimited_table(reader, line_count, options)


def _read_delimited_table(reader: DelimitedReader, line_count: int, options: LayoutOptions) -> LoadedTable:
    # Spreadsheets write semicolons where the comma is the decimal mark, but so do other programs anywhere.
    decimal: DecimalMark | None = None if reader.delimiter == ";" else "."
    table = _select_table(
        reader, reader.name, options, decimal, line_count, verbatim=reader.is_wtq, uses_arrow=reader.uses_arrow
    )
    table.skipped_lines[:0] = reader.comments
    return table


def _read_json_table(text: str, name: str, sheet: str | None, options: LayoutOptions) -> LoadedTable:
    try:
        content = read_json(text, name, sheet)
        if isinstance(content, JsonArrays):
            return _select_table((list(map(format_value, row)) for row in content.rows), name, options, ".")
    except RecursionError:
        raise InputError(f"{name} has JSON that is nested too deeply.") from None
    return _build_typed_table(content, name, options)


def _build_typed_table(columns: list[Column], name: str, options: LayoutOptions) -> LoadedTable:
    """Return the table of a source that names its columns, and so has no layout to detect."""
    if not columns:
        raise InputError(f"{name} is empty.")
    if options.has_header is False:
        raise InputError(f"{name} names its columns, so it has no header row to read as data.")
    if options.table_number not in (None, 1, "all"):
        raise InputError(f"Table {options.table_number} not found in {name}, which has 1 table.")
    table = LoadedTable(columns)
    table.has_layout = False
    return table


def _select_table(
    rows: Iterable[list[str]],
    name: str,
    options: LayoutOptions,
    decimal: DecimalMark | None,
    line_count: int = 0,
    verbatim: bool = False,
    is_sheet: bool = False,
    uses_arrow: bool = False,
) -> LoadedTable:
    """Read every row, and return the table that `options` selects."""
    regions = [("", iter(rows))] if verbatim or options.table_number == "all" else split_tables(rows, name)
    requested_number = options.table_number if isinstance(options.table_number, int) else 1
    table, titles = None, []
    for title, region_rows in regions:
        titles.append(title)
        if len(titles) == requested_number:
            layout = TableLayout(region_rows, name, verbatim, options.has_header, is_sheet)
            check_size(name, line_count, len(layout.header))
            table = _build_table(layout, name, decimal, uses_arrow)
            table.has_header, table.is_header_certain = layout.has_header, layout.is_header_certain
    if table is None:
        raise InputError(
            f"Table {requested_number} not found in {name}, which has {format_count(len(titles), 'table')}."
        )
    table.table_titles = tuple(titles)
    table.flag_notes = tuple(_describe_layout(table, requested_number))
    table.notes += table.flag_notes
    return table


def _describe_layout(table: LoadedTable, table_number: int) -> Iterator[str]:
    if not table.is_header_certain and table.has_header:
        yield "The first row has numbers, and is read as the header. If it is data, use --no-header."
    elif not table.is_header_certain:
        yield "No header row was found, so the first row is data. If it is the header, use --header."
    if (count := len(table.table_titles)) > 1:
        entries = [f"{number}: {title}" for number, title in enumerate(table.table_titles[:MAX_LISTED_TABLES], 1)]
        listed = "; ".join(entries + ["…"] * (count > MAX_LISTED_TABLES))
        yield f"Read table {table_number} of {count} ({listed}). Choose another with --table."


def _build_table(layout: TableLayout, name: str, decimal: DecimalMark | None, uses_arrow: bool) -> LoadedTable:
    columns = (build_arrow_columns if uses_arrow else build_columns)(layout.header, layout.iterate_body_rows(), name)
    for index, row_indices in layout.continuation_rows.items():
        columns[index].merge_with_previous_rows(row_indices)
    used_columns = [column for column in columns if column.header or not column.get_blank_mask().all()]
    return LoadedTable(used_columns, default_decimal_mark=decimal, skipped_lines=layout.skipped_lines)
