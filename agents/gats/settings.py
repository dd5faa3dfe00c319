"""The settings of a maze run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from agents.agent_names import BUILT_IN_AGENTS, AgentName, format_agent_options, parse_agent_options
from engine.errors import InputError
from engine.maze.rules import MAX_SIDE
from engine.settings import Settings, declare_setting

DEFAULT_STEP_BUDGET = 10_000
DEFAULT_SWEEP_SEED_COUNT = 5
SOKOBAN_LAYOUT = "sokoban"

_ONE_STEP = {"backup": "one-step", "discount": 0.95, "batch_size": 128, "epsilon_steps": 10_000}
_DQN = _ONE_STEP | {"subgoals": "none", "epsilon": 0.05}
_PAPER = _ONE_STEP | {"subgoals": "paper", "epsilon": 0.1, "episode_limit": 1000}
_PAPER_SEARCH = {"depth": 4, "merge": False, "novelty": False}


@dataclass(frozen=True)
class MazeSettings(Settings):
    layout: Literal["perfect", "loops", "key-door", "sokoban"] = declare_setting(
        "perfect",
        "Layout",
        "perfect has one route, loops several, key-door a door whose key lies aside; sokoban generates Sokoban levels.",
        "World",
    )
    size: int = declare_setting(
        21, "Size", "Cells along a side, walls included; an odd number.", "World", (5, MAX_SIDE)
    )
    maze_seed: int | None = declare_setting(
        None,
        "Maze seed",
        "Seed of one fixed layout. Without it a maze takes the run's seed, and other worlds change every episode.",
        "World",
        (0, 2**31 - 1),
    )
    shows_full_grid: bool = declare_setting(
        False,
        "Full view",
        "Show the agent MiniGrid's whole grid instead of its partial view.",
        "World",
        key="full_view",
    )
    episode_limit: int | None = declare_setting(
        None,
        "Episode limit",
        "Steps before an episode is truncated; by default max(1,000, 4 x floor cells), or an environment's own limit.",
        "World",
        (1, 100_000),
    )

    preset: Literal["none", "paper"] = declare_setting(
        "none", "Preset", "paper is the published method: exhaustive shallow search, no novelty seeking.", "Agent"
    )
    agent: str = declare_setting(
        "gats",
        "Agent",
        "gats looks ahead with a learned model; dqn acts on its Q-values alone; "
        "module:Class or FILE.py:Class is your own.",
        "Agent",
        suggestions=BUILT_IN_AGENTS,
    )
    agent_options: str = declare_setting(
        "", "Agent options", "Keyword arguments of your own agent's class, as in alpha=0.1,gamma=0.9.", "Agent"
    )
    subgoals: Literal["stable", "paper", "ideal", "none"] = declare_setting(
        "stable",
        "Subgoals",
        "stable finds them at the frontier and on the best route; paper samples the best episode; "
        "ideal takes them from the shortest route. dqn defaults to none.",
        "Agent",
    )
    match_bits: int = declare_setting(
        0, "Match tolerance", "Bits in which a frame's perceptual hash may differ from a subgoal's.", "Agent", (0, 64)
    )

    depth: int = declare_setting(12, "Depth", "Steps that the tree looks ahead.", "Lookahead", (1, 32))
    search_nodes: int = declare_setting(
        2_000_000,
        "Search budget",
        "The most states that one search imagines where layouts change. A search in training stops at 120,000.",
        "Lookahead",
        (1, 10_000_000),
    )
    merge_nodes: bool = declare_setting(
        True, "Merge nodes", "Give equal frames one node in the tree.", "Lookahead", key="merge"
    )
    novelty: bool = declare_setting(
        True, "Seek novelty", "Head for imagined frames never seen and for unfamiliar moves.", "Lookahead"
    )
    use_stored_transitions: bool = declare_setting(
        False,
        "Remembered moves",
        "Where the generator contradicts a move already made, put the remembered move in the tree. "
        "On by default with --env and in Sokoban, whose rules may be beyond the generator.",
        "Lookahead",
        key="remember",
    )
    adversarial_weight: float = declare_setting(
        0.05, "Adversarial weight", "Weight of the discriminator in the generator's loss.", "Lookahead", (0, 1)
    )

    backup: Literal["graph", "one-step"] = declare_setting(
        "graph",
        "Q targets",
        "graph backs values up over the merged graph of all seen frames; one-step is plain DQN.",
        "Q-network",
    )
    discount: float = declare_setting(
        0.999, "Discount", "Factor applied to a reward one step later.", "Q-network", (0.5, 0.9999)
    )
    learning_rate: float = declare_setting(
        0.005, "Learning rate", "Adam's largest step size for the Q-network.", "Q-network", (0.00001, 0.1)
    )
    batch_size: int = declare_setting(512, "Batch size", "Transitions in each Q update.", "Q-network", (1, 4096))
    epsilon: float = declare_setting(
        0.0, "Final epsilon", "Fraction of random actions after annealing.", "Q-network", (0, 1)
    )
    epsilon_steps: int = declare_setting(
        0, "Epsilon steps", "Steps over which epsilon decreases from 1.", "Q-network", (0, 10_000_000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size % 2 == 0:
            raise InputError(
                f"--size must be odd, since walls and corridors alternate: try {self.size - 1} or {self.size + 1}."
            )
        if self.has_custom_agent:
            AgentName.from_text(self.agent)
        if parse_agent_options(self.agent_options) and not self.has_custom_agent:
            raise InputError(f"--agent-options is for your own agent, not for {self.agent}.")

    @property
    def has_custom_agent(self) -> bool:
        return is_custom_agent(self.agent)

    def to_run_json(self) -> dict[str, Any]:
        """Return the values that run.json stores: those that apply to the agent, with its options as an object."""
        values = {name: value for name, value in self.to_json().items() if is_setting_applicable(name, self.agent)}
        return values | ({"agent_options": parse_agent_options(self.agent_options)} if self.has_custom_agent else {})

    @classmethod
    def from_values(cls, **values: Any) -> Self:
        if isinstance(options := values.get("agent_options"), Mapping):
            values["agent_options"] = format_agent_options(dict(options))
        return super().from_values(**values)

    @classmethod
    def get_implied_values(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        paper = _PAPER | _PAPER_SEARCH if given.get("preset") == "paper" else {}
        sokoban = {"remember": True} if given.get("layout") == SOKOBAN_LAYOUT else {}
        return sokoban | paper | (_DQN if given.get("agent") == "dqn" else {})


def is_custom_agent(agent: object) -> bool:
    return agent not in (None, *BUILT_IN_AGENTS)


def is_setting_applicable(name: str, agent: object) -> bool:
    """Whether `name` is a setting of a run with `agent`. A user-supplied agent has options instead of most."""
    groups = {spec.name: spec.group for spec in MazeSettings.get_specs()}
    if is_custom_agent(agent):
        return name in ("seed", "agent", "agent_options") or groups.get(name) == "World"
    return name in groups and name != "agent_options"


def collect_agent_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values`, where each that is no setting of a user-supplied agent's run has moved into its options."""
    if not is_custom_agent(agent := values.get("agent")):
        return dict(values)
    options = values.get("agent_options") or {}
    options = dict(options) if isinstance(options, Mapping) else parse_agent_options(str(options))
    settings = {name: value for name, value in values.items() if is_setting_applicable(name, agent)}
    return settings | {"agent_options": options | {name: values[name] for name in values.keys() - settings.keys()}}
