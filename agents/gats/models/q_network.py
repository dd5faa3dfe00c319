"""The Q-network and its training by prioritized replay."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch

from agents.gats.memory.frames import Frame, FrameCodec, pack_frames, unpack_frames
from agents.gats.memory.replay_buffer import sample_by_priority
from agents.gats.models.embedding_bag import EmbeddingBagNetwork
from agents.gats.settings import MazeSettings
from engine.runs.learner import State

HIDDEN_SIZE = 32
# With graph targets, updates stop once no TD error exceeds this.
TD_ERROR_TOLERANCE = 0.002
TOKEN_BITS = 24
TOKEN_CACHE_SIZE = 8192


class QNetwork(EmbeddingBagNetwork):
    """Q(frame, ·). `update_targets` fixes the targets, as a target network does, and `update` moves towards them."""

    def __init__(
        self,
        frame_codec: FrameCodec,
        action_count: int,
        settings: MazeSettings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        super().__init__(HIDDEN_SIZE, action_count, rng, device)
        self._frame_codec = frame_codec
        self._settings = settings
        self._target_update_index = 0
        # The network, its targets and its loss are in this unit of reward; returned values are unscaled.
        self._unit = 1.0
        self._get_shared_tokens = lru_cache(TOKEN_CACHE_SIZE)(self._build_shared_tokens)
        self._action_count = action_count
        self._q_table: np.ndarray | None = None
        self.clear_targets()

    @property
    def q_table(self) -> np.ndarray:
        """Q for each of `frames`. It is computed on first use after an update."""
        if self._q_table is None:
            self._q_table = self._unit * self._compute_outputs(self._inputs)
        return self._q_table

    @property
    def loss(self) -> float:
        """The mean squared TD error, as of each transition's latest priority."""
        return float(self._errors**2 @ self._multiplicities) / self._transition_count

    @property
    def is_converged(self) -> bool:
        return bool(self._errors.max() <= TD_ERROR_TOLERANCE)

    @property
    def updates_since_target_change(self) -> int:
        """The number of updates since the targets last changed."""
        return self.update_count - self._target_update_index

    def update_targets(
        self, frames: list[Frame], targets: np.ndarray, multiplicities: np.ndarray, unit: float = 1.0
    ) -> None:
        """Set the target of each frame and action, and how many transitions it stands for (0: unknown)."""
        self._unit = unit
        self._set_targets(frames, targets / unit, multiplicities)
        self._target_update_index = self.update_count

    def clear_targets(self) -> None:
        self._set_targets([()], np.zeros((1, self._action_count)), np.zeros((1, self._action_count)))

    def predict_q_values(self, frames: Sequence[Frame]) -> np.ndarray:
        return self._unit * self.predict_outputs(self.get_embedding_indices(self._build_token_bags(frames)))

    def get_action_values(self, frame: Frame) -> np.ndarray:
        """Q for each action."""
        return (
            self.q_table[self.frame_indices[frame]]
            if frame in self.frame_indices
            else self.predict_q_values([frame])[0]
        )

    def get_state_values(self, frames: Sequence[Frame]) -> list[float]:
        """max Q for each frame."""
        rows = self.frame_indices
        new_frames = list(dict.fromkeys(frame for frame in frames if frame not in rows))
        values = self.q_table[[rows.get(frame, 0) for frame in frames]].max(1).tolist()
        if not new_frames:
            return list(values)
        new_values = dict(zip(new_frames, self.predict_q_values(new_frames).max(1).tolist(), strict=True))
        return list(map(new_values.get, frames, values, strict=True))

    def update(self, beta: float) -> None:
        """Take one step on a prioritized batch. With one-step targets, it also renews that batch's priorities."""
        settings = self._settings
        indices, importance = sample_by_priority(
            self._errors, self._multiplicities, settings.batch_size, beta, self.rng
        )
        rows, actions = np.divmod(indices, self._action_count)
        q = self(self._inputs.index_select(0, self.to_tensor(rows))).gather(1, self.to_tensor(actions[:, None]))
        td_error = q.view(-1) - self.to_tensor(self._targets[indices])
        # Neighboring values differ by a thousandth, which Adam resolves only if its steps shrink with the error,
        # and then further, or their own noise would keep the error up.
        learning_rate = min(
            settings.learning_rate, self.loss**0.5 / min(10, 1 + self.updates_since_target_change / 100)
        )
        self.optimizer.minimize_loss(td_error.square().dot(self.to_tensor(importance / len(rows))), learning_rate)
        self._q_table = None
        if settings.backup == "one-step":
            self._errors[indices] = np.abs(td_error.numpy(force=True))

    def refresh_priorities(self) -> None:
        """Recompute Q for every stored frame, and each transition's priority."""
        outputs = self._compute_outputs(self._inputs)
        self._q_table = self._unit * outputs
        self._errors = np.abs(outputs.ravel() - self._targets) * (self._multiplicities > 0)

    def get_state(self) -> State:
        return super().get_state() | {
            "frames": pack_frames(self.frames),
            "targets": self._targets,
            "copies": self._multiplicities,
            "aimed_at": self._target_update_index,
            "unit": self._unit,
            "errors": self._errors.copy(),
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._target_update_index, self._unit = state["aimed_at"], state["unit"]
        self._set_targets(unpack_frames(state["frames"]), state["targets"], state["copies"])
        self._errors = state.get("errors", self._errors).copy()

    def _compute_outputs(self, rows: torch.Tensor) -> np.ndarray:
        with torch.inference_mode():
            outputs: torch.Tensor = self(rows)
        return outputs.numpy(force=True)

    def _build_shared_tokens(self, frame: Frame) -> tuple[int, ...]:
        """Return the frame's changed cells, combined with its context, since holding a key changes a cell's value."""
        context = self._frame_codec.compute_context_mask(frame) << TOKEN_BITS
        return tuple([context | token for token in frame])

    def _build_token_bags(self, frames: Sequence[Frame]) -> list[tuple[int, ...]]:
        """A training frame also has its own token, for values that no sum over cells can represent."""
        indices = self.frame_indices
        return [self._get_shared_tokens(frame) + ((~indices[frame],) if frame in indices else ()) for frame in frames]

    def _set_targets(self, frames: list[Frame], targets: np.ndarray, multiplicities: np.ndarray) -> None:
        self.frames = frames
        self.frame_indices = {frame: index for index, frame in enumerate(frames)}
        self.trained_frames = {
            frames[index] for index in np.flatnonzero(multiplicities.reshape(len(frames), -1).any(1))
        }
        self.extend_vocabulary(bags := self._build_token_bags(frames))
        self._inputs = self.to_tensor(self.get_embedding_indices(bags))
        self._targets = targets.astype(np.float32).ravel()
        self._multiplicities = multiplicities.astype(np.float32).ravel()
        self._transition_count = max(1.0, float(self._multiplicities.sum()))
        self.refresh_priorities()
