"""Settings are declared once; flags, help text, the settings form and validation read the declaration."""

import dataclasses
import functools
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from engine.errors import InputError


@dataclass(frozen=True)
class SettingSpec:
    """One declared setting."""

    field_name: str
    # Its key in run.json and in the Python API, from which the flag follows.
    name: str
    value_type: type
    default: Any
    choices: tuple[str, ...]
    label: str
    help: str
    group: str
    bounds: tuple[float, float] | None
    # Values that a form offers for a setting that takes others too.
    suggestions: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def validate_value(self, value: Any) -> None:
        if value is None and self.default is None:
            return
        accepted_types = (int, float) if self.value_type is float else (self.value_type,)
        if type(value) not in accepted_types:
            raise InputError(f"{self.flag} must be of type {self.value_type.__name__}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise InputError(f"{self.flag} must be one of {', '.join(self.choices)}, not {value!r}.")
        if self.bounds and not self.bounds[0] <= value <= self.bounds[1]:
            minimum, maximum = self.bounds
            raise InputError(f"{self.flag} must be from {minimum:,} to {maximum:,}, not {value:,}.")


def declare_setting[T](
    default: T,
    label: str,
    help: str,
    group: str,
    bounds: tuple[float, float] | None = None,
    key: str = "",
    suggestions: tuple[str, ...] = (),
) -> T:
    """Declare a field of a `Settings` class. A default of None means "decided automatically".

    `key` is the public name of the setting, where that differs from the name of the field.
    """
    metadata = {"key": key, "label": label, "help": help, "group": group, "bounds": bounds, "suggestions": suggestions}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """Base of every learner's settings. An instance is always valid."""

    seed: int = declare_setting(0, "Seed", "Seed of every random choice in the run.", "Run", (0, 2**31 - 1))
    device: Literal["auto", "cpu", "cuda"] = declare_setting(
        "auto", "Device", "Where the networks run. auto is the CPU; cuda has not been tested on a GPU.", "Run"
    )

    def __post_init__(self) -> None:
        for spec in self.get_specs():
            spec.validate_value(getattr(self, spec.field_name))

    def to_json(self) -> dict[str, Any]:
        """Return the values by public name, as `from_values` takes them."""
        return {spec.name: getattr(self, spec.field_name) for spec in self.get_specs()}

    @classmethod
    @functools.cache
    def get_specs(cls) -> tuple[SettingSpec, ...]:
        specs = []
        for field in dataclasses.fields(cls):
            type_arguments = typing.get_args(field.type)
            choices = type_arguments if typing.get_origin(field.type) is Literal else ()
            value_type = str if choices else type_arguments[0] if type_arguments else field.type
            metadata = dict(field.metadata)
            name = metadata.pop("key") or field.name
            specs.append(
                SettingSpec(field.name, name, typing.cast(type, value_type), field.default, choices, **metadata)
            )
        return tuple(specs)

    @classmethod
    def get_implied_values(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that follow from `values`, such as those of a preset."""
        return {}

    @classmethod
    def from_values(cls, **values: Any) -> Self:
        """Build from `values` by public name. They override the implied values, which override the defaults."""
        field_names = {spec.name: spec.field_name for spec in cls.get_specs()}
        unknown_names = values.keys() - field_names.keys()
        if unknown_names:
            raise InputError(f"Unknown settings: {', '.join(sorted(unknown_names))}.")
        return cls(**{field_names[name]: value for name, value in (cls.get_implied_values(values) | values).items()})
