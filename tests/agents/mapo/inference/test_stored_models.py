"""Stored models and runs are validated on loading, and keep working after the language gains a function."""

import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from agents.mapo.inference.model import ParserModel, export_model
from agents.mapo.inference.question_answering import QuestionAnswerer
from agents.mapo.manifests import build_learner, build_manifest, load_latest_state
from agents.mapo.models.weight_codec import WeightCodec
from agents.mapo.settings import TableSettings
from agents.mapo.synthesis.grammar import create_root_node
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.synthesis.vocabulary import FORMAT_1_VOCABULARY
from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import WORD_CLASSES
from engine.errors import InputError
from engine.tables.language.functions import FUNCTIONS, PAPER_FUNCTIONS
from tests.agents.mapo.staff_table import STAFF

FIXTURES_DIRECTORY = Path(__file__).parents[3] / "fixtures"
ENCODER = str(FIXTURES_DIRECTORY / "encoder")
# The best candidate that the version of the fixture gives for the question of `predict_candidates`.
FORMAT_1_PROGRAM, FORMAT_1_PROBABILITY = "(hop all_rows r.salary-num)", 0.50322


@pytest.fixture
def add_function(monkeypatch):
    def add_function():
        monkeypatch.setitem(FUNCTIONS, "total", replace(FUNCTIONS["sum"], name="total"))
        monkeypatch.setitem(PAPER_FUNCTIONS, "total", FUNCTIONS["total"])
        monkeypatch.setitem(WORD_CLASSES, "aggregate", frozenset(["aggregate"]))

    return add_function


@pytest.fixture(scope="module")
def manifest(tiny_encoder, tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    (directory / "trees.csv").write_text("Name,Points\nAsh,3\nElm,5\n")
    (directory / "train.tsv").write_text("id\tutterance\tcontext\ttargetValue\nq\tTotal points?\ttrees.csv\t8\n")
    settings = TableSettings(encoder=str(tiny_encoder), hidden_size=8, ensemble_size=1, warm_start_epochs=0)
    return build_manifest(settings, directory)


@pytest.fixture
def model_path(manifest, tmp_path):
    export_model(build_learner(manifest), path := tmp_path / "model.safetensors")
    return path


def rewrite_model(path, edit):
    """Apply `edit` to the file's tensors and metadata."""
    with safe_open(path, "numpy") as file:
        tensors = {key: file.get_tensor(key).copy() for key in sorted(file.keys())}
        metadata = json.loads(file.metadata()["lookahead"])
    edit(tensors, metadata)
    save_file(tensors, path, {"lookahead": json.dumps(metadata)})


def predict_candidates(path, encoder=None):
    model = ParserModel.from_path(path, encoder)
    return QuestionAnswerer(model, STAFF.table).answer_question("What is the total salary?").candidates


@pytest.fixture
def format_1_run(tmp_path):
    with ZipFile(FIXTURES_DIRECTORY / "table.zip") as archive:
        archive.extractall(tmp_path / "run")
    return tmp_path / "run"


def write_old_model_file(run, version):
    """Write the weights of the format 1 `run` as versions with model format 1 or 2 did."""
    state, path = load_latest_state(run)[1], run.parent / f"format-{version}.safetensors"
    metadata = {"format": version, "encoder": ENCODER, "fingerprint": state["encoder"], "beam": 8, "threshold": 0.8}
    metadata |= {"vocabulary": FORMAT_1_VOCABULARY} if version == 2 else {}
    members = enumerate(member["averaged"] for member in state["members"])
    tensors = {f"{index}/{key}": array for index, weights in members for key, array in weights.items()}
    save_file(tensors, path, {"lookahead": json.dumps(metadata)})
    return path


def test_model_file_gives_the_same_predictions_after_a_function_is_added(model_path, add_function):
    expected = predict_candidates(model_path)
    add_function()
    assert predict_candidates(model_path) == expected


@pytest.mark.parametrize("version", [1, 2])
def test_old_model_file_gives_the_predictions_of_its_own_version(format_1_run, add_function, version):
    add_function()
    best = predict_candidates(write_old_model_file(format_1_run, version))[0]
    assert (best.program, best.probability) == (FORMAT_1_PROGRAM, pytest.approx(FORMAT_1_PROBABILITY, rel=1e-3))


def test_format_1_run_gives_the_predictions_of_its_own_version(format_1_run, add_function):
    assert "vocabulary" not in load_latest_state(format_1_run)[1]
    add_function()
    best = predict_candidates(format_1_run, ENCODER)[0]
    assert (best.program, best.probability) == (FORMAT_1_PROGRAM, pytest.approx(FORMAT_1_PROBABILITY, rel=1e-3))


def test_format_1_run_resumes_with_the_paper_functions(format_1_run):
    manifest, state = load_latest_state(format_1_run)
    learner = build_learner(replace(manifest, settings=manifest.settings | {"encoder": ENCODER}))
    learner.set_state(state)
    assert "loss/policy" in dict(learner.step())
    assert learner.vocabulary.is_paper_language


def test_initial_model_keeps_its_weights_in_the_whole_language(format_1_run, manifest):
    old_weights = load_latest_state(format_1_run)[1]["members"][0]["averaged"]
    settings = {"encoder": ENCODER, "units": len(old_weights["word.bias"]), "learning_rate": 0.0}
    settings["init"] = str(write_old_model_file(format_1_run, 1))
    learner = build_learner(replace(manifest, settings=manifest.settings | settings))
    learner.step()
    slots = WeightCodec(learner.ensemble[0]).get_weights()["built_ins"]
    assert np.array_equal(slots[[0, learner.vocabulary.end_slot]], old_weights["built_ins"][[0, 23]])


def test_model_with_tuned_layers_answers_like_its_learner(manifest, tmp_path):
    learner = build_learner(replace(manifest, settings=manifest.settings | {"tuned_layers": 1, "learning_rate": 1.0}))
    learner.step()
    export_model(learner, path := tmp_path / "model.safetensors")
    model = replace(ParserModel.from_path(path), ensemble=learner.ensemble)
    expected = QuestionAnswerer(model, STAFF.table).answer_question("What is the total salary?").candidates[0]
    assert learner.ensemble[0].adapter.updates[0][1].weight.any()
    assert predict_candidates(path)[0].probability == pytest.approx(expected.probability, rel=1e-3)


def test_run_resumes_with_the_same_metrics_after_a_function_is_added(manifest, add_function):
    learner = build_learner(manifest)
    learner.step()
    state = deepcopy(learner.get_state())
    expected = [learner.step() for _ in range(3)]
    add_function()
    resumed = build_learner(manifest)
    resumed.set_state(state)
    assert [resumed.step() for _ in range(3)] == expected


def test_new_model_can_choose_an_added_function(manifest, add_function, tmp_path):
    add_function()
    export_model(build_learner(manifest), path := tmp_path / "model.safetensors")
    vocabulary = ParserModel.from_path(path).vocabulary
    root = create_root_node(SynthesisProblem(TableIndex(STAFF.table), "What is the total salary?", vocabulary))
    assert "total" in [vocabulary.functions[slot].name for slot in root.slots]


def test_model_with_an_unknown_function_is_rejected(model_path):
    rewrite_model(model_path, lambda tensors, metadata: metadata["vocabulary"]["functions"].append("pivot"))
    with pytest.raises(InputError, match=r"unknown function 'pivot'\. Upgrade"):
        ParserModel.from_path(model_path)


@pytest.mark.parametrize("key", ["codes", "word", "decoder.gates", "slots.up.bias"])
def test_weight_with_a_wrong_shape_is_rejected(model_path, key):
    rewrite_model(model_path, lambda tensors, metadata: tensors.update({f"0/{key}": np.zeros((1, 8), np.float16)}))
    with pytest.raises(InputError, match=f"parameter '{key}' has shape"):
        ParserModel.from_path(model_path)


def test_missing_weight_is_rejected(model_path):
    rewrite_model(model_path, lambda tensors, metadata: tensors.pop("0/decoder.recurrent"))
    with pytest.raises(InputError, match=r"'decoder\.recurrent' is missing"):
        ParserModel.from_path(model_path)
