"""Internal indices that see each cluster as its mean and its scatter."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Points, backend, follows_data, prepare
from fastcluster_kernels.indices import Centroids, Clusters
from fastcluster_kernels.inputs import check_resolution
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_device, to_host

from ..memory import check_room
from ..neighbourhoods.listed import BLOCK_SIZE
from ..validation import float_rows
from .labels import clusters_of

_EUCLIDEAN = Metric("euclidean")


class Scatter(NamedTuple):
    """The clusters' means, and each row's squared distance from its own."""

    clusters: Clusters
    centres: Array
    squares: Array

    @classmethod
    def of(cls, points: Points, clusters: Clusters) -> "Scatter":
        """Under cosine the means are directions, or zero."""
        k, d = len(clusters.sizes), points.n_features
        if k * d > BLOCK_SIZE:
            check_room(32 * k * d, "The clusters' means", "Use fewer clusters or features.")
        labels = to_device(clusters.labels) if points.backend == "gpu" else clusters.labels
        totals = points.totals(k)
        totals.add(points, labels, labels)
        centres = totals.means(np.zeros((k, d)), on_sphere=points.spherical).centres
        return cls(clusters, centres, to_host(points.squared_distances(centres, labels)))

    def average(self, values: Array) -> Array:
        """Of a value per row, in each cluster."""
        return np.asarray(np.bincount(self.clusters.labels, values) / self.clusters.sizes)

    def centroids(self) -> Centroids:
        return Centroids(self.centres, self.average(self.squares))

    def is_blurred(self) -> bool:
        """Whether some cluster lies so far out that rounding its mean costs the 12th digit of its radius."""
        radii = np.sqrt(self.average(self.squares))
        return bool(np.any((radii > 0) & (np.abs(self.centres).max(axis=1) > 1e3 * radii)))


def centred(X: Matrix, clusters: Clusters, sample_weight: ArrayLike | None = None) -> tuple[Points, Scatter]:
    """Euclidean points and their scatter. If the means need it, columns move to the origin where that is exact."""
    points = prepare(X, _EUCLIDEAN, sample_weight)
    check_resolution(points.extremes.greatest)
    scatter = Scatter.of(points, clusters)
    if hasattr(X, "tocsr") or not scatter.is_blurred():
        return points, scatter
    low, high = X.min(axis=0), X.max(axis=0)
    shift = low * (high - low <= np.minimum(abs(low), abs(high)))  # Sterbenz's lemma.
    points = prepare(X - shift, _EUCLIDEAN, sample_weight)
    return points, Scatter.of(points, clusters)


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
    X = float_rows(X)
    points, scatter = centred(X, clusters_of(labels, X.shape[0], proper=False), sample_weight)
    return float((scatter.squares if sample_weight is None else scatter.squares * points.weights).sum())


@follows_data
def calinski_harabasz_score(X: Matrix, labels: ArrayLike) -> float:
    """The variance between clusters over the variance within them (Caliński and Harabasz, 1974). Higher is better.

    If each cluster's rows are equal it is infinite, unless all rows are: then it is 1.
    """
    X = float_rows(X)
    clusters = clusters_of(labels, n := X.shape[0])
    scatter, sizes, k = centred(X, clusters)[1], clusters.sizes[:, None], len(clusters.sizes)
    offsets = scatter.centres - scatter.centres[sizes.argmax()]
    offsets -= (sizes * offsets).sum(axis=0) / n
    between, within = float((sizes * offsets**2).sum()), float(scatter.squares.sum())
    if not within:
        return math.inf if between else 1.0
    return float(between / within * (n - k) / (k - 1))


@follows_data
def davies_bouldin_score(X: Matrix, labels: ArrayLike) -> float:
    """The mean of each cluster's greatest likeness to another (Davies and Bouldin, 1979). Lower is better.

    The likeness of two clusters is the sum of their mean radii over the distance between their means, and is
    infinite if those coincide.
    """
    X = float_rows(X)
    points, scatter = centred(X, clusters_of(labels, X.shape[0]))
    radii, centres = scatter.average(np.sqrt(scatter.squares)), scatter.centres
    everyone, worst = np.arange(len(centres)), np.empty(len(centres))
    for span, gaps in blocks_of_distances(prepare(centres, _EUCLIDEAN, beside=points), everyone, centres, _EUCLIDEAN):
        gaps[np.arange(len(gaps)), everyone[span]] = np.inf
        if not gaps.all():
            return math.inf
        worst[span] = np.divide(radii[span, None] + radii, gaps, out=gaps).max(axis=1)
    return float(worst.mean())
