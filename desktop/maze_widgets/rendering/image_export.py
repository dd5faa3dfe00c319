"""A maze run as image files: a PNG of its result, or an episode as a GIF. Needs no display."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import cast

import pygame
from PIL import Image

from agents.gats.inspection.snapshot import MazeSnapshot
from agents.gats.learner import MazeLearner
from desktop.maze_widgets.rendering.overlay_scales import build_overlay_scales, draw_scales
from desktop.maze_widgets.rendering.renderer import (
    PATH_LAYER,
    SUBGOALS_LAYER,
    VALUES_LAYER,
    VISITS_LAYER,
    MazeRenderer,
    create_player_marker,
)
from desktop.maze_widgets.rendering.scene import BoardStyle, Scene, SceneBuilder
from desktop.style.theme import LIGHT_THEME
from engine.runs.atomic_io import open_atomic
from engine.runs.playback import Playback
from engine.runs.runner import Runner

IMAGE_SIZE_PIXELS = 840
GIF_SIZE_PIXELS = 420
# The width of an image with a partial view beside the board, relative to its height.
SIDEBAR_ASPECT_RATIO = 1.4
# The height of a color scale, and the minimum width of an image with one, relative to the board's longer side.
SCALE_HEIGHT_FRACTION, MIN_SCALE_WIDTH_FRACTION = 0.045, 0.6
MAX_GIF_FRAMES = 400
FRAME_DURATION_MILLISECONDS = 60
LAST_FRAME_DURATION_MILLISECONDS = 1200


def save_result_image(runner: Runner[MazeSnapshot], path: Path) -> None:
    """Save a PNG of the learned values and the subgoals, with a maze's greedy route or else the imagined path."""
    builder = SceneBuilder(runner.run_directory.manifest)
    scene = builder.build_from_snapshot(runner.learner.create_snapshot())
    if maze := builder.maze:
        positions = [maze.start]
        for action in runner.learner.compute_result()["route"]:
            positions.append(maze.apply_action(positions[-1], action))
        route = tuple(position.cell for position in positions)
        scene = replace(scene, maze=maze, player_cell=maze.start.cell, trail=(), has_key=False, imagined_path=route)
    (surface,) = _render_scenes([scene], frozenset({VALUES_LAYER, SUBGOALS_LAYER, PATH_LAYER}), IMAGE_SIZE_PIXELS)
    with open_atomic(path) as file:
        pygame.image.save(surface, file, "png")


def save_episode_gif(playback: Playback[MazeSnapshot], step: int, layers: frozenset[str], path: Path) -> None:
    """Save the episode that contains `step` as a GIF. Nothing is written if `playback` is stopped first."""
    frames = [
        Image.frombytes("RGB", surface.size, pygame.image.tobytes(surface, "RGB")).quantize(
            128, Image.Quantize.FASTOCTREE
        )
        for surface in _render_scenes(_iter_episode_scenes(playback, step), layers, GIF_SIZE_PIXELS)
    ]
    if playback.is_stopped:
        return
    durations = [FRAME_DURATION_MILLISECONDS] * (len(frames) - 1) + [LAST_FRAME_DURATION_MILLISECONDS]
    with open_atomic(path) as file:
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _iter_episode_scenes(playback: Playback[MazeSnapshot], step: int) -> Iterator[Scene]:
    """Yield the states of the episode that contains `step`, subsampled to MAX_GIF_FRAMES, and its terminal state."""
    builder, steps = SceneBuilder(playback.run_directory.manifest), _find_episode_steps(playback, step)
    for frame_step in [*steps[: -1 : math.ceil(len(steps) / MAX_GIF_FRAMES)], steps[-1]]:
        snapshot = playback.compute_view_at(frame_step).snapshot
        if playback.is_stopped:
            return
        yield (scene := builder.build_from_snapshot(snapshot))
    yield _build_terminal_scene(builder, cast(MazeLearner, playback.copy_learner()), scene)


def _find_episode_steps(playback: Playback[MazeSnapshot], step: int) -> range:
    snapshot = playback.compute_view_at(step).snapshot
    first_step, episode = snapshot.step_count - snapshot.episode_step_count, snapshot.episode_count
    while snapshot.episode_count == episode and not playback.is_stopped:
        snapshot = playback.compute_view_at(snapshot.step_count + 1).snapshot
    return range(first_step, max(snapshot.step_count, first_step + 1))


def _render_scenes(scenes: Iterable[Scene], layers: frozenset[str], side: int) -> Iterator[pygame.Surface]:
    """Yield a surface for each scene. All have the size at which the first board's longer side is `side` pixels.

    Below the board is a row for the color scale of each overlay in `layers`.
    """
    size, create_renderer, row_height = None, lru_cache(1)(MazeRenderer), round(SCALE_HEIGHT_FRACTION * side)
    for scene in scenes:
        scales = build_overlay_scales(scene, layers, LIGHT_THEME)
        if size is None:
            width, height = _compute_image_size(scene, side)
            # An animation may get a scale after its first frame.
            row_count = len(layers & {VISITS_LAYER, VALUES_LAYER}) if scales else 0
            size = max(width, round(MIN_SCALE_WIDTH_FRACTION * side)) if row_count else width, height
            legend_rect = pygame.Rect(0, height, size[0], row_count * row_height)
        surface = pygame.Surface(legend_rect.bottomright)
        renderer = create_renderer(scene.maze, scene.shape, size, LIGHT_THEME, 1.0, scene.view_image is not None)
        renderer.draw_frame(surface.subsurface((0, 0), size), scene, layers, create_player_marker(scene))
        if row_count:
            draw_scales(surface.subsurface(legend_rect), scales, row_height, LIGHT_THEME)
        yield surface


def _compute_image_size(scene: Scene, side: int) -> tuple[int, int]:
    rows, columns = scene.shape
    if scene.view_image is not None:
        return round(side * SIDEBAR_ASPECT_RATIO), side
    return round(side * min(1, columns / rows)), round(side * min(1, rows / columns))


def _build_terminal_scene(builder: SceneBuilder, learner: MazeLearner, previous: Scene) -> Scene:
    """Take the episode's last action. No snapshot has its outcome, since a learner resets within the same step."""
    world = learner.environment
    scene = builder.build_from_world(world, learner.preview_next_frame())
    if previous.style is BoardStyle.CELLS and previous.view_image is not None:
        # The board is the agent's map, which only the agent can update.
        return replace(previous, view_image=scene.image, imagined_path=())
    if scene.shape != previous.shape:
        return scene
    pose = world.get_agent_pose()
    player_cell = pose.cell if pose and previous.player_cell else scene.player_cell
    return replace(
        previous,
        image=scene.image,
        view_image=None if previous.view_image is None else scene.view_image,
        player_cell=player_cell,
        trail=(*previous.trail, player_cell) if player_cell else (),
        imagined_path=(),
    )
