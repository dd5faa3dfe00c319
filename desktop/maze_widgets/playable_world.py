"""An instance of a run's world for the user to play. It needs no Qt."""

from agents.catalogue import create_maze_world
from engine.errors import InputError
from engine.maze.action_names import MAX_ACTIONS
from engine.maze.worlds import World
from engine.runs.run_directory import Manifest


def create_playable_world(manifest: Manifest) -> World:
    world = create_maze_world(manifest)
    if not 2 <= len(world.action_names) <= MAX_ACTIONS:
        raise InputError(f"The keyboard can play only an environment with 2 to {MAX_ACTIONS} discrete actions.")
    return world
