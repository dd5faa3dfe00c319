import json
import subprocess
import sys
from pathlib import Path

import pytest

from main import main

SALES = (
    "Sales 2024\nRegion;Day;Amount\nNorth;01/02/2024;1.200\nSouth;02/01/2024;300\nEast;03/01/2024;500\nTotal;;2.000\n"
)
BEST_REGION_PROGRAM = "(argmax all_rows r.amount-num) (hop v0 r.region-str)"


@pytest.fixture
def run_on_table(tmp_path, capsys):
    def run_program(program, *flags, table=SALES, status=0):
        (tmp_path / "sales.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
        assert main(["table", "run", str(tmp_path / "sales.csv"), str(program), *flags]) == status
        stdout, stderr = capsys.readouterr()
        assert not (stdout if status else stderr)
        return stderr if status else json.loads(stdout) if "--json" in flags else stdout

    return run_program


def test_table_run_prints_steps_notes_and_answer(run_on_table):
    assert run_on_table(BEST_REGION_PROGRAM, "--decimal", ",").splitlines() == [
        "v0 = (argmax all_rows r.amount-num)",
        "     Kept 1 of 3 rows: where Amount is highest, at 1200.",
        "v1 = (hop v0 r.region-str)",
        '     Read Region from 1 row: "North".',
        "Left out as a title or note: Sales 2024",
        "Left out as a total, unless you pass --keep-total: Total | 2.000",
        "Answer: North",
    ]


def test_program_is_read_from_file(run_on_table, tmp_path):
    (tmp_path / "best (2).txt").write_text(f"; the best region\r\n{BEST_REGION_PROGRAM}\r\n", "utf-16")
    assert run_on_table(tmp_path / "best (2).txt", "--json", "--decimal", ",")["answer"] == ["North"]


def test_json_lists_steps_and_excluded_total(run_on_table):
    result = run_on_table(BEST_REGION_PROGRAM, "--json", "--decimal", ",")
    assert result["total_row_left_out"] is True
    assert [(step["variable"], step["type"], step["value"]) for step in result["steps"]] == [
        ("v0", "rows", [["North", "01/02/2024", "1.200"]]),
        ("v1", "text", ["North"]),
    ]


@pytest.mark.parametrize(
    ("program", "flags", "expected_answer"),
    [
        (BEST_REGION_PROGRAM, ["--decimal", "."], ["East"]),
        (BEST_REGION_PROGRAM, ["--decimal", ",", "--keep-total"], ["Total"]),
        ("(max all_rows r.day-date)", ["--dates", "day-first"], ["2024-02-01"]),
        ("(max all_rows r.day-date)", ["--dates", "month-first"], ["2024-03-01"]),
        ("(count all_rows)", [], [3]),
    ],
)
def test_format_flags_change_answer(run_on_table, program, flags, expected_answer):
    assert run_on_table(program, "--json", *flags)["answer"] == expected_answer


@pytest.mark.parametrize(
    ("program", "flags", "expected_parts"),
    [
        (BEST_REGION_PROGRAM, [], ["'Amount'", "1.200", "--decimal"]),
        ("(max all_rows r.day-date)", [], ["'Day'", "--dates"]),
        ("best.txt", [], ["Cannot read best.txt"]),
        ("", [], ["program is empty"]),
        (BEST_REGION_PROGRAM, ["--sheet", "Sales"], ["no sheet"]),
        (BEST_REGION_PROGRAM, ["--encoding", "klingon"], ["no encoding klingon"]),
    ],
)
def test_bad_input_exits_2_and_names_cause(run_on_table, program, flags, expected_parts):
    message = run_on_table(program, *flags, status=2)
    assert [part for part in expected_parts if part not in message] == []


def test_program_error_underlines_token(run_on_table):
    assert run_on_table("(first all_rows)\n(hop v0 r.regoin-str)", status=2).splitlines() == [
        "lookahead: Line 2, character 9: There is no column r.regoin-str. Did you mean r.region-str?",
        "  (hop v0 r.regoin-str)",
        "          ^^^^^^^^^^^^",
    ]


def test_empty_answer_names_responsible_step(run_on_table):
    assert "empty because v0" in run_on_table('(filter_= all_rows ["West"] r.region-str) (first v0) (hop v1 r.day-str)')


def test_output_has_no_terminal_escapes_from_cells(run_on_table):
    table = "a\x1b[2J,b\nred\x1b[31m\x9b\x07,1\n"
    output = run_on_table("(hop all_rows r.a_2j-str)", table=table) + run_on_table("(hop\x1b[2J", table=table, status=2)
    assert "red" in output
    assert output.replace("\n", "").isprintable()


@pytest.fixture(scope="module")
def ascii_output_lines(tmp_path_factory):
    """The output of `table run` on an ASCII terminal, followed by the set of heavy modules that it imported."""
    (path := tmp_path_factory.mktemp("table") / "cities.csv").write_text("City\n東京\n", "utf-8")
    code = (
        "import main, sys; sys.stdout.reconfigure(encoding='ascii'); main.main(sys.argv[1:]);"
        "print({'torch', 'PySide6', 'pygame', 'gymnasium'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, "table", "run", path, "(hop all_rows r.city-str)"]
    return subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True).splitlines()


def test_unencodable_characters_print_as_question_marks(ascii_output_lines):
    assert ascii_output_lines[-2] == "Answer: ??"


def test_table_run_loads_neither_torch_nor_qt(ascii_output_lines):
    assert ascii_output_lines[-1] == "set()"


def test_json_names_the_type_of_each_step(lookahead, tmp_path):
    (tmp_path / "people.csv").write_text("name,age,born\nAda,36,1815-12-10\n")
    program = "(first all_rows) (hop v0 r.name-str) (hop v0 r.age-num) (hop v0 r.born-date) (count v0)"
    result = lookahead("table", "run", tmp_path / "people.csv", program, "--json")
    assert [step["type"] for step in result["steps"]] == ["rows", "text", "number", "date", "figure"]


def test_table_run_prints_groups_under_their_headers(run_on_table):
    output = run_on_table("(group all_rows r.region-str) (count v0) (head v1 [1])")
    assert output.splitlines()[-2:] == ["  Region | count", "  East   | 1"]


def test_table_run_gives_yes_as_json_boolean(run_on_table):
    assert json.dumps(run_on_table("(any all_rows)", "--json")["answer"]) == "[true]"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.csv", "'=1+1 <b>"),
        ("a.md", r"| =1+1 \<b\> |"),
        ("a.json", '"=1+1 <b>"'),
        ("a.sql", "SELECT"),
        ("a.py", "pd."),
    ],
)
def test_export_writes_program_in_format_of_suffix(run_on_table, tmp_path, name, expected):
    program = "(hop all_rows r.note-str)"
    run_on_table(program, "--export", str(tmp_path / name), table="Note,Size\n=1+1 <b>,1\nb,2\n")
    text = (tmp_path / name).read_text("utf-8")
    assert program in text
    assert expected in text


def test_export_does_not_overwrite_file(run_on_table, tmp_path):
    assert "already exists" in run_on_table("(count all_rows)", "--export", str(tmp_path / "sales.csv"), status=2)
    assert (tmp_path / "sales.csv").read_text() == SALES
