"""Copies a run's history into a fork."""

from engine.runs.atomic_io import open_atomic, read_complete_lines
from engine.runs.edit_log import EditLog
from engine.runs.run_directory import RunDirectory


def copy_history(source: RunDirectory, target: RunDirectory, step: int) -> None:
    """Copy the edits and the last checkpoint up to `step`, with its metrics. Replay reproduces the remaining steps."""
    target_log = EditLog(target.edits_path)
    for edit in EditLog(source.edits_path).edits:
        if edit.step <= step:
            target_log.append_edit(edit)
    if state := source.checkpoints.load_latest(max_step=step):
        with open_atomic(target.metrics_path) as file:
            file.write(read_complete_lines(source.metrics_path)[: state["metrics"]["length"]])
        target.checkpoints.save_state(state)
