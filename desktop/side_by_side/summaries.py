"""The results of a side-by-side group, as sentences. It needs no Qt."""

from collections.abc import Mapping

from desktop.side_by_side.members import LENGTH_METRIC, RETURN_METRIC, select_points
from engine.pluralization import format_count
from engine.runs.metrics import VALUE, Curve


def format_player_result(
    player_curves: Mapping[str, Curve], agent_curves: Mapping[str, Curve], first_step: int, last_step: int
) -> str:
    """Compare the user's last episode with the agent's of the same index, which has the same level."""
    player_results = _list_episode_results(player_curves, first_step, last_step)
    agent_results = _list_episode_results(agent_curves, first_step, last_step)[len(player_results) - 1 :]
    agent_text = f"The agent: {agent_results[0]}." if agent_results else "The agent has not finished this episode yet."
    return f"You: {player_results[-1]}. {agent_text}"


def _list_episode_results(curves: Mapping[str, Curve], first_step: int, last_step: int) -> list[str]:
    lengths, returns = (
        select_points(curves, name, first_step, last_step)[:, VALUE] for name in (LENGTH_METRIC, RETURN_METRIC)
    )
    return [
        f"return {value:.3g} in {format_count(round(length), 'step')}"
        for length, value in zip(lengths, returns, strict=True)
    ]
