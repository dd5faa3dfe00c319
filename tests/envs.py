"""Environments as users might write them, named as `tests.envs:Id`."""

import itertools
import random
from enum import IntEnum

import gymnasium as gym
import numpy as np

ROOM = ["#######", "#S..#.#", "#.#.#.#", "#.#...#", "#.###.#", "#...#G#", "#######"]
SHORTEST = 8
MOVES = (0, 1), (1, 0), (0, -1), (-1, 0)


class Room(gym.Env):
    """`style` selects the observation format. With `portal`, one cell teleports the player beyond any patch."""

    def __init__(self, style="rgb", portal=False, step=0.0, goal=1.0, trap=None, slip=0.0):
        self._style, self._portal, self._slip = style, portal, slip
        self._rewards = {".": step, "S": step, "G": goal, "T": trap}
        self._rows = ROOM if trap is None else [*ROOM[:2], "#T#.#.#", *ROOM[3:]]
        self.action_space = gym.spaces.Discrete(4)
        self.observation_space = gym.spaces.Box(0, 255, self.reset()[0].shape, np.uint8)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._cell = 1, 1
        return self._render_observation(), {}

    def step(self, action):
        if self.np_random.random() < self._slip:
            action = self.np_random.integers(4)
        row, column = np.add(self._cell, MOVES[action])
        if ROOM[row][column] != "#":
            self._cell = (4, 5) if self._portal and (row, column) == (3, 1) else (row, column)
        kind = self._rows[self._cell[0]][self._cell[1]]
        return self._render_observation(), self._rewards[kind], kind in "GT", False, {}

    def _render_observation(self):
        codes = np.array([["S.#G?T".index(kind) or 1 for kind in row] for row in self._rows], np.uint8) - 1
        codes[self._cell] = 3
        if self._style == "codes":
            return codes
        if self._style == "planes":
            return (codes == np.arange(5)[:, None, None]).astype(np.uint8)
        image = np.array([(0, 0, 0), (200, 200, 200), (0, 255, 0), (255, 0, 0), (0, 0, 255)], np.uint8)[codes]
        return image.repeat(8, 0).repeat(8, 1) if self._style == "large" else image


class Noise(Room):
    def _render_observation(self):
        return self.np_random.integers(256, size=(40, 40, 3), dtype=np.uint8)


class Unseeded(Room):
    _resets = itertools.count()

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._cell = 1, 1 + next(self._resets) % 3
        return self._render_observation(), {}


class Failing(Room):
    """Raises an exception after the compatibility probe has passed."""

    _steps = 0

    def step(self, action):
        self._steps += 1
        if self._steps > 400:
            raise RuntimeError("the <b>simulator</b> crashed")
        return super().step(action)


class OneBased(Room):
    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Discrete(4, start=1)

    def step(self, action):
        assert self.action_space.contains(action)
        return super().step(action - 1)


class WithMeanings(Room):
    def get_action_meanings(self):
        return ["EAST", "SOUTH", "WEST", "NORTH"]


class WithEnum(Room):
    actions = IntEnum("Actions", {"GO_NORTH": 3, "GO_EAST": 0, "GO_SOUTH": 1, "GO_WEST": 2})


class Mosaic(Room):
    """Every episode has another random floor of 250 cell codes."""

    def reset(self, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        self._floor = self.np_random.integers(1, 251, (12, 12), np.uint8)
        return super().reset()

    def _render_observation(self):
        codes = self._floor.copy()
        codes[self._cell] = 0
        return codes


class Lake(gym.ObservationWrapper):
    """FrozenLake as an image of cell codes."""

    def __init__(self, **options):
        super().__init__(gym.make("FrozenLake-v1", **options))
        self.observation_space = gym.spaces.Box(0, 3, (4, 4), np.uint8)

    def observation(self, observation):
        codes = ((self.unwrapped.desc == b"H") + 2 * (self.unwrapped.desc == b"G")).astype(np.uint8)
        codes.flat[observation] = 3
        return codes


class RandomActions(gym.Wrapper):
    """Replaces every action by one from the generator named `source`, which it seeds as a user's code would."""

    SOURCES = "generator", "random_state", "python", "action_space", "numpy_global", "python_global"

    def __init__(self, source):
        super().__init__(Room())
        self._source = source

    def reset(self, seed=None, options=None):
        self._generator, self._random_state = np.random.default_rng(seed), np.random.RandomState(seed)
        self._python = random.Random(seed)
        self.action_space.seed(seed)
        np.random.seed(seed)
        random.seed(seed)
        return super().reset(seed=seed)

    def step(self, action):
        samplers = {
            "generator": self._generator.integers,
            "random_state": self._random_state.randint,
            "python": self._python.randrange,
            "action_space": lambda _: self.action_space.sample(),
            "numpy_global": np.random.randint,
            "python_global": random.randrange,
        }
        return super().step(samplers[self._source](4))


gym.register("OneBased-v0", OneBased)
gym.register("Lake-v0", lambda: Lake())
gym.register("MildLake-v0", lambda: Lake(success_rate=0.8))
gym.register("ShortRoom-v0", Room, max_episode_steps=5)
gym.register("LongRoom-v0", lambda: gym.wrappers.TimeLimit(Room(), 1200))
for source in RandomActions.SOURCES:
    gym.register(f"Random-{source}-v0", lambda source=source: RandomActions(source))
for style in ("rgb", "large", "codes", "planes"):
    gym.register(f"Room-{style}-v0", Room, kwargs={"style": style})
gym.register("Portal-v0", Room, kwargs={"portal": True})
REWARDS = {
    "Countdown": {"step": -1.0, "goal": 0.0},
    "Cliff": {"step": -1.0, "goal": -1.0, "trap": -100.0},
    "Lava": {"step": -0.01, "trap": 0.0},
    "Tiny": {"goal": 0.001},
    "Huge": {"step": -1.0, "goal": 1000.0},
}
for name, rewards in REWARDS.items():
    gym.register(f"{name}-v0", Room, kwargs=rewards)
gym.register("Slippery-v0", Room, kwargs={"slip": 0.2})
for kind in (Noise, Unseeded, Failing, WithMeanings, WithEnum, Mosaic):
    gym.register(f"{kind.__name__}-v0", kind)
