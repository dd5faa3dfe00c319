"""Builds the solution and the imagined rollouts of a snapshot. It draws no random numbers and counts no steps."""

import numpy as np

from agents.dreamer.cells.explanation import describe_canvas, describe_step
from agents.dreamer.cells.frames import KEEP
from agents.dreamer.cells.policy import PaintStep
from agents.dreamer.cells.trainer import CellTrainer
from agents.dreamer.inspection.cell_view import DiscoveredSubgoal
from agents.dreamer.inspection.snapshot import ImaginedRollout, ImaginedStep, Solution
from agents.dreamer.models.agent import DreamerAgent
from agents.lookahead_tree import LookaheadNode, LookaheadTree, back_up_scores
from engine.arc.actions import CellAction
from engine.arc.cells.observer import Grids, split_cells
from engine.arc.palette import pad_grid, render_grids
from engine.arc.tasks import MAX_SIDE, Grid
from engine.arc.trace import TraceStep

# The depth of the lookahead tree, and the single sources that it shows beside the policy's step.
MAX_TREE_DEPTH, ALTERNATIVE_COUNT = 4, 3


def list_actions(trainer: CellTrainer) -> list[tuple[CellAction, Grids]]:
    """Return the actions of the greedy episode, each with the grids after it. A step without effect is omitted."""
    encoder = trainer.policy.encoder
    canvas = describe_canvas(encoder)
    actions = [(describe_step(encoder, step), step.grids) for step in trainer.episode.steps]
    return ([(canvas, encoder.start_grids)] if canvas else []) + [item for item in actions if item[0].name != "Keep"]


def build_solution(trainer: CellTrainer | None, inputs: Grids, demonstration_count: int) -> Solution:
    actions, traces = list_actions(trainer) if trainer else [], []
    for index, grid in enumerate(inputs):
        trace = [TraceStep(None, np.zeros((MAX_SIDE, MAX_SIDE), bool), grid)]
        for action, grids in actions:
            before, after = trace[-1].grid, grids[index]
            selection = before != after if before.shape == after.shape else np.ones(after.shape, bool)
            trace.append(TraceStep(action, pad_grid(selection, (MAX_SIDE, MAX_SIDE)) == 1, after))
        traces.append(tuple(trace))
    return Solution(
        tuple(action for action, _ in actions),
        tuple(traces[:demonstration_count]),
        trainer.episode.demonstration_correctness if trainer else (False,) * demonstration_count,
        tuple(traces[demonstration_count:]),
    )


def list_discovered_subgoals(trainer: CellTrainer, demonstration_count: int) -> tuple[DiscoveredSubgoal, ...]:
    """Return the grids after the canvas and after each stage but the last."""
    encoder = trainer.policy.encoder
    canvas = None if encoder.hypothesis.is_blank else describe_canvas(encoder)
    states = [(canvas, encoder.start_grids)] if canvas else []
    descriptions = {step.before.stage_index: describe_step(encoder, step) for step in reversed(trainer.episode.steps)}
    stage_ends = {step.before.stage_index: step.grids for step in trainer.episode.steps}
    states += [(descriptions[index], grids) for index, grids in stage_ends.items()]
    return tuple(
        DiscoveredSubgoal(index, grids[index], action.description)
        for action, grids in states[:-1]
        for index in range(demonstration_count)
    )


def build_imagined_rollouts(trainer: CellTrainer, inputs: Grids) -> tuple[ImaginedRollout, ...]:
    """Return one for each demonstration and then each test input, or none for an agent without a world model."""
    policy, episode = trainer.policy, trainer.episode
    if not isinstance(policy.agent, DreamerAgent):
        return ()
    dream = [step for _, step in zip(episode.steps, policy.iterate_steps(is_imagined=True), strict=False)]
    actions = [describe_step(policy.encoder, step) for step in episode.steps]
    imagined_rewards = [_sum_predicted_rewards(step, step.actions) for step in dream]
    real_rewards = [[part.sum() for part in split_cells(rewards, episode.grids)] for rewards in episode.reward_maps]
    canvas, rollouts = describe_canvas(policy.encoder), []
    for index, (grid, start) in enumerate(zip(inputs, policy.encoder.start_grids, strict=True)):
        steps = [ImaginedStep(None, grid, grid, 0.0, 0.0)] + (
            [ImaginedStep(canvas, start, start, 0.0, 0.0)] if canvas else []
        )
        steps += [
            ImaginedStep(action, imagined.grids[index], real.grids[index], predicted[index], float(reward[index]))
            for action, imagined, real, predicted, reward in zip(
                actions, dream, episode.steps, imagined_rewards, real_rewards, strict=False
            )
        ]
        rollouts.append(ImaginedRollout(tuple(steps), _build_tree(trainer, dream[:MAX_TREE_DEPTH], index)))
    return tuple(rollouts)


def _sum_predicted_rewards(step: PaintStep, actions: np.ndarray) -> list[float]:
    assert step.predictions.rewards is not None
    rewards = step.predictions.rewards[step.before.frame_indices, actions]
    return [float(part.sum()) for part in split_cells(rewards, step.grids)]


def _build_tree(trainer: CellTrainer, dream: list[PaintStep], grid_index: int) -> LookaheadTree:
    """Beside each of the policy's steps are keeping the grid and the best sources painted on every cell."""
    encoder = trainer.policy.encoder
    nodes = [LookaheadNode(-1, "", 0, None, 0.0, 0.0, None, None, True, None, False, "The grid before painting.")]
    grids: list[Grid] = [encoder.start_grids[grid_index]]
    parent_index = 0
    for depth, step in enumerate(dream, 1):
        sources = enumerate(encoder.sources[step.before.stage_index], 1)
        options = [
            (CellAction(f"Paint every cell: {name}", f"Paint {name} on every cell."), action)
            for action, name in sources
        ]
        branches = [(label, np.full_like(step.actions, action)) for label, action in options]
        branches.sort(key=lambda branch: -_sum_predicted_rewards(step, branch[1])[grid_index])
        keep = CellAction("Keep", "Keep every cell."), np.full_like(step.actions, KEEP)
        chosen_index, parent = len(nodes), nodes[parent_index]
        for label, actions in [(describe_step(encoder, step), step.actions), keep, *branches[:ALTERNATIVE_COUNT]]:
            reward, is_chosen = _sum_predicted_rewards(step, actions)[grid_index], actions is step.actions
            nodes.append(
                parent._replace(
                    parent_index=parent_index,
                    action_name=label.name,
                    depth=depth,
                    reward=parent.reward + reward,
                    is_chosen=is_chosen,
                    description=f"{label.description} Predicted reward {reward:+.1f}.",
                )
            )
            grids.append((step.grids if is_chosen else step.before.paint_grids(actions))[grid_index])
        parent_index = chosen_index
    return LookaheadTree(back_up_scores(nodes), render_grids(grids), ())
