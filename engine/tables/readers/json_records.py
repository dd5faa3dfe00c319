"""Tables from JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import batched, chain, islice
from typing import Any, NamedTuple

from engine.chunks import iterate_chunks
from engine.errors import InputError
from engine.tables.limits import check_size
from engine.tables.model.columns import Column
from engine.tables.readers.sheet_selection import select_sheet
lazy from engine.tables.readers.arrow_values import ArrowValueEncoder
lazy from engine.tables.readers.typed_values import ValueEncoder, encode_values, flatten_record

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".geojson")
CHUNK_RECORD_COUNT = 1000
EXCERPT_LENGTH = 30
# From this length on, Arrow saves more time than its import takes.
MIN_ARROW_CHARACTERS = 5_000_000
# The header of the one column that an array of numbers or texts gives, and that of the keys of keyed records.
VALUE_HEADER, KEY_HEADER = "value", "key"

# An object's first key, or an array that starts with an object, an array or a scalar. "[id],[name]" is neither.
_JSON = re.compile(
    r"""[\s\x1e]*(?:(?:\[\s*)*\{\s*(?:"(?:[^"\\\n]|\\.)*"\s*:|'[^'\n]*'\s*:|\})|\[\s*\[\s*["\d-]|\[\s*\]\s*\Z"""
    r'|\[\s*(?:"[^"\n]*"|-?[\d.]+|true|false|null)\s*(?:,|\]\s*\Z))'
)
_DOCUMENT_SEPARATOR = re.compile(r"[\s\x1e\ufeff]*")


class JsonArrays(NamedTuple):
    """Rows that are arrays. The first may be the header."""

    rows: Iterable[list[Any]]


def is_json(sample: str) -> bool:
    return bool(_JSON.match(sample.removeprefix("\ufeff")))


def read_json(text: str, name: str, sheet: str | None) -> list[Column] | JsonArrays:
    """`text` is one document, or a sequence of them that are each a row. `sheet` is the key of an array in it."""
    encoder_type = ArrowValueEncoder if len(text) >= MIN_ARROW_CHARACTERS else ValueEncoder
    documents = _iterate_documents(text, name)
    first_documents = list(islice(documents, 2))
    if len(first_documents) == 1 and isinstance(document := first_documents[0], dict):
        if sheet is None and _is_array_of(document.get("data"), list) and _is_array_of(document.get("columns"), object):
            return _read_split_table(document["columns"], document["data"], name)
        if arrays := dict(_find_arrays(document)):
            return _read_items(iter(arrays[select_sheet(list(arrays), name, sheet)]), name, encoder_type)
        items: Iterable[Any] = _convert_to_records(document)
    elif len(first_documents) == 1 and isinstance(first_documents[0], list):
        items = first_documents[0]
    else:
        items = chain(first_documents, documents)
    if sheet is not None:
        raise InputError(f"{name} holds one table, so it has no sheet {sheet!r}.")
    return _read_items(iter(items), name, encoder_type)


def _read_split_table(headers: list[Any], rows: list[Any], name: str) -> list[Column]:
    check_size(name, len(rows), len(headers))
    if not all(isinstance(row, list) and len(row) == len(headers) for row in rows):
        raise InputError(f'Each item of "data" in {name} must be an array of {len(headers)} values, one per column.')
    return [
        encode_values(str(header.get("name", "") if isinstance(header, dict) else header), iterate_chunks(values))
        for header, values in zip(headers, zip(*rows, strict=True), strict=True)
    ]


def _iterate_documents(text: str, name: str) -> Iterator[Any]:
    decode, offset = json.JSONDecoder(strict=False).raw_decode, 0
    while (separator := _DOCUMENT_SEPARATOR.match(text, offset)) and separator.end() < len(text):
        try:
            document, offset = decode(text, separator.end())
        except ValueError as error:
            start = getattr(error, "pos", len(text))
            excerpt = text[start : start + EXCERPT_LENGTH].partition("\n")[0]
            raise InputError(f"{name} is not valid JSON. {error}{f', at {excerpt!r}' if excerpt else ''}.") from None
        yield document


def _is_array_of(value: object, item_type: type) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], item_type)


def _find_arrays(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield each array of objects or arrays in `document`, with its path, such as "result.items"."""
    for key, value in document.items():
        if _is_array_of(value, dict) or _is_array_of(value, list):
            yield prefix + key, value
        # In a Table Schema document, "schema" describes the columns of "data".
        elif isinstance(value, dict) and not (key == "schema" and "data" in document):
            yield from _find_arrays(value, f"{prefix}{key}.")


def _convert_to_records(document: dict[str, Any]) -> Iterable[dict[str, Any]]:
    """Return the rows of an object of columns, of an object of records, or of a single record."""
    values = list(document.values())
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if not all(isinstance(value, dict) for value in values):
        return [document]
    # pandas writes each column as an object whose keys are the row numbers.
    row_keys = dict.fromkeys(chain.from_iterable(values))
    if all(map(str.isdecimal, row_keys)) and not all(len(key) == 4 for key in row_keys):
        return ({header: column.get(key) for header, column in document.items()} for key in row_keys)
    key_header = KEY_HEADER
    while key_header in row_keys:
        key_header += "_"
    return ({key_header: key} | record for key, record in document.items())


def _read_items(items: Iterator[Any], name: str, encoder_type: type[ValueEncoder]) -> list[Column] | JsonArrays:
    items = (item for item in items if item is not None)
    first_items = list(islice(items, 1))
    if _is_array_of(first_items, list):
        return JsonArrays(item if isinstance(item, list) else [item] for item in chain(first_items, items))
    encoders: dict[str, ValueEncoder] = {}
    row_count = 0
    for chunk in batched(chain(first_items, items), CHUNK_RECORD_COUNT, strict=False):
        records = [flatten_record(item) if isinstance(item, dict) else {VALUE_HEADER: item} for item in chunk]
        keys = list(records[0])
        is_uniform = all(map(keys.__eq__, map(list, records)))
        keys = keys if is_uniform else list(dict.fromkeys(chain.from_iterable(records)))
        new_keys = [key for key in keys if key not in encoders]
        check_size(name, row_count + len(records), len(encoders) + len(new_keys))
        encoders |= {key: encoder_type(null_count=row_count) for key in new_keys}
        # Records with the same keys in the same order are transposed without a lookup for each value.
        transposed = dict(zip(keys, zip(*map(dict.values, records), strict=True), strict=True)) if is_uniform else {}
        for key, encoder in encoders.items():
            encoder.add_values(transposed.get(key) or [record.get(key) for record in records])
        row_count += len(records)
    columns = [encoder.build_column(key) for key, encoder in encoders.items()]
    # An object that is null in some records must not add an empty column beside those of its fields.
    return [
        column
        for column in columns
        if not any(key.startswith(f"{column.header}.") for key in encoders) or not column.get_blank_mask().all()
    ]
