"""A run's metrics for other programs."""

import struct
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path

lazy from tensorboardX.proto.event_pb2 import Event
lazy from tensorboardX.proto.summary_pb2 import Summary
lazy from tensorboardX.record_writer import masked_crc32c

from engine.errors import InputError
from engine.runs.atomic_io import open_atomic, read_complete_lines, write_text_atomic
from engine.runs.comparison import Chart
from engine.runs.metrics import CSV_HEADER, read_curves
from engine.runs.run_directory import RunDirectory
lazy from engine.tables.output.export import write_lines


def read_metrics_csv(run: RunDirectory) -> str:
    return read_complete_lines(run.metrics_path).decode() or CSV_HEADER


def write_csv(run: RunDirectory, path: Path) -> None:
    if path.resolve().parent == run.path.resolve():
        raise InputError(f"{path} is inside the run. Export to another directory.")
    write_text_atomic(path, read_metrics_csv(run))


def write_chart_csv(charts: list[Chart], path: Path) -> None:
    """Write every plotted point, with its band. A label is escaped so that a spreadsheet shows it as text."""
    header = "chart", "curve", "seed_count", "x_label", "y_label", "x", "mean", "low", "high"
    rows = (
        (chart.title, band.label, band.count, chart.x_label, chart.y_label, *point)
        for chart in charts
        for band in chart.bands
        for point in zip(band.x, band.mean, band.low, band.high, strict=True)
    )
    write_lines([header, *rows], path)


def write_tensorboard(run: RunDirectory, output_directory: Path) -> None:
    """Write one event file, with training seconds as its relative time.

    tensorboardX's own writer uses a thread, and blocks forever if a full disk terminates that thread.
    """

    def encode_record(event: Event) -> bytes:
        data = event.SerializeToString()
        return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in (struct.pack("<Q", len(data)), data))

    started_at = datetime.fromisoformat(run.manifest.created).timestamp()
    output_directory.mkdir(parents=True, exist_ok=True)
    with open_atomic(output_directory / f"events.out.tfevents.{started_at:.3f}.lookahead") as file:
        file.write(encode_record(Event(wall_time=started_at, file_version="brain.Event:2")))
        for name, curve in read_curves(run.metrics_path).items():
            for step, _, seconds, value in curve.get_points().tolist():
                summary = Summary(value=[Summary.Value(tag=name, simple_value=value)])
                file.write(encode_record(Event(wall_time=started_at + seconds, step=int(step), summary=summary)))


def export_runs(
    runs: list[RunDirectory], output_directory: Path, write: Callable[[RunDirectory, Path], None], suffix: str
) -> None:
    """Export each run into `output_directory` under its own directory's name. No existing file is overwritten."""
    for run in runs:
        names = (run.path.name + (f"-{repeat}" if repeat > 1 else "") + suffix for repeat in count(1))
        write(run, next(output_directory / name for name in names if not (output_directory / name).exists()))
