"""The colors and the text with which the pages show a task's prior profile."""

from collections.abc import Iterable

from agents.studies.arc.results import PriorProfile
from desktop.style.theme_manager import theme_manager
from engine.arc.cli_choices import PRIOR_DESCRIPTIONS

PRIOR_FREE_LABEL, REPLACEABLE_LABEL = "No prior", "No single prior"
# A light green, which is the generated series color least like those of the priors.
REPLACEABLE_COLOR_INDEX = 14


def list_profile_labels(profile: PriorProfile) -> list[str]:
    """Return the necessary priors, or else the reason that there are none."""
    labels = [prior.capitalize() for prior in profile.necessary_priors]
    return labels or [PRIOR_FREE_LABEL if profile.is_prior_free else REPLACEABLE_LABEL]


def get_label_colors() -> dict[str, str]:
    """Return the color of each label of `list_profile_labels`, in the current theme."""
    theme = theme_manager.theme
    colors = {prior.capitalize(): theme.get_series_color(index) for index, prior in enumerate(PRIOR_DESCRIPTIONS)}
    return colors | {REPLACEABLE_LABEL: theme.get_series_color(REPLACEABLE_COLOR_INDEX), PRIOR_FREE_LABEL: theme.text}


def build_prior_legend(profiles: Iterable[PriorProfile]) -> list[tuple[str, str]]:
    """Return the color and the label of each label that `profiles` have."""
    labels = {label for profile in profiles for label in list_profile_labels(profile)}
    return [(color, label) for label, color in get_label_colors().items() if label in labels]


def format_profile(profile: PriorProfile) -> str:
    if profile.is_prior_free:
        return "Priors needed: none."
    necessary_text = ", ".join(profile.necessary_priors) or "no single one"
    return f"Priors needed: {necessary_text}. Sufficient alone: {', '.join(profile.sufficient_priors) or 'none'}."
