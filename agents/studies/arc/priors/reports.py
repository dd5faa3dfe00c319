"""Summarizes the prior profiles, and tests their agreement between seeds and with concept groups."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from agents.studies.arc.experiment_plan import ExperimentPlan
from agents.studies.arc.permutation_test import PERMUTATION_COUNT, run_permutation_test
from agents.studies.arc.priors.ablation import load_profiles
from agents.studies.arc.results import DETERMINISTIC_SEARCH_NOTE, PriorProfile, PriorResults
from agents.studies.report import StudyReport
from engine.arc.cli_choices import PRIOR_DESCRIPTIONS
from engine.arc.tasks import Task
from engine.pluralization import format_count

type ProfilesByTask = Mapping[str, PriorProfile]


def analyze_priors(plan: ExperimentPlan, groups: Mapping[Task, str]) -> PriorResults:
    """`groups` maps tasks to their human-assigned concept groups. A report without rows is omitted."""
    profiles, *other_seeds = (load_profiles(plan, plan.tasks, seed) for seed in range(plan.seed_count))
    group_profiles = load_profiles(plan, groups, 0)
    group_names = [name for task, name in groups.items() if task.id in group_profiles]
    reports = {
        "The priors": build_prior_report(list(profiles.values())),
        "Between seeds": build_seed_agreement_report(profiles, other_seeds),
        "With concept groups": build_group_agreement_report(list(group_profiles.values()), group_names),
        "Each concept group": build_group_report(list(group_profiles.values()), group_names),
    }
    return PriorResults(profiles, {title: report for title, report in reports.items() if report.rows}, str(plan.budget))


def build_prior_report(profiles: Sequence[PriorProfile]) -> StudyReport:
    table = [
        [
            prior.capitalize(),
            str(sum(prior in profile.necessary_priors for profile in profiles)),
            str(sum(prior in profile.sufficient_priors for profile in profiles)),
            description,
        ]
        for prior, description in PRIOR_DESCRIPTIONS.items()
        if profiles
    ]
    counts = Counter(min(2, len(profile.necessary_priors)) for profile in profiles if not profile.is_prior_free)
    caption = (
        f"{format_count(len(profiles), 'task')} that DreamerV3 solved with seed 0, trained again on subsets of the "
        f"priors. Solved without any prior: {len(profiles) - counts.total()}, which the table leaves out. With one "
        f"needed prior: {counts[1]}. With several: {counts[2]}. With priors that can each be replaced: {counts[0]}. "
        "Needed: no run without it solved the task. Sufficient: the run with it alone did."
    )
    return StudyReport(caption, [], ["Prior", "Needed", "Sufficient", "What the agent observes"], table)


def build_seed_agreement_report(first_profiles: ProfilesByTask, other_seeds: Sequence[ProfilesByTask]) -> StudyReport:
    table = []
    for seed, other_profiles in enumerate(other_seeds, 1):
        if tasks := [task for task in first_profiles if task in other_profiles]:
            distances = _compute_distances(
                *([each[task] for task in tasks] for each in (first_profiles, other_profiles))
            )
            table.append([f"0 and {seed}", str(len(tasks)), *_format_seed_agreement(distances == 0)])
    caption = (
        "How often a task has exactly the same needed and sufficient priors with both seeds, on the tasks that both "
        f"solved. Chance and p are from pairing the tasks at random. {DETERMINISTIC_SEARCH_NOTE}"
    )
    return StudyReport(caption, [], ["Seeds", "Tasks", "Same profile", "By chance", "p"], table)


def build_group_agreement_report(profiles: Sequence[PriorProfile], groups: Sequence[str]) -> StudyReport:
    """`groups` has each profile's group. The test needs two groups, and two profiles in one of them."""
    table = []
    if 1 < len(set(groups)) < len(groups):
        distances, labels = _compute_distances(profiles, profiles), np.unique(groups, return_inverse=True)[1]
        is_same_group = np.equal.outer(labels, labels)
        within, between = distances[is_same_group & ~np.eye(len(labels), dtype=bool)], distances[~is_same_group]
        p_value = run_permutation_test(lambda each: -int(distances[np.equal.outer(each, each)].sum()), labels)
        cells = f"{within.mean():.2f}", f"{between.mean():.2f}", f"{p_value:.3f}"
        table.append([str(len(groups)), str(len(set(groups))), *cells])
    caption = (
        "The mean number of differences between the profiles of two solved tasks, in one group and in different "
        f"groups. p is from {PERMUTATION_COUNT} permutations of the groups."
    )
    return StudyReport(caption, [], ["Tasks", "Groups", "Within a group", "Between groups", "p"], table)


def build_group_report(profiles: Sequence[PriorProfile], groups: Sequence[str]) -> StudyReport:
    table = []
    for name in sorted(set(groups)):
        members = [profile for profile, group in zip(profiles, groups, strict=True) if group == name]
        counters = (
            Counter(prior for profile in members for prior in profile.necessary_priors),
            Counter(prior for profile in members for prior in profile.sufficient_priors),
        )
        cells = (", ".join(f"{prior} ({count})" for prior, count in each.most_common(3)) for each in counters)
        table.append([name, str(len(members)), *cells])
    caption = "The three most frequent priors among each group's solved tasks."
    return StudyReport(caption, [], ["Group", "Tasks", "Needed", "Sufficient"], table)


def _compute_distances(first: Sequence[PriorProfile], second: Sequence[PriorProfile]) -> np.ndarray:
    """Return the Hamming distance between each profile of `first` and each of `second`."""

    def encode_profile(profile: PriorProfile) -> list[bool]:
        prior_lists = profile.necessary_priors, profile.sufficient_priors
        return [profile.is_prior_free, *(prior in priors for priors in prior_lists for prior in PRIOR_DESCRIPTIONS)]

    first_vectors, second_vectors = (np.array([*map(encode_profile, profiles)]) for profiles in (first, second))
    return (first_vectors[:, None] != second_vectors).sum(2)


def _format_seed_agreement(is_equal: np.ndarray) -> list[str]:
    """`is_equal` is indexed by a task of the first seed and a task of the other."""
    indices = np.arange(len(is_equal))
    p_value = run_permutation_test(lambda permutation: int(is_equal[indices, permutation].sum()), indices)
    return [f"{is_equal.diagonal().mean():.0%}", f"{is_equal.mean():.0%}", f"{p_value:.3f}"]
