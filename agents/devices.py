"""Selects the torch device."""

import torch

from engine.errors import InputError


def select_device(choice: str) -> torch.device:
    """Return the GPU only if `choice` is "cuda" and there is one, so that a run trained on one opens anywhere.

    Also keeps the calling thread to one core: on networks this small, more threads are slower.
    """
    torch.set_num_threads(1)
    return torch.device("cuda" if choice == "cuda" and torch.cuda.is_available() else "cpu")


def require_cuda() -> None:
    if not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch finds no CUDA device.")
