"""Reads the `SheetMetadata` of an xlsx sheet.

The sheet's XML is searched with patterns, since parsing it in Python would take longer than calamine's whole read.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import cache, reduce
from xml.etree import ElementTree

from engine.tables.readers.sheet_metadata import PERCENT_FORMAT_IDS, Position, SheetMetadata, is_percent_format

_SHEET_DATA = re.compile(rb"<(\w+:)?sheetData\b")
_ROW_NUMBER = re.compile(rb"""\sr=["'](\d+)""")
_COLUMN_LETTERS = re.compile(rb"""\sr=["']([A-Z]+)""")
_HIDDEN = re.compile(rb"""\shidden=["'](?:1|true)""")
_STRING_TYPE = re.compile(rb"""\st=["'](?:str|s|inlineStr)["']""")
_NON_NUMBER_TYPE = re.compile(rb"""\st=["'](?!n["'])""")


def read_xlsx_metadata(archive: zipfile.ZipFile, sheet_name: str) -> SheetMetadata:
    metadata = SheetMetadata()
    workbook_path = _find_target(archive, "", "Type", "/officeDocument") or "xl/workbook.xml"
    workbook = ElementTree.fromstring(_read_part(archive, workbook_path))
    sheet = next(sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == sheet_name)
    relationship_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    scanner = _SheetScanner(_read_part(archive, _find_target(archive, workbook_path, "Id", relationship_id)))
    metadata.hidden_rows.update(scanner.find_hidden_rows())
    styles = _read_part(archive, _find_target(archive, workbook_path, "Type", "/styles") or "xl/styles.xml")
    for row_index, column_index in scanner.find_styled_cells(_find_percent_styles(styles)):
        metadata.percent_columns[row_index].append(column_index)
    for (row_index, column_index), value in scanner.find_long_integers():
        metadata.overrides[row_index][column_index] = value
    # XlsxWriter stores 0 for each formula, and asks the spreadsheet application to recalculate.
    is_stale = any(options.get("fullCalcOnLoad") in ("1", "true") for options in workbook.iterfind("{*}calcPr"))
    metadata.uncomputed_cells.extend(scanner.find_uncomputed_cells(is_zero_uncomputed=is_stale))
    return metadata


def _read_part(archive: zipfile.ZipFile, path: str) -> bytes:
    """Return b"" if there is no such part. Part names are case-insensitive."""
    names = (name for name in archive.namelist() if name.replace("\\", "/").lower() == path.lower())
    return archive.read(name) if (name := next(names, None)) else b""


def _find_target(archive: zipfile.ZipFile, source_path: str, attribute: str, value: str) -> str:
    """Return the path of the part that `source_path` refers to in the relationship with this Id or Type suffix."""
    directory, file_name = posixpath.split(source_path)
    relationships = _read_part(archive, posixpath.join(directory, "_rels", f"{file_name}.rels"))
    for relationship in ElementTree.fromstring(relationships or b"<none/>"):
        actual = relationship.get(attribute, "")
        if actual == value or (attribute == "Type" and actual.endswith(value)):
            return posixpath.normpath(posixpath.join(directory, relationship.get("Target", ""))).lstrip("/")
    return ""


def _find_percent_styles(styles_xml: bytes) -> list[int]:
    styles = ElementTree.fromstring(styles_xml or b"<none/>")
    is_percent = {str(format_id): True for format_id in PERCENT_FORMAT_IDS} | {
        number_format.get("numFmtId", ""): is_percent_format(number_format.get("formatCode", ""))
        for number_format in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
    return [index for index, style in enumerate(cell_styles) if is_percent.get(style.get("numFmtId", ""))]


@cache
def _parse_column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1


class _SheetScanner:
    def __init__(self, xml: bytes) -> None:
        self._xml = xml
        self._prefix = (match[1] or b"") if (match := _SHEET_DATA.search(xml)) else b""
        self._row_tag = self._compile_pattern(rb"<~row\b[^>]*>")
        self._cell_tag = self._compile_pattern(rb"<~c\b[^>]*>")

    def _compile_pattern(self, pattern: bytes) -> re.Pattern[bytes]:
        """In `pattern`, ~ stands for the sheet's namespace prefix."""
        return re.compile(pattern.replace(b"~", self._prefix))

    def _iterate_rows(self) -> Iterator[tuple[int, re.Match[bytes]]]:
        """Yield each row's index and start tag. A row with no number follows the one before it."""
        row_index = -1
        for tag in self._row_tag.finditer(self._xml):
            row_index = int(number[1]) - 1 if (number := _ROW_NUMBER.search(tag[0])) else row_index + 1
            yield row_index, tag

    def _find_cells(self, pattern: bytes) -> Iterator[tuple[Position, bytes, re.Match[bytes]]]:
        """Yield the position and start tag of the cell around each match of `pattern`, and the match."""
        rows = self._iterate_rows()
        row_index, row_start, next_row = -1, 0, next(rows, None)
        cell_start = b"<" + self._prefix + b"c"
        for match in self._compile_pattern(pattern).finditer(self._xml):
            while next_row and next_row[1].start() < match.start():
                row_index, row_start, next_row = next_row[0], next_row[1].end(), next(rows, None)
            start = self._xml.rfind(cell_start, row_start, match.start() + len(cell_start))
            if row_index >= 0 and start >= 0 and (tag := self._cell_tag.match(self._xml, start)):
                letters = _COLUMN_LETTERS.search(tag[0])
                column_index = _parse_column(letters[1]) if letters else self._count_columns(row_start, start)
                yield (row_index, column_index), tag[0], match

    def _count_columns(self, start: int, end: int) -> int:
        """Return the column index of a cell with no address, which follows the cell before it."""
        count = 0
        for tag in self._cell_tag.findall(self._xml, start, end):
            count = (_parse_column(letters[1]) if (letters := _COLUMN_LETTERS.search(tag)) else count) + 1
        return count

    def find_hidden_rows(self) -> list[int]:
        if b"hidden=" not in self._xml:
            return []
        return [row_index for row_index, tag in self._iterate_rows() if _HIDDEN.search(tag[0])]

    def find_styled_cells(self, style_indices: list[int]) -> Iterator[Position]:
        if style_indices:
            alternatives = "|".join(map(str, style_indices)).encode()
            # The lookahead skips the style of a row.
            pattern = rb""" s=["'](?:%s)["'](?=[^<>]*>\s*<~[vf]\b)""" % alternatives
            yield from (position for position, _, _ in self._find_cells(pattern))

    def find_long_integers(self) -> Iterator[tuple[Position, int]]:
        """Yield the stored integers that have more digits than a float holds."""
        for position, tag, match in self._find_cells(rb"<~v>(-?\d{16,40})</"):
            if not _NON_NUMBER_TYPE.search(tag):
                yield position, int(match[1])

    def find_uncomputed_cells(self, is_zero_uncomputed: bool) -> Iterator[Position]:
        value = rb"(?:[^<]|<(?!/?~c\b))*?<~(?:v(?:\s[^>]*)?(?<!/)>%s[^<]|is\b)" % (b"(?!0<)" * is_zero_uncomputed)
        for position, tag, _ in self._find_cells(rb"<~f\b(?!%s)" % value):
            # A formula whose result is the empty string has a type and an empty value.
            if is_zero_uncomputed or not _STRING_TYPE.search(tag):
                yield position
