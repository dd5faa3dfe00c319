"""The ablation's choice of runs, and the statistics of prior profiles."""

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.studies.arc.priors.ablation import compute_prior_profile
from agents.studies.arc.priors.reports import (
    build_group_agreement_report,
    build_prior_report,
    build_seed_agreement_report,
)
from agents.studies.arc.results import PriorProfile, PriorResults
from engine.arc.cli_choices import PRIOR_DESCRIPTIONS

PRIORS = list(PRIOR_DESCRIPTIONS)
PRIOR_SETS = st.frozensets(st.sampled_from(PRIORS), min_size=1, max_size=3)
SINGLE_PRIOR_PROFILES = [PriorProfile(False, [prior], [prior]) for prior in PRIORS]


def run_ablation(solutions, used_priors):
    """Return the profile and the runs of a task that is solved with any superset of one of `solutions`."""
    runs = []

    def is_solved_with(subset):
        runs.append(subset)
        return any(solution <= subset for solution in solutions)

    return compute_prior_profile(is_solved_with, PRIORS, frozenset(used_priors)), runs


@settings(max_examples=40)
@given(st.lists(PRIOR_SETS, min_size=1, max_size=3), PRIOR_SETS)
def test_profile_equals_exhaustive_ablation_whichever_priors_rule_names(solutions, used_priors):
    necessary_priors = [prior for prior in PRIORS if all(prior in solution for solution in solutions)]
    sufficient_priors = [prior for prior in PRIORS if {prior} in solutions]
    assert run_ablation(solutions, used_priors)[0] == (False, necessary_priors, sufficient_priors)


def test_prior_free_task_takes_one_run():
    assert run_ablation([set()], ["local"]) == (PriorProfile(True, [], []), [set()])


def test_only_priors_of_every_successful_run_are_removed():
    _, runs = run_ablation([{"lines", "objects"}], ["lines", "objects"])
    assert [set(PRIORS) - run for run in runs if len(run) == len(PRIORS) - 1] == [{"lines"}, {"objects"}]


def test_prior_report_counts_needed_and_sufficient_separately():
    profiles = [PriorProfile(False, ["local", "lines"], []), SINGLE_PRIOR_PROFILES[0], PriorProfile(True, [], [])]
    assert [row[:3] for row in build_prior_report(profiles).rows[:2]] == [["Local", "2", "1"], ["Lines", "1", "0"]]


def test_seed_agreement_is_significant_only_for_matching_profiles():
    first, other = (dict(enumerate(SINGLE_PRIOR_PROFILES[::step])) for step in (1, -1))
    same, different = build_seed_agreement_report(first, [first, other]).to_records()
    assert (same["Same profile"], same["By chance"], same["p"]) == ("100%", "12%", "0.001")
    assert (different["Same profile"], different["p"]) == ("0%", "1.000")


def test_group_agreement_is_significant_only_if_groups_share_profiles():
    profiles = SINGLE_PRIOR_PROFILES[:4] * 4
    assert build_group_agreement_report(profiles, list("abcd" * 4)).rows == [["16", "4", "0.00", "4.00", "0.001"]]
    assert build_group_agreement_report(profiles, sorted("abcd" * 4)).rows[0][-1] == "1.000"


def test_prior_results_round_trip_through_json():
    results = PriorResults({"a": SINGLE_PRIOR_PROFILES[0]}, {"b": build_prior_report(SINGLE_PRIOR_PROFILES)}, "1 steps")
    assert PriorResults.from_json(results.to_json().encode()) == results
