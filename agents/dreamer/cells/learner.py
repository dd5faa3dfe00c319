"""The learner of the `cells` action set, which alternates between finding units and training policies on them."""

from collections.abc import Callable
from functools import lru_cache, partial

from agents.dreamer.cells.explanation import build_attempt_view
from agents.dreamer.cells.guided_search import GuidedSearch
from agents.dreamer.cells.population import ATTEMPT_COUNT
from agents.dreamer.cells.snapshot_parts import build_imagined_rollouts, build_solution, list_discovered_subgoals
from agents.dreamer.hints import Hint, HintEdit
from agents.dreamer.inspection.cell_view import CellView
from agents.dreamer.inspection.snapshot import ArcSnapshot
from agents.dreamer.settings import ArcSettings
from agents.dreamer.solved_tasks import RETURN_METRIC, SOLVED_METRIC
from engine.arc.cells.env import CellEnv, explore_colors
from engine.arc.cells.hypothesis_search import load_compiled_code
from engine.arc.cells.observer import Observer
from engine.arc.cells.replay import list_arcle_steps
from engine.arc.results import PredictionValidator, summarize_attempts
from engine.arc.tasks import Task
from engine.runs.learner import Json, MetricSample, State


class CellLearner:
    """Each call of `step` is one round of a policy's training, or a slice of the search. An edit restarts both."""

    def __init__(self, settings: ArcSettings, task: Task, validator: PredictionValidator) -> None:
        """Only `validator` has the test outputs, and only `compute_result` calls it."""
        self.settings, self.task, self._validator = settings, task.remove_test_outputs(), validator
        load_compiled_code()
        self.env = CellEnv(task.demonstrations)
        self._inputs = (*(pair.input for pair in task.demonstrations), *task.test_inputs)
        self._evidence = explore_colors(self.env)
        # Exploration is counted with the first step.
        self._exploration_step_count, self.env.step_count = self.env.step_count, 0
        self.round_count, self.used_test_hint = 0, False
        self.check_interrupt: Callable[[], None] = lambda: None
        # A hint that switches no prior reuses the canvases.
        self._get_observer = lru_cache(1)(partial(Observer, self._inputs, self.env.output_shapes))
        self.search = GuidedSearch(settings, self._get_observer, self.env, self._evidence, ())
        self.solved_at_step: int | None = None
        self._snapshot: ArcSnapshot | None = None

    @property
    def step_count(self) -> int:
        return self.env.step_count

    @property
    def episode_count(self) -> int:
        return self.round_count

    @property
    def finished(self) -> bool:
        """Whether the search has ended and its best hypotheses have trained policies."""
        return (
            self.settings.stop_when_solved
            and self.search.is_finished
            and not self.search.population.find_untrained_member()
        )

    def step(self) -> list[MetricSample]:
        member = self.search.population.find_untrained_member()
        step_increment = 1 if self.step_count else self._exploration_step_count
        if is_searching := member is None and not self.search.is_finished:
            self.search.advance_slice(self.check_interrupt)
        self.env.step_count, self._snapshot = self.step_count + step_increment, None
        if is_searching:
            return []
        members = list(self.search.population.members.values())[:ATTEMPT_COUNT]
        if member is None and not members:
            return []
        member = member or members[self.round_count % len(members)]
        samples, self.round_count = member.train_round(), self.round_count + 1
        best_episode = self.search.population.rank_attempts()[0].trainer.episode
        if best_episode.is_solved and self.solved_at_step is None:
            self.solved_at_step = self.step_count
        return [
            *samples,
            MetricSample(RETURN_METRIC, best_episode.episode_return),
            MetricSample(SOLVED_METRIC, sum(best_episode.demonstration_correctness)),
        ]

    def validate_edit(self, edit: Json) -> str:
        hint_edit = HintEdit.from_json(edit, self.task)
        hint_edit.apply_to(self.search.hints)
        if (prior := hint_edit.hint.prior) is not None:
            return f"Switch the {prior} prior {'off' if prior in self.search.enabled_priors else 'on'}"
        return f"{'Remove' if hint_edit.is_removal else 'Add'} hint: {hint_edit.hint.format_label(self.task)}"

    def apply_edit(self, edit: Json) -> None:
        hint_edit = HintEdit.from_json(edit, self.task)
        self._restart_search(hint_edit.apply_to(self.search.hints))
        self.used_test_hint |= hint_edit.hint.is_on_test_input(self.task)

    def create_snapshot(self, allow_cached: bool = False) -> ArcSnapshot:
        if self._snapshot is None:
            self._snapshot = self._build_snapshot()
        return self._snapshot

    def compute_result(self, allow_cached: bool = False) -> Json:
        members, count = self.search.population.rank_attempts(), len(self.task.demonstrations)
        views = [build_attempt_view(member.trainer, member.cost) for member in members]
        solution = build_solution(members[0].trainer if members else None, self._inputs, count)
        attempts = [view.grids[count:] for view in views] or [self.task.test_inputs]
        descriptions = views[0].descriptions if views else ()
        correct_count = sum(solution.demonstration_correctness)
        return summarize_attempts(self.task, "cells", correct_count, descriptions, attempts, self._validator) | {
            "priors": list(views[0].priors) if views else [],
            "arcle_steps": [list_arcle_steps([step.grid for step in trace]) for trace in solution.test_traces],
            "used_test_hint": self.used_test_hint,
            "agent": self.settings.agent,
            "steps": self.step_count,
            "episodes": self.episode_count,
            "updates": self.round_count,
            "solved_at_step": self.solved_at_step,
        }

    def get_state(self) -> State:
        return {
            "hints": [hint.to_json() for hint in self.search.hints],
            "used_test_hint": self.used_test_hint,
            "search": self.search.get_state(),
            "rounds": self.round_count,
            "steps": self.step_count,
            "solved_at_step": self.solved_at_step,
        }

    def set_state(self, state: State) -> None:
        self._restart_search(tuple(Hint.from_json(hint, self.task) for hint in state["hints"]))
        self.search.set_state(state["search"])
        self.used_test_hint = state["used_test_hint"]
        self.round_count, self.env.step_count = state["rounds"], state["steps"]
        self.solved_at_step = state["solved_at_step"]

    def _restart_search(self, hints: tuple[Hint, ...]) -> None:
        self.search = GuidedSearch(self.settings, self._get_observer, self.env, self._evidence, hints)
        self.solved_at_step = self._snapshot = None

    def _build_snapshot(self) -> ArcSnapshot:
        members, count = self.search.population.rank_attempts(), len(self.task.demonstrations)
        best = members[0].trainer if members else None
        solution = build_solution(best, self._inputs, count)
        return ArcSnapshot(
            self.step_count,
            self.episode_count,
            self.round_count,
            self.solved_at_step,
            self.finished,
            latest_solution=solution,
            best_solution=solution,
            imagined_rollouts=build_imagined_rollouts(best, self._inputs) if best else (),
            cells=CellView(
                tuple(build_attempt_view(member.trainer, member.cost) for member in members),
                list_discovered_subgoals(best, count) if best else (),
                self.search.hints,
                self.search.enabled_priors,
                self.used_test_hint,
                self.search.state_count,
                self.search.is_finished,
            ),
        )
