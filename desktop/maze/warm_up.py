"""Loads the compiled search in the background. An agent in a fixed maze first needs it for a level edit."""

from agents.catalogue import build_learner
from agents.gats.manifests import build_manifest
from agents.gats.settings import MazeSettings
lazy from agents.gats.learner import MazeLearner

WARM_UP_SETTINGS = MazeSettings(size=5, device="cpu")


def warm_up_search() -> None:
    """Call once torch is loaded. Nothing is saved."""
    learner = build_learner(build_manifest(WARM_UP_SETTINGS))
    assert isinstance(learner, MazeLearner)
    learner.agent.navigator.load_search_kernel()
