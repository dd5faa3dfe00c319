"""Runs the episodes of a Gymnasium environment: its construction, seeds and time limit."""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from engine.maze.minigrid_adapter import is_minigrid, register_ids
from engine.maze.seeding import (
    SEED_LIMIT,
    compute_episode_seed,
    list_layers,
    may_use_global_generators,
    seed_generators,
    seed_global_generators,
)

DEFAULT_EPISODE_LIMIT = 1000
# Where TimeLimit, MiniGrid, MazeEnv and environments modelled on them store their time limit.
LIMIT_ATTRIBUTES = "_max_episode_steps", "max_episode_steps", "max_steps", "episode_limit"
# Stored in a run's manifest. Version 1 dropped the wrappers around MiniGrid, could only lower a time limit, and drew
# the same random numbers in every training episode. Versions 1 and 2 fixed the layout, and showed MiniGrid whole and
# in RGB. Their runs keep that behavior, on which their replay depends.
ADAPTER_VERSION = 3
FIRST_AS_REGISTERED_VERSION = 3


@dataclass(frozen=True)
class GymConfig:
    env_id: str
    # None resets every episode with a seed of its own.
    layout_seed: int | None
    dynamics_seed: int
    episode_limit: int | None
    adapter_version: int = ADAPTER_VERSION
    # Replace MiniGrid's partial view by the whole grid.
    shows_full_grid: bool = False

    @property
    def has_legacy_encoding(self) -> bool:
        return self.adapter_version < FIRST_AS_REGISTERED_VERSION


def _make_env(config: GymConfig) -> gym.Env:
    if ":" in config.env_id and str(Path.cwd()) not in sys.path:
        # As with `python -m`, a module in the working directory can be imported.
        sys.path.append(str(Path.cwd()))
    register_ids(config.env_id)
    with seed_global_generators(config.dynamics_seed if config.layout_seed is None else config.layout_seed):
        return gym.make(config.env_id, disable_env_checker=True)


class EpisodeRunner(gym.Wrapper[Any, Any, Any, Any]):
    """An episode depends on its index alone. With `layout_seed`, only its steps' random stream does."""

    def __init__(self, config: GymConfig, env: gym.Env | None = None) -> None:
        """Run `env` or, by default, a new instance of `config.env_id`."""
        if env is None:
            env = _make_env(config)
        self._config = config
        self._is_legacy = config.adapter_version == 1
        self._rng: np.random.Generator | None = None
        self._steps_left = 0
        super().__init__(env.unwrapped if self._is_legacy and is_minigrid(env) else env)
        self._seeds_each_step = may_use_global_generators(self.env)

    def start_episode(self, episode_index: int, is_evaluation: bool) -> Any:
        """Return the first observation. Evaluation and training episodes never share a random stream."""
        config, seed = self._config, self._config.layout_seed
        if seed is None:
            seed = compute_episode_seed(config.dynamics_seed, episode_index, is_evaluation)
        if not self._is_legacy:
            seed_generators(self.env, np.random.default_rng(seed))
        with seed_global_generators(seed):
            observation, _ = self.env.reset(seed=seed)
        self._rng = None
        if config.layout_seed is None:
            self._rng = np.random.default_rng([seed, 1]) if self._seeds_each_step else None
        elif is_evaluation or not self._is_legacy:
            stream = np.random.SeedSequence(config.dynamics_seed, spawn_key=(int(is_evaluation), episode_index))
            self._rng = np.random.default_rng(stream)
            seed_generators(self.env, self._rng)
        # After the reset, in which BabyAI computes its limit.
        self._steps_left = self._apply_episode_limit()
        return observation

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        rng = self._rng if self._seeds_each_step else None
        with seed_global_generators(int(rng.integers(SEED_LIMIT))) if rng else nullcontext():
            observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps_left -= 1
        return observation, reward, terminated, truncated or self._steps_left <= 0, info

    def _apply_episode_limit(self) -> int:
        """Raise the environment's lower time limits to `episode_limit`, and return the episode's maximum length."""
        requested = self._config.episode_limit
        limits = [
            (layer, name, int(limit))
            for layer in list_layers(self.env)
            for name in LIMIT_ATTRIBUTES
            if isinstance(limit := vars(layer).get(name), int | np.integer)
        ]
        if self._is_legacy and not (is_minigrid(self.env) or (self.spec and self.spec.max_episode_steps)):
            return requested or DEFAULT_EPISODE_LIMIT
        for layer, name, limit in limits:
            if requested and limit < requested and not self._is_legacy:
                setattr(layer, name, requested)
        return requested or max([DEFAULT_EPISODE_LIMIT, *(limit for _, _, limit in limits)])
