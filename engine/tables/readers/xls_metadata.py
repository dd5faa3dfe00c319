"""Reads the `SheetMetadata` of an xls sheet.

xlrd reads the formats. The sheet's records are only scanned, since xlrd would take many times as long as calamine.
"""

import io
import struct
from collections.abc import Iterator

import xlrd  # type: ignore[import-untyped]

from engine.tables.readers.sheet_metadata import SheetMetadata, is_percent_format

# BIFF record types.
FORMULA, EOF, MULRK, NUMBER, ROW, RK = 0x0006, 0x000A, 0x00BD, 0x0203, 0x0208, 0x027E
HIDDEN_ROW_FLAG = 0x20
EMPTY_FORMULA_RESULT = b"\x03\0\0\0\0\0\xff\xff"
# The start of the user name record that xlwt writes. It stores an empty result for each formula.
XLWT_SIGNATURE = b"\x5c\0\x70\0None "

_RECORD_HEADER, _CELL_HEADER = struct.Struct("<HH"), struct.Struct("<HHH")


def read_xls_metadata(data: bytes, sheet_name: str) -> SheetMetadata:
    book = xlrd.open_workbook(
        file_contents=data, on_demand=True, formatting_info=True, logfile=io.StringIO(), ignore_workbook_corruption=True
    )
    percent_keys = {key for key, entry in book.format_map.items() if is_percent_format(entry.format_str or "")}
    percent_styles = {style.xf_index for style in book.xf_list if style.format_key in percent_keys}
    metadata, stream = SheetMetadata(), book.mem
    is_from_xlwt = stream.find(XLWT_SIGNATURE, book.base, book.base + 200) >= 0
    for record_type, start, end in _iterate_records(stream, book._sh_abs_posn[book.sheet_names().index(sheet_name)]):
        row_index, column_index, style = _CELL_HEADER.unpack_from(stream, start)
        if record_type == ROW:
            if stream[start + 12] & HIDDEN_ROW_FLAG:
                metadata.hidden_rows.add(row_index)
        elif record_type == MULRK:
            for offset, (style,) in enumerate(struct.iter_unpack("<H4x", stream[start + 4 : end - 2])):
                if style in percent_styles:
                    metadata.percent_columns[row_index].append(column_index + offset)
        elif style in percent_styles:
            metadata.percent_columns[row_index].append(column_index)
        is_empty_formula = record_type == FORMULA and stream[start + 6 : start + 14] == EMPTY_FORMULA_RESULT
        if is_empty_formula and is_from_xlwt:
            metadata.uncomputed_cells.append((row_index, column_index))
    return metadata


def _iterate_records(stream: bytes, end: int) -> Iterator[tuple[int, int, int]]:
    """Yield the type and the data offsets of each row and number record, from offset `end` to the end of the sheet."""
    record_type = None
    while record_type != EOF and end + _RECORD_HEADER.size <= len(stream):
        record_type, length = _RECORD_HEADER.unpack_from(stream, end)
        end += _RECORD_HEADER.size + length
        if record_type in {FORMULA, MULRK, NUMBER, ROW, RK}:
            yield record_type, end - length, end
