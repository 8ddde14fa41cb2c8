"""Silhouettes (Rousseeuw, 1987): how much nearer each row is to its own cluster than to the next."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Points, at_most_threads, follows_data, prepare
from fastcluster_kernels.indices import Clusters, MeanDistances, mean_distances, means_of_stored, sparse_mean_distances
from fastcluster_kernels.metrics import Metric

from ..memory import BLOCK_SIZE
from ..neighbourhoods import Measure, MetricName
from ..parts import Parts
from ..validation import Seed, check_integer, check_jobs
from .centroids import blocks_of_distances
from .distances import measured, rows_of_distances
from .labels import clusters_of
from .scatter import Scatter, centred


@follows_data
def silhouette_samples(X: Matrix, labels: ArrayLike, *, metric: MetricName = "euclidean", **kwds: Any) -> Array:
    """Each row's silhouette, from −1 to 1. Higher is better, and a row that is alone in its cluster scores 0.

    It is (b − a) / max(a, b), where a is the row's mean distance to the others of its cluster, and b the least of
    its mean distances to the other clusters.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d), or (n, n) if precomputed
    labels : array-like of shape (n,)
        From 2 to n − 1 clusters.
    metric : str or callable, default="euclidean"
        One of the engine's or of SciPy's `cdist`, "precomputed", or a function of two rows.
    **kwds
        The metric's parameters, and `n_jobs`.

    Returns
    -------
    ndarray of shape (n,)
        float32 if X is, else float64.
    """
    X, measure = measured(X, metric, kwds)
    return _silhouettes(X, labels, measure, np.arange(X.shape[0]), kwds.get("n_jobs")).astype(X.dtype, copy=False)


@follows_data
def silhouette_score(
    X: Matrix,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    **kwds: Any,
) -> float:
    """The mean of `silhouette_samples`, which describes the other parameters.

    Parameters
    ----------
    sample_size : int, optional
        Average over this many random rows. Each is still measured against all rows, so no cluster goes unseen and
        the estimate has no bias.
    random_state : int, RandomState or None
        Draws the sample.
    """
    check_integer("sample_size", sample_size, 1, also=[None])
    X, measure = (X, measured(X.example, metric, kwds)[1]) if isinstance(X, Parts) else measured(X, metric, kwds)
    n = X.shape[0]
    rows = (
        np.arange(n) if sample_size is None else np.sort(check_random_state(random_state).permutation(n)[:sample_size])
    )
    return float(_silhouettes(X, labels, measure, rows, kwds.get("n_jobs")).mean())


def _silhouettes(X: Matrix, labels: ArrayLike, measure: Measure, rows: Array, n_jobs: int | None) -> Array:
    check_jobs(n_jobs)
    clusters = clusters_of(labels, X.shape[0])
    with at_most_threads(n_jobs):
        a, b = (_means_over_parts if isinstance(X, Parts) else _mean_distances)(X, measure, clusters, rows)
    greater = np.maximum(a, b)
    is_defined = (clusters.sizes[clusters.labels[rows]] > 1) & (greater > 0)
    return np.asarray(np.divide(b - a, greater, out=np.zeros(len(rows)), where=is_defined))


def _means_over_parts(X: Parts, measure: Measure, clusters: Clusters, rows: Array) -> MeanDistances:
    """Only the sampled rows are held. A part gives their sums of distances to its share of each cluster."""
    (labels, sizes), places = clusters, np.arange(len(rows))
    sums = X.mapped(partial(_sums, X.take(rows), measure, len(sizes)), X.beside(labels)).reduced(np.add)
    own = sums[places, labels[rows]] / np.maximum(sizes[labels[rows]] - 1, 1)
    sums[places, labels[rows]] = np.inf
    return MeanDistances(own, (sums / sizes).min(axis=1))


def _sums(sample: Array, measure: Measure, k: int, part: Array, labels: Array) -> Array:
    """With the sample as one cluster and some rows as a second, those rows are its nearest other cluster."""
    sums = np.zeros((len(sample), k))
    for cluster in np.flatnonzero(counts := np.bincount(labels)):
        sizes, both = np.array([len(sample), counts[cluster]]), np.concatenate([sample, part[labels == cluster]])
        pair = Clusters(np.repeat(np.arange(2, dtype=np.int32), sizes), sizes)
        sums[:, cluster] = _mean_distances(both, measure, pair, np.arange(len(sample))).other * counts[cluster]
    return sums


def _mean_distances(X: Matrix, measure: Measure, clusters: Clusters, rows: Array) -> MeanDistances:
    metric = measure.engine_metric()
    means_fit = not issparse(X) or len(clusters.sizes) * X.shape[1] <= max(X.nnz, 4 * BLOCK_SIZE)
    if metric and metric.name == "cosine" and means_fit:
        points = prepare(X, metric)
        return _from_means(points, metric, Scatter.of(points, clusters), rows)
    if metric and metric.name == "sqeuclidean" and means_fit:
        data, scatter = centred(X, clusters)
        if isinstance(data, Points) and not scatter.is_blurred():
            return _from_means(data, metric, scatter, rows)
    if metric and not issparse(X):
        points = prepare(X, metric)
        return mean_distances(points, metric, clusters, Scatter.of(points, clusters).centroids(), rows)
    if metric and metric.name in ("euclidean", "manhattan"):
        return sparse_mean_distances(X, metric, clusters, rows)
    if measure.is_precomputed and not issparse(X):
        return means_of_stored(np.ascontiguousarray(X), rows, clusters, rows)
    blocks = rows_of_distances(X, measure, rows)
    parts = [means_of_stored(block, np.arange(len(some)), clusters, some) for some, block in blocks]
    return MeanDistances(*np.concatenate(parts, axis=1))


def _from_means(points: Points, metric: Metric, scatter: Scatter, rows: Array) -> MeanDistances:
    """Under these two metrics, the mean distance to a cluster follows from the distance D to its mean.

    If its own rows are at s from that on average, it is s + D for squared distances, and s + (1 − s) D for cosine.
    """
    (labels, sizes), spreads = scatter.clusters, scatter.variances
    if points.spherical:
        spreads = np.where(scatter.centres.any(axis=1), spreads / 2, 1)
    own, other, owners = np.empty(len(rows)), np.empty(len(rows)), labels[rows]
    for span, means in blocks_of_distances(points, rows, scatter.centres, metric):
        if points.spherical:
            means *= 1 - spreads
        means += spreads
        places = np.arange(len(means)), owners[span]
        own[span], means[places] = means[places], np.inf
        other[span] = means.min(axis=1)
    own *= sizes[owners] / np.maximum(sizes[owners] - 1, 1)
    if points.spherical:  # Parallel rows are at exactly 0, and a zero row is at 1 from all but itself.
        own[own < 1e-30], other[other < 1e-30], own[points.eligibility[rows] == 0] = 0, 0, 1
    return MeanDistances(own, other)
