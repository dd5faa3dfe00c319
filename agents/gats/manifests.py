"""Builds and parses maze manifests. It does not import torch, so invalid input is rejected quickly."""

from pathlib import Path

from agents.agent_names import AgentName, describe_agent_source
from agents.gats.settings import SOKOBAN_LAYOUT, MazeSettings, collect_agent_options, is_custom_agent
from engine.errors import InputError
from engine.maze.generation import generate_maze
from engine.maze.gym_episodes import ADAPTER_VERSION, FIRST_AS_REGISTERED_VERSION, GymConfig
from engine.maze.gym_world import GymWorld
from engine.maze.rules import Maze
from engine.maze.text_format import parse_maze, read_maze
from engine.maze.worlds import MazeWorld, World
from engine.pluralization import format_count
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest
from engine.sokoban.levels import format_levels, parse_levels, read_levels
from engine.sokoban.rules import Level
from engine.sokoban.world import SokobanWorld

RUN_KIND = "maze"
# In `Manifest.inputs`: "env" describes a Python object and is not a Gymnasium id.
ENV_INSTANCE_KEY = "env_instance"
GYM_ENV_DEFAULT_SETTINGS = {"remember": True}

# A maze, a Gymnasium id, Sokoban levels, or None for what the `layout` setting generates.
type EnvironmentSource = Maze | str | tuple[Level, ...] | None


def build_manifest(
    settings: MazeSettings,
    source: EnvironmentSource = None,
    title: str | None = None,
    step_budget: int | None = None,
    is_demo: bool = False,
) -> Manifest:
    inputs: Json
    is_sokoban = isinstance(source, tuple) or (source is None and settings.layout == SOKOBAN_LAYOUT)
    if settings.subgoals == "ideal" and not settings.has_custom_agent and (is_sokoban or isinstance(source, str)):
        world_name = "Sokoban" if is_sokoban else "--env"
        raise InputError(f"--subgoals ideal needs a maze's shortest route, which {world_name} does not give.")
    if isinstance(source, str):
        inputs, title = {"env": source, "adapter_version": ADAPTER_VERSION}, source
    elif isinstance(source, tuple):
        inputs = {"levels": format_levels(source), "generated": False, "title": title}
        title = title or f"Sokoban ({format_count(len(source), 'level')})"
    elif is_sokoban:
        inputs, title = {"levels": None, "generated": True, "title": None}, "Sokoban"
    else:
        maze = source or generate_maze(settings.layout, settings.size, get_layout_seed(settings))
        # Raises if episode_limit is below the length of the shortest route.
        MazeWorld(maze, settings.episode_limit)
        inputs = {"maze": "\n".join(maze.rows), "generated": source is None, "title": title}
        title = title or f"{'own' if source else settings.layout} {maze.shape[0]}x{maze.shape[1]}"
    if settings.has_custom_agent:
        inputs |= describe_agent_source(settings.agent)
    return Manifest(
        RUN_KIND, f"{title}, {format_method_name(settings)}", settings.to_run_json(), inputs, step_budget, is_demo
    )


def get_environment_source(manifest: Manifest) -> tuple[EnvironmentSource, str | None]:
    """Return the `source` and `title` from which `build_manifest` builds another run in the same world."""
    inputs = manifest.inputs
    if inputs.get("generated"):
        return None, inputs.get("title")
    return parse_manifest_maze(manifest) or parse_manifest_levels(manifest) or inputs["env"], inputs.get("title")


def build_manifest_from_flags(
    explicit_settings: Json, maze: Path | None, env: str | None, budget: int | None, levels: Path | None = None
) -> Manifest:
    """`explicit_settings` holds only the settings that the user specified."""
    explicit_settings = collect_agent_options(explicit_settings)
    _check_source_flags(explicit_settings, maze, env, levels)
    if env is not None:
        return build_manifest(
            MazeSettings.from_values(**GYM_ENV_DEFAULT_SETTINGS | explicit_settings), env, step_budget=budget
        )
    if levels is not None:
        settings = MazeSettings.from_values(**explicit_settings | {"layout": SOKOBAN_LAYOUT})
        return build_manifest(settings, read_levels(levels), levels.stem, budget)
    settings = MazeSettings.from_values(**explicit_settings)
    return (
        build_manifest(settings, read_maze(maze), maze.stem, budget)
        if maze
        else build_manifest(settings, step_budget=budget)
    )


def _check_source_flags(explicit_settings: Json, maze: Path | None, env: str | None, levels: Path | None) -> None:
    is_sokoban = explicit_settings.get("layout") == SOKOBAN_LAYOUT
    sources = [flag for flag, value in (("--maze", maze), ("--env", env), ("--levels", levels)) if value is not None]
    if is_sokoban and "size" in explicit_settings:
        raise InputError("--size is for mazes. For Sokoban levels of another size, pass --levels FILE.")
    if not (is_sokoban and levels):
        sources += [f"--{name}" for name in ("layout", "size") if name in explicit_settings][:1]
    if len(sources) > 1:
        raise InputError(f"{sources[0]} and {sources[1]} each say what to train on. Give one of them.")
    if explicit_settings.get("full_view") and env is None:
        raise InputError("--full-view is for a MiniGrid --env. Mazes and Sokoban are always shown whole.")


def format_summary(result: Json) -> list[str]:
    """Format `result` as lines for the terminal."""
    first_goal_step, shortest_length, accuracy = (
        result["first_goal_step"],
        result["shortest_route"],
        result["generator_accuracy"],
    )
    lines = [f"First goal:    {f'step {first_goal_step:,}' if first_goal_step else 'not reached'}"]
    if result["stochastic"]:
        lines.append(format_success_line(result))
    else:
        route = f"{len(result['route']):,} steps" if result["reached_goal"] else "does not reach the goal"
        lines.append(f"Greedy route:  {route}" + (f" (shortest: {shortest_length:,})" if shortest_length else ""))
    if accuracy is not None:
        lines.append(
            f"Generator:     right on {accuracy:.1%} of {result['moves_never_taken']:,} moves never taken before"
        )
    if warning := result.get("model_warning"):
        lines.append(f"Warning:       {warning}")
    return lines


def format_success_line(result: Json) -> str:
    """`held_out` in `result` says whether the episodes' seeds or levels are ones that training never uses."""
    episode_count = result["episode_count"]
    return (
        f"Evaluation:    reaches the goal in {round(result['success_rate'] * episode_count):,} of "
        f"{format_count(episode_count, 'episode')}{' on unseen seeds' if result.get('held_out') else ''} "
        f"({result['success_rate']:.1%}, mean return {result['mean_return']:.3g})"
    )


def format_method_name(settings: MazeSettings) -> str:
    if settings.has_custom_agent:
        return AgentName.from_text(settings.agent).title
    subgoals = {"none": "", "paper": " + discovered subgoals"}.get(
        settings.subgoals, f" + {settings.subgoals} subgoals"
    )
    return settings.agent.upper() + subgoals + (" (paper)" if settings.preset == "paper" else "")


def get_layout_seed(settings: MazeSettings) -> int:
    return settings.seed if settings.maze_seed is None else settings.maze_seed


def parse_settings(manifest: Manifest) -> MazeSettings:
    return MazeSettings.from_values(**manifest.settings)


def parse_manifest_maze(manifest: Manifest) -> Maze | None:
    return parse_maze(manifest.inputs["maze"]) if "maze" in manifest.inputs else None


def parse_manifest_levels(manifest: Manifest) -> tuple[Level, ...] | None:
    """Return the run's Sokoban levels, or None if they are generated or the run is not of Sokoban."""
    return parse_levels(text) if (text := manifest.inputs.get("levels")) else None


def has_custom_agent(manifest: Manifest) -> bool:
    return manifest.kind == RUN_KIND and is_custom_agent(manifest.settings.get("agent"))


def is_sokoban_run(manifest: Manifest) -> bool:
    return "levels" in manifest.inputs


def create_environment(manifest: Manifest) -> World:
    settings, maze = parse_settings(manifest), parse_manifest_maze(manifest)
    if maze:
        return MazeWorld(maze, settings.episode_limit)
    if is_sokoban_run(manifest):
        return SokobanWorld(parse_manifest_levels(manifest), settings.seed, settings.episode_limit, settings.maze_seed)
    if manifest.inputs.get(ENV_INSTANCE_KEY):
        raise InputError(
            f"This run was trained on an environment object ({manifest.inputs['env']}), which a run does not store, "
            "so it cannot be resumed or replayed. Its metrics and its policy can still be loaded. "
            "To train a resumable run, register the environment and pass its id."
        )
    return GymWorld(build_gym_config(manifest))


def build_gym_config(manifest: Manifest) -> GymConfig:
    settings, inputs = parse_settings(manifest), manifest.inputs
    version = inputs.get("adapter_version", 1)
    is_legacy = version < FIRST_AS_REGISTERED_VERSION
    layout_seed = get_layout_seed(settings) if is_legacy else settings.maze_seed
    return GymConfig(
        inputs["env"], layout_seed, settings.seed, settings.episode_limit, version, settings.shows_full_grid
    )
