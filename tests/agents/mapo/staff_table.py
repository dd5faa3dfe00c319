"""A small table with identifiers, names, dates, amounts and scores."""

from agents.mapo.text.table_index import TableIndex
from engine.tables.model.table import Table

STAFF = TableIndex(
    Table.from_rows(
        ["Id", "Gender", "City", "Hired", "Salary", "Result"],
        [
            ["A-1", "Male", "York", "3 May 1989", "$1,200", "W 3–1"],
            ["A-2", "Female", "New York", "8 July 1990", "$900", "L 0–2"],
            ["A-3", "Female", "St. Louis", "1 March 1995", "$2,500", "W 2–1"],
            ["A-4", "Male", "Málaga", "24 February 2001", "-$40", "L 1–4"],
            ["A-5", "Female", "York", "9 June 2001", "$700", "W 5–0"],
        ],
    )
)
