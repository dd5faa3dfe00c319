"""The user-supplied agent of a stored run: its policy, and its evaluation in any compatible world."""

import math
from copy import deepcopy

import gymnasium as gym

from agents.custom.evaluation import evaluate_agent
from agents.custom.learner import CustomLearner
from agents.custom.session import TrainingSession
from agents.custom.worlds import AgentEnvironment, create_world
from engine.errors import InputError
from engine.maze.worlds import World
from engine.runs.learner import Json
from engine.runs.run_directory import RunDirectory
from engine.runs.runner import Runner


def restore_session(run: RunDirectory, env: gym.Env | None = None) -> TrainingSession:
    """Return the session of the run's last checkpoint. `env` replaces an environment object that it was trained on."""
    if not run.checkpoints.list_steps():
        raise InputError(f"{run.path} has no readable checkpoint.")
    learner = CustomLearner(run.manifest, lambda: create_world(run.manifest, deepcopy(env)))
    Runner(run, learner)
    return learner.session


def evaluate_stored_agent(run: RunDirectory, world: World, episode_count: int) -> Json:
    session, environment = restore_session(run), AgentEnvironment(world)
    trained = session.environment
    for kind, actual, expected in (
        ("actions", environment.action_space, trained.action_space),
        ("observations", environment.observation_space, trained.observation_space),
    ):
        # An image of another size is left to the agent, which may generalize.
        is_same_kind = type(actual) is type(expected) and not isinstance(actual, gym.spaces.Discrete)
        if actual != expected and (kind == "actions" or not is_same_kind):
            raise InputError(f"The policy cannot act there: the {kind} are {actual}, and it was trained on {expected}.")
    return evaluate_agent(session.agent, environment, session.goal_criterion, range(episode_count), math.inf)
