import pytest

from agents.gats.settings import MazeSettings
from engine.errors import InputError


def test_preset_sets_defaults():
    settings = MazeSettings.from_values(preset="paper")
    assert (settings.depth, settings.episode_limit, settings.subgoals) == (4, 1000, "paper")
    assert (settings.merge_nodes, settings.novelty) == (False, False)


def test_explicit_value_overrides_preset():
    assert MazeSettings.from_values(preset="paper", depth=2).depth == 2


def test_dqn_defaults_to_no_subgoals():
    assert MazeSettings.from_values().subgoals == "stable"
    assert MazeSettings.from_values(agent="dqn").subgoals == "none"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"size": 20}, "must be odd"),
        ({"size": 1001}, "from 5 to 101"),
        ({"depth": "3"}, "type int"),
        ({"discount": float("nan")}, "--discount must be from"),
        ({"layout": "spiral"}, "one of perfect, loops, key-door"),
        ({"color": 1}, "Unknown settings: color"),
    ],
)
def test_from_values_rejects_invalid_value(values, message):
    with pytest.raises(InputError, match=message):
        MazeSettings.from_values(**values)
