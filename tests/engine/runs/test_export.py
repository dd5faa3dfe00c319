"""Export of a run's metrics."""

import csv
from datetime import datetime

import pytest
from tensorboardX import SummaryWriter

from engine.errors import InputError
from engine.runs.export import export_runs, write_csv, write_tensorboard
from engine.runs.metrics import read_curves
from engine.runs.runner import Runner
from tests.engine.runs.counting_learner import (
    CountingLearner,
)


def test_write_tensorboard_matches_tensorboardx(run, tmp_path):
    Runner(run, CountingLearner()).run(3)
    write_tensorboard(run, tmp_path / "actual")
    started = datetime.fromisoformat(run.manifest.created).timestamp()
    with SummaryWriter(str(tmp_path / "expected")) as writer:
        for step, _, seconds, value in read_curves(run.metrics_path)["total"].get_points().tolist():
            writer.add_scalar("total", value, int(step), started + seconds)
    actual, expected = (next((tmp_path / name).glob("*tfevents*")).read_bytes() for name in ("actual", "expected"))
    # The first record, of 40 bytes, holds the time of writing.
    assert actual[40:] == expected[40:] != b""


def test_write_tensorboard_creates_directory_and_uses_metric_names(run, tmp_path):
    Runner(run, CountingLearner()).run(3)
    write_tensorboard(run, output_directory := tmp_path / "a" / "b")
    assert b"total" in next(output_directory.iterdir()).read_bytes()


def test_export_runs_writes_every_row_and_overwrites_no_file(run, tmp_path):
    Runner(run, CountingLearner()).run(3)
    (output_directory := tmp_path / "export").mkdir()
    export_runs([run, run], output_directory, write_csv, ".csv")
    tables = [csv.DictReader(path.read_text().splitlines()) for path in output_directory.iterdir()]
    assert [[row["value"] for row in table] for table in tables] == [["1", "2", "3"]] * 2


def test_write_csv_rejects_path_inside_run(run):
    with pytest.raises(InputError, match="inside the run"):
        write_csv(run, run.metrics_path)
