"""Chooses among the sheets of a workbook, the tables of a database or the arrays of a JSON document."""

from engine.errors import InputError


class AmbiguousSheetError(InputError):
    def __init__(self, name: str, sheets: list[str]) -> None:
        super().__init__(f"{name} has several sheets: {', '.join(map(repr, sheets))}. Choose with --sheet.")
        self.sheets = sheets


def select_sheet(sheets: list[str], name: str, requested_sheet: str | None) -> str:
    if requested_sheet is None:
        if len(sheets) > 1:
            raise AmbiguousSheetError(name, sheets)
        return sheets[0]
    matches = [sheet for sheet in sheets if sheet.strip().casefold() == requested_sheet.strip().casefold()]
    if not matches:
        raise InputError(f"{name} has no sheet {requested_sheet!r}, only {', '.join(map(repr, sheets))}.")
    return requested_sheet if requested_sheet in matches else matches[0]
