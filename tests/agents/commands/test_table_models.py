"""table train, ask, predict and pack, and study programs, on a user's own questions."""

import csv
import io
import shutil
from unittest.mock import Mock

import pytest

from agents import api
from agents.mapo.inference.model import ParserModel
from engine.tables.datasets.wtq import parse_questions
from main import main
from tests.encoders import write_encoder

QUESTIONS = [
    ("Which tree is tallest?", "Sequoia"),
    ("How many trees are there?", "4"),
    ("What is the height of the élm?", "30"),
    ("Which trees are broad?", "Élm|Oak"),
]


def format_tsv(questions, include_answers=True):
    rows = [("id", "utterance", "context", "targetValue")]
    rows += [(f"q{index}", text, "trees.csv", answer) for index, (text, answer) in enumerate(questions)]
    return "".join("\t".join(row[: 3 + include_answers]) + "\r\n" for row in rows)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    table = "Tree,Leaf,Height\nÉlm,Broad,30\nSequoia,Needle,95\nOak,Broad,40\nYew,Needle,20\n"
    (directory / "trees.csv").write_text(table, "utf-8")
    (directory / "train.tsv").write_text(format_tsv(QUESTIONS), "utf-8-sig")
    (directory / "dev.tsv").write_text(format_tsv(QUESTIONS[::-1]), "utf-16")
    return directory


@pytest.fixture(scope="module")
def run(data, tiny_encoder):
    flags = f"--steps 50 --units 32 --members 1 --learning-rate 0.02 --drills 0 --language paper --out {data / 'run'}"
    assert main(["table", "train", "--data", str(data), "--encoder", str(tiny_encoder), *flags.split()]) == 0
    return data / "run"


def test_quoted_questions_parse_like_unquoted_questions():
    plain = 'id\tutterance\tcontext\ttargetValue\nq\tWho sang "Hey", and where?\tt.csv\tLeeds, York|"Hull"\n'
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        csv.writer(buffer := io.StringIO(), delimiter="\t", quoting=quoting).writerows(
            line.split("\t") for line in plain.splitlines()
        )
        assert parse_questions(buffer.getvalue(), "saved") == parse_questions(plain, "plain")
    assert parse_questions(plain, "plain")[0].answer == ("Leeds, York", '"Hull"')


def test_resume_reports_dev_accuracy(lookahead, run):
    result = lookahead("resume", run, "--steps", 52, "--json")
    assert (result["resumed_from_step"], result["dev_accuracy"], result["run"]) == (50, 1.0, str(run))


@pytest.fixture
def local_run(lookahead, data, tiny_encoder, tmp_path):
    """A run on its own copy of the data, in tmp_path / "data"."""
    shutil.copytree(data, tmp_path / "data", ignore=shutil.ignore_patterns("run"))
    flags = "--steps", 2, "--units", 8, "--members", 1, "--drills", 0, "--out", tmp_path / "run"
    lookahead("table", "train", "--data", tmp_path / "data", "--encoder", tiny_encoder, *flags)
    return tmp_path / "run"


def change_cell(table):
    table.write_text(table.read_text("utf-8").replace("95", "59"), "utf-8")


@pytest.mark.parametrize("command", [["resume"], ["fork", "--step", 2]])
def test_changed_table_is_rejected_by_name(lookahead, local_run, tmp_path, command):
    change_cell(tmp_path / "data/trees.csv")
    assert f"trees.csv in {tmp_path / 'data'} has changed" in lookahead(*command, local_run, status=2)


def test_resume_stores_new_data_directory(lookahead, local_run, tmp_path):
    new_directory = (tmp_path / "data").rename(tmp_path / "moved")
    assert "--data DIR" in lookahead("resume", local_run, status=2)
    assert lookahead("resume", local_run, "--data", new_directory, "--steps", 3, "--json")["steps"] == 3
    assert lookahead("resume", local_run, "--steps", 4, "--json")["resumed_from_step"] == 3


def test_fork_stores_new_data_directory(lookahead, local_run, tmp_path):
    new_directory = (tmp_path / "data").rename(tmp_path / "moved")
    lookahead("fork", local_run, "--step", 2, "--data", new_directory, "--out", tmp_path / "fork")
    assert lookahead("resume", tmp_path / "fork", "--steps", 3, "--json")["resumed_from_step"] == 2


def test_resume_does_not_store_a_directory_with_other_data(lookahead, local_run, tmp_path):
    change_cell(shutil.copytree(tmp_path / "data", tmp_path / "other") / "trees.csv")
    manifest = (local_run / "run.json").read_bytes()
    assert "has changed" in lookahead("resume", local_run, "--data", tmp_path / "other", status=2)
    assert (local_run / "run.json").read_bytes() == manifest


def test_predict_prints_one_line_per_unlabeled_question(lookahead, data, run, tmp_path):
    (tmp_path / "new.tsv").write_text(format_tsv([*QUESTIONS, ("???", "")], include_answers=False), "utf-8")
    lines = lookahead("table", "predict", tmp_path / "new.tsv", "--data", data, "--model", run)
    assert lines == "q0\tSequoia\nq1\t4\nq2\t30\nq3\tÉlm\tOak\nq4\n"


def ask_tallest(lookahead, data, *flags, status=0):
    return lookahead("table", "ask", data / "trees.csv", "Which tree is tallest?", "--json", *flags, status=status)


def test_packed_model_answers_like_its_run(lookahead, data, run, tmp_path):
    assert lookahead("table", "pack", run, tmp_path / "m.safetensors", "--json")["dev_accuracy"] == 1
    packed, unpacked = (ask_tallest(lookahead, data, "--model", model) for model in (tmp_path / "m.safetensors", run))
    assert (packed["answer"], packed["program"], packed["unmatched"]) == (["Sequoia"], unpacked["program"], [])
    # Four development questions are too few to calibrate a confidence threshold.
    assert packed["confident"] is False


def test_table_run_accepts_program_from_ask(lookahead, data, run):
    program = ask_tallest(lookahead, data, "--model", run)["program"]
    assert lookahead("table", "run", data / "trees.csv", program, "--json")["answer"] == ["Sequoia"]


def test_ask_table_reloads_model_only_after_new_checkpoint(data, local_run, monkeypatch):
    monkeypatch.setattr(ParserModel, "from_path", load_model := Mock(wraps=ParserModel.from_path))
    for question, _ in QUESTIONS[:2]:
        api.ask_table(data / "trees.csv", question, model=local_run)
    assert load_model.call_count == 1
    api.ask_table(data / "trees.csv", QUESTIONS[0][0], model=api.resume_run(local_run, steps=3))
    assert load_model.call_count == 2


def test_ask_rejects_file_that_is_not_a_model(lookahead, data):
    assert "not a table model" in ask_tallest(lookahead, data, "--model", data / "trees.csv", status=2)


def test_ask_rejects_directory_without_encoder(lookahead, data, run, tmp_path):
    assert "lacks config.json" in ask_tallest(lookahead, data, "--model", run, "--encoder", tmp_path, status=2)


def test_ask_rejects_different_encoder(lookahead, data, run, tmp_path):
    message = ask_tallest(lookahead, data, "--model", run, "--encoder", write_encoder(tmp_path, seed=1), status=2)
    assert "not the one that this model was trained with" in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (format_tsv(QUESTIONS, include_answers=False), "no column targetValue"),
        (format_tsv(QUESTIONS).replace("trees.csv", "gone.csv"), "q0 in bad.tsv is about gone.csv"),
        (format_tsv(QUESTIONS).replace("q1", "q0"), "Line 3 of bad.tsv repeats the id q0"),
        (format_tsv([("Which?", "")]), "Line 2 of bad.tsv has no targetValue"),
    ],
)
def test_invalid_questions_are_rejected_before_run_is_created(lookahead, data, tmp_path, text, cause):
    (tmp_path / "bad.tsv").write_text(text, "utf-8")
    command = "table", "train", "--data", data, "--train", tmp_path / "bad.tsv", "--out", tmp_path / "run"
    assert cause in lookahead(*command, status=2)
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("in_process")
def test_program_study_reuses_gold_programs_for_prediction_file(lookahead, data, run, tiny_encoder, tmp_path):
    study = "study", "programs", "--data", data, "--out", tmp_path, "--json"
    result = lookahead(*study, "--model", run, "--encoder", tiny_encoder, "--seeds", 2, "--steps", 30, "--jobs", 1)
    assert [(row["total"], row["eq"] + row["error"]) for row in result["rows"]][-1] == (4, 4)
    (tmp_path / "predictions.tsv").write_text("id\tprogram\nq2\t( count all_rows )\nq3\t(nonsense\n")
    comparison = lookahead(*study, "--predictions", tmp_path / "predictions.tsv")
    assert (comparison["accuracy"], comparison["rows"][-1]["eq"], comparison["rows"][-1]["neq"]) == (0.25, 1, 3)
