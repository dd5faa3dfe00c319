"""Measures a `cells` policy on axes that mean the same for every task, although each task has its own units."""

from collections import defaultdict

import numpy as np

from agents.dreamer.cells.frames import KEEP, FrameEncoder
from agents.dreamer.cells.learner import CellLearner
from agents.dreamer.cells.policy import CellPolicy, PaintStep
from engine.arc.cells.observer import BASE_FAMILY
from engine.arc.palette import COLOR_NAMES
from engine.runs.learner import Json

# By block and then by axis name. An axis that is absent is 0.
type Responses = dict[str, dict[str, float]]


def compute_cell_responses(learner: CellLearner) -> Json:
    """Return the responses of the first attempt's networks, and of untrained networks in the same states."""
    members = learner.search.population.rank_attempts()
    if not members:
        return {"responses": {}, "untrained_responses": {}}
    trainer, settings = members[0].trainer, learner.settings
    untrained_policy = CellPolicy(
        trainer.policy.encoder, len(learner.task.demonstrations), settings, np.random.default_rng(settings.seed)
    )
    return {
        "responses": _compute_responses(trainer.policy, trainer.episode.steps),
        "untrained_responses": _compute_responses(untrained_policy, trainer.episode.steps),
    }


def _compute_responses(policy: CellPolicy, steps: tuple[PaintStep, ...]) -> Responses:
    encoder = policy.encoder
    responses: Responses = defaultdict(lambda: defaultdict(float))
    responses["episode"] |= _describe_episode(encoder, steps)
    # The first step of each stage, so that a stage that repeats has the weight of one that does not.
    for stage_index, before in {step.before.stage_index: step.before for step in reversed(steps)}.items():
        stage, predictions = encoder.hypothesis.stages[stage_index], policy.predict_frames(before.frames)
        frame_fractions = np.bincount(before.frame_indices) / len(before.frame_indices)
        rule_matches = encoder.get_rule_matches(before.frames, stage_index)
        for rule, is_match in zip(stage.rules, rule_matches.T, strict=True):
            action = encoder.sources[stage_index].index(rule.source) + 1
            # The probability of painting the unit's source where the unit is active, however few those cells are.
            weights = frame_fractions * is_match / max(1e-9, frame_fractions @ is_match)
            usage = float(weights @ predictions.probabilities[:, action])
            for prior in encoder.find_priors((stage.view_kind, *rule.features)):
                responses["priors"][f"the {prior} prior"] += usage
            for family in set(stage.families) - {BASE_FAMILY}:
                responses["families"][family] += usage
            responses["sources"]["a constant color" if rule.source in COLOR_NAMES else "a copied color"] += usage
        responses["sources"]["keeping the color"] += float(frame_fractions @ predictions.probabilities[:, KEEP])
        if predictions.rewards is not None:
            for name, rewards in (("best", predictions.rewards.max(1)), ("worst", predictions.rewards.min(1))):
                responses["rewards"][name] += float(frame_fractions @ rewards) / len(encoder.hypothesis.stages)
    return {block: {axis: round(value, 4) for axis, value in axes.items()} for block, axes in responses.items()}


def _describe_episode(encoder: FrameEncoder, steps: tuple[PaintStep, ...]) -> dict[str, float]:
    hypothesis = encoder.hypothesis
    stages = [hypothesis.stages[index] for index in {step.before.stage_index for step in steps}]
    return {
        "a canvas": float(hypothesis.canvas is not None),
        "several stages": float(len(stages) > 1),
        "repeated steps": float(any(stage.repeats for stage in stages)),
        "views": float(any(stage.view_kind for stage in stages)),
    } | {f"a canvas by {prior}": 1.0 for prior in encoder.find_priors([hypothesis.canvas])}
