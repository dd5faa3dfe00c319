"""The names of a Gymnasium environment's actions. They are for viewers: the agent never sees them."""

from enum import Enum, EnumType

import gymnasium as gym

from engine.errors import InputError
from engine.maze.rules import Action
from engine.maze.seeding import list_layers

MAX_ACTIONS = 12
# By the qualified name of the environment's class, or of a base class.
KNOWN_ACTION_NAMES = {
    "engine.maze.env.MazeEnv": tuple(action.name.lower() for action in Action),
    "gymnasium.envs.toy_text.blackjack.BlackjackEnv": ("stick", "hit"),
    "gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv": ("up", "right", "down", "left"),
    "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv": ("left", "down", "right", "up"),
    "gymnasium.envs.toy_text.taxi.TaxiEnv": ("down", "up", "right", "left", "pick up", "drop off"),
    "minigrid.minigrid_env.MiniGridEnv": ("turn left", "turn right", "forward", "pick up", "drop", "toggle", "done"),
}


def get_action_names(env: gym.Env) -> tuple[str, ...]:
    """Return a distinct name for each action, or raise InputError with a clause if the action space is unsupported."""
    space = env.action_space
    if not isinstance(space, gym.spaces.Discrete):
        raise InputError(f"its actions are {space}, not discrete")
    if not 2 <= space.n <= MAX_ACTIONS:
        raise InputError(f"it has {space.n} actions; the lookahead takes 2 to {MAX_ACTIONS}")
    actions = range(space.start, space.start + space.n)
    for layer in list_layers(env):
        if layer.action_space != space:
            break
        names = _get_declared_names(layer, actions)[: len(actions)]
        if len(set(names)) == len(actions):
            return names
        # The names of inner layers are of other actions.
        if isinstance(layer, gym.ActionWrapper):
            break
    return tuple(f"action {action}" for action in actions)


def _get_declared_names(layer: gym.Env, actions: range) -> tuple[str, ...]:
    if hasattr(layer, "get_action_meanings"):
        return tuple(map(_format_name, layer.get_action_meanings()))
    for base in type(layer).__mro__:
        if names := KNOWN_ACTION_NAMES.get(f"{base.__module__}.{base.__qualname__}"):
            return names
    if isinstance(enum := getattr(layer, "actions", None), EnumType):
        members: list[Enum] = list(enum.__members__.values())
        # Values that are not the actions, such as offsets or those of `auto()`, leave the order of declaration.
        by_value = [member for action in actions for member in members if member.value == action]
        return tuple(_format_name(member.name) for member in (by_value if len(by_value) == len(actions) else members))
    return ()


def _format_name(name: object) -> str:
    return str(name).lower().replace("_", " ")
