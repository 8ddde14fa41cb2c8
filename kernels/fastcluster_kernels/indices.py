"""Dispatch for the kernels of the validity indices."""

from importlib import import_module
from typing import Any, cast

from . import inputs
from .arrays import Array, Matrix
from .clusters import ClusterMeans, Clusters, MeanDistances
from .cpu.indices import expected_surprises, means_of_stored, sparse_means
from .dispatch import Points, backend, check_measurable, prepare
from .metrics import Metric

__all__ = [
    "ClusterMeans",
    "Clusters",
    "MeanDistances",
    "expected_surprises",
    "mean_distances",
    "means_of_stored",
    "sparse_mean_distances",
]


def mean_distances(
    points: Points, metric: Metric, clusters: Clusters, centroids: ClusterMeans, queries: Array
) -> MeanDistances:
    """From some of the dense rows to whole clusters, under any metric but cosine."""
    check_measurable(points, metric)
    engine = import_module(".indices", backend("mean_distances", points).__name__)
    found: MeanDistances = engine.mean_distances(points, metric, clusters, centroids, queries)
    return found


def sparse_mean_distances(X: Matrix, metric: Metric, clusters: Clusters, queries: Array) -> MeanDistances:
    """The same for sparse rows, which stay on the CPU, under the Euclidean or the Manhattan metric."""
    points = prepare(X, Metric("euclidean"))
    inputs.check_resolution(points.extremes.greatest)
    return sparse_means(cast(Any, points), metric, clusters, queries)
