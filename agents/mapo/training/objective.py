"""The weight of each buffered program in the policy gradient."""

import numpy as np

from agents.mapo.settings import TableSettings

# A program with less than this fraction of its buffer's probability is pruned, unless it ranks among the best.
MIN_RETAINED_PROBABILITY, MIN_RETAINED_PROGRAMS = 1e-4, 4
# At this heuristic score, a program is equally likely to be spurious or intended.
SPURIOUS_SCORE_MIDPOINT = -2.5


def _compute_softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max())
    return exponentials / exponentials.sum()


def compute_shaped_rewards(score: np.ndarray, settings: TableSettings) -> np.ndarray:
    """Return the rewards of correct programs: at most 1, and lower for a lower heuristic `score`."""
    return np.minimum(
        1, 2 / (1 + np.exp(2 * settings.spurious_discount * (SPURIOUS_SCORE_MIDPOINT - score).clip(max=30)))
    )


def compute_marginal_likelihood_weights(
    log_policy: np.ndarray, scores: np.ndarray, settings: TableSettings
) -> np.ndarray:
    """Return the warm start's weights: each program's posterior, with its heuristic score as the log prior."""
    return _compute_softmax(log_policy + 2 * settings.spurious_discount * scores) * compute_shaped_rewards(
        scores, settings
    )


def compute_mapo_weights(
    log_policy: np.ndarray, scores: np.ndarray, buffer_size: int, settings: TableSettings, rng: np.random.Generator
) -> np.ndarray:
    """The first `buffer_size` programs are the buffer; any further one is a rewarded sample from outside it."""
    weights, buffer_weight = np.zeros(len(log_policy)), 0.0
    if buffer_size:
        buffer_weight = min(1.0, max(float(np.exp(log_policy[:buffer_size]).sum()), settings.min_buffer_weight))
        probabilities = _compute_softmax(log_policy[:buffer_size] + settings.spurious_discount * scores[:buffer_size])
        weights[:buffer_size] = (
            buffer_weight * rng.multinomial(settings.inside_samples, probabilities) / settings.inside_samples
        )
    weights[buffer_size:] = 1 - buffer_weight
    return weights * compute_shaped_rewards(scores, settings)


def select_retained_programs(
    log_policy: np.ndarray, scores: np.ndarray, settings: TableSettings, prune_unlikely: bool
) -> list[int]:
    probabilities = _compute_softmax(log_policy + settings.spurious_discount * scores)
    best = np.argsort(-probabilities, kind="stable")[: settings.buffer_size].tolist()
    return sorted(
        index
        for rank, index in enumerate(best)
        if not prune_unlikely or rank < MIN_RETAINED_PROGRAMS or probabilities[index] >= MIN_RETAINED_PROBABILITY
    )
