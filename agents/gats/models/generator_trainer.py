"""Trains the generator on the observed rules, after it has mispredicted one."""

from collections.abc import Sequence

import numpy as np
import torch

from agents.gats.models.generator import Discriminator, Examples, Generator, PatchCodec
from agents.gats.models.outcomes import Outcome
from agents.gats.models.rules import RuleKey, RuleSet
from agents.gats.perception.cell_classes import CellClasses
from agents.modules import Optimizer, ParameterCodec
from engine.runs.learner import State

# A batch is the examples with the highest loss, filled up at random.
BATCH_SIZE, HARD_EXAMPLE_COUNT = 48, 16
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.1
# Training comes in short bursts, which the usual 0.9 overshoots.
ADAM_BETA1 = 0.5
# A burst ends when no example's loss exceeds this, or after this many rounds, since some worlds cannot be fitted.
LOSS_TOLERANCE, MAX_ROUNDS = 0.3, 30
UPDATES_PER_ROUND = 4
# Only the newest rules are examples, which bounds the time of a round.
MAX_EXAMPLES = 2000


class GeneratorTrainer:
    def __init__(
        self,
        cell_classes: CellClasses,
        action_count: int,
        adversarial_weight: float,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.generator = Generator(action_count, rng).to(device)
        self.discriminator = Discriminator(action_count, rng).to(device)
        self.remaining_round_count = 0
        # Of the updates since the caller last cleared it.
        self.losses: dict[str, float] = {}
        self._optimizers = {
            name: Optimizer(ParameterCodec(module), ADAM_BETA1)
            for name, module in (("generator", self.generator), ("discriminator", self.discriminator))
        }
        self._cell_classes = cell_classes
        self._action_count = action_count
        self._adversarial_weight = adversarial_weight
        self._rng = rng
        self._device = device
        # The rules of the present burst, and their encoding.
        self._training_rules: list[tuple[RuleKey, Outcome]] = []
        self._examples: Examples | None = None

    @property
    def update_count(self) -> int:
        return self._optimizers["generator"].update_count

    @property
    def discriminator_update_count(self) -> int:
        return self._optimizers["discriminator"].update_count

    def predict_outcomes(self, keys: Sequence[RuleKey]) -> list[Outcome]:
        return self._create_codec().predict_outcomes(self.generator, keys)

    def check_rule(self, rule_set: RuleSet, key: RuleKey) -> None:
        """Begin a burst of training if the generator mispredicts the rule at `key`."""
        if self.predict_outcomes([key])[0] != rule_set.rules[key].commonest_outcome:
            newest = list(rule_set.rules.items())[-MAX_EXAMPLES:]
            self._training_rules, self._examples = [(key, rule.commonest_outcome) for key, rule in newest], None
            self.remaining_round_count = MAX_ROUNDS

    def train_round(self) -> None:
        """Take a few steps of the present burst, so that no environment step takes long."""
        if self._examples is None:
            self._examples = self._create_codec().encode_examples(*zip(*self._training_rules, strict=True))
        with torch.no_grad():
            patch_losses, reward_losses = self._examples.compute_losses(self.generator(self._examples.inputs))
        losses = (patch_losses + reward_losses).numpy(force=True)
        self.remaining_round_count = 0 if losses.max() < LOSS_TOLERANCE else self.remaining_round_count - 1
        if not self.remaining_round_count:
            self._training_rules, self._examples = [], None
            return
        self.losses |= {"generator": float(patch_losses.mean()), "reward": float(reward_losses.mean())}
        hardest = np.argsort(-losses, kind="stable")[:HARD_EXAMPLE_COUNT]
        for update_index in range(UPDATES_PER_ROUND):
            indices = np.concatenate([hardest, self._rng.integers(len(losses), size=BATCH_SIZE - len(hardest))])
            batch = Examples(*(tensor[torch.from_numpy(indices)] for tensor in self._examples))
            self._update_networks(batch, is_adversarial=update_index == 0 and self._adversarial_weight > 0)

    def get_state(self) -> State:
        return {name: optimizer.get_state() for name, optimizer in self._optimizers.items()} | {
            "losses": self.losses,
            "remaining_rounds": self.remaining_round_count,
            "training_rules": self._training_rules,
        }

    def set_state(self, state: State) -> None:
        for name, optimizer in self._optimizers.items():
            optimizer.set_state(state[name])
        self.losses, self.remaining_round_count = dict(state["losses"]), state["remaining_rounds"]
        self._training_rules = [
            ((action, tuple(map(tuple, path))), Outcome.from_json(outcome))
            for (action, path), outcome in state["training_rules"]
        ]
        self._examples = None

    def _create_codec(self) -> PatchCodec:
        return PatchCodec(self._cell_classes.channels, self._action_count, self._device)

    def _update_networks(self, batch: Examples, is_adversarial: bool) -> None:
        """The Wasserstein game costs as much as the likelihood, so it is played once a round."""
        logits = self.generator(batch.inputs)
        patch_losses, reward_losses = batch.compute_losses(logits)
        loss = (patch_losses + reward_losses).mean()
        if not is_adversarial:
            self._optimizers["generator"].minimize_loss(loss, LEARNING_RATE, WEIGHT_DECAY)
            return
        generated, real = self.discriminator(batch.inputs, batch.encode_for_discriminator(logits)).mean(1)
        loss = loss - self._adversarial_weight * generated
        self._optimizers["generator"].minimize_loss(loss, LEARNING_RATE, WEIGHT_DECAY, retain_graph=True)
        distance = self._optimizers["discriminator"].minimize_loss(generated - real, LEARNING_RATE)
        self.losses["discriminator"] = abs(distance)
