import csv
import json
from pathlib import Path

import pytest

from engine.tables.datasets.scoring import Target
from engine.tables.datasets.wtq import WtqCsv
from engine.tables.readers.loading import read_table

SHARED = Path(__file__).parents[4] / "shared"
CASES, TABLES = SHARED / "cases/wtq-scoring.jsonl", SHARED / "data/WikiTableQuestions/csv"


def skip_if_absent(path):
    return pytest.mark.skipif(not path.exists(), reason=f"{path} is absent; it is not part of the repository")


@skip_if_absent(CASES)
def test_scoring_agrees_with_the_official_evaluator():
    cases = [json.loads(line) for line in CASES.read_bytes().splitlines()]
    assert len(cases) == 3000
    assert [
        case
        for case in cases
        if Target(case["target"], case["canon"]).accepts_prediction(case["prediction"]) != case["correct"]
    ] == []


def split_words(rows):
    return [[cell.split() for cell in row] for row in rows]


def get_source_rows(table):
    return [[column.header for column in table.columns], *map(table.get_row, table.source_order)]


@skip_if_absent(TABLES)
def test_read_table_reads_sampled_wtq_tables_verbatim():
    paths = sorted(TABLES.glob("*/*.csv"))
    assert len(paths) == 1679
    for path in paths[::16]:
        with path.open(encoding="utf-8", newline="") as file:
            rows = [[cell.strip() for cell in row] for row in csv.reader(file, WtqCsv)]
        assert get_source_rows(read_table(path)) == rows, path
        # The data set's own two forms differ in their kinds of space.
        assert split_words(get_source_rows(read_table(path.with_suffix(".tsv")))) == split_words(rows), path
