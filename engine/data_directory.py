"""The location of the user's runs and preferences."""

import os
from pathlib import Path

import platformdirs


def get_data_directory() -> Path:
    """Return `LOOKAHEAD_HOME` if it is set, otherwise the platform's data directory."""
    override = os.environ.get("LOOKAHEAD_HOME")
    return Path(override).expanduser() if override else platformdirs.user_data_path("lookahead-lab", False)


def get_runs_directory() -> Path:
    return get_data_directory() / "runs"


def get_sweeps_directory() -> Path:
    return get_data_directory() / "sweeps"
