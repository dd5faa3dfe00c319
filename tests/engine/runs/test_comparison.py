from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.catalogue import get_default_settings
from agents.gats.manifests import build_manifest
from agents.gats.settings import MazeSettings
from agents.run_lifecycle import fork_run, start_run
from desktop.chart_export import save_figure
from engine.runs.comparison import Chart, RunComparison, average_curves, compute_band, merge_legends
from engine.runs.metrics import CSV_HEADER, EPISODE, SECONDS, STEP, VALUE
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import create_manifest


def create_constant_curve(value, end=100):
    return np.array([[step, 0, 0, value] for step in range(10, end + 1, 10)], float)


def create_curve(*samples):
    return np.array([[step, index, step / 100, value] for index, (step, value) in enumerate(samples, 1)], float)


def create_run(samples, name=None, metric="episode/return", **settings):
    manifest = build_manifest(MazeSettings.from_values(**settings))
    run = RunDirectory.create_new(replace(manifest, name=name or manifest.name))
    rows = (f"{step},{index},{step / 100},{metric},{value}\n" for index, (step, value) in enumerate(samples, 1))
    run.metrics_path.write_text(CSV_HEADER + "".join(rows))
    return run


def list_legends(*runs):
    return [band.legend for band in RunComparison(runs, get_default_settings).build_chart("episode/return", STEP).bands]


def test_band_is_student_t_interval():
    result = compute_band("", [create_curve((1, -99), (2, 99), (90, value), (100, value)) for value in (1, 2, 6)], STEP)
    # t(0.975) is 4.303 for two degrees of freedom.
    margin = 4.303 * (7 / 3) ** 0.5
    assert (result.low[-1], result.mean[-1], result.high[-1]) == pytest.approx((3 - margin, 3, 3 + margin), rel=1e-3)


def test_band_averages_every_run_at_every_point():
    result = compute_band(
        "", [create_constant_curve(1), create_constant_curve(2), create_constant_curve(6, end=50)], STEP
    )
    assert (result.count, result.x[0], result.x[-1], set(result.mean)) == (3, 10, 50, {3})


def test_band_shows_no_return_before_its_episode_ends():
    result = compute_band("", [create_curve((1800, 0), (3000, 1), (3100, 1))], STEP)
    assert result.x[0] == 1800
    assert result.mean == [float(step >= 3000) for step in result.x]


def test_band_weights_episodes_in_a_bin_by_length():
    assert compute_band("", [create_curve((10, 1), (100, 0), (110, 1))], STEP, bin_count=2).mean == [1, 0.1]


def test_band_does_not_count_run_that_ends_before_another_begins():
    result = compute_band("", [create_curve((5, 9)), create_constant_curve(1), create_constant_curve(3)], STEP)
    assert (result.count, set(result.mean)) == (2, {2})


EPISODES = st.lists(st.tuples(st.integers(1, 200_000), st.floats(0, 1)), min_size=1, max_size=8)


@given(st.lists(EPISODES, min_size=1, max_size=5), st.sampled_from([STEP, EPISODE, SECONDS]))
def test_band_stays_within_recorded_range(runs, axis):
    curves = [create_curve(*run) for run in runs]
    for points in curves:
        points[:, [STEP, SECONDS]] = points[:, [STEP, SECONDS]].cumsum(0)
    result, values = compute_band("", curves, axis, bin_count=20), np.concatenate(curves)[:, VALUE]
    assert result.x[0] >= max(points[0, axis] for points in curves)
    for low, mean, high in zip(result.low, result.mean, result.high, strict=True):
        assert values.min() <= low <= mean <= high <= values.max()


def test_average_curves_weights_episodes_by_length_and_runs_equally():
    assert average_curves([create_curve((90, 0), (100, 1)), create_curve((10, 1))]) == pytest.approx(0.55)


def test_comparison_extends_return_to_last_saved_step():
    runs = [create_run([(10, 0), (last_step, 1)], seed=last_step) for last_step in (20, 90)]
    for run in runs:
        run.checkpoints.save_state({"step": 100})
    (result,) = RunComparison(runs).build_chart("episode/return", STEP).bands
    assert (result.count, result.x[-1], result.mean[100], result.mean[-1]) == (2, 100, 0.5, 1)


def test_comparison_does_not_repeat_loss_through_gap():
    run = create_run([(1, 5), (2, 4), (200, 1)], metric="loss/q")
    assert RunComparison([run]).build_chart("loss/q", STEP).bands[0].mean == [5, 4, 1]


def test_legend_reports_curve_truncated_by_short_seed():
    runs = [create_run([(10, 0), (end, 1)], "a", seed=end) for end in (50, 1000)]
    assert list_legends(*runs) == ["a, up to its shortest run (2 seeds)"]


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        (None, {"subgoals": "none"}, ["perfect 21x21, GATS + stable subgoals", "perfect 21x21, GATS, subgoals none"]),
        (None, {"agent": "dqn"}, ["perfect 21x21, GATS + stable subgoals", "perfect 21x21, DQN"]),
        ("b", {"depth": 3}, ["perfect 21x21, GATS + stable subgoals, depth 12", "b, depth 3"]),
        ("b", {"merge": False}, ["perfect 21x21, GATS + stable subgoals, merge on", "b, merge off"]),
    ],
)
def test_legend_names_setting_that_differs(name, settings, expected):
    assert list_legends(create_run([(10, 1)]), create_run([(10, 1)], name, **settings)) == expected


def test_merge_legends_covers_every_chart():
    first = Chart("", "", "", [compute_band("b", [create_constant_curve(1)] * 2, STEP)])
    second = Chart("", "", "", [compute_band(label, [create_constant_curve(1)] * 3, STEP) for label in "ab"])
    assert merge_legends([first, second]) == {"b": "b (2 to 3 seeds)", "a": "a (3 seeds)"}


def test_figure_has_short_names_without_control_characters(tmp_path):
    runs = [create_run([(10, 1)], name, seed=0) for name in ("a\u202eb\x00c", "x" * 5000, "ריצה 2")]
    save_figure([RunComparison(runs).build_chart("episode/return", STEP)], tmp_path / "figure.svg")
    text = (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert "<!-- abc -->" in text
    assert "ריצה 2" in text
    assert "x" * 64 not in text


def test_runs_that_differ_only_in_seed_share_one_band():
    (parent := start_run(create_manifest(size=7, seed=0))).run(120)
    (fork := fork_run(parent.run_directory, 100)).run(120)
    variants = {"seed": 1}, {"seed": 2}, {"seed": 0, "depth": 3}
    other_runs = [create_run([(60, 1), (120, 1)], size=7, **settings) for settings in variants]
    runs = [parent.run_directory, *other_runs, fork.run_directory]
    assert [band.legend for band in RunComparison(runs).build_chart("episode/return", STEP).bands] == [
        "perfect 7x7, GATS + stable subgoals, depth 12 (3 seeds)",
        "perfect 7x7, GATS + stable subgoals, depth 3",
        "perfect 7x7, GATS + stable subgoals, fork at 100, depth 12",
    ]


def test_figure_shows_name_as_plain_text(tmp_path):
    run = create_run([(10, 1)])
    run.set_name("_costs $5^$ <b>")
    save_figure([RunComparison([run]).build_chart("episode/return", STEP)], tmp_path / "figure.svg")
    assert "_costs $5^$ &lt;b&gt;" in (tmp_path / "figure.svg").read_text()
