"""The search for rules over cell features, the reward maps, and the expansion into ARCLE steps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from engine.arc.cells.env import CellEnv, explore_colors
from engine.arc.cells.evidence import flatten_evidence, is_allowed, to_evidence
from engine.arc.cells.hypothesis_search import HypothesisSearch
from engine.arc.cells.observer import Observer
from engine.arc.cells.replay import list_arcle_steps
from engine.arc.cells.rule_lists import RuleListSearch
from engine.arc.cells.rules import Hypothesis
from engine.arc.cli_choices import PRIOR_DESCRIPTIONS
from engine.arc.supervised_fit import fit_rules
from engine.arc.tasks import Pair, Task
from tests.arc_factories import create_task, mirror_and_recolor, replay_arcle_steps

GRIDS = arrays(np.int8, st.tuples(st.integers(1, 5), st.integers(1, 5)), elements=st.integers(0, 9))


@given(GRIDS)
def test_reward_maps_of_exploration_determine_output(output):
    (evidence,) = explore_colors(CellEnv([Pair(output * 0, output)]))
    assert np.array_equal(evidence, to_evidence(output))


@settings(max_examples=25)
@given(st.lists(GRIDS, min_size=2, max_size=4))
def test_arcle_steps_reproduce_last_grid(grids):
    task = Task("replay", (Pair(grids[0], grids[0]),), (grids[0],), (None,))
    assert np.array_equal(replay_arcle_steps(task, list_arcle_steps(grids)), grids[-1])


@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_hypothesis_reproduces_its_grids_after_storage(seed):
    rng = np.random.default_rng(seed)
    inputs = tuple(rng.integers(0, 3, (3, 3, 3), np.int8))
    evidence = [to_evidence(np.where(rng.random((3, 3)) < 0.2, 5, grid)) for grid in inputs[:2]]
    observer = Observer(inputs, [(3, 3)] * 2, ["local", "symmetry"])
    search = HypothesisSearch(observer, [*evidence, None], 1)
    list(search.iterate_work(2))
    for candidate in search.rank_candidates()[:3]:
        hypothesis = Hypothesis.from_json(candidate.hypothesis.to_json())
        grids = hypothesis.create_start_grids(observer)
        for stage in hypothesis.stages:
            grids = [grids, *stage.iterate_steps(observer, grids)][-1]
        assert all(map(np.array_equal, grids, candidate.grids, strict=True))
        assert sum((~is_allowed(*pair)).sum() for pair in zip(evidence, grids, strict=False)) == candidate.wrong_count


def test_supervised_fit_solves_task_of_canvas_and_rule():
    assert fit_rules(create_task(lambda grid: np.tile(mirror_and_recolor(grid), (1, 2))), state_count=2)["test_correct"]


@pytest.mark.parametrize(("priors", "expected"), [(PRIOR_DESCRIPTIONS, True), (["local"], False)])
def test_mirror_image_needs_more_than_local_prior(priors, expected):
    assert fit_rules(create_task(np.fliplr, shape=(3, 9)), priors, state_count=1)["test_correct"] is expected


def test_rule_in_each_direction_carries_over_to_unseen_direction():
    def create_pair(turn_count, row, column):
        grid = np.zeros((9, 9), np.int8)
        grid[row, column : column + 2] = 3, 4
        grid[(row + 4) % 9, 7], grid[(row + 6) % 9, 1] = 4, 3
        output = grid.copy()
        output[row, column + 3] = 6
        return Pair(np.rot90(grid, turn_count), np.rot90(output, turn_count))

    *demonstrations, test = (create_pair(*pose) for pose in [(0, 1, 2), (1, 4, 1), (2, 2, 3), (0, 6, 0), (3, 3, 2)])
    observer = Observer((*(pair.input for pair in demonstrations), test.input), [(9, 9)] * 4, ["local", "symmetry"])
    observation = observer.observe_grids(observer.inputs, ["neighbor colors"], "in each direction")
    evidence = flatten_evidence([*(to_evidence(pair.output) for pair in demonstrations), None], observer.inputs)
    search = RuleListSearch(observation, evidence, np.repeat(np.arange(5), 81), "in each direction")
    colors = search.build_stage(search.extend_list(search.root)[0]).paint_cells(observation)
    assert np.array_equal(colors[-81:], test.output.ravel())
