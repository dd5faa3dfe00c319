"""The results of the ARC studies, from a study directory or bundled. Reading them imports no heavy library."""

import json
from dataclasses import asdict, dataclass, field
from importlib import resources
from pathlib import Path
from typing import NamedTuple, Self

from agents.studies.arc.result_rows import ResultRow, parse_rows_from_csv
from agents.studies.report import StudyReport, translate_result_errors
from engine.arc.cli_choices import PriorName
from engine.arc.library import list_tasks
from engine.arc.tasks import Task, parse_task
from engine.data_directory import get_data_directory
from engine.key_map import KeyMap

ROWS_FILE_NAME, CLUSTERS_FILE_NAME, TASKS_FILE_NAME = "arc.csv", "arc-clusters.json", "arc-tasks.json"
PRIORS_FILE_NAME = "arc-priors.json"
# The results of the large action set. Those of another set are in a subdirectory, such as `arc.cells`.
BUNDLED_DIRECTORY = Path(str(resources.files("assets") / "results"))
# With fewer tasks there is only one cluster count to choose from.
MIN_CLUSTERING_TASKS = 4
# For the caption of every report that compares seeds with cells.
DETERMINISTIC_SEARCH_NOTE = (
    "The search for units is deterministic, so seeds differ only in the networks, and high agreement is to be expected."
)

_EMBEDDING_KEYS = KeyMap(
    task_ids="tasks",
    cluster_labels="clusters",
    neighbor_indices="neighbours",
    representative_indices="typical",
    cluster_descriptions="traits",
)
_CLUSTERING_KEYS = KeyMap(embeddings="maps", validation_reports="checks")


@dataclass(frozen=True)
class TaskEmbedding:
    """Clusters and a 2D projection of one kind of feature vector. A task index refers to `task_ids`."""

    title: str
    task_ids: list[str]
    points: list[list[float]]
    # Cluster 0 is the largest.
    cluster_labels: list[int]
    # The silhouette score for each cluster count, starting at 2.
    silhouettes: list[float]
    # Sorted by distance between feature vectors, not between `points`.
    neighbor_indices: list[list[int]]
    # For each cluster, the tasks nearest its center.
    representative_indices: list[list[int]]
    # For each cluster, the named axes on which it most exceeds the mean.
    cluster_descriptions: list[str]


@dataclass(frozen=True)
class ClusteringResults:
    # By the `agent` of the result rows.
    embeddings: dict[str, TaskEmbedding] = field(default_factory=dict)
    # By title.
    validation_reports: dict[str, StudyReport] = field(default_factory=dict)
    # In the format of the result rows.
    budget: str = ""
    action_set: str = "large"

    def to_json(self) -> str:
        fields = _CLUSTERING_KEYS.to_stored(asdict(self))
        fields["maps"] = {agent: _EMBEDDING_KEYS.to_stored(embedding) for agent, embedding in fields["maps"].items()}
        return json.dumps(fields, separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = json.loads(text)
        embeddings = {
            agent: TaskEmbedding(**_EMBEDDING_KEYS.from_stored(stored)) for agent, stored in fields["maps"].items()
        }
        reports = {title: StudyReport.from_dict(stored) for title, stored in fields["checks"].items()}
        return cls(embeddings, reports, fields["budget"], fields.get("action_set", "large"))


class PriorProfile(NamedTuple):
    # Whether the task is solved without any prior. If so, both lists are empty.
    is_prior_free: bool
    # Those without which no run solved the task, and those that solved it alone.
    necessary_priors: list[PriorName]
    sufficient_priors: list[PriorName]


@dataclass(frozen=True)
class PriorResults:
    # By task id, for DreamerV3 with seed 0.
    profiles: dict[str, PriorProfile] = field(default_factory=dict)
    # By title.
    reports: dict[str, StudyReport] = field(default_factory=dict)
    # In the format of the result rows.
    budget: str = ""
    action_set: str = "cells"

    def to_json(self) -> str:
        profiles = {task_id: profile._asdict() for task_id, profile in self.profiles.items()}
        return json.dumps(asdict(self) | {"profiles": profiles}, separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = json.loads(text)
        profiles = {task_id: PriorProfile(**stored) for task_id, stored in fields["profiles"].items()}
        reports = {title: StudyReport.from_dict(stored) for title, stored in fields["reports"].items()}
        return cls(profiles, reports, fields["budget"], fields["action_set"])


@dataclass(frozen=True, eq=False)
class ArcStudyResults:
    tasks: dict[str, Task]
    rows: list[ResultRow]
    clustering: ClusteringResults
    priors: PriorResults

    @classmethod
    def from_directory(cls, directory: Path | None = None) -> Self:
        """Read a study's `directory`, or the default bundled study if it is None."""
        source = directory or find_bundled_studies()[0]
        row_data, cluster_data, prior_data, task_data = (
            file.read_bytes() if (file := source / name).is_file() else b""
            for name in (ROWS_FILE_NAME, CLUSTERS_FILE_NAME, PRIORS_FILE_NAME, TASKS_FILE_NAME)
        )
        with translate_result_errors(source):
            tasks = (
                [parse_task(*task_item) for task_item in json.loads(task_data).items()] if task_data else list_tasks()
            )
            clustering = ClusteringResults.from_json(cluster_data) if cluster_data else ClusteringResults()
            priors = PriorResults.from_json(prior_data) if prior_data else PriorResults()
            rows = parse_rows_from_csv(row_data.decode("utf-8-sig"))
            return cls({task.id: task for task in tasks}, rows, clustering, priors)


def find_bundled_studies() -> list[Path]:
    """Return the directories of the bundled results. The first is the default."""
    return [*sorted(BUNDLED_DIRECTORY.glob("arc.*/")), BUNDLED_DIRECTORY]


def find_user_studies() -> list[Path]:
    """Return the study directories in the data directory that have results, most recent first."""
    files = sorted(
        (get_data_directory() / "studies").glob(f"*/{ROWS_FILE_NAME}"), key=lambda file: -file.stat().st_mtime
    )
    return [file.parent for file in files]
