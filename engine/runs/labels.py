"""Legend labels for runs: each one's name, and the settings in which it differs from the others."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from engine.runs.display_names import format_name, format_names
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest, RunDirectory

# Runs that differ only in these settings are repetitions of one experiment.
REPETITION_SETTINGS = "seed", "device"
# A default run name gives the values of these without their keys, as in "perfect 21x21, DQN (paper)".
NAMING_SETTINGS = "layout", "agent", "preset"

# Returns each setting that applies to the run, with the value that it has unless the user sets it.
type DefaultsGetter = Callable[[Manifest], Json]
# Returns a qualification of a run's results, such as a hint on its test input, or an empty string.
type NoteGetter = Callable[[RunDirectory], str]


def list_settings(manifest: Manifest, get_defaults: DefaultsGetter) -> Json:
    """Return the settings that apply to the run. Those in a nested object, as an agent's options, are flattened."""
    defaults = get_defaults(manifest)
    settings = {name: manifest.settings.get(name, value) for name, value in defaults.items()} or manifest.settings
    options = {name: value for each in settings.values() if isinstance(each, dict) for name, value in each.items()}
    settings = {name: value for name, value in settings.items() if not isinstance(value, dict)}
    return settings | {f"agent_{name}" if name in settings else name: value for name, value in options.items()}


def find_differing_settings(manifests: Sequence[Manifest], get_defaults: DefaultsGetter) -> list[Json]:
    """For each run, its settings that differ among the runs of its kind, unless they only follow from another."""
    settings = [list_settings(manifest, get_defaults) for manifest in manifests]
    peers: dict[str, list[Json]] = defaultdict(list)
    explicit_keys: dict[str, set[str]] = defaultdict(set)
    for manifest, values in zip(manifests, settings, strict=True):
        defaults = get_defaults(manifest)
        peers[manifest.kind].append(values)
        explicit_keys[manifest.kind].update(
            key for key in values if key not in defaults or values[key] != defaults[key]
        )
    differing_keys = {
        kind: {key for key in keys if any(each.get(key) != peers[kind][0].get(key) for each in peers[kind])}
        for kind, keys in explicit_keys.items()
    }
    return [
        {key: values[key] for key in values if key in differing_keys[manifest.kind] and key not in REPETITION_SETTINGS}
        for manifest, values in zip(manifests, settings, strict=True)
    ]


def label_runs(
    runs: list[RunDirectory], get_defaults: DefaultsGetter, get_note: NoteGetter = lambda run: ""
) -> list[str]:
    """A distinct label for each run. A setting that only follows from another, such as a preset, is not listed."""
    names = format_names(run.manifest.name for run in runs)
    labels = []
    for run, values in zip(runs, find_differing_settings([run.manifest for run in runs], get_defaults), strict=True):
        name = names[run.manifest.name]
        differences = [
            f"{format_name(key)} {format_setting_value(value)}"
            for key, value in values.items()
            if not _is_in_name(key, value, name)
        ]
        labels.append(", ".join([name, *differences, *filter(None, [get_note(run)])]))
    return [
        label if labels.count(label) == 1 else f"{label} [{index}: {format_name(run.path.name)}]"
        for index, (label, run) in enumerate(zip(labels, runs, strict=True), 1)
    ]


def format_setting_value(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "default" if value is None else format_name(value if isinstance(value, str) else json.dumps(value))


def _is_in_name(key: str, value: object, name: str) -> bool:
    # A user-supplied agent is named by its class alone.
    phrase = re.split("[:.]", str(value))[-1] if key in NAMING_SETTINGS else f"{value} {key}"
    return isinstance(value, str) and f"{phrase}".casefold() in name.casefold()
