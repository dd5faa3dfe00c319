"""The read-only view of a run that the Python API returns."""

import csv
from pathlib import Path

from agents.keyword_arguments import PathArgument, parse_path
from engine.runs.learner import Json
lazy from agents.catalogue import build_learner
lazy from engine.runs.export import read_metrics_csv, write_tensorboard
lazy from engine.runs.results import compute_run_result
lazy from engine.runs.run_directory import RunDirectory
lazy from engine.runs.runner import Runner

METRIC_COLUMN_TYPES = {"step": int, "episode": int, "seconds": float, "name": str, "value": float}


class Run:
    """A run on disk. It holds no lock, so the run may be resumed, forked or opened in the window meanwhile."""

    def __init__(self, directory: Path, result: Json | None = None, trusted: bool = False) -> None:
        self._run = RunDirectory.open_existing(directory)
        self._result, self.is_trusted = result, trusted
        self.directory = self._run.path
        self.kind = self._run.manifest.kind
        self.settings = self._run.manifest.settings

    def __fspath__(self) -> str:
        return str(self.directory)

    def __repr__(self) -> str:
        return f"Run({str(self.directory)!r})"

    def __reduce__(self) -> tuple[object, ...]:
        # A file lock cannot be pickled.
        return Run, (self.directory, self._result, self.is_trusted)

    @property
    def result(self) -> Json:
        """The dictionary that `--json` prints. For a loaded run, the first access evaluates its last checkpoint."""
        if self._result is None:
            self._result = compute_run_result(Runner(self._run, build_learner(self._run.manifest, self.is_trusted)))
        return self._result

    def read_metrics_csv(self) -> str:
        return read_metrics_csv(self._run)

    def read_metrics(self) -> list[Json]:
        """Return one dictionary for each row of metrics.csv: `step`, `episode`, `seconds`, `name` and `value`."""
        rows = csv.DictReader(self.read_metrics_csv().splitlines())
        return [{column: convert(row[column]) for column, convert in METRIC_COLUMN_TYPES.items()} for row in rows]

    def write_tensorboard(self, output_directory: PathArgument) -> None:
        write_tensorboard(self._run, parse_path(output_directory))


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped training. `run` is saved and can be resumed."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run
