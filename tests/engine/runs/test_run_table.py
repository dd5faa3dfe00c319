from dataclasses import replace
from math import inf

import pytest

from agents.catalogue import get_default_settings
from engine.runs.comparison import Band, Chart
from engine.runs.export import write_chart_csv
from engine.runs.metrics import CSV_HEADER
from engine.runs.run_directory import RunDirectory
from engine.runs.run_table import RunScanner, build_run_table
from engine.runs.statistics import estimate_interquartile_mean
from tests.maze_factories import create_manifest


@pytest.fixture
def entries():
    """Runs of depth 12, 2 and 4, whose final returns are 1, 0 and unknown."""
    runs = [
        RunDirectory.create_new(replace(create_manifest(size=5, depth=depth), name="Trial")) for depth in (12, 2, 4)
    ]
    for run, value in zip(runs, (1, 0), strict=False):
        run.metrics_path.write_text(f"{CSV_HEADER}10,1,0,episode/return,-9\n100,2,0,episode/return,{value}\n")
    return RunScanner().scan_runs(runs)


def list_depths(entries, *arguments):
    return [row["depth"].number for row in build_run_table(entries, get_default_settings, *arguments).rows]


def test_columns_are_the_differing_settings_and_the_results(entries):
    assert build_run_table(entries, get_default_settings).columns == [
        "Name",
        "depth",
        "Seed",
        "Steps",
        "Return",
        "Started",
    ]


def test_maze_settings_are_blank_for_a_gymnasium_run():
    runs = [RunDirectory.create_new(manifest) for manifest in (create_manifest(size=7), create_manifest("Taxi-v4"))]
    rows = build_run_table(RunScanner().scan_runs(runs), get_default_settings).rows
    assert [sorted(row.keys() & {"layout", "size"}) for row in rows] == [["layout", "size"], []]


def test_sorting_is_numeric_with_empty_cells_last(entries):
    assert list_depths(entries, "", "depth") == [2, 4, 12]
    assert list_depths(entries, "", "Return", True) == [12, 2, 4]


@pytest.mark.parametrize(
    ("query", "expected"),
    [("trial depth >= 4", [12, 4]), ("return>50%", [12]), ("merge=on depth!=2", [12, 4]), ("other", []), ("x=1", [])],
)
def test_filter_matches_names_settings_and_results(entries, query, expected):
    assert list_depths(entries, query) == expected


def test_interquartile_mean_ignores_outliers_and_keeps_censored_bounds():
    assert estimate_interquartile_mean([inf, 2, -50, 4]) == (3, (-50, inf))
    assert estimate_interquartile_mean([7]).interval is None


def test_chart_csv_keeps_a_formula_as_text(tmp_path):
    write_chart_csv([Chart("", "steps", "return", [Band("=1+1", 2, [5], [-1], [-2], [0])])], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()[1] == ",'=1+1,2,steps,return,5,-1,-2,0"
