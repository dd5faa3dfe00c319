"""The generator, which predicts the outcome of an action on a patch never observed, and its discriminator."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, leaky_relu, normalize, one_hot

from agents.gats.models.outcomes import LOST, REWARD_POWERS, Outcome
from agents.gats.models.rule_trie import MAX_RULE_SLOTS
from agents.gats.models.rules import RuleKey
from agents.gats.perception.cell_classes import CHANNEL_COUNT
from agents.gats.perception.grid_state import CLASS_COUNT, OUTSIDE, SLOT_COUNT, UNKNOWN
from agents.modules import create_linear

HIDDEN_SIZE = 64
# Distinct values of one channel. Any further ones share the last index.
VALUE_COUNT = 32
# A channel's next value is copied from a slot of the patch or is a constant. Copying carries a rule to new colors.
SOURCE_COUNT = MAX_RULE_SLOTS + VALUE_COUNT
SLOT_INPUT_SIZE = SLOT_COUNT + CHANNEL_COUNT * (VALUE_COUNT + 1)
MOTION_CLASS_COUNT = 4 * (SLOT_COUNT - LOST)
REWARD_CLASS_COUNT = 2 * (2 * len(REWARD_POWERS) + 1)
# The logit that the skip connection gives a channel for keeping its value.
SKIP_CONNECTION_LOGIT = 3.0


class Logits(NamedTuple):
    """`sources` has shape (patches, slots, channels, sources)."""

    sources: Tensor
    motion: Tensor
    reward: Tensor


class Examples(NamedTuple):
    """Encoded patches with their outcomes. `is_correct_source` marks each source that gives the observed value."""

    inputs: Tensor
    is_slot_used: Tensor
    is_correct_source: Tensor
    motion: Tensor
    reward: Tensor

    def compute_losses(self, logits: Logits) -> tuple[Tensor, Tensor]:
        """Return each example's negative log-likelihood for the next patch, and for the reward."""
        cells = logits.sources.log_softmax(3).masked_fill(~self.is_correct_source, -1e4).logsumexp(3).sum(2)
        motion = cross_entropy(logits.motion, self.motion, reduction="none")
        return motion - (cells * self.is_slot_used).sum(1), cross_entropy(logits.reward, self.reward, reduction="none")

    def encode_for_discriminator(self, logits: Logits) -> Tensor:
        """Return the generated and the real outcomes as probabilities, with shape (2, patches, outcome size)."""
        real_sources = logits.sources.detach().masked_fill(~self.is_correct_source, -1e4)
        real = real_sources.softmax(3).flatten(1), one_hot(self.motion, MOTION_CLASS_COUNT)
        generated = logits.sources.softmax(3).flatten(1), logits.motion.softmax(1)
        return torch.stack([torch.cat(generated, 1), torch.cat(real, 1)])


class Generator(nn.Module):
    """GATS's generative dynamics model and reward predictor, as two heads on one body."""

    def __init__(self, action_count: int, rng: np.random.Generator) -> None:
        super().__init__()
        # The input is sparse, so its weights are larger than its size alone would make them.
        self.body = nn.Sequential(
            create_linear(action_count + MAX_RULE_SLOTS * SLOT_INPUT_SIZE, HIDDEN_SIZE, rng, gain=1.5),
            nn.ReLU(),
            create_linear(HIDDEN_SIZE, HIDDEN_SIZE, rng),
            nn.ReLU(),
        )
        self.source_head = create_linear(HIDDEN_SIZE, MAX_RULE_SLOTS * CHANNEL_COUNT * SOURCE_COUNT, rng, gain=0.1)
        self.motion_head = create_linear(HIDDEN_SIZE, MOTION_CLASS_COUNT, rng, gain=0.1)
        self.reward_head = create_linear(HIDDEN_SIZE, REWARD_CLASS_COUNT, rng, gain=0.1)
        self.skip_logits = nn.Buffer(SKIP_CONNECTION_LOGIT * torch.eye(MAX_RULE_SLOTS, SOURCE_COUNT)[:, None])

    def forward(self, inputs: Tensor) -> Logits:
        features = self.body(inputs)
        sources = self.source_head(features).view(-1, MAX_RULE_SLOTS, CHANNEL_COUNT, SOURCE_COUNT)
        return Logits(sources + self.skip_logits, self.motion_head(features), self.reward_head(features))


class Discriminator(nn.Module):
    """A Wasserstein critic of an outcome, given the patch and the action. Its weights are normalized to bound it."""

    def __init__(self, action_count: int, rng: np.random.Generator) -> None:
        super().__init__()
        outcome_size = MAX_RULE_SLOTS * CHANNEL_COUNT * SOURCE_COUNT + MOTION_CLASS_COUNT
        self.patch_layer = create_linear(action_count + MAX_RULE_SLOTS * SLOT_INPUT_SIZE, HIDDEN_SIZE // 4, rng)
        self.outcome_layer = create_linear(outcome_size, HIDDEN_SIZE // 4, rng)
        self.score_layer = create_linear(HIDDEN_SIZE // 4, 1, rng)

    def forward(self, inputs: Tensor, outcomes: Tensor) -> Tensor:
        features = self.patch_layer(inputs) + self.outcome_layer(outcomes) / self.outcome_layer.weight.norm()
        return leaky_relu(features, 0.2) @ normalize(self.score_layer.weight[0], dim=0) + self.score_layer.bias


class PatchCodec:
    """Converts rule keys and outcomes to the generator's tensors and back, for the classes in `class_channels`."""

    def __init__(self, class_channels: np.ndarray, action_count: int, device: torch.device) -> None:
        self._action_count = action_count
        self._class_count = len(class_channels)
        self._device = device
        self._values = np.zeros((CLASS_COUNT, CHANNEL_COUNT), np.int64)
        for channel, values in enumerate(class_channels[1:].T.tolist()):
            indices = {value: min(index, VALUE_COUNT - 1) for index, value in enumerate(dict.fromkeys(values), 1)}
            self._values[1 : self._class_count, channel] = [indices[value] for value in values]

    def encode_keys(self, keys: Sequence[RuleKey]) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """Return the inputs, which slots each key uses, and the value that each source gives each channel."""
        pairs = np.array([[*path, *[(-1, OUTSIDE)] * (MAX_RULE_SLOTS - len(path))] for _, path in keys])
        is_used, values = pairs[..., 0] >= 0, self._values[pairs[..., 1]]
        planes = (
            pairs[..., :1] == np.arange(SLOT_COUNT),
            (values[..., None] == np.arange(VALUE_COUNT)).reshape(len(keys), MAX_RULE_SLOTS, -1),
            values == values[:, :1],
        )
        slots = (np.concatenate(planes, 2) & is_used[..., None]).reshape(len(keys), -1)
        actions = np.array([action for action, _ in keys])[:, None] == np.arange(self._action_count)
        copies = np.where(is_used[..., None], values, -1).transpose(0, 2, 1)
        constants = np.broadcast_to(np.arange(VALUE_COUNT), (len(keys), CHANNEL_COUNT, VALUE_COUNT))
        inputs = self._to_tensor(np.concatenate([actions, slots], 1, dtype=np.float32))
        return inputs, is_used, np.concatenate([copies, constants], 2)

    def encode_examples(self, keys: Sequence[RuleKey], outcomes: Sequence[Outcome]) -> Examples:
        inputs, is_used, source_values = self.encode_keys(keys)
        next_classes = np.zeros(is_used.shape, np.int64)
        next_classes[is_used] = [
            dict(outcome.changes).get(slot, old_class)
            for (_, path), outcome in zip(keys, outcomes, strict=True)
            for slot, old_class in path
        ]
        is_correct = source_values[:, None] == self._values[next_classes][..., None]
        motions = np.array([4 * (outcome.destination - LOST) + outcome.rotation for outcome in outcomes])
        rewards = np.array([2 * (o.reward_class + len(REWARD_POWERS)) + o.is_terminal for o in outcomes])
        return Examples(inputs, *map(self._to_tensor, (is_used, is_correct, motions, rewards)))

    def predict_outcomes(self, generator: Generator, keys: Sequence[RuleKey]) -> list[Outcome]:
        """Return the likeliest outcome of each key. Generated cells are snapped to the classes seen so far."""
        inputs, _, source_values = self.encode_keys(keys)
        with torch.no_grad():
            logits = generator(inputs)
        gives_value = (source_values[..., None] == np.arange(VALUE_COUNT)).astype(np.float32)
        probabilities = (logits.sources.softmax(3).numpy(force=True)[..., None, :] @ gives_value[:, None])[..., 0, :]
        by_class = probabilities[:, :, np.arange(CHANNEL_COUNT), self._values[1 : self._class_count]].prod(3)
        rows = zip(
            keys,
            (by_class.argmax(2) + 1).tolist(),
            logits.motion.argmax(1).tolist(),
            logits.reward.argmax(1).tolist(),
            strict=True,
        )
        outcomes = []
        for (_, path), next_classes, motion, reward in rows:
            pairs = zip(path, next_classes, strict=False)
            changes = tuple((slot, new) for (slot, old), new in pairs if old not in (new, OUTSIDE, UNKNOWN))
            reward_class = reward // 2 - len(REWARD_POWERS)
            outcomes.append(Outcome(motion // 4 + LOST, motion % 4, changes, reward_class, bool(reward % 2)))
        return outcomes

    def _to_tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)
