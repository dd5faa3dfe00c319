"""MiniGrid inside a user's wrappers, named as `tests.minigrid_envs:Id`."""

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit, TransformAction, TransformObservation, TransformReward
from minigrid import wrappers

GOAL_CODE = 8


def hide_goal(observation):
    image = observation["image"].copy()
    image[image[..., 0] == GOAL_CODE] = 1, 0, 0
    return observation | {"image": image}


WRAPPERS = {
    "Penalty": lambda env: TransformReward(env, lambda reward: -5.0 if reward else 0.0),
    "ForwardFirst": lambda env: TransformAction(env, lambda action: (2, 1, 0)[action], gym.spaces.Discrete(3)),
    "HiddenGoal": lambda env: TransformObservation(wrappers.FullyObsWrapper(env), hide_goal, None),
    "Inverted": lambda env: TransformObservation(wrappers.FullyObsWrapper(env), lambda o: np.invert(o["image"]), None),
    "Limited": lambda env: TimeLimit(env, 7),
    "ImageOnly": wrappers.ImgObsWrapper,
    "Pixels": wrappers.RGBImgObsWrapper,
    "SmallView": lambda env: wrappers.ViewSizeWrapper(env, 3),
    "Slipping": lambda env: wrappers.StochasticActionWrapper(env, 0.7),
    "Bonus": lambda env: TimeLimit(wrappers.PositionBonus(env), 20),
}
for name, wrap in WRAPPERS.items():
    gym.register(f"{name}-v0", lambda wrap=wrap: wrap(gym.make("MiniGrid-Empty-5x5-v0")))
