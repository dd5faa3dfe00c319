"""A sweep: one maze run for each combination of some settings' values, and for each seed."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from agents.agent_names import parse_agent_options
from agents.catalogue import validate_maze_manifest
from agents.custom.loading import load_agent_class
from agents.custom.shipping import package_agent
from agents.gats.manifests import build_manifest, build_manifest_from_flags, has_custom_agent
from agents.gats.settings import MazeSettings, collect_agent_options, is_custom_agent, is_setting_applicable
from agents.keyword_arguments import parse_count, parse_optional_path, parse_settings
from agents.studies.jobs import RunJob, compute_digest
from agents.studies.sweep_report import SweepReport, build_sweep_report
from agents.studies.worker_pool import WorkerPool, lock_study_directory, run_jobs
from engine.data_directory import get_sweeps_directory
from engine.errors import InputError
from engine.maze.rules import Maze
from engine.runs.labels import format_setting_value
from engine.runs.learner import Json
from engine.runs.run_directory import MANIFEST_FILE, Manifest
from engine.sokoban.rules import Level

MAX_RUN_COUNT = 10_000
# What a sweep can vary beside the settings: the other flags of `maze train`.
SOURCE_NAMES, STEPS_NAME = ("env", "maze", "levels"), "steps"
_BOOLEAN_WORDS = {"on": True, "yes": True, "1": True, "off": False, "no": False, "0": False}
# Text up to a comma that is outside brackets and quotes.
_VALUE_PATTERN = re.compile(r"""(?:\[[^\]]*\]+|\([^)]*\)|'[^']*'|"[^"]*"|[^,])+""")


def parse_variations(texts: Iterable[str]) -> dict[str, list[Any]]:
    """Parse the arguments of --vary, each of the form NAME=A,B."""
    variations: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        name = name.strip().lstrip("-").replace("-", "_")
        items = [item.strip() for item in _VALUE_PATTERN.findall(values) if item.strip()]
        if not (name and items):
            raise InputError(f"A varied setting needs a name and values, as in depth=1,4,12, not {text!r}.")
        if name in variations:
            raise InputError(f"{name} is varied twice. List all its values once.")
        variations[name] = [_parse_value(name, item) for item in items]
    return variations


def _parse_value(name: str, text: str) -> Any:
    value_type = next((spec.value_type for spec in MazeSettings.get_specs() if spec.name == name), None)
    if value_type is str or name in SOURCE_NAMES:
        return text
    if value_type is bool and text.lower() in _BOOLEAN_WORDS:
        return _BOOLEAN_WORDS[text.lower()]
    try:
        return parse_agent_options(f"value={text}")["value"]
    except InputError:
        return text


@dataclass(frozen=True)
class Sweep:
    # The explicit arguments of `api.train_maze`, including `steps`.
    values: Json
    variations: Mapping[str, list[Any]]
    seed_count: int
    # A maze or levels that are in no file, such as those of the window's current run, and their title.
    source: Maze | tuple[Level, ...] | None = None
    title: str | None = None

    def __post_init__(self) -> None:
        if "seed" in self.variations:
            raise InputError("The seed cannot be varied. Set the number of seeds; they count up from --seed.")
        for name, values in self.variations.items():
            if not values or any(value in values[:index] for index, value in enumerate(values)):
                raise InputError(f"The values of {name} must be one or more distinct ones, not {values!r}.")
            if name in self.values and name != STEPS_NAME:
                raise InputError(f"{name} is both set and varied. Give one of them.")
            if self.source is not None and name in ("layout", "size", *SOURCE_NAMES):
                raise InputError(f"{name} cannot be varied in the current maze or levels. Choose generated ones.")
        if self.run_count > MAX_RUN_COUNT:
            raise InputError(f"The sweep has {self.run_count:,} runs; the limit is {MAX_RUN_COUNT:,}.")

    @property
    def run_count(self) -> int:
        return self.seed_count * prod(map(len, self.variations.values()))

    @cached_property
    def combinations(self) -> list[Json]:
        return [dict(zip(self.variations, values, strict=True)) for values in product(*self.variations.values())]

    @cached_property
    def jobs(self) -> list[RunJob]:
        """Ordered by seed, so that an interrupted sweep has the same seeds for every combination.

        The first access imports each agent and creates each world, and raises InputError if any is invalid.
        """
        combinations, jobs = self._select_applicable_values(), []
        packages = {}
        for offset, (index, values) in product(range(self.seed_count), enumerate(combinations)):
            seed = values.get("seed", 0)
            manifest = self._build_manifest(values | {"seed": seed + offset} if offset else values)
            if not offset:
                validate_maze_manifest(manifest)
            agent = manifest.settings["agent"]
            if has_custom_agent(manifest) and agent not in packages:
                packages[agent] = package_agent(manifest)
            steps = (manifest.budget or 0,)
            jobs.append(RunJob((str(index),), manifest, steps, packages.get(agent), keeps_failed_run=True))
        return jobs

    @property
    def default_directory(self) -> Path:
        """The same for any number of seeds, so that raising it adds runs."""
        job_ids = [job.id for job in self.jobs[: len(self.combinations)]]
        stem = re.sub(r"[^a-z0-9_]+", "-", "-".join(self.variations).lower())[:40] or "seeds"
        return get_sweeps_directory() / f"{stem}-{compute_digest(job_ids, code_version='')[:8]}"

    def run(self, pool: WorkerPool, directory: Path | None = None) -> SweepReport | None:
        """Run the incomplete jobs, then write and return the report. Returns None if `pool` is stopped first."""
        jobs, directory = self.jobs, (directory or self.default_directory).absolute()
        if (directory / MANIFEST_FILE).exists():
            raise InputError(f"{directory} holds a run. Choose another directory for the sweep.")
        with lock_study_directory(directory):
            failures = run_jobs(jobs, directory / "runs", pool)
            if pool.stop_event.is_set():
                return None
            report = build_sweep_report(self.combinations, jobs, directory, failures)
            report.write_files()
        return report

    def _select_applicable_values(self) -> list[Json]:
        """Return each combination's values. Where agents differ, each gets those that it takes."""
        combinations = [self.values | combination for combination in self.combinations]
        if len(self.variations.get("agent", ())) < 2:
            return combinations
        selections = [
            {name: value for name, value in values.items() if _is_accepted(name, values["agent"])}
            for values in combinations
        ]
        if unused_names := [name for name in combinations[0] if not any(name in each for each in selections)]:
            agents = ", ".join(map(format_setting_value, self.variations["agent"]))
            raise InputError(f"None of the agents {agents} has a setting {unused_names[0]!r}.")
        return selections

    def _build_manifest(self, values: Json) -> Manifest:
        settings = {name: value for name, value in values.items() if name not in (*SOURCE_NAMES, STEPS_NAME)}
        if not is_custom_agent(settings.get("agent")):
            settings = parse_settings(settings, MazeSettings)
        step_budget = parse_count(STEPS_NAME, values[STEPS_NAME])
        if self.source is not None:
            parsed_settings = MazeSettings.from_values(**collect_agent_options(settings))
            return build_manifest(parsed_settings, self.source, self.title, step_budget)
        if not isinstance(env := values.get("env"), str | None):
            raise InputError("A sweep's env must be a Gymnasium id, which its workers can create.")
        maze, levels = (parse_optional_path(values.get(name)) for name in ("maze", "levels"))
        return build_manifest_from_flags(settings, maze, env, step_budget, levels)


def _is_accepted(name: str, agent: str) -> bool:
    if name in (*SOURCE_NAMES, STEPS_NAME) or is_setting_applicable(name, agent):
        return True
    if not is_custom_agent(agent):
        return False
    parameters = inspect.signature(load_agent_class(build_manifest(MazeSettings(size=5, agent=agent)))).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())
