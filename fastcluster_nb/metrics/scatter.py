"""Each cluster's mean and its scatter about it, from rows in memory or in parts."""

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array, Labels, Matrix
from fastcluster_kernels.dispatch import Dataset, Points
from fastcluster_kernels.indices import ClusterMeans, Clusters
from fastcluster_kernels.inputs import check_resolution
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import like, to_device, to_host
from fastcluster_kernels.points import Totals

from ..memory import BLOCK_SIZE, check_room
from ..parts import Parts, dataset


class Scatter(NamedTuple):
    """The clusters' means, their rows' mean squared distances from those, and the weighted sum of all the squares.

    `radii` are the mean distances, if they were asked for.
    """

    clusters: Clusters
    centres: Array
    variances: Array
    loss: float
    radii: Array

    @classmethod
    def of(cls, data: Dataset, clusters: Clusters, *, with_radii: bool = False) -> Scatter:
        """Under cosine the means are directions, or zero."""
        (labels, sizes), k, d = clusters, len(clusters.sizes), data.n_features
        if k * d > BLOCK_SIZE:
            check_room(32 * k * d, "The clusters' means", "Use fewer clusters or features.")
        totals = data.fold(partial(_totals, k, not isinstance(data, Points)), lambda a, b: a.merged(b), labels)
        centres = totals.means(np.zeros((k, d)), on_sphere=data.spherical).centres
        squares, loss, lengths = data.fold(partial(_sums, centres, with_radii), _added, labels)
        return cls(clusters, centres, squares / sizes, loss, lengths / sizes)

    def centroids(self) -> ClusterMeans:
        return ClusterMeans(self.centres, self.variances)

    def is_blurred(self) -> bool:
        """Whether some cluster lies so far out that rounding its mean costs the 12th digit of its radius."""
        radii = np.sqrt(self.variances)
        return bool(np.any((radii > 0) & (np.abs(self.centres).max(axis=1) > 1e3 * radii)))


def centred(
    X: Matrix | Parts, clusters: Clusters, sample_weight: ArrayLike | None = None, *, with_radii: bool = False
) -> tuple[Dataset, Scatter]:
    """Euclidean rows and their scatter. If the means need it, columns move to the origin where that is exact."""
    data = dataset(X, Metric("euclidean"), sample_weight)
    check_resolution(data.extremes.greatest)
    scatter = Scatter.of(data, clusters, with_radii=with_radii)
    if not scatter.is_blurred():
        return data, scatter
    means = scatter.centres[scatter.centres.any(axis=1)]  # Those of clusters with no weight are left at zero.
    if not _exact_shift(*_range(means)).any():  # The rows range wider still, and take longer to look at.
        return data, scatter
    shift = _exact_shift(*(X.mapped(_range).reduced(_widened) if isinstance(X, Parts) else _range(X)))
    if not shift.any():
        return data, scatter
    X = X.mapped(partial(_shifted, shift)) if isinstance(X, Parts) else _shifted(shift, X)
    data = dataset(X, Metric("euclidean"), sample_weight)
    return data, Scatter.of(data, clusters, with_radii=with_radii)


def _placed(points: Points, labels: Labels) -> Labels:
    return to_device(labels) if points.backend == "gpu" else np.require(labels, requirements=["C", "A", "W"])


def _totals(k: int, is_sent: bool, points: Points, labels: Labels) -> Totals:
    totals, labels = points.totals(k), _placed(points, labels)
    totals.add(points, labels, labels)
    return totals.portable() if is_sent else totals


def _sums(centres: Array, with_lengths: bool, points: Points, labels: Labels) -> tuple[Array, float, Array | float]:
    squares, k = to_host(points.squared_distances(centres, _placed(points, labels))), len(centres)
    loss = float((squares * points.weights if points.is_weighted else squares).sum())
    return np.bincount(labels, squares, k), loss, np.bincount(labels, np.sqrt(squares), k) if with_lengths else np.nan


def _added(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(operator.add, a, b, strict=True))


def _range(rows: Matrix) -> tuple[Array, Array]:
    """Sparse rows count as touching the origin, so that they are never shifted."""
    if hasattr(rows, "tocsr"):
        return np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    return to_host(rows.min(axis=0)), to_host(rows.max(axis=0))


def _exact_shift(low: Array, high: Array) -> Array:
    """What can be taken from columns in these ranges with no rounding, by Sterbenz's lemma; else 0."""
    return np.asarray(low * (high - low <= np.minimum(abs(low), abs(high))))


def _widened(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.minimum(a[0], b[0]), np.maximum(a[1], b[1])


def _shifted(shift: Array, rows: Matrix) -> Matrix:
    return rows - like(rows, shift)
