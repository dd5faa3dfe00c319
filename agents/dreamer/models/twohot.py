"""Rewards and values as distributions over bins that are evenly spaced in symlog."""

from functools import cache

import torch
from torch import Tensor

# DreamerV3's 255 bins extend to 5e8. These extend to 19, with about the same spacing.
BIN_COUNT, MAX_SYMLOG_VALUE = 41, 3.0


@cache
def _get_bin_values(device: torch.device) -> Tensor:
    symlog_values = torch.arange(-(BIN_COUNT // 2), BIN_COUNT // 2 + 1, device=device) * (
        MAX_SYMLOG_VALUE / (BIN_COUNT // 2)
    )
    return symlog_values.sign() * symlog_values.abs().expm1()


def compute_mean(logits: Tensor) -> Tensor:
    """Opposite bins are summed first, so that an untrained head predicts exactly 0."""
    probabilities, half = logits.softmax(-1), BIN_COUNT // 2
    return (probabilities[..., half + 1 :] - probabilities[..., :half].flip(-1)) @ _get_bin_values(logits.device)[
        half + 1 :
    ]


def compute_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return each row's cross-entropy with the distribution over two adjacent bins whose mean is its target."""
    bins = _get_bin_values(logits.device)
    lower = (torch.bucketize(targets, bins) - 1).clamp(0, BIN_COUNT - 2)
    upper_weight = ((targets - bins[lower]) / (bins[lower + 1] - bins[lower])).clamp(0, 1)
    log_probabilities = logits.log_softmax(1).gather(1, torch.stack([lower, lower + 1], 1))
    return -torch.lerp(log_probabilities[:, 0], log_probabilities[:, 1], upper_weight)
