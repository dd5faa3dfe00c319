"""Errors whose text is written for the user."""


class InputError(ValueError):
    """The user's input is invalid; the message names the cause."""


class TrainingError(RuntimeError):
    """A learner failed. Its run directory is intact up to the last checkpoint."""
