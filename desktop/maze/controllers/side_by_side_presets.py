"""The actions that show the open run, or its world, on the Side by side page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from agents.gats.inspection.snapshot import MazeSnapshot
from agents.gats.manifests import format_method_name, parse_settings
from agents.gats.settings import MazeSettings
from desktop.live import LiveRun
from desktop.maze.world_manifests import WorldKind, build_manifest_in_same_world, get_world_kind, get_world_settings
from desktop.maze_widgets.seed_experiment import DQN_BASELINE, GATS_BASELINE, NO_SUBGOALS_BASELINE, SeedExperiment
from desktop.side_by_side.spec import MemberSpec, SideBySideSpec
from desktop.widgets.base.factories import create_action
from engine.errors import InputError
from engine.runs.run_directory import Manifest, RunDirectory

STEP_COUNT, SEED_COUNT = 5000, 5
# A fork that has only just been edited is played for this many steps.
MIN_FORK_STEP_COUNT = 1500


class SideBySidePresets(QObject):
    # Emitted with a `SideBySideSpec`.
    group_requested = Signal(object)
    notification_posted = Signal(str)

    def __init__(self, live_run: LiveRun[MazeSnapshot], get_snapshot: Callable[[], MazeSnapshot | None]) -> None:
        super().__init__(live_run)
        self._live_run, self._get_snapshot = live_run, get_snapshot
        self.subgoals_action = self._create_action(
            "Do subgoals help?",
            self._build_subgoals_spec,
            "Train two new agents in the Maze workspace's world, one with subgoals and one without",
        )
        self.dqn_action = self._create_action(
            "GATS beside DQN", self._build_dqn_spec, "Train an agent that looks ahead beside one that does not"
        )
        self.custom_agent_action = self._create_action(
            "Your agent beside GATS", self._build_custom_agent_spec, "Train your own agent beside the built-in one"
        )
        self.player_action = self._create_action(
            "You against the agent", self._build_player_spec, "Play by keyboard against the Maze workspace's agent"
        )
        self.fork_action = self._create_action(
            "Fork beside its parent", self._build_fork_spec, "Play the open fork and its parent from where they diverge"
        )
        self.menu_actions = [
            self.subgoals_action,
            self.dqn_action,
            self.custom_agent_action,
            self.player_action,
            self.fork_action,
        ]

    def _create_action(self, text: str, build_spec: Callable[[str], SideBySideSpec], description: str) -> QAction:
        action = create_action(self, text, partial(self._request_group, text, build_spec), tooltip=description)
        action.setWhatsThis(f"{description}.")
        return action

    def _request_group(self, title: str, build_spec: Callable[[str], SideBySideSpec]) -> None:
        try:
            self.group_requested.emit(build_spec(title))
        except (InputError, OSError) as error:
            self.notification_posted.emit(str(error))

    def _get_gats_settings(self) -> MazeSettings:
        """Return the open run's settings or, if its agent is not GATS, the defaults in the same world."""
        settings = get_world_settings(self._live_run.manifest)
        if settings.agent == "gats":
            return settings
        names = {spec.name for spec in MazeSettings.get_specs() if spec.group == "World"} | {"seed"}
        return MazeSettings.from_values(**{name: value for name, value in settings.to_json().items() if name in names})

    def _build_subgoals_spec(self, title: str) -> SideBySideSpec:
        settings, suffix = self._get_gats_settings(), ""
        if settings.subgoals == "none":
            settings = replace(settings, subgoals=MazeSettings().subgoals)
        if get_world_kind(self._live_run.manifest) is WorldKind.MAZE:
            # A deep tree does much of the subgoals' work.
            settings, suffix = replace(settings, depth=1), ", depth 1"
        labels = f"With subgoals{suffix}", f"Without subgoals{suffix}"
        return self._build_baseline_spec(title, settings, NO_SUBGOALS_BASELINE, labels)

    def _build_dqn_spec(self, title: str) -> SideBySideSpec:
        settings = self._get_gats_settings()
        return self._build_baseline_spec(title, settings, DQN_BASELINE, (format_method_name(settings), "DQN"))

    def _build_custom_agent_spec(self, title: str) -> SideBySideSpec:
        if not (settings := get_world_settings(self._live_run.manifest)).has_custom_agent:
            raise InputError("First choose your own agent under Settings in the Maze workspace.")
        return self._build_baseline_spec(title, settings, GATS_BASELINE, (format_method_name(settings), "GATS"))

    def _build_baseline_spec(
        self, title: str, settings: MazeSettings, baseline_name: str, labels: tuple[str, str]
    ) -> SideBySideSpec:
        build_variant: Callable[[MazeSettings], Manifest] = partial(
            build_manifest_in_same_world, self._live_run.manifest
        )
        experiment = SeedExperiment(build_variant(settings), SEED_COUNT, STEP_COUNT, baseline_name)
        members = map(MemberSpec, labels, map(build_variant, experiment.settings_variants), strict=True)
        return SideBySideSpec(title, tuple(members), pause_step=STEP_COUNT, experiment=experiment)

    def _build_player_spec(self, title: str) -> SideBySideSpec:
        """The agent starts its current episode again, with what it knew then."""
        if not ((runner := self._live_run.active_runner) and (snapshot := self._get_snapshot())):
            raise InputError("The Maze workspace has no agent to play against yet.")
        start_step, method_name = (
            snapshot.step_count - snapshot.episode_step_count,
            format_method_name(parse_settings(self._live_run.manifest)),
        )
        member = MemberSpec(
            f"{method_name}, after {start_step:,} steps", RunDirectory.open_existing(runner.run_directory.path)
        )
        return SideBySideSpec(title, (member,), start_step, player_episode_index=snapshot.episode_count)

    def _build_fork_spec(self, title: str) -> SideBySideSpec:
        runner = self._live_run.active_runner
        if not (runner and (parent := runner.run_directory.find_parent())):
            raise InputError("The Maze workspace's run is not a fork of a stored run. Press Fork there, and edit it.")
        fork = RunDirectory.open_existing(runner.run_directory.path)
        members, fork_step = (MemberSpec("Fork", fork), MemberSpec("Parent", parent)), fork.manifest.fork_step or 0
        return SideBySideSpec(
            title, members, fork_step, max(fork.last_checkpoint_step, fork_step + MIN_FORK_STEP_COUNT)
        )
