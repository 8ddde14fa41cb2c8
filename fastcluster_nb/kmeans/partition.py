"""The result of k-means, and the measures of it that both algorithms use."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.dispatch import Points, as_centres
from fastcluster_kernels.placement import like, to_host


class Partition(NamedTuple):
    """Centres in the input's type, each row's nearest, and the weighted sum of the rows' losses."""

    centres: Array
    labels: Labels
    inertia: float


def improves(new: Partition, old: Partition) -> bool:
    """Whether `new` has less inertia, and is more than `old` with its clusters renumbered."""
    if new.inertia >= old.inertia:
        return False
    renumbered = like(new.labels, np.zeros(len(new.centres), np.int32))
    renumbered[new.labels] = old.labels
    return not np.array_equal(renumbered[new.labels], old.labels)


def n_in_use(labels: Labels, k: int) -> int:
    """How many of k labels occur. A thin sample usually shows them all."""
    if np.count_nonzero(np.bincount(labels[:: len(labels) // (256 * k) + 1])) == k:
        return k
    return int(np.count_nonzero(np.bincount(labels)))


def warn_if_fewer(labels: Labels, k: int) -> None:
    """Tell the caller of `fit` if some of its k labels are not in use."""
    if (found := n_in_use(labels, k)) < k:
        warnings.warn(
            f"Number of distinct clusters ({found}) found smaller than n_clusters ({k}). "
            "Possibly due to duplicate points in X.",
            ConvergenceWarning,
            stacklevel=4,
        )


def rounded(points: Points, centres: Array) -> tuple[Array, Array]:
    """The centres in the input's type, and those same values as the kernels take them."""
    stored = centres.astype(points.dtype)
    return stored, as_centres(stored, points) if points.spherical else stored.astype(np.float64)


def inertia(points: Points, centres: Array, labels: Labels) -> float:
    """The weighted sum of squared distances, or under cosine of cosine distances."""
    return as_inertia(points, points.weighted_sum(points.squared_distances(centres, labels)))


def as_inertia(points: Points, squares: float) -> float:
    """From the weighted sum of squared distances."""
    return squares / 2 if points.spherical else squares


def outcasts(points: Points, centres: Array, labels: Labels, counts: Array) -> tuple[Array, Array]:
    """Pair empty clusters with the rows farthest from their centres: (rows, clusters).

    A row is passed over if it has no weight, lies on its centre or is the last of its cluster.
    """
    empty, left = np.flatnonzero(counts == 0), counts.copy()
    squared = np.where(points.eligibility > 0, to_host(points.squared_distances(centres, labels)), 0)
    labels = to_host(labels)
    enough = min(len(counts), len(points))  # Each cluster passes over one row at most.
    far = np.flatnonzero((squared >= np.partition(squared, -enough)[-enough]) & (squared > 0))
    chosen: list[int] = []
    for row in far[np.argsort(-squared[far], kind="stable")[:enough]]:
        if left[labels[row]] > 1 and len(chosen) < len(empty):
            left[labels[row]] -= 1
            chosen.append(row)
    return np.array(chosen, np.intp), empty[: len(chosen)]
