"""Calls a user-supplied agent, and validates what it returns."""

import inspect
import math
import operator
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from typing import Any, Self

import gymnasium as gym
import numpy as np

from agents.custom.errors import AgentError, translate_exceptions
from agents.custom.metric_names import format_metric_name
from agents.custom.serialization import decode_state, encode_state
from engine.maze.seeding import seed_global_generators
from engine.runs.learner import Json, MetricSample, State


@contextmanager
def seed_shared_generators(seed: int) -> Iterator[None]:
    """Seed the process-wide generators of `random`, numpy and torch, so that an agent that uses them is repeatable."""
    with seed_global_generators(seed):
        # Another thread may be in the middle of importing torch.
        if generator := getattr(sys.modules.get("torch"), "default_generator", None):
            generator.manual_seed(seed)
        yield


def check_agent_options(agent_class: type, options: Json) -> None:
    """Raise AgentError unless the constructor takes the two spaces, the seed and `options`."""
    signature = inspect.signature(agent_class)
    try:
        signature.bind(None, None, 0, **options)
    except TypeError as error:
        raise AgentError(
            f"Cannot call {agent_class.__name__}({', '.join(signature.parameters)}) with "
            f"({', '.join(['observation_space', 'action_space', 'seed', *options])}): {error}."
        ) from error


class AgentAdapter:
    """Every exception of the agent becomes an AgentError that names the user's file and line."""

    def __init__(
        self, agent_class: type, observation_space: gym.Space, action_space: gym.Space, seed: int, options: Json
    ) -> None:
        check_agent_options(agent_class, options)
        self.name, self.action_space = agent_class.__name__, action_space
        spaces = deepcopy(observation_space), deepcopy(action_space)
        for space in spaces:
            space.seed(seed)
        with seed_shared_generators(seed), translate_exceptions(f"{self.name}.__init__"):
            self._agent = agent_class(*spaces, seed, **deepcopy(options))

    def has_method(self, method_name: str) -> bool:
        return callable(getattr(self._agent, method_name, None))

    def call_method(self, method_name: str, *arguments: Any) -> Any:
        """Return None if the agent has no such method."""
        if not self.has_method(method_name):
            return None
        with translate_exceptions(f"{self.name}.{method_name}"):
            return getattr(self._agent, method_name)(*arguments)

    def select_action(self, observation: Any, is_greedy: bool = False) -> Any:
        method_name = "act_greedily" if is_greedy and self.has_method("act_greedily") else "act"
        action, space = self.call_method(method_name, observation), self.action_space
        with suppress(TypeError, ValueError):
            if isinstance(space, gym.spaces.Discrete):
                if space.start <= (index := _convert_to_index(action)) < space.start + space.n:
                    return index
            elif isinstance(space, gym.spaces.Box):
                # Environments clip actions themselves, so the bounds are not checked.
                if action is not None and np.isfinite(array := np.array(action, space.dtype)).all():
                    return array.reshape(space.shape)
            elif space.contains(action):
                return action
        raise self.create_result_error(method_name, action, f"an action in {space}")

    def learn_transition(self, *transition: Any) -> list[MetricSample]:
        """Return the finite metrics of `learn`."""
        metrics = self.call_method("learn", *transition)
        if metrics is None:
            return []
        with suppress(TypeError, ValueError, RuntimeError):
            if isinstance(metrics, Mapping):
                samples = [
                    MetricSample(format_metric_name(name), float(value.item() if hasattr(value, "item") else value))
                    for name, value in metrics.items()
                    if value is not None
                ]
                return [sample for sample in samples if math.isfinite(sample.value)]
        raise self.create_result_error("learn", metrics, "None or a dictionary of numbers")

    def get_state(self) -> State:
        try:
            return encode_state(state := self.call_method("get_state"))
        except TypeError as error:
            raise self.create_result_error(
                "get_state", type(state), f"numbers, strings, arrays, tensors and collections of them, but has {error}"
            ) from error

    def set_state(self, state: State) -> None:
        if not self.has_method("set_state"):
            raise AgentError(f"The run was saved with get_state, but {self.name} has no set_state.")
        self.call_method("set_state", decode_state(state))

    def create_deep_copy(self) -> Self | None:
        """Return None if the agent cannot be copied, or has `get_state`, which is more reliable."""
        if self.has_method("get_state"):
            return None
        adapter = copy(self)
        with suppress(Exception):
            adapter._agent = deepcopy(self._agent)
            return adapter
        return None

    def create_result_error(self, method_name: str, result: object, expected: str) -> AgentError:
        code = getattr(inspect.unwrap(getattr(self._agent, method_name)), "__code__", None)
        location = f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
        return AgentError(f"{self.name}.{method_name} returned {result!r:.80}; it must return {expected}{location}")


def _convert_to_index(action: Any) -> int:
    return operator.index(action.item() if hasattr(action, "item") else action)
