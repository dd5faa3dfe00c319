"""The search for units under one set of hints, in resumable slices, and the population that it feeds."""

from collections.abc import Callable

from agents.dreamer.cells.hint_evidence import add_test_hints, iterate_subgoals
from agents.dreamer.cells.population import Population
from agents.dreamer.hints import Hint
from agents.dreamer.settings import ArcSettings
from engine.arc.cells.env import CellEnv
from engine.arc.cells.evidence import Evidence
from engine.arc.cells.hypothesis_search import HypothesisSearch
from engine.arc.cells.observer import ALL_FAMILIES, Observer
from engine.arc.cli_choices import PriorName
from engine.runs.learner import State

# A slice has this many ticks, divided by the number of input cells, within the limits.
TICK_CELLS_PER_SLICE, MIN_TICKS_PER_SLICE, MAX_TICKS_PER_SLICE = 16_000, 4, 40
# The numbers of searched states after which the best solution so far gets a policy. After the first, so does a guess.
ADOPTION_STATE_COUNTS = 1, 3, 16
# On large grids the first state takes seconds, so a guess is made once its ticks times the input cells reach this.
FIRST_GUESS_TICK_CELLS = 300_000


class GuidedSearch:
    def __init__(
        self,
        settings: ArcSettings,
        observe: Callable[[tuple[PriorName, ...]], Observer],
        env: CellEnv,
        evidence: Evidence,
        hints: tuple[Hint, ...],
    ) -> None:
        """`observe` gives the observer of some priors. `evidence` is what `env` has shown of each output."""
        self.hints, switched_priors = hints, {hint.prior for hint in hints}
        self.enabled_priors = tuple(
            prior for prior, is_enabled in settings.priors.items() if is_enabled != (prior in switched_priors)
        )
        observer, self._trains_guesses = observe(self.enabled_priors), settings.train_guesses
        inputs = observer.inputs
        all_evidence, subgoals = add_test_hints(evidence, inputs, hints), [*iterate_subgoals(evidence, inputs, hints)]
        self._search = HypothesisSearch(observer, all_evidence, len(inputs) - len(evidence), subgoals)
        self._ticks = self._search.iterate_work(settings.search_state_count)
        cell_count = sum(grid.size for grid in inputs)
        slice_length = TICK_CELLS_PER_SLICE // cell_count
        self._first_guess_tick = max(FIRST_GUESS_TICK_CELLS // cell_count, len(ALL_FAMILIES) + MIN_TICKS_PER_SLICE)
        self._slice_length = min(MAX_TICKS_PER_SLICE, max(MIN_TICKS_PER_SLICE, slice_length))
        # The ticks of the completed slices, and those taken from `_ticks`. They differ after an interruption or a load.
        self._tick_count = self._executed_tick_count = 0
        self.state_count, self.is_finished = 0, False
        self.population = Population(settings, observer, env, all_evidence[len(evidence) :], subgoals)

    def advance_slice(self, check_interrupt: Callable[[], None]) -> None:
        """If `check_interrupt` raises, the next call continues the same slice."""
        while self._executed_tick_count < self._tick_count + self._slice_length:
            check_interrupt()
            state_count, self._executed_tick_count = next(self._ticks, None), self._executed_tick_count + 1
            if state_count is None or state_count > self.state_count:
                self._adopt_candidates(state_count)
                break
        self._tick_count = self._executed_tick_count
        is_guess_due = self._tick_count >= self._first_guess_tick and not (self.state_count or self.is_finished)
        if self._trains_guesses and is_guess_due and not self.population.members:
            self.population.adopt_candidates(self._search.rank_candidates()[:1])

    def get_state(self) -> State:
        progress = {"ticks": self._tick_count, "states": self.state_count, "finished": self.is_finished}
        return progress | {"members": self.population.get_state()}

    def set_state(self, state: State) -> None:
        """The search is deterministic, so the next slice first repeats it up to the stored tick."""
        self.population.set_state(state.get("members", {}))
        self._tick_count, self.state_count, self.is_finished = state["ticks"], state["states"], state["finished"]

    def _adopt_candidates(self, state_count: int | None) -> None:
        """`state_count` is None at the end of the search."""
        if state_count is None:
            self.is_finished, candidates = True, self._search.rank_candidates()
            candidates = [each for each in candidates if self._trains_guesses or not each.wrong_count]
        else:
            self.state_count = state_count
            is_adoption_due = self._trains_guesses and state_count in ADOPTION_STATE_COUNTS
            best = self._search.rank_candidates()[:1] if is_adoption_due else []
            candidates = [each for each in best if state_count == 1 or not each.wrong_count]
        self.population.adopt_candidates(candidates)
