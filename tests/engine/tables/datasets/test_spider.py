import json

import pytest

from engine.errors import InputError
from engine.tables.datasets.spider import (
    parse_jsonl_questions,
    read_analyst_questions,
    read_spider_questions,
    split_by_database,
)


def format_line(index=0, **overrides):
    record = {"id": f"q{index}", "table": "tables/shop/items.csv", "question": "Which?", "answer": [1, 2]}
    return json.dumps(record | overrides) + "\n"


def test_parsed_question_is_scored_in_order_if_marked():
    ordered, unordered = parse_jsonl_questions(format_line(0, ordered=True) + format_line(1), "q.jsonl")
    assert not ordered.target.accepts_prediction([2, 1])
    assert unordered.target.accepts_prediction([2, 1])


@pytest.mark.parametrize(
    ("line", "message"),
    [("{", "is not JSON"), ("[]", 'needs "id"'), (format_line(1, answer=3), "as a list"), (format_line(), "repeats")],
)
def test_invalid_line_is_reported_with_its_number(line, message):
    with pytest.raises(InputError, match=f"Line 2 of q.jsonl.*{message}"):
        parse_jsonl_questions(format_line() + line, "q.jsonl")


def test_missing_table_is_reported(tmp_path):
    (tmp_path / "train.jsonl").write_text(format_line())
    with pytest.raises(InputError, match="is about tables/shop/items"):
        read_spider_questions(tmp_path)


def test_split_keeps_each_database_in_one_part():
    lines = [format_line(index, table=f"tables/{chr(97 + index % 25)}_{index % 2}/t.csv") for index in range(100)]
    train, dev = split_by_database(parse_jsonl_questions("".join(lines), "q.jsonl"))
    assert (len(train), len(dev)) == (88, 12)
    assert not {question.table[7] for question in train} & {question.table[7] for question in dev}


def test_halves_of_the_analyst_questions_share_no_table():
    calibration, held_out = (
        {item.table for item in read_analyst_questions(half)} for half in ("calibration", "held_out")
    )
    assert len(calibration) == len(held_out) == 6
    assert not calibration & held_out
