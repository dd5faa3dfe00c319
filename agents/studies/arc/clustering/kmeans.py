"""Clusters feature vectors as the paper proposes: k-means, with the number of clusters that has the best silhouette."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances, silhouette_score

from agents.studies.arc.results import TaskEmbedding

MAX_CLUSTERS = 20
NEIGHBOR_COUNT, REPRESENTATIVE_TASK_COUNT = 6, 6
KMEANS_INIT_COUNT = 10


class ClusterAssignment(NamedTuple):
    labels: np.ndarray
    silhouette_scores: list[float]

    @property
    def cluster_count(self) -> int:
        return int(self.labels.max()) + 1


def count_distinct_vectors(vectors: np.ndarray) -> int:
    return len(np.unique(vectors.round(6), axis=0))


def fit_kmeans(vectors: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return the cluster labels. Cluster 0 is the largest."""
    labels = KMeans(cluster_count, n_init=KMEANS_INIT_COUNT, random_state=0).fit_predict(vectors)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def find_best_clustering(vectors: np.ndarray) -> ClusterAssignment:
    """`vectors` must have at least `MIN_CLUSTERING_TASKS` distinct rows."""
    distances = pairwise_distances(vectors)
    candidates = [
        fit_kmeans(vectors, cluster_count)
        for cluster_count in range(2, min(MAX_CLUSTERS, count_distinct_vectors(vectors) - 1) + 1)
    ]
    silhouettes = [float(silhouette_score(distances, labels, metric="precomputed")) for labels in candidates]
    return ClusterAssignment(candidates[int(np.argmax(silhouettes))], silhouettes)


def find_nearest_neighbors(vectors: np.ndarray, neighbor_count: int) -> np.ndarray:
    distances = pairwise_distances(vectors)
    np.fill_diagonal(distances, np.inf)
    return distances.argsort(1, kind="stable")[:, : min(neighbor_count, len(vectors) - 1)]


def build_task_embedding(title: str, task_ids: list[str], vectors: np.ndarray, axis_names: list[str]) -> TaskEmbedding:
    """`axis_names` names the leading axes of `vectors`. An empty name excludes that axis from descriptions."""
    clustering, representatives, descriptions = find_best_clustering(vectors), [], []
    for label in range(clustering.cluster_count):
        members = np.flatnonzero(clustering.labels == label)
        center = vectors[members].mean(0)
        representatives.append(
            members[np.linalg.norm(vectors[members] - center, axis=1).argsort()[:REPRESENTATIVE_TASK_COUNT]].tolist()
        )
        ranked_axes = np.argsort((vectors.mean(0) - center)[: len(axis_names)])
        names = [axis_names[axis] for axis in ranked_axes if axis_names[axis]][:2]
        # "a canvas" adds nothing to "a canvas by symmetry".
        descriptions.append(", ".join(n for n in names if not any(other.startswith(f"{n} ") for other in names)))
    points = (
        TSNE(perplexity=min(30, len(task_ids) / 4), random_state=0, max_iter=500).fit_transform(vectors).astype(float)
    )
    points = ((points - points.min(0)) / np.ptp(points, axis=0).clip(1e-9)).round(3)
    silhouettes = [round(value, 3) for value in clustering.silhouette_scores]
    neighbors = find_nearest_neighbors(vectors, NEIGHBOR_COUNT).tolist()
    return TaskEmbedding(
        title,
        task_ids,
        points.tolist(),
        clustering.labels.tolist(),
        silhouettes,
        neighbors,
        representatives,
        descriptions,
    )
