"""Describes what a policy did in an episode, from the choices of its networks."""

from collections import defaultdict

import numpy as np

from agents.dreamer.cells.frames import KEEP, FrameEncoder
from agents.dreamer.cells.policy import PaintStep
from agents.dreamer.cells.trainer import CellTrainer
from agents.dreamer.inspection.cell_view import AttemptView, CellDecision, PaintStepView
from engine.arc.actions import CellAction
from engine.arc.cells.observer import flatten_grids, split_cells
from engine.arc.cells.rules import Rule


def describe_canvas(encoder: FrameEncoder) -> CellAction | None:
    """Return the action that opens an episode, if that changes the grid."""
    hypothesis = encoder.hypothesis
    if hypothesis.canvas is None:
        return None
    if hypothesis.is_blank:
        return CellAction("Resize", "Start from a black grid.")
    return CellAction("Canvas", f"Start from {hypothesis.canvas}.")


def describe_step(encoder: FrameEncoder, step: PaintStep) -> CellAction:
    sentences = list_step_sentences(encoder, step)
    return CellAction("Paint" if sentences else "Keep", " ".join(sentences) or "Keep every cell.")


def list_step_sentences(encoder: FrameEncoder, step: PaintStep) -> list[str]:
    """Return a sentence for each source that changed a cell, with the units that were active where it was chosen."""
    stage_index, rules = step.before.stage_index, defaultdict[str, list[Rule]](list)
    for action, frame_index in _list_changes(step):
        source = encoder.sources[stage_index][action - 1]
        rules[source].append(_find_deciding_rule(encoder, step, action, frame_index) or Rule(source, ()))
    return [encoder.hypothesis.stages[stage_index].describe_painting(*item) for item in rules.items()]


def build_attempt_view(trainer: CellTrainer, cost: float) -> AttemptView:
    encoder, episode = trainer.policy.encoder, trainer.episode
    hypothesis, canvas = encoder.hypothesis, describe_canvas(encoder)
    canvas_priors = () if hypothesis.is_blank else encoder.find_priors([hypothesis.canvas])
    origin = "the input" if canvas is None else "black" if hypothesis.is_blank else str(hypothesis.canvas)
    decisions = [CellDecision(0, origin, 1.0, (), canvas_priors)]
    decision_indices, step_views = np.zeros(len(flatten_grids(episode.grids)), np.int32), []
    priors = set(encoder.find_priors([hypothesis.canvas]))
    sentences = [canvas.description] if canvas else []
    for step_number, step in enumerate(episode.steps, 1):
        before, probabilities = step.before, step.predictions.probabilities
        is_changed = flatten_grids(step.grids) != before.colors[KEEP]
        is_unpainted = np.array([decision.step_number == 0 for decision in decisions])[decision_indices]
        # A source that gives a cell its own color does not select it.
        selection_probabilities = (probabilities[before.frame_indices] * (before.colors != before.colors[KEEP]).T).sum(
            1
        )
        keep_probabilities, keep_indices = np.unique(1 - selection_probabilities[is_unpainted], return_inverse=True)
        decision_indices[is_unpainted] = len(decisions) + keep_indices
        decisions += [decisions[0]._replace(probability=probability) for probability in keep_probabilities.tolist()]
        for action, frame_index in _list_changes(step):
            source = encoder.sources[before.stage_index][action - 1]
            rule = _find_deciding_rule(encoder, step, action, frame_index) or Rule(source, ())
            rule_priors = encoder.find_priors(
                (source, hypothesis.stages[before.stage_index].view_kind, *rule.features[1:])
            )
            view_kind = hypothesis.stages[before.stage_index].view_kind
            conditions = (*filter(None, [view_kind]), *(condition.description for condition in rule.conditions))
            decision_indices[is_changed & (before.frame_indices == frame_index) & (step.actions == action)] = len(
                decisions
            )
            probability = float(probabilities[frame_index, action])
            decisions.append(CellDecision(step_number, source, probability, conditions, rule_priors))
            priors.update(rule_priors)
        step_views.append(PaintStepView(split_cells(selection_probabilities, step.grids), step.grids))
        sentences += list_step_sentences(encoder, step)
    return AttemptView(
        tuple(step_views),
        episode.grids,
        episode.demonstration_correctness,
        tuple(dict.fromkeys(sentences)),
        tuple(sorted(priors)),
        cost,
        tuple(decisions),
        split_cells(decision_indices, episode.grids),
    )


def _list_changes(step: PaintStep) -> list[tuple[int, int]]:
    """Return each pair of an action and a frame index that changed a cell."""
    is_changed, frame_count = flatten_grids(step.grids) != step.before.colors[KEEP], len(step.before.frames)
    keys = np.unique((step.actions * frame_count + step.before.frame_indices)[is_changed])
    return [divmod(key, frame_count) for key in keys.tolist()]


def _find_deciding_rule(encoder: FrameEncoder, step: PaintStep, action: int, frame_index: int) -> Rule | None:
    """Of the units active in the frame, prefer one that was found together with the chosen source."""
    stage_index = step.before.stage_index
    matches = encoder.get_rule_matches(step.before.frames[frame_index], stage_index)
    rules = [
        rule for rule, is_match in zip(encoder.hypothesis.stages[stage_index].rules, matches, strict=True) if is_match
    ]
    return min(rules, key=lambda rule: rule.source != encoder.sources[stage_index][action - 1], default=None)
