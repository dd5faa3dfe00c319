"""Seeds the random generators of a Gymnasium environment, so that its layout and its dynamics have separate seeds."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import gymnasium as gym
import numpy as np

SEED_LIMIT = 2**32
# Evaluation seeds are below this, and so are those that a user is likely to try. Training seeds are below twice this.
FIRST_TRAINING_SEED = 2**30
# The modules of environments and wrappers whose steps draw only from `np_random`.
SELF_CONTAINED_MODULES = "gymnasium.envs.toy_text.", "gymnasium.wrappers.common", "minigrid.envs.", "engine."
# Attribute levels searched for generators: `env.rng` is 1, `env.simulator.rng` is 2.
SEARCH_DEPTH = 3
_GLOBAL_RNG_LOCK = RLock()

type Rng = np.random.Generator | np.random.RandomState | random.Random


def list_layers(env: gym.Env) -> list[gym.Env]:
    """Return the wrappers of `env`, outermost first, followed by the unwrapped environment."""
    return [env, *list_layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def compute_episode_seed(run_seed: int, episode_index: int, is_evaluation: bool) -> int:
    """Evaluation episode i has seed i in every run. A run's training seeds are consecutive, from a random offset."""
    if is_evaluation:
        return episode_index % FIRST_TRAINING_SEED
    offset = int(np.random.SeedSequence(run_seed).generate_state(1)[0])
    return FIRST_TRAINING_SEED + (offset + episode_index) % FIRST_TRAINING_SEED


def may_use_global_generators(env: gym.Env) -> bool:
    """Whether a step may draw from `random` or `numpy.random`. Seeding them takes longer than many steps do."""
    return not all(type(layer).__module__.startswith(SELF_CONTAINED_MODULES) for layer in list_layers(env))


def seed_generators(env: gym.Env, source: np.random.Generator) -> None:
    """Reseed from `source`, in place, every generator held by `env`, its wrappers and their spaces."""
    visited: set[int] = set()
    for layer in reversed(list_layers(env)):
        for rng in _find_generators(layer, SEARCH_DEPTH, visited):
            seed = int(source.integers(SEED_LIMIT))
            if isinstance(rng, np.random.Generator):
                rng.bit_generator.state = type(rng.bit_generator)(seed).state
            else:
                rng.seed(seed)


@contextmanager
def seed_global_generators(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for one call into an environment, and exclude environments on other threads."""
    with _GLOBAL_RNG_LOCK:
        random.seed(seed)
        np.random.seed(seed)
        yield


def _find_generators(value: Any, depth: int, visited: set[int]) -> Iterator[Rng]:
    if id(value) in visited:
        return
    if isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
        visited.add(id(value))
        yield value
    elif depth and hasattr(value, "__dict__") and not callable(value) and not isinstance(value, type(random)):
        visited.add(id(value))
        if isinstance(value, gym.Env | gym.Space):
            # The property creates the generator on first use.
            yield from _find_generators(value.np_random, 0, visited)
        for _, attribute in sorted(vars(value).items()):
            yield from _find_generators(attribute, depth - 1, visited)
