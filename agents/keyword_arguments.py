"""Validation and conversion of the Python API's arguments, which argparse does for the command line."""

import math
import os
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any
lazy from difflib import get_close_matches

from engine.errors import InputError
from engine.settings import Settings

type PathArgument = str | os.PathLike[str]


def parse_path(path: PathArgument) -> Path:
    return Path(path).expanduser()


def parse_optional_path(path: PathArgument | None) -> Path | None:
    return None if path is None else parse_path(path)


def parse_count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a positive integer, not {value!r}.")
    return int(value)


def parse_limits(steps: object, seconds: object = None) -> tuple[int | None, float | None]:
    """Return a run's step budget and time budget. None stands for no limit."""
    step_budget = None if steps is None else parse_count("steps", steps)
    if seconds is None:
        return step_budget, None
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf:
        raise InputError(f"seconds must be a positive number, not {seconds!r}.")
    return step_budget, float(seconds)


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def parse_keywords(values: Mapping[str, Any], valid_names: Collection[str]) -> dict[str, Any]:
    """Return `values` with numpy scalars and paths as JSON types. Raises InputError for a name not in `valid_names`."""
    for name in values:
        if name not in valid_names:
            candidates = ["output_directory"] if name == "out" else get_close_matches(name, valid_names, 1)
            suggestion = f" Did you mean {candidates[0]!r}?" if candidates else ""
            raise InputError(f"Unknown setting {name!r}.{suggestion} Valid settings: {', '.join(sorted(valid_names))}.")
    return {name: _convert_to_builtin(value) for name, value in values.items()}


def parse_settings(values: Mapping[str, Any], settings_class: type[Settings]) -> dict[str, Any]:
    return parse_keywords(values, [spec.name for spec in settings_class.get_specs()])


def _convert_to_builtin(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return str(parse_path(value))
    return value.item() if getattr(value, "shape", None) == () else value
