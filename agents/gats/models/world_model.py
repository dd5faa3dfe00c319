"""The dynamics model's predictions as transitions between the frames of one layout."""

from collections.abc import Iterable

import numpy as np

from agents.gats.memory.frames import Frame, FrameCodec, Transition
from agents.gats.memory.replay_buffer import TransitionReplayBuffer
from agents.gats.models.dynamics import DynamicsModel, Prediction
from agents.gats.models.outcomes import classify_reward
from agents.gats.perception.grid_state import PADDING, GridState
from engine.runs.learner import State

# An inaccurate generator can predict an unbounded number of distinct frames.
MAX_CACHED_UNSEEN_FRAMES = 20_000


class WorldModel:
    """Predictions are cached until the dynamics model changes."""

    def __init__(
        self,
        frame_codec: FrameCodec,
        replay_buffer: TransitionReplayBuffer,
        dynamics: DynamicsModel,
        use_stored_transitions: bool,
    ) -> None:
        self._dynamics = dynamics
        self._frame_codec = frame_codec
        self._replay_buffer = replay_buffer
        self._use_stored_transitions = use_stored_transitions
        self._initial_counts = GridState(frame_codec.reference_grid, 0, 0).count_classes()
        self._cache: dict[Frame, list[Transition]] = {}
        # The cached frames that have a prediction by anything but an observed rule.
        self._generated_frames: set[Frame] = set()
        self._cached_revision = 0, 0
        self._correction_count = 0
        self._cached_version: object = None

    @property
    def version(self) -> tuple[int, ...]:
        """Changes whenever any prediction may change."""
        return *self._dynamics.version, self._correction_count

    def generate_transitions(self, frames: Iterable[Frame]) -> list[list[Transition]]:
        """Return each frame's transitions, one per action, from the dynamics model alone."""
        self._evict_stale_predictions()
        cache = self._cache
        return [cache.get(frame) or cache.setdefault(frame, self._predict_frame(frame)) for frame in frames]

    def predict_transitions(self, frames: list[Frame]) -> list[list[Transition]]:
        """As `generate_transitions`, but with `use_stored_transitions`, stored outcomes override predictions."""
        rows = self.generate_transitions(frames)
        if not self._use_stored_transitions:
            return rows
        return [
            [self._get_stored_correction(frame, action, each) or each for action, each in enumerate(row)]
            for frame, row in zip(frames, rows, strict=True)
        ]

    def predict_path(self, frame: Frame, actions: Iterable[int]) -> list[Frame]:
        """Return the frame after each of `actions`, as `predict_transitions` predicts it."""
        self._evict_stale_predictions()
        cache, path = self._cache, []
        for action in actions:
            transition = (cache.get(frame) or cache.setdefault(frame, self._predict_frame(frame)))[action]
            if self._use_stored_transitions:
                transition = self._get_stored_correction(frame, action, transition) or transition
            path.append(frame := transition.next_frame)
        return path

    def is_from_replay(self, frame: Frame, action: int) -> bool:
        return (
            self._use_stored_transitions
            and self._get_stored_correction(frame, action, self.generate_transitions([frame])[0][action]) is not None
        )

    def learn(
        self, frame: Frame, action: int, transition: Transition, predicted: Transition, is_new_outcome: bool
    ) -> None:
        """Record an actual transition. A repeated one teaches nothing, unless it is mispredicted or stochastic."""
        is_wrong, is_stochastic = not _agrees_with(predicted, transition), self._replay_buffer.is_stochastic
        if is_new_outcome or is_stochastic or (is_wrong and not self._use_stored_transitions):
            self.learn_rule(frame, action, transition)
        self._correction_count += is_new_outcome and self._use_stored_transitions and (is_wrong or is_stochastic)

    def learn_rule(self, frame: Frame, action: int, transition: Transition) -> None:
        if self._frame_codec.is_one_hot:
            return
        views = self._frame_codec.decode_classes(frame), self._frame_codec.decode_classes(transition.next_frame)
        step = self._dynamics.track_step(None, views, action, transition.reward, transition.is_terminal, True)
        self._dynamics.learn_step(step, action, transition.reward, self._initial_counts)

    def get_state(self) -> State:
        return {"corrections": self._correction_count}

    def set_state(self, state: State) -> None:
        self._correction_count, self._cache, self._generated_frames = state["corrections"], {}, set()

    def _evict_stale_predictions(self) -> None:
        dynamics = self._dynamics
        is_full = len(self._cache) > len(self._replay_buffer.transitions) + MAX_CACHED_UNSEEN_FRAMES
        version = dynamics.version, self._replay_buffer.reward_scale.step_reward
        if is_full or self._cached_version != version:
            revision = dynamics.rule_set.revision, dynamics.localizer.version
            # Most frames are predicted by observed rules alone, and outlast the generator's training.
            for frame in list(self._cache) if is_full or revision != self._cached_revision else self._generated_frames:
                del self._cache[frame]
            self._generated_frames, self._cached_version, self._cached_revision = set(), version, revision

    def _predict_frame(self, frame: Frame) -> list[Transition]:
        """Where the agent cannot be located, as in a frame with no geometry, every action is a no-op."""
        actions = range(self._replay_buffer.action_count)
        state = self._dynamics.localizer.locate_agent(self._frame_codec.decode_classes(frame))
        if state is None or state.is_egocentric:
            self._generated_frames.add(frame)
            return [Transition(frame, self._replay_buffer.reward_scale.step_reward, False)] * len(actions)
        rows, columns = np.divmod(state.get_slot_cells(), state.width)
        cells = ((rows - PADDING) * self._frame_codec.shape[1] + columns - PADDING).tolist()
        predictions = list(filter(None, self._dynamics.predict_outcomes(state, actions)))
        if not self._dynamics.rule_set.trie.leaves["contexts"][[each.leaf for each in predictions]].all():
            self._generated_frames.add(frame)
        return [self._apply_prediction(frame, cells, each) for each in predictions]

    def _apply_prediction(self, frame: Frame, slot_cells: list[int], prediction: Prediction) -> Transition:
        if changes := prediction.outcome.changes:
            frame = self._frame_codec.replace_cells(frame, {slot_cells[slot]: new for slot, new in changes})
        return Transition(frame, prediction.reward, prediction.outcome.is_terminal)

    def _get_stored_correction(self, frame: Frame, action: int, predicted: Transition) -> Transition | None:
        stored = self._replay_buffer.transitions[frame][action] if frame in self._replay_buffer.transitions else None
        return stored if stored and not _agrees_with(predicted, stored) else None


def _agrees_with(predicted: Transition, actual: Transition) -> bool:
    return predicted == actual or (
        predicted.has_same_outcome(actual)
        and classify_reward(predicted.reward, actual.is_terminal) == classify_reward(actual.reward, actual.is_terminal)
    )
