"""A trained maze agent as a function of observations. Loading one neither imports nor creates the run's `--env`."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from agents.gats.agent import GatsAgent
from agents.gats.inspection.evaluation import GreedyPolicy
from agents.gats.manifests import RUN_KIND, create_environment, parse_settings
from agents.gats.migration import restore_agent
from agents.gats.settings import MazeSettings
from engine.errors import InputError
from engine.maze.minigrid_adapter import AGENT_COLORS, has_full_grid_codes
from engine.maze.observations import (
    FULL_GRID_REQUIRED,
    ObservationEncoder,
    ObservationFormat,
    extract_image,
    iter_candidate_formats,
)
from engine.runs.learner import State
from engine.runs.run_directory import RunDirectory


class MazePolicy:
    """Takes the environment's observations and returns its actions, with learning, exploration and bonuses off."""

    def __init__(self, settings: MazeSettings, agent_state: State, interface: State | None) -> None:
        """Without `interface`, which older checkpoints lack, it is derived from each episode's first observation."""
        self._settings = settings
        self._agent_state = agent_state
        self._has_stored_interface = interface is not None
        self._first_action = 0
        self._policy: GreedyPolicy | None = None
        if interface:
            self._first_action = interface["first_action"]
            self._restore_agent(ObservationFormat(**interface["observation_format"]), interface["reference_image"])

    def reset(self) -> None:
        """Call at the start of each episode."""
        if not self._has_stored_interface:
            self._policy = None
        if self._policy:
            self._policy.reset()

    def act(self, observation: Any) -> int:
        try:
            policy = self._policy or self._restore_agent(*self._infer_interface(observation))
            image = self._encoder.encode_observation(observation)
            check_image_shape(self._agent, image)
        except InputError as error:
            raise InputError(f"The policy cannot act in this environment: {error}.") from error
        return self._first_action + policy.select_action(image)

    def _restore_agent(self, observation_format: ObservationFormat, reference_image: np.ndarray) -> GreedyPolicy:
        self._agent = create_stored_agent(self._settings, self._agent_state, reference_image)
        self._encoder = ObservationEncoder(observation_format)
        self._policy = GreedyPolicy(self._agent)
        return self._policy

    def _infer_interface(self, observation: Any) -> tuple[ObservationFormat, np.ndarray]:
        """Return the first format that converts `observation` to the checkpoint's colors, and the converted image."""
        image = extract_image(observation, f"of type {type(observation).__name__}")
        known_colors = _get_known_cells(self._agent_state)
        for candidate in iter_candidate_formats(image):
            frame = ObservationEncoder(candidate).encode_observation(image)
            colors = {pixel.tobytes() for pixel in frame.reshape(-1, 3)}
            if len(colors) > 1 and colors.issubset(known_colors):
                return candidate, frame
        if not has_full_grid_codes(image) and any(bytes(color) in known_colors for color in AGENT_COLORS):
            raise InputError(FULL_GRID_REQUIRED)
        raise InputError("the episode's first observation has cells that did not occur in training")


def load_policy(run_directory: RunDirectory) -> MazePolicy:
    """Return the greedy policy of the run's latest checkpoint."""
    state = load_learner_state(run_directory)
    return MazePolicy(parse_settings(run_directory.manifest), state["agent"], state.get("interface"))


def load_learner_state(run_directory: RunDirectory) -> State:
    """Return the learner's state in the latest checkpoint, with an "interface" for the built-in games too."""
    manifest = run_directory.manifest
    if manifest.kind != RUN_KIND:
        raise InputError(f"{run_directory.path} is a run of kind {manifest.kind!r}; only maze runs have a policy.")
    if (checkpoint := run_directory.checkpoints.load_latest()) is None:
        raise InputError(f"{run_directory.path} has no readable checkpoint.")
    state: State = checkpoint["learner"]
    if "env" not in manifest.inputs:
        state["interface"] = {
            "observation_format": {"is_rgb": True},
            "reference_image": create_environment(manifest).reset(),
            "first_action": 0,
        }
    return state


def create_stored_agent(settings: MazeSettings, agent_state: State, reference_image: np.ndarray) -> GatsAgent:
    """Return the agent of `agent_state` on the CPU. `reference_image` is the first image of its run."""
    settings = replace(settings, device="cpu")
    agent = GatsAgent(reference_image, get_action_count(agent_state), settings, _get_known_cells(agent_state))
    restore_agent(agent, deepcopy(agent_state))
    return agent


def check_image_shape(agent: GatsAgent, image: np.ndarray) -> None:
    """Raise InputError with a clause if `agent` cannot act on a grid of the size of `image`."""
    rows, columns = agent.layout.frame_codec.shape
    if image.shape[:2] != (rows, columns) and (not agent.can_navigate or agent.dynamics.localizer.geometry):
        raise InputError(
            f"it shows {image.shape[0]}x{image.shape[1]} cells, and this agent takes only the {rows}x{columns} "
            "of its training"
        )


def get_action_count(agent_state: State) -> int:
    return int(agent_state["replay"]["counts"].shape[1])


def _get_known_cells(agent_state: State) -> list[bytes]:
    return [bytes(cell) for cell in agent_state["palette"]["colours"]]
