"""The settings of an ARC run. One set of defaults serves every task and all three agents."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from engine.arc.cli_choices import (
    DEFAULT_SEARCH_STATE_COUNT,
    PRIOR_DESCRIPTIONS,
    ActionSetName,
    AgentActionSetName,
    PriorName,
)
from engine.errors import InputError
from engine.settings import Settings, declare_setting

DEFAULT_TIME_BUDGET_SECONDS = 60.0
# About one minute of training on a small task.
DEFAULT_STEP_BUDGET = 10_000_000
# Study defaults: CPU time for each task and agent, and the number of seeds on solved tasks.
STUDY_TIME_BUDGET_SECONDS, STUDY_SEED_COUNT = 20.0, 3

AgentName = Literal["dreamer", "dreamer-invariant", "actor-critic"]
AGENT_TITLES = {"dreamer": "DreamerV3", "dreamer-invariant": "Time-invariant DreamerV3", "actor-critic": "Actor-critic"}


# The defaults of the action sets other than `cells`, whose networks see whole grids.
SELECTOR_DEFAULTS = {
    "entropy": 0.02,
    "memory": 128,
    "latents": 16,
    "classes": 4,
    "hidden": 96,
    "batch_size": 32,
    "horizon": 3,
    "learning_rate": 0.004,
}


def _declare_prior(name: PriorName) -> bool:
    return declare_setting(True, name.capitalize(), f"With cells, observe {PRIOR_DESCRIPTIONS[name]}.", "Priors")


@dataclass(frozen=True)
class ArcSettings(Settings):
    agent: AgentName = declare_setting(
        "dreamer",
        "Agent",
        "dreamer trains on its world model's imagined rollouts; dreamer-invariant adds the paper's time-invariant "
        "loss; actor-critic has no world model.",
        "Agent",
    )
    stop_when_solved: bool = declare_setting(
        True,
        "Stop when solved",
        "Stop once no shorter solution is found. With cells, also stop if the search ends without a solution.",
        "Agent",
    )

    action_set: AgentActionSetName = declare_setting(
        "cells",
        "Action set",
        "With cells the policy draws its own selections. The others have 455, 275 or 118 ready-made actions.",
        "Environment",
        key="actions",
    )
    episode_limit: int = declare_setting(
        4,
        "Episode limit",
        "Maximum actions per episode; the last one submits. Not used by cells.",
        "Environment",
        (1, 10),
    )

    search_state_count: int = declare_setting(
        DEFAULT_SEARCH_STATE_COUNT,
        "Search states",
        "With cells, the most working grids from which units are searched.",
        "Exploration",
        (1, 10_000),
        key="search_states",
    )
    train_guesses: bool = declare_setting(
        True,
        "Train on guesses",
        "With cells, also train on the best units so far while the search runs, and on the closest if none fit.",
        "Exploration",
    )
    guided_episode_count: int = declare_setting(
        48,
        "Guided episodes",
        "Episodes per round that follow the policy, with at most one random action. Not used by cells.",
        "Exploration",
        (8, 1024),
        key="guided",
    )
    branch_count: int = declare_setting(
        1024,
        "Branches",
        "Episodes per round that copy the start of a guided episode and continue at random. Not used by cells.",
        "Exploration",
        (0, 8192),
        key="branches",
    )
    entropy_weight: float = declare_setting(
        0.25, "Entropy bonus", "Weight of the policy's entropy in its loss.", "Exploration", (0, 1), key="entropy"
    )

    recurrent_size: int = declare_setting(
        64, "Recurrent size", "Size of the recurrent state h.", "Networks", (8, 1024), key="memory"
    )
    latent_count: int = declare_setting(2, "Latents", "Categorical variables in z.", "Networks", (1, 64), key="latents")
    class_count: int = declare_setting(
        2, "Classes", "Classes of each variable in z.", "Networks", (2, 64), key="classes"
    )
    hidden_size: int = declare_setting(
        64, "Hidden units", "Width of the hidden layers.", "Networks", (8, 1024), key="hidden"
    )

    batch_size: int = declare_setting(64, "Batch size", "Whole episodes in each update.", "Learning", (4, 256))
    horizon: int = declare_setting(1, "Horizon", "Steps imagined from each replayed state.", "Learning", (1, 15))
    learning_rate: float = declare_setting(0.012, "Learning rate", "Adam's step size.", "Learning", (0.00001, 0.1))
    discount: float = declare_setting(0.95, "Discount", "Discount factor per step.", "Learning", (0.5, 1))
    train_world_model: bool = declare_setting(
        True, "Train the world model", "If off, the world model keeps its initial weights, as a control.", "Learning"
    )

    local_prior: bool = _declare_prior("local")
    lines_prior: bool = _declare_prior("lines")
    objects_prior: bool = _declare_prior("objects")
    counting_prior: bool = _declare_prior("counting")
    symmetry_prior: bool = _declare_prior("symmetry")
    topology_prior: bool = _declare_prior("topology")
    position_prior: bool = _declare_prior("position")
    physics_prior: bool = _declare_prior("physics")

    @property
    def priors(self) -> dict[PriorName, bool]:
        """Whether each prior is enabled."""
        return {name: getattr(self, f"{name}_prior") for name in PRIOR_DESCRIPTIONS}

    @property
    def selector_set(self) -> ActionSetName:
        """The set of ready-made actions. Raises InputError for `cells`."""
        if self.action_set == "cells":
            raise InputError("This needs --actions large, medium or small, not cells.")
        return self.action_set

    @classmethod
    def get_implied_values(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return {} if values.get("actions", "cells") == "cells" else dict(SELECTOR_DEFAULTS)
