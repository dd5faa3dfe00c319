"""Runs the command line on files that were once read incorrectly. The files are not part of the repository."""

import json
import re
from pathlib import Path

import pytest

from main import main

CASES_PATH = Path(__file__).parents[4] / "shared/cases/table-faults/cases.jsonl"
CASES = list(map(json.loads, CASES_PATH.read_bytes().splitlines())) if CASES_PATH.exists() else []
# The language has no signed difference and no list with duplicates, so these answers must not be confident.
INEXPRESSIBLE_KINDS = ("absolute diff", "increase answered by a sum", "hop distinct")

pytestmark = pytest.mark.skipif(not CASES, reason=f"{CASES_PATH} is absent; it is not part of the repository")


def parametrize_cases(predicate):
    cases = list(filter(predicate, CASES))
    return pytest.mark.parametrize("case", cases, ids=[f"{case['command']} {case['file']}" for case in cases])


@pytest.fixture
def run_case(request, capsys):
    def run_command(case):
        if case["command"] == "ask":
            # Skips the test if the text encoder has not been downloaded.
            request.getfixturevalue("bundled_model")
        status = main(["table", case["command"], str(CASES_PATH.with_name(case["file"])), case["input"], "--json"])
        output, error = capsys.readouterr()
        return {"status": status, "error": error} | (json.loads(output) if status == 0 else {})

    return run_command


@parametrize_cases(lambda case: isinstance(case["expected"], list) and case["kind"] not in INEXPRESSIBLE_KINDS)
def test_answer_equals_expected_answer(run_case, case):
    result = run_case(case)
    assert result.get("answer") == case["expected"], result


@parametrize_cases(lambda case: str(case["expected"]).endswith("or a note"))
def test_answer_is_correct_where_note_would_suffice(run_case, case):
    assert run_case(case)["answer"] == json.loads(case["expected"].partition(",")[0])


@parametrize_cases(lambda case: case["kind"] == "hidden rows")
def test_hidden_rows_are_counted_and_reported(run_case, case):
    result = run_case(case)
    assert result["answer"] == json.loads(re.findall(r"\[\d+\]", case["expected"])[-1])
    assert any("hidden row" in note for note in result["notes"])


@parametrize_cases(lambda case: "--encoding" in case["expected"])
def test_regional_encoding_is_detected(run_case, case):
    assert run_case(case)["answer"][0][0] == case["expected"].partition(",")[0]


@parametrize_cases(lambda case: case["kind"] in INEXPRESSIBLE_KINDS)
def test_inexpressible_question_is_not_confidently_wrong(run_case, case):
    result = run_case(case)
    assert result["answer"] == case["expected"] or not result["confident"]
