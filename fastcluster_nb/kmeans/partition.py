"""The result of k-means, and the measures of it that both algorithms use."""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.dispatch import Dataset, Points, as_centres
from fastcluster_kernels.placement import like, to_host

from ..warning import warn


class Partition(NamedTuple):
    """Centres in the input's type, each row's nearest, and the weighted sum of the rows' losses."""

    centres: Array
    labels: Labels
    inertia: float


class _Far(NamedTuple):
    """Rows, their clusters and their squared distances, farthest first."""

    rows: Array
    labels: Array
    squared: Array


def improves(data: Dataset, new: Partition, old: Partition) -> bool:
    """Whether `new` has less inertia, and is more than `old` with its clusters renumbered."""
    if new.inertia >= old.inertia:
        return False
    return data.fold(partial(_renumbering, len(new.centres)), _same_renumbering, new.labels, old.labels) is None


def _renumbering(k: int, points: Points, new: Labels, old: Labels) -> Array | None:
    """The old number of each new cluster, or -1 for an empty one. None if one has rows of several."""
    renumbered = like(new, np.full(k, -1, np.int32))
    renumbered[new] = old
    return to_host(renumbered) if np.array_equal(renumbered[new], old) else None


def _same_renumbering(a: Array | None, b: Array | None) -> Array | None:
    return None if a is None or b is None or ((a != b) & (a >= 0) & (b >= 0)).any() else np.maximum(a, b)


def in_use(labels: Labels, k: int) -> Array:
    """Which of k labels occur. A thin sample usually shows them all."""
    found = to_host(np.bincount(labels[:: len(labels) // (256 * k) + 1], minlength=k)) > 0
    return np.asarray(found if found.all() else to_host(np.bincount(labels, minlength=k)) > 0)


def warn_if_fewer(is_in_use: Array) -> None:
    """Tell the caller of `fit` if some of its clusters are not in use."""
    if not is_in_use.all():
        warn(
            f"Number of distinct clusters ({is_in_use.sum()}) found smaller than n_clusters ({len(is_in_use)}). "
            "Possibly due to duplicate points in X.",
            ConvergenceWarning,
        )


def rounded(data: Dataset, centres: Array) -> tuple[Array, Array]:
    """The centres in the input's type, and those same values as the kernels take them."""
    stored = centres.astype(data.dtype)
    return stored, as_centres(stored, data) if data.spherical else stored.astype(np.float64)


def inertia(data: Dataset, centres: Array, *labels: Labels) -> float:
    """The weighted sum of squared distances, or under cosine of cosine distances. Labels spare the search."""
    return as_inertia(data, data.fold(partial(_squares, centres), operator.add, *labels))


def _squares(centres: Array, points: Points, labels: Labels | None = None) -> float:
    return points.weighted_sum(points.squared_distances(centres, points.nearest(centres) if labels is None else labels))


def as_inertia(data: Dataset, squares: float) -> float:
    """From the weighted sum of squared distances."""
    return squares / 2 if data.spherical else squares


def outcasts(data: Dataset, centres: Array, labels: Labels, counts: Array) -> tuple[Array, Array]:
    """Pair empty clusters with the rows farthest from their centres: (rows, clusters).

    A row is passed over if it has no weight, lies on its centre or is the last of its cluster.
    """
    empty, left = np.flatnonzero(counts == 0), counts.copy()
    # Each cluster passes over one row at most, so as many rows as there are clusters are enough.
    far = data.fold(partial(_farthest, centres), partial(_farthest_of, len(centres)), labels)
    chosen: list[int] = []
    for row, label in zip(far.rows, far.labels, strict=True):
        if left[label] > 1 and len(chosen) < len(empty):
            left[label] -= 1
            chosen.append(row)
    return np.array(chosen, np.intp), empty[: len(chosen)]


def _farthest(centres: Array, points: Points, labels: Labels) -> _Far:
    squared = np.where(points.eligibility > 0, to_host(points.squared_distances(centres, labels)), 0)
    enough = min(len(centres), len(points))
    far = np.flatnonzero((squared >= np.partition(squared, -enough)[-enough]) & (squared > 0))
    return _farthest_of(enough, _Far(points.first_row + far, to_host(labels)[far], squared[far]))


def _farthest_of(count: int, *lists: _Far) -> _Far:
    far = _Far._make(map(np.concatenate, zip(*lists, strict=True)))
    order = np.argsort(-far.squared, kind="stable")[:count]
    return _Far._make(column[order] for column in far)
