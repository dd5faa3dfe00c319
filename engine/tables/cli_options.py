"""The options that say how to read a table file, as command-line flags and as keywords of the Python API."""

import argparse
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from engine.errors import InputError
lazy from engine.tables.language.ambiguity import apply_default_formats
lazy from engine.tables.model.table import Table
lazy from engine.tables.readers.loading import LayoutOptions, read_data_frame, read_table

DATE_ORDERS = "day-first", "month-first"
DECIMAL_MARKS = ".", ","


@runtime_checkable
class DataFrame(Protocol):
    """A pandas DataFrame. pandas is not a dependency, so its class cannot be imported."""

    def iterrows(self) -> Any: ...


@dataclass(frozen=True)
class TableOptions:
    """Each field is named after its flag. A value of None is detected from the file."""

    sheet: str | None = None
    table: int | Literal["all"] | None = None
    header: bool | None = None
    encoding: str | None = None
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    ignore_units: bool = False
    keep_total: bool = False

    def __post_init__(self) -> None:
        choices_by_name: dict[str, tuple[object, ...]] = {"dates": DATE_ORDERS, "decimal": DECIMAL_MARKS}
        choices_by_name |= dict.fromkeys(("header", "ignore_units", "keep_total"), (True, False))
        for name, choices in choices_by_name.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
        for name in ("sheet", "encoding"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} must be a name, not {value!r}.")
        if self.table not in (None, "all") and not (isinstance(self.table, int) and self.table > 0):
            raise InputError(f"table must be a number from 1 or 'all', not {self.table!r}.")


def open_table(source: Path | DataFrame, options: TableOptions) -> Table:
    layout = LayoutOptions(options.header, options.table)
    table: Table
    if isinstance(source, Path):
        table = read_table(source, options.sheet, options.encoding, layout)
    elif options.sheet is None:
        table = read_data_frame(source, layout)
    else:
        raise InputError(f"A data frame has no sheet {options.sheet!r}.")
    table = apply_default_formats(table, options.decimal, options.dates, options.ignore_units)
    return table.with_options(keep_total=True) if options.keep_total else table


def _parse_table_number(text: str) -> int | str:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a number from 1 or 'all', got {text!r}")
    return text if text == "all" else int(text)


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """Add FILE and one flag for each field of `TableOptions`."""
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="A table: CSV, TSV, xlsx, xls, ods, Parquet, JSON, JSON Lines or SQLite.",
    )
    group = parser.add_argument_group("reading the table")
    group.add_argument(
        "--sheet", metavar="NAME", help="Which sheet, database table or view, or JSON array, if there are several."
    )
    group.add_argument(
        "--table",
        type=_parse_table_number,
        metavar="N",
        help="Which table, if the sheet has several (default: 1). With 'all' they are read as one.",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="Whether there is a header row (default: detected).",
    )
    group.add_argument("--encoding", metavar="NAME", help="Such as utf-8, cp1252, cp1251 or gbk (default: detected).")
    group.add_argument("--dates", choices=DATE_ORDERS, help="How to read a date such as 01/02/2024.")
    group.add_argument("--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="The decimal mark, . or , as in 1.234.")
    group.add_argument(
        "--ignore-units", action="store_true", help="Compare numbers as written if their units cannot be converted."
    )
    group.add_argument(
        "--keep-total", action="store_true", help="Treat summary rows (totals, subtotals, averages) as data."
    )


def get_table_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the values of the flags that `add_table_arguments` added, by field name of `TableOptions`."""
    return {field.name: getattr(args, field.name) for field in fields(TableOptions)}
