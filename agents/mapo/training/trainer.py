"""One update of one network on a batch of questions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.mapo.data.corpus import Corpus
from agents.mapo.encoding.text_encoder import TextEncoder
from agents.mapo.models.batches import QuestionBatch
from agents.mapo.models.decoding import Decoder, sample_programs, score_programs
from agents.mapo.models.encoder_decoder import EncodedQuestions, create_network
from agents.mapo.models.migration import Weights, migrate_weights
from agents.mapo.models.weight_codec import WeightCodec
from agents.mapo.settings import TableSettings
from agents.mapo.synthesis.calls import Program
from agents.mapo.synthesis.vocabulary import Vocabulary
from agents.mapo.training import objective
from agents.mapo.training.coverage_loss import compute_coverage_loss
from agents.mapo.training.memory_buffer import MemoryBuffer, ProgramBuffer, is_correct_program
from agents.modules import Optimizer
from engine.runs.learner import MetricSample, State

LEARNING_RATE_WARMUP_UPDATES = 60
AUXILIARY_LOSS_WEIGHT = 0.1
# A program that was found by its answer may be spurious.
UNSEEDED_COVERAGE_WEIGHT = 0.2
# The warm start samples only to report the reward.
WARM_START_SAMPLING_INTERVAL = 8
MAX_GRADIENT_NORM = 5.0
# The moving average spans about this fraction of the updates so far.
WEIGHT_AVERAGING_FRACTION = 0.2


class Trainer:
    """A network in training, and the moving average of its weights, which is used for inference."""

    def __init__(
        self,
        settings: TableSettings,
        vocabulary: Vocabulary,
        encoder: TextEncoder,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.settings, self.rng, self._vocabulary = settings, rng, vocabulary
        self.network, self.averaged_network = (
            create_network(vocabulary, settings.hidden_size, encoder, settings.tuned_layer_count, rng, device)
            for _ in range(2)
        )
        self._codec, self._averaged_codec = WeightCodec(self.network), WeightCodec(self.averaged_network)
        self._optimizer = Optimizer(self._codec, max_gradient_norm=MAX_GRADIENT_NORM)
        self._update_average(1.0)

    def update(
        self, corpus: Corpus, memory: MemoryBuffer, question_indices: Sequence[int], epoch: int
    ) -> list[MetricSample]:
        """`epoch` is the number of epochs that this network has completed."""
        network, settings = self.network, self.settings
        buffers = [memory[index] for index in question_indices]
        network.dropout.reset(settings.dropout, self.rng)
        batch = QuestionBatch.from_inputs([corpus[index].inputs for index in question_indices], network.device)
        encoded = network.encode_questions(batch)
        is_warm_start = epoch < settings.warm_start_epochs
        reward, initial_sizes = self._sample_programs(encoded, buffers, memory, explore=not is_warm_start)
        metrics = [] if reward is None else [MetricSample("train/reward", reward)]
        if sizes := [len(buffer.leaves) for buffer in buffers if buffer.leaves]:
            log_policy = score_programs(network, encoded, [buffer.leaves for buffer in buffers])
            log_probabilities = np.split(log_policy.numpy(force=True).astype(float), np.cumsum(sizes)[:-1])
            by_buffer, weights = iter(log_probabilities), []
            best_programs: list[Program] = [()] * len(buffers)
            coverage_weights = np.zeros(len(buffers), np.float32)
            for row, buffer in enumerate(buffers):
                if leaves := buffer.leaves:
                    weights.append(self._weigh_and_prune(buffer, next(by_buffer), initial_sizes[row], epoch))
                    best_programs[row] = leaves[weights[-1].argmax()].prefix.program
                    coverage_weights[row] = 1 if buffer.is_seeded else UNSEEDED_COVERAGE_WEIGHT * weights[-1].max()
            policy_loss = -(network.to_tensor(np.concatenate(weights, dtype=np.float32)) * log_policy).sum()
            problems = [buffer.problem for buffer in buffers]
            labels = np.array([*problem.get_mention_labels() for problem in problems], np.float32)
            mention_logits = network.compute_mention_logits(batch)
            mention_loss = binary_cross_entropy_with_logits(mention_logits, network.to_tensor(labels))
            coverage_loss = compute_coverage_loss(
                network.coverage, batch, problems, best_programs, coverage_weights, self.rng
            )
            loss = policy_loss / len(buffers) + AUXILIARY_LOSS_WEIGHT * (mention_loss + coverage_loss)
            rate = settings.learning_rate * min(1, (self._optimizer.update_count + 1) / LEARNING_RATE_WARMUP_UPDATES)
            loss_value = self._optimizer.minimize_loss(loss, rate, settings.weight_decay)
            buffer_probability = float(np.mean([np.exp(values).sum() for values in log_probabilities]))
            metrics += [MetricSample("loss/policy", loss_value), MetricSample("buffer/probability", buffer_probability)]
            self._update_average(1 / (1 + WEIGHT_AVERAGING_FRACTION * self._optimizer.update_count))
        for index in question_indices:
            memory.serialize_buffer(index)
        return metrics

    def _weigh_and_prune(
        self, buffer: ProgramBuffer, log_policy: np.ndarray, initial_size: int, epoch: int
    ) -> np.ndarray:
        """Return the gradient weight of each program in `buffer`, and then remove the least probable programs."""
        settings, scores = self.settings, np.array(buffer.heuristic_scores)
        if buffer.is_seeded:
            return objective.compute_marginal_likelihood_weights(log_policy, scores, settings)
        if epoch < settings.warm_start_epochs:
            weights = objective.compute_marginal_likelihood_weights(log_policy, scores, settings)
        else:
            weights = objective.compute_mapo_weights(log_policy, scores, initial_size, settings, self.rng)
        retained_indices = objective.select_retained_programs(log_policy, scores, settings, prune_unlikely=epoch > 0)
        buffer.retain_programs(retained_indices)
        return weights

    def _sample_programs(
        self, encoded: EncodedQuestions, buffers: list[ProgramBuffer], memory: MemoryBuffer, explore: bool
    ) -> tuple[float | None, list[int]]:
        """Explore if `explore`, then sample. Return the samples' mean reward, and the buffer sizes without them."""
        is_sampled = explore or self._optimizer.update_count % WARM_START_SAMPLING_INTERVAL == 0
        rows = [row for row, buffer in enumerate(buffers) if is_sampled and not buffer.is_seeded]
        starts = [
            (row, buffers[row].root, excluded_keys)
            for excluded_keys in [(), memory.explored_keys][: 1 + explore]
            for row in rows
        ]
        ends = sample_programs(
            Decoder([self.network], [encoded]), [buffer.problem for buffer in buffers], starts, self.rng
        )
        for row, end in zip(rows, ends[len(rows) :], strict=False):
            memory.mark_explored(end)
            buffers[row].add_if_correct(end)
        sizes, rewards = [len(buffer.leaves) for buffer in buffers], []
        for row, end in zip(rows, ends, strict=False):
            rewards.append(is_correct_program(buffers[row].problem, end, buffers[row].target))
            if rewards[-1]:
                buffers[row].add_if_correct(end)
        return float(np.mean(rewards)) if rewards else None, sizes

    @torch.no_grad()
    def _update_average(self, rate: float) -> None:
        for average, parameter in zip(self._averaged_codec.parameters, self._codec.parameters, strict=True):
            average.lerp_(parameter, rate)

    def get_state(self) -> State:
        return {"machine": self._optimizer.get_state(), "averaged": self._averaged_codec.get_weights()}

    def set_state(self, state: State) -> None:
        machine, template = state["machine"], self._codec.get_weights()
        zero_moments = {key: np.zeros((2, *array.shape), np.float32) for key, array in template.items()}
        migrate = partial(migrate_weights, source=self._vocabulary, target=self._vocabulary)
        weights, moments = (
            migrate(machine["weights"], template=template),
            migrate(machine["moments"], template=zero_moments),
        )
        self._averaged_codec.load_weights(migrate(state["averaged"], template=template))
        self._optimizer.set_state(machine | {"weights": weights, "moments": moments})

    def load_weights(self, weights: Weights, vocabulary: Vocabulary) -> None:
        """Start from the `weights` of a model whose `vocabulary` may be smaller."""
        self._codec.load_weights(migrate_weights(weights, vocabulary, self._vocabulary, self._codec.get_weights()))
        self._update_average(1.0)
