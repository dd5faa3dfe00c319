"""Child processes for kill, memory-limit and full-disk tests. They fork from a server that has imported torch."""

import ctypes
import io
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import psutil

from agents.run_lifecycle import resume_run
from engine.runs import runner as runner_module
from engine.runs.edit_log import EditLog
from engine.runs.run_directory import RunDirectory
from main import main

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
READ_ONLY, REMOUNT = 1, 32

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(
    [__name__, "pytest", *(f"agents.{name}.learner" for name in ("gats", "mapo", "dreamer"))]
)


def _set_environment(environment):
    os.environ.update(environment)


def run_in_child(function, *arguments):
    # The fork server has the environment, and so the data directory, of the first test that used it.
    with ProcessPoolExecutor(1, context, _set_environment, (dict(os.environ),)) as pool:
        return pool.submit(function, *arguments).result()


def run_command(*arguments):
    """Return the exit status of `lookahead`, and its standard output or, on failure, its standard error."""
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        status = main([*map(str, arguments)])
    return status, (stderr if status else stdout).getvalue()


class MemoryDisk:
    """A tmpfs in a private mount namespace. Unlike permission bits, its limits also apply to root."""

    def __init__(self, path):
        self.path, self._libc = path, ctypes.CDLL(None, use_errno=True)
        id_maps = {"setgroups": "deny", "uid_map": f"0 {os.getuid()} 1", "gid_map": f"0 {os.getgid()} 1"}
        self._raise_on_error(self._libc.unshare(CLONE_NEWNS | CLONE_NEWUSER))
        for name, text in id_maps.items():
            Path("/proc/self", name).write_text(text)
        path.mkdir()
        self.remount_disk(flags=0)

    def remount_disk(self, free_bytes=10**8, flags=REMOUNT):
        usage = os.statvfs(self.path)
        used_bytes = (usage.f_blocks - usage.f_bfree) * usage.f_frsize if flags else 0
        self._raise_on_error(
            self._libc.mount(b"tmpfs", bytes(self.path), b"tmpfs", flags, f"size={used_bytes + free_bytes}".encode())
        )

    def _raise_on_error(self, status):
        if status:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def train_with_edits(path, budget, edits, shared_progress=None):
    """Resume a run to `budget`, submit each missing edit once it is due, and keep `shared_progress` up to date.

    `edits` maps a step to an edit, or to a function that creates one from the learner.
    """
    runner = resume_run(RunDirectory.open_existing(path), trusted=True)
    logged_edits = EditLog(runner.run_directory.edits_path).edits
    pending_steps = sorted(edits)[sum(edit.step >= min(edits, default=0) for edit in logged_edits) :]
    edit_futures = []

    def on_step():
        while pending_steps and pending_steps[0] <= runner.learner.step_count:
            edit = edits[pending_steps.pop(0)]
            edit_futures.append(runner.submit_edit(edit(runner.learner) if callable(edit) else edit))
        if shared_progress:
            last_edit_step = max((future.result().step for future in edit_futures if future.done()), default=0)
            shared_progress[:] = runner.learner.step_count, runner.seconds, last_edit_step
        return False

    runner.run(budget, should_stop=on_step)
    if shared_progress:
        shared_progress[0] = runner.learner.step_count
    return runner


def _train_until_killed(path, budget, edits, shared_progress, checkpoint_seconds):
    runner_module.CHECKPOINT_SECONDS = checkpoint_seconds
    train_with_edits(path, budget, edits, shared_progress)
    multiprocessing.parent_process().join()


class KillProgress(NamedTuple):
    """The progress of a run when it was killed."""

    step_count: float
    seconds: float
    # The step of the last edit that the runner had confirmed.
    last_edit_step: float


def train_and_kill(path, budget, edits, after_step, delay, checkpoint_seconds=runner_module.CHECKPOINT_SECONDS):
    """Train a run in a child process, and send it SIGKILL `delay` CPU seconds after it reaches `after_step`."""
    shared_progress = context.RawArray("d", [-1, 0, 0])
    process = context.Process(
        target=_train_until_killed, args=(path, budget, edits, shared_progress, checkpoint_seconds)
    )
    process.start()
    try:
        while shared_progress[0] < after_step:
            assert process.is_alive()
            time.sleep(0.002)
        get_cpu_times = psutil.Process(process.pid).cpu_times
        deadline = get_cpu_times().user + delay
        # A process that has reached `budget` sleeps.
        while get_cpu_times().user < deadline and shared_progress[0] < budget:
            assert process.is_alive()
            time.sleep(0.005)
        assert process.is_alive()
    finally:
        process.kill()
        process.join()
    return KillProgress(*shared_progress)
