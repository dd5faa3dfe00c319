"""The scenes of each kind of world, and the images that are exported from them."""

from dataclasses import replace

import numpy as np
import pygame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from agents.catalogue import build_learner
from agents.run_lifecycle import create_playback, start_run
from desktop.maze_widgets.rendering.edited_maze import infer_edited_maze
from desktop.maze_widgets.rendering.image_export import SCALE_HEIGHT_FRACTION, save_episode_gif, save_result_image
from desktop.maze_widgets.rendering.renderer import DEFAULT_LAYERS, MazeRenderer, create_player_marker
from desktop.maze_widgets.rendering.scene import SceneBuilder
from desktop.style.theme import LIGHT_THEME
from engine.errors import InputError
from engine.maze.text_format import parse_maze
from engine.maze.worlds import MazeWorld
from tests.maze_factories import create_manifest, train_steps

DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"
KEY_MAZE = parse_maze("#######\n#SK.D.#\n#...#G#\n#######")
CELLS = st.tuples(st.integers(1, 2), st.integers(1, 5))


def build_scene(step_count, **options):
    """Return a learner after `step_count` steps, and its scene."""
    manifest = create_manifest(**options)
    learner = train_steps(build_learner(manifest, trusted=True), step_count)
    return learner, SceneBuilder(manifest).build_from_snapshot(learner.create_snapshot())


def render_scene(scene, layers=DEFAULT_LAYERS):
    """Return the renderer and the image, indexed by x and then y."""
    surface = pygame.Surface((400, 300))
    renderer = MazeRenderer(scene.maze, scene.shape, surface.size, LIGHT_THEME, 1.0, scene.view_image is not None)
    renderer.draw_frame(surface, scene, layers, create_player_marker(scene))
    return renderer, pygame.surfarray.array3d(surface)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 3) | st.tuples(CELLS, CELLS), min_size=10, max_size=40))
def test_inferred_maze_equals_the_edited_maze(commands):
    world = MazeWorld(KEY_MAZE, None)
    observation = world.reset()
    for command in commands:
        try:
            observation = world.step(command)[0] if isinstance(command, int) else world.move_object(*command)
        except InputError:
            continue
        expected_rows, rows = world.maze.rows, infer_edited_maze(KEY_MAZE, observation).rows
        if world.env.position.has_key:
            expected_rows, rows = ([row.replace("K", ".") for row in each] for each in (expected_rows, rows))
        assert rows == expected_rows


def test_fog_covers_exactly_the_unseen_cells():
    _, scene = build_scene(70, env="MiniGrid-MultiRoom-N2-S4-v0")
    renderer, image = render_scene(scene, frozenset())
    _, clear_image = render_scene(replace(scene, unseen_cells=None), frozenset())
    centers = [tuple(map(int, renderer.get_cell_center(cell))) for cell in np.ndindex(scene.shape)]
    is_changed = [(image[center] != clear_image[center]).any() for center in centers]
    assert 0 < sum(is_changed) < len(is_changed)
    assert is_changed == scene.unseen_cells.ravel().tolist()


def test_partial_view_without_a_map_is_shown_beside_the_true_grid():
    # The grid has the size of the view, 7x7.
    learner, scene = build_scene(3, env="MiniGrid-LavaGapS7-v0", agent="dqn")
    assert scene.overlays is None
    assert scene.to_observation_cell((1, 1)) is None
    assert (scene.view_image == learner.create_snapshot().observation_image).all()


@pytest.mark.parametrize(("env_id", "shape"), [("FrozenLake8x8-v1", (8, 8)), ("CliffWalking-v1", (4, 12))])
def test_discrete_state_maps_to_its_cell_of_the_rendering(env_id, shape):
    learner, scene = build_scene(12, env=env_id)
    state = learner.environment.env.unwrapped.s
    assert (scene.shape, scene.player_cell) == (shape, divmod(state, shape[1]))
    assert scene.to_observation_cell(scene.player_cell) == (0, state)


@pytest.mark.parametrize("field", ["imagined_path", "trail"])
def test_sokoban_board_draws_the_path_and_the_trail(field):
    _, scene = build_scene(0, layout="sokoban")
    scene = replace(scene, imagined_path=(), trail=())
    row, column = scene.player_cell
    neighbors = [(row + down, column + right) for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    free_cell = max(neighbors, key=lambda cell: int(scene.image[cell].sum()))
    edited_scene = replace(scene, **{field: (free_cell, scene.player_cell)})
    assert (render_scene(edited_scene)[1] != render_scene(scene)[1]).any()


@pytest.mark.parametrize("options", [{"env": DOOR_KEY}, {"env": "CliffWalking-v1"}, {"layout": "sokoban"}], ids=str)
def test_gif_lasts_one_frame_for_each_step_and_holds_the_terminal_state(options, tmp_path):
    runner = start_run(create_manifest(episode_limit=6, **options), tmp_path / "run")
    runner.run(14)
    save_episode_gif(create_playback(runner.run_directory, 8, True), 8, DEFAULT_LAYERS, tmp_path / "episode.gif")
    with Image.open(tmp_path / "episode.gif") as gif:
        # Pillow merges identical frames, and adds their durations.
        durations = [gif.seek(index) or gif.info["duration"] for index in range(gif.n_frames)]
    assert len(durations) > 1
    assert sum(durations) == 6 * 60 + 1200


def test_result_image_of_a_world_without_a_maze_has_its_board_above_a_color_scale(tmp_path):
    runner = start_run(create_manifest("CliffWalking-v1"), tmp_path / "run")
    runner.run(2)
    save_result_image(runner, tmp_path / "result.png")
    with Image.open(tmp_path / "result.png") as image:
        scale_row = image.crop((0, image.width // 3, image.width, image.height))
        assert scale_row.height == round(SCALE_HEIGHT_FRACTION * image.width)
        colors = {f"#{bytes(color).hex()}" for _, color in scale_row.getcolors(10_000)}
    assert {LIGHT_THEME.low_value, LIGHT_THEME.high_value} <= colors
