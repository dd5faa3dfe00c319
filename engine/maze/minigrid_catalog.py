"""The environments that MiniGrid registers, with the missions that their docstrings give."""

import re

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from engine.maze.minigrid_adapter import ID_PREFIXES, register_ids

_MISSION_SECTION = re.compile(r"#+ Mission Space (.+?)(?: ##|$)")


def list_minigrid_envs() -> dict[str, str]:
    """Return the mission of each id, or "" if it has none. Raises InputError if MiniGrid is not installed."""
    register_ids(ID_PREFIXES[0])
    specs = list(gym.registry.values())
    return {spec.id: _read_mission(spec) for prefix in ID_PREFIXES for spec in specs if spec.id.startswith(prefix)}


def _read_mission(spec: EnvSpec) -> str:
    try:
        creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    except ImportError, gym.error.DependencyNotInstalled:
        return "Requires a package that is not installed."
    docstrings = (base.__doc__ or "" for base in getattr(creator, "__mro__", [creator]))
    if not (section := _MISSION_SECTION.search(" ".join(" ".join(docstrings).split()))):
        return ""
    missions = re.findall(r'"(.*?)"', section[1])
    if section[1].startswith("Depending on"):
        # The mission depends on the registered arguments.
        missions = [gym.make(spec, disable_env_checker=True).get_wrapper_attr("mission")]
    # A template such as "pick up the {color} {obj_type}" becomes "pick up the given object".
    mission = re.sub(r"(?:\{\w+\} ?)*\{(\w+)\}", _describe_placeholder, missions[0]) if missions else ""
    return f"{mission.capitalize()}." if mission else ""


def _describe_placeholder(match: re.Match[str]) -> str:
    return "given" if "color" in match[1] else "given object"
