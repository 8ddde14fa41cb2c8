"""Internal indices that see each cluster as its mean and its scatter."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Dataset, Points, backend, follows_data, prepare
from fastcluster_kernels.inputs import is_lazy
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host

from ..memory import BLOCK_SIZE
from ..parts import Parts, rows_or_parts
from .labels import clusters_of
from .lazy import label_parts, lazy_clusters
from .scatter import Scatter, centred

_EUCLIDEAN = Metric("euclidean")


def blocks_of_distances(points: Points, rows: Array, centres: Array, metric: Metric) -> Iterator[tuple[slice, Array]]:
    """From some rows to every centre, in float64, a span of those rows at a time."""
    engine, others = backend("pairwise_distances", points), prepare(centres, metric, beside=points)
    step = max(16, BLOCK_SIZE // max(len(centres), points.n_features // 16))
    for first in range(0, len(rows), step):
        span = slice(first, first + step)
        yield span, to_host(engine.pairwise(points.take(rows[span]), others, metric))


@follows_data
def sse(X: Matrix, labels: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """The sum of squared distances from each row to the mean of its cluster, which k-means minimises.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    labels : array-like of shape (n,)
        Any number of clusters, from 1 to n.
    sample_weight : array-like of shape (n,), optional
    """
    return _scatter(X, labels, sample_weight, proper=False)[1].loss


@follows_data
def calinski_harabasz_score(X: Matrix, labels: ArrayLike) -> float:
    """The variance between clusters over the variance within them (Caliński and Harabasz, 1974). Higher is better.

    If each cluster's rows are equal it is infinite, unless all rows are: then it is 1.
    """
    scatter = _scatter(X, labels)[1]
    sizes = scatter.clusters.sizes[:, None]
    n, k = int(sizes.sum()), len(sizes)
    offsets = scatter.centres - scatter.centres[sizes.argmax()]
    offsets -= (sizes * offsets).sum(axis=0) / n
    between, within = float((sizes * offsets**2).sum()), scatter.loss
    if not within:
        return math.inf if between else 1.0
    return float(between / within * (n - k) / (k - 1))


@follows_data
def davies_bouldin_score(X: Matrix, labels: ArrayLike) -> float:
    """The mean of each cluster's greatest likeness to another (Davies and Bouldin, 1979). Lower is better.

    The likeness of two clusters is the sum of their mean radii over the distance between their means, and is
    infinite if those coincide.
    """
    data, (_, centres, _, _, radii) = _scatter(X, labels, with_radii=True)
    means = prepare(centres, _EUCLIDEAN, beside=data if isinstance(data, Points) else None)
    everyone, worst = np.arange(len(centres)), np.empty(len(centres))
    for span, gaps in blocks_of_distances(means, everyone, centres, _EUCLIDEAN):
        gaps[np.arange(len(gaps)), everyone[span]] = np.inf
        if not gaps.all():
            return math.inf
        worst[span] = np.divide(radii[span, None] + radii, gaps, out=gaps).max(axis=1)
    return float(worst.mean())


def _scatter(
    X: Matrix, labels: Any, sample_weight: ArrayLike | None = None, *, proper: bool = True, with_radii: bool = False
) -> tuple[Dataset, Scatter]:
    rows = rows_or_parts(X)
    if is_lazy(labels) and not isinstance(rows, Parts):
        rows = _beside(label_parts(labels, "labels"), rows)
    if is_lazy(labels) and not rows.is_local:
        clusters = lazy_clusters(rows, labels, proper=proper)
    else:
        clusters = clusters_of(labels, rows.shape[0], proper=proper)
    return centred(rows, clusters, sample_weight, with_radii=with_radii)


def _beside(labels: Parts, X: Matrix) -> Parts:
    """Rows in memory go to where the labels are."""
    labels.check_length(X.shape[0])
    rows = labels.given([X[first : first + size] for first, size in zip(labels.starts, labels.sizes, strict=True)])
    rows.example = X[:1]
    return rows
