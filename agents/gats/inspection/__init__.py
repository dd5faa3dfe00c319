"""Evaluation, explanations and snapshots. None of it changes training."""
