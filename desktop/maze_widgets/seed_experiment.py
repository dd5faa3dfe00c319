"""A multi-seed experiment: one configuration and an optional baseline agent, trained sequentially."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from statistics import fmean, median
from threading import Event

from agents.gats.manifests import build_manifest, format_method_name, get_environment_source, parse_settings
from agents.gats.settings import MazeSettings
from agents.run_lifecycle import start_run
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest

SUCCESS_METRIC = "evaluation/success"
NO_SUBGOALS_BASELINE, DQN_BASELINE, GATS_BASELINE = "The same without subgoals", "DQN", "GATS"
_GATS_DEFAULTS = {name: MazeSettings().to_json()[name] for name in MazeSettings.get_implied_values({"agent": "dqn"})}
# Maps each baseline's name to the settings that it overrides.
BASELINE_OVERRIDES: dict[str, Json] = {
    "No other agent": {},
    NO_SUBGOALS_BASELINE: {"subgoals": "none"},
    DQN_BASELINE: {"agent": "dqn", "agent_options": "", **MazeSettings.get_implied_values({"agent": "dqn"})},
    GATS_BASELINE: {"agent": "gats", "agent_options": "", **_GATS_DEFAULTS},
}


@dataclass(frozen=True)
class SeedExperiment:
    # The manifest of the first run.
    base_manifest: Manifest
    seed_count: int
    step_count: int
    baseline_name: str
    # The directories of the runs started so far.
    run_paths: list[Path] = field(default_factory=list)

    @property
    def settings_variants(self) -> list[MazeSettings]:
        settings = parse_settings(self.base_manifest)
        baseline = replace(settings, **BASELINE_OVERRIDES[self.baseline_name])
        return [settings] if baseline.to_run_json() == settings.to_run_json() else [settings, baseline]

    @property
    def run_count(self) -> int:
        return self.seed_count * len(self.settings_variants)

    def run(self, report_progress: Callable[[int, int], None], stop_event: Event) -> str:
        """Train all runs and return a summary. Steps trained before `stop_event` is set are saved."""
        first_goal_steps: dict[str, list[float]] = defaultdict(list)
        # The last value of each run's periodic evaluation, which runs only where layouts change.
        success_rates: dict[str, list[float]] = defaultdict(list)
        total_steps = self.run_count * self.step_count
        for settings in self._iter_run_settings():
            if stop_event.is_set():
                return ""
            runner = start_run(
                build_manifest(settings, *get_environment_source(self.base_manifest), step_budget=self.step_count)
            )
            self.run_paths.append(runner.run_directory.path)
            runner.run(
                self.step_count,
                lambda steps: report_progress((len(self.run_paths) - 1) * self.step_count + steps, total_steps),
                stop_event.is_set,
            )
            first_goal_steps[format_method_name(settings)].append(
                runner.learner.create_snapshot().first_goal_step or inf
            )
            if curve := runner.recorder.curves.get(SUCCESS_METRIC):
                success_rates[format_method_name(settings)].append(curve.get_points()[-1, -1])
        medians = (f"{name}, {self._format_goal_step(median(steps))}" for name, steps in first_goal_steps.items())
        summary = f"First goal{f', median of {self.seed_count} seeds' * (self.seed_count > 1)}: {'; '.join(medians)}."
        if means := [f"{name}, {fmean(rates):.0%}" for name, rates in success_rates.items()]:
            summary += f" Mean success in the last periodic evaluation: {'; '.join(means)}."
        return summary

    def _iter_run_settings(self) -> Iterator[MazeSettings]:
        """Iterate in seed order, so that an experiment that stops early has the same seeds for each variant."""
        return (
            replace(variant, seed=variant.seed + offset)
            for offset in range(self.seed_count)
            for variant in self.settings_variants
        )

    def _format_goal_step(self, step: float) -> str:
        return f"step {step:,.0f}" if step <= self.step_count else f"none in {self.step_count:,} steps"
