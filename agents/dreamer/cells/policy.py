"""An agent's networks under one hypothesis, applied to every cell of the working grids in a closed loop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from agents.dreamer.cells.frames import COPIED_SOURCE, KEEP, CellFrames, FrameEncoder
from agents.dreamer.models.agent import DreamerAgent, create_agent
from agents.dreamer.settings import ArcSettings
from engine.arc.cells.observer import Grids, flatten_grids
from engine.arc.cells.rules import MAX_REPEAT_COUNT

# Added to the log-probability of keeping a cell, which breaks a tie with a source that has had no effect.
KEEP_PREFERENCE = 0.7
# The weight of a predicted reward beside the actor's log-probability, in the lookahead on a test input.
LOOKAHEAD_WEIGHT = 2.0


class FramePredictions(NamedTuple):
    """Arrays indexed by frame and action. Those of the world model are None for an agent without one."""

    probabilities: np.ndarray
    rewards: np.ndarray | None
    # The source whose color the cell has in the next grid.
    copied_sources: np.ndarray | None


class PaintStep(NamedTuple):
    before: CellFrames
    predictions: FramePredictions
    # One for each cell.
    actions: np.ndarray
    grids: Grids


class CellPolicy:
    def __init__(
        self, encoder: FrameEncoder, demonstration_count: int, settings: ArcSettings, rng: np.random.Generator
    ) -> None:
        self.encoder, self.agent = encoder, create_agent(encoder, settings, rng)
        self.demonstration_cell_count = sum(grid.size for grid in encoder.start_grids[:demonstration_count])

    @torch.no_grad()
    def predict_frames(self, frames: np.ndarray) -> FramePredictions:
        states = self.agent.recurrent_encoder.observe_step(frames, None, None)
        probabilities = self.agent.actor_critic.compute_action_probabilities(states).numpy(force=True)
        if not isinstance(self.agent, DreamerAgent):
            return FramePredictions(probabilities, None, None)
        model, action_count = self.agent.recurrent_encoder, probabilities.shape[1]
        actions = model.to_tensor(np.tile(np.arange(action_count), len(frames)))
        next_states = model.imagine_step(states.repeat_interleave(action_count, 0), actions, None)
        rewards = model.predict_reward_and_continue(next_states)[0]
        copied_sources = model.decode_states(next_states)[:, :action_count, COPIED_SOURCE].argmax(1)
        arrays = (tensor.view(-1, action_count).numpy(force=True) for tensor in (rewards, copied_sources))
        return FramePredictions(probabilities, *arrays)

    def iterate_steps(self, is_imagined: bool = False) -> Iterator[PaintStep]:
        """Yield the steps of the greedy episode. If `is_imagined`, the world model predicts each next grid."""
        grids = self.encoder.start_grids
        for stage_index, stage in enumerate(self.encoder.hypothesis.stages):
            for _ in range(MAX_REPEAT_COUNT if stage.repeats else 1):
                before = self.encoder.encode_grids(grids, stage_index)
                predictions = self.predict_frames(before.frames)
                copied_sources = actions = self._select_actions(before, predictions)
                if is_imagined and predictions.copied_sources is not None:
                    copied_sources = predictions.copied_sources[before.frame_indices, actions]
                grids = before.paint_grids(copied_sources)
                yield PaintStep(before, predictions, actions, grids)
                if np.array_equal(flatten_grids(grids), before.colors[KEEP]):
                    break

    def _select_actions(self, before: CellFrames, predictions: FramePredictions) -> np.ndarray:
        """The actor decides. On a test input, which gives no reward, the world model's predicted rewards count too."""
        scores = np.log(predictions.probabilities)
        scores[:, KEEP] += KEEP_PREFERENCE
        actions = scores.argmax(1)[before.frame_indices]
        if predictions.rewards is not None:
            test_cells = slice(self.demonstration_cell_count, None)
            actions[test_cells] = (scores + LOOKAHEAD_WEIGHT * predictions.rewards).argmax(1)[
                before.frame_indices[test_cells]
            ]
        return actions
