"""What the Side by side page shows. It needs no Qt."""

from dataclasses import dataclass
from typing import NamedTuple

from agents.catalogue import get_default_settings
from agents.dreamer import manifests as arc_manifests
from agents.gats import manifests as maze_manifests
from desktop.maze_widgets.seed_experiment import SeedExperiment
from engine.errors import InputError
from engine.runs.labels import label_runs
from engine.runs.run_directory import Manifest, RunDirectory

MIN_BOARD_COUNT, MAX_BOARD_COUNT = 2, 4


class MemberSpec(NamedTuple):
    label: str
    # A stored run to replay, or the manifest of a new run to train.
    source: RunDirectory | Manifest

    @property
    def manifest(self) -> Manifest:
        return self.source if isinstance(self.source, Manifest) else self.source.manifest


@dataclass(frozen=True)
class SideBySideSpec:
    title: str
    members: tuple[MemberSpec, ...]
    start_step: int = 0
    # The step at which playing pauses once. By default it is the last saved step of the longest run.
    pause_step: int | None = None
    # If set, the user plays the first member's world from this episode, and each move is one step of every member.
    player_episode_index: int | None = None
    # The same comparison on several seeds.
    experiment: SeedExperiment | None = None


def build_stored_runs_spec(runs: list[RunDirectory]) -> SideBySideSpec:
    """Runs that are one parent and its forks start where they first diverge, if any has a later step."""
    kinds = {run.manifest.kind for run in runs}
    is_supported = kinds in ({maze_manifests.RUN_KIND}, {arc_manifests.RUN_KIND})
    if not (is_supported and MIN_BOARD_COUNT <= len(runs) <= MAX_BOARD_COUNT):
        raise InputError(
            f"Select {MIN_BOARD_COUNT} to {MAX_BOARD_COUNT} maze runs, or as many ARC runs, under Compare."
        )
    paths = {str(run.path) for run in runs}
    fork_steps = [run.manifest.fork_step or 0 for run in runs if run.manifest.parent in paths]
    start_step = min(fork_steps) if len(fork_steps) == len(runs) - 1 else 0
    if all(run.last_checkpoint_step <= start_step for run in runs):
        start_step = 0
    members = map(MemberSpec, _label_boards(runs), runs, strict=True)
    return SideBySideSpec("Selected runs", tuple(members), start_step)


def _label_boards(runs: list[RunDirectory]) -> list[str]:
    """Keep the comma-separated parts of the runs' labels that tell them apart, since a board's title is short."""
    labels = label_runs(runs, get_default_settings, lambda run: f"seed {run.manifest.settings['seed']}")
    part_lists = [label.split(", ") for label in labels]
    shared_parts = set.intersection(*map(set, part_lists))
    return [", ".join(part for part in parts if part not in shared_parts) or ", ".join(parts) for parts in part_lists]
