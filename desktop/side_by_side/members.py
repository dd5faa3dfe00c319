"""The members of a side-by-side group: runs on background threads, and the user's own episodes."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from agents.catalogue import build_learner
from agents.gats.inspection.snapshot import DecisionExplainer
from agents.run_lifecycle import start_run
from desktop.maze_widgets.playable_world import create_playable_world
from desktop.maze_widgets.rendering.scene import SceneBuilder
from desktop.side_by_side.spec import MemberSpec
from desktop.workers.executor import BackgroundExecutor
from desktop.workers.runner_thread import RunnerThread
from engine.maze.worlds import MazeWorld
from engine.runs.learner import Learner
from engine.runs.metrics import STEP, Curve, read_curves
from engine.runs.playback import Playback
from engine.runs.run_directory import Manifest, RunDirectory
from engine.runs.runner import Runner, RunView

RETURN_METRIC, LENGTH_METRIC, SUCCESS_METRIC = "episode/return", "episode/length", "evaluation/success"
MAX_TRAIL_CELLS = 10


def select_points(curves: Mapping[str, Curve], metric_name: str, first_step: int, last_step: int) -> np.ndarray:
    """Return the points after `first_step`, up to and including `last_step`."""
    points = curves[metric_name].get_points() if metric_name in curves else np.empty((0, 4))
    return points[slice(*points[:, STEP].searchsorted([first_step, last_step], "right"))]


class RunMember:
    """A new run trains up to the furthest step requested. Earlier steps, and a stored run, are replayed."""

    def __init__(
        self, executor: BackgroundExecutor, spec: MemberSpec, step: int, metric_names: Collection[str]
    ) -> None:
        self._metric_names = metric_names
        self._executor, self.run = executor, spec.source if isinstance(spec.source, RunDirectory) else None
        self._training_thread: RunnerThread[Runner] | None = None
        self._playback_thread: RunnerThread[Playback] | None = None
        self._step = self._trained_step = step
        # The plotted metrics, which are complete up to `recorded_step`.
        self.curves: defaultdict[str, Curve] = defaultdict(Curve)
        self.recorded_step = 0
        self._stored_curves: Mapping[str, Curve] = {}
        self._saved_step = self.run.last_checkpoint_step if self.run else 0
        if self.run:
            self._playback_thread = RunnerThread(executor, partial(self._load_stored_run, self.run, step))
        else:
            self._training_thread = RunnerThread(
                executor, partial(_start_run, spec.manifest), initial_command=Runner.set_paused
            )

    @property
    def has_failed(self) -> bool:
        return any(thread.has_failed for thread in (self._training_thread, self._playback_thread) if thread)

    @property
    def open_run_paths(self) -> list[Path]:
        return [self.run.path] if self.run and self._training_thread else []

    def seek_to_step(self, step: int) -> None:
        self._step = step
        if self._training_thread and step >= self._trained_step:
            self._trained_step = step
            self._training_thread.send_command(lambda runner: runner.seek_to_step(step))
        elif self._playback_thread:
            self._playback_thread.send_command(lambda playback: playback.seek_to_step(step))
        elif self.run:
            self._playback_thread = RunnerThread(self._executor, partial(_create_playback, self.run, step))

    def poll_view(self) -> RunView | None:
        """Return the view at the step last requested, or None until there is one."""
        is_training = self._training_thread and self._step >= self._trained_step
        thread = self._training_thread if is_training else self._playback_thread
        if not (thread and (runner := thread.runner)):
            return None
        # One ARC round adds many steps. A playback publishes its view before its steps, so those are read first.
        steps = runner.displayed_steps if isinstance(runner, Playback) else range(self._step, self._step + 1)
        self.run, view = runner.run_directory, runner.get_latest_view()
        if view is None or self._step not in steps or view.step_count != steps[-1]:
            return None
        self._record_points(self._stored_curves, self._saved_step)
        self._record_points(runner.recorder.curves, self._step)
        return view

    def request_stop(self) -> None:
        for thread in (self._training_thread, self._playback_thread):
            if thread:
                thread.request_stop()

    def _load_stored_run(self, run: RunDirectory, step: int) -> Playback:
        self._stored_curves = read_curves(run.metrics_path)
        return _create_playback(run, step)

    def _record_points(self, curves: Mapping[str, Curve], end_step: int) -> None:
        """A playback's own curves are truncated when it seeks backward, so each point is copied once."""
        if end_step <= self.recorded_step:
            return
        for name in self._metric_names:
            for point in select_points(curves, name, self.recorded_step, end_step).tolist():
                self.curves[name].append_point(point)
        self.recorded_step = end_step


class PlayerMember:
    """The user's episodes, in a separate instance of a run's world. Episode i starts as the run's episode i does."""

    def __init__(self, manifest: Manifest, episode_index: int, step: int) -> None:
        """Creating an environment may take seconds, so call this on a background thread."""
        self.world, self._scene_builder = create_playable_world(manifest), SceneBuilder(manifest)
        self._episode_index, self.step_count = episode_index, step
        self.curves: defaultdict[str, Curve] = defaultdict(Curve)
        self.restart_episode()

    def restart_episode(self) -> None:
        self._rewards: list[float] = []
        self.scene = self._scene_builder.build_from_world(self.world, self.world.reset(self._episode_index))

    def apply_action(self, action: int) -> bool:
        """Return True if `action` ends the episode. The next one then starts."""
        frame, reward, is_terminated, is_truncated = self.world.step(action)
        self._rewards.append(reward)
        self.step_count += 1
        if is_terminated or is_truncated:
            self._episode_index += 1
            for name, value in ((RETURN_METRIC, sum(self._rewards)), (LENGTH_METRIC, len(self._rewards))):
                self.curves[name].append_point((self.step_count, self._episode_index, 0, value))
            self.restart_episode()
            return True
        scene = self._scene_builder.build_from_world(self.world, frame)
        trail = (*self.scene.trail, scene.player_cell)[-MAX_TRAIL_CELLS:] if scene.player_cell else ()
        self.scene = replace(
            scene, trail=trail, has_key=isinstance(self.world, MazeWorld) and self.world.env.position.has_key
        )
        return False


def _start_run(manifest: Manifest) -> Runner:
    runner = start_run(manifest)
    _disable_explanations(runner.learner)
    return runner


def _create_playback(run: RunDirectory, step: int) -> Playback:
    return Playback(run, lambda: _disable_explanations(build_learner(run.manifest, trusted=True)), step)


def _disable_explanations(learner: Learner[object]) -> Learner[object]:
    """The page shows no lookahead tree."""
    if isinstance(learner, DecisionExplainer):
        learner.explains_decisions = False
    return learner
