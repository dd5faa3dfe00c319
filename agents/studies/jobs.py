"""A study's job. It is sent as a small object and its output returns as an archive, so workers need no shared disk."""

import hashlib
import io
import json
import shutil
import tempfile
import zipfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agents.custom.shipping import AgentPackage
from agents.run_lifecycle import start_run
from agents.studies.versions import get_code_version
from engine.errors import TrainingError
from engine.runs.atomic_io import write_text_atomic
from engine.runs.learner import Json
from engine.runs.run_directory import Manifest

RESULTS_FILE_NAME = "results.json"


def compute_digest(*job_inputs: object, code_version: str) -> str:
    """Return a hash of `job_inputs` and `code_version`, which comes from `get_code_version`."""
    text = json.dumps([*job_inputs, code_version], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@dataclass
class FailedRunError(Exception):
    """A run raised an exception. It is seeded, so another attempt would raise the same."""

    message: str
    archive: bytes
    # The temporary directory that `archive` was made from.
    worker_directory: str

    def __reduce__(self) -> tuple[type, tuple[str, bytes, str]]:
        return FailedRunError, (self.message, self.archive, self.worker_directory)

    def __str__(self) -> str:
        return self.message

    __repr__ = __str__

    def store_run(self, path: Path) -> str:
        """Return `message`, naming `path`. An earlier run at `path` is kept, since the user may have resumed it."""
        if not path.exists():
            _unpack_archive(self.archive, path)
        if self.worker_directory in self.message:
            return self.message.replace(self.worker_directory, str(path))
        return f"{self.message} The run is kept in {path}."


class Job(ABC):
    @cached_property
    @abstractmethod
    def id(self) -> str:
        """Includes a `compute_digest` hash, so that a finished job is never run again and a changed one always is."""

    @abstractmethod
    def work(self, directory: Path) -> list[Json]:
        """Return the results. Files written to `directory`, which starts empty, are stored with them."""

    def is_done(self, directory: Path) -> bool:
        return (directory / self.id / RESULTS_FILE_NAME).exists()

    def load_results(self, directory: Path) -> list[Json] | None:
        return json.loads((directory / self.id / RESULTS_FILE_NAME).read_bytes()) if self.is_done(directory) else None

    def store_archive(self, archive: bytes, directory: Path) -> None:
        """Store the `archive` that `execute_job` returned."""
        _unpack_archive(archive, directory / self.id)


@dataclass(frozen=True)
class RunJob(Job):
    """A job that trains one run and stores its entire directory."""

    # The analysis aggregates the jobs that share this key.
    group_key: tuple[str, ...]
    manifest: Manifest
    # The steps at which the learner's result is computed; training ends at the last.
    evaluation_steps: tuple[int, ...]
    # The class of a user-supplied agent.
    agent_package: AgentPackage | None = None
    # If true, checkpoints are saved during training too, and a failure raises FailedRunError.
    keeps_failed_run: bool = False

    @cached_property
    def id(self) -> str:
        manifest, agent_digests = self.manifest, [self.agent_package.digest] if self.agent_package else []
        digest = compute_digest(
            manifest.settings,
            manifest.inputs,
            self.evaluation_steps,
            *agent_digests,
            code_version=get_code_version(manifest.kind),
        )
        return f"seed{manifest.settings['seed']}-{digest}"

    def work(self, directory: Path) -> list[Json]:
        if self.agent_package:
            self.agent_package.install_class(self.manifest)
        runner, results = start_run(self.manifest, directory), []
        try:
            for step in self.evaluation_steps:
                runner.run(step) if self.keeps_failed_run else runner.advance_to(step)
                results.append(runner.learner.compute_result() | {"seconds": runner.seconds})
            runner.run(target_step=self.evaluation_steps[-1])
        except TrainingError as error:
            if not self.keeps_failed_run:
                raise
            runner.run_directory.set_name(f"{self.manifest.name}, failed")
            raise FailedRunError(str(error), _pack_directory(directory), str(runner.run_directory.path)) from error
        finally:
            runner.run_directory.release_lock()
        return results


def execute_job(job: Job) -> bytes:
    with tempfile.TemporaryDirectory() as temporary_directory:
        (directory := Path(temporary_directory) / "run").mkdir()
        write_text_atomic(directory / RESULTS_FILE_NAME, json.dumps(job.work(directory)))
        return _pack_directory(directory)


def _pack_directory(directory: Path) -> bytes:
    return Path(shutil.make_archive(str(directory), "zip", directory)).read_bytes()


def _unpack_archive(archive: bytes, path: Path) -> None:
    """Create `path` atomically. It is staged outside its parent directory, which is scanned for runs."""
    with (
        tempfile.TemporaryDirectory(dir=path.parent.parent) as staging_directory,
        zipfile.ZipFile(io.BytesIO(archive)) as zip_file,
    ):
        zip_file.extractall(Path(staging_directory) / "run")
        (Path(staging_directory) / "run").rename(path)
