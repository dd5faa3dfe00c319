import json

import numpy as np
import pytest
import torch

from agents.catalogue import build_learner
from agents.mapo.manifests import build_manifest
from agents.mapo.models.weight_codec import WeightCodec
from agents.mapo.settings import TableSettings
from agents.mapo.snapshot import create_watch_edit
from agents.run_lifecycle import resume_run, start_run
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import hash_learner_state, train_steps


@pytest.fixture
def create_manifest(tiny_encoder):
    def create_manifest(data=None, budget=None, **overrides):
        defaults = {
            "encoder": str(tiny_encoder),
            "language": "paper",
            "hidden_size": 32,
            "ensemble_size": 1,
            "batch_size": 16,
            "learning_rate": 0.01,
        }
        return build_manifest(TableSettings(**defaults | overrides), data, step_budget=budget)

    return create_manifest


def test_training_generalizes_to_development_questions(create_manifest):
    learner = build_learner(create_manifest())
    assert learner.compute_result()["dev_accuracy"] < 0.25
    assert train_steps(learner, 90).compute_result()["dev_accuracy"] > 0.5


def test_exploration_alone_fills_the_buffers(create_manifest):
    learner = build_learner(
        create_manifest(use_initial_search=False, warm_start_epochs=0, synthetic_questions_per_table=0)
    )
    assert train_steps(learner, 9).create_snapshot().buffer_coverage < 0.05
    assert train_steps(learner, 36).create_snapshot().buffer_coverage > 0.05


def test_development_answers_change_nothing_that_is_learned(create_manifest, tmp_path):
    weights = []
    for answer in ("Elm", "Ash"):
        (data := tmp_path / answer).mkdir()
        (data / "t.csv").write_text("Name,Points\nAsh,3\nElm,5\n")
        for name, target in (("train", "Elm"), ("dev", answer)):
            (data / f"{name}.tsv").write_text(
                f"id\tutterance\tcontext\ttargetValue\nq\tWho has most?\tt.csv\t{target}\n"
            )
        learner = train_steps(build_learner(create_manifest(data)), 40)
        assert learner.compute_result()["dev_accuracy"] == (answer == "Elm")
        weights.append(WeightCodec(learner.ensemble[0]).get_weights())
    assert all(np.array_equal(weights[0][name], weights[1][name]) for name in weights[0])


def test_resumed_and_watched_run_equals_uninterrupted_run(create_manifest, tmp_path):
    manifest = create_manifest(
        language="full", ensemble_size=2, warm_start_epochs=0, batch_size=6, synthetic_questions_per_table=1
    )
    start_run(manifest, tmp_path / "run").run(target_step=5)
    runner = resume_run(RunDirectory.open_existing(tmp_path / "run"))
    for index in (3, len(runner.learner.create_snapshot().questions) - 1, 0):
        runner.learner.apply_edit(json.loads(json.dumps(create_watch_edit(index))))
        assert runner.learner.create_snapshot().watched_question.question_index == index
    runner.run(target_step=9)
    assert hash_learner_state(runner.learner) == hash_learner_state(train_steps(build_learner(manifest), 9))


def test_training_does_not_use_the_global_torch_generator(create_manifest):
    state = torch.get_rng_state()
    train_steps(build_learner(create_manifest(batch_size=4, synthetic_questions_per_table=0)), 1)
    assert torch.equal(torch.get_rng_state(), state)
