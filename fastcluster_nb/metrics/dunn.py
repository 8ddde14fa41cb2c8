"""Dunn's index (1974): the least distance between clusters over the greatest distance within one."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import at_most_threads, follows_data, prepare, resident
from fastcluster_kernels.indices import Clusters
from fastcluster_kernels.inputs import check_resolution
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import take_rows, to_host

from ..neighbourhoods import Measure, MetricName
from ..neighbourhoods.choice import check_distances
from ..validation import check_jobs
from .distances import measured, rows_of_distances
from .labels import clusters_of

_FEW_ROWS = 2000  # All their pairs cost less than a search. With more features, so do those of more rows.
_HEIGHT, _WIDTH = 128, 8192  # Of a block of distances within a cluster.
_LONG, _ORDINARY = 64, (1e-10, 1e10)  # The features from which float32 pays, and magnitudes that it has room for.
_ROUNDING = 3e-5  # Of two float32 distances.


@follows_data
def dunn_score(X: Matrix, labels: ArrayLike, *, metric: MetricName = "euclidean", **kwds: Any) -> float:
    """The least distance between rows of different clusters over the greatest diameter. Higher is better.

    It is 0 if two clusters share a point, and otherwise infinite if each cluster's rows are equal. The parameters are
    those of `silhouette_samples`.
    """
    check_jobs(kwds.get("n_jobs"))
    X, measure = measured(X, metric, kwds)
    clusters, chosen = clusters_of(labels, X.shape[0]), measure.engine_metric()
    if chosen and chosen.is_euclidean:
        check_resolution(prepare(X, chosen).extremes.greatest)
    with at_most_threads(kwds.get("n_jobs")):
        if not chosen or issparse(X):
            gap, diameter = _from_all_pairs(X, measure, clusters)
        elif X.shape[0] <= _FEW_ROWS * min(1 + X.shape[1] // 16, 5):
            gap, diameter = _from_each_pair_once(resident(X), chosen, clusters)
        else:
            gap, diameter = _least_gap(X, measure, clusters), _greatest_diameter(resident(X), chosen, clusters)
    return gap / diameter if diameter else math.inf if gap else 0.0


def _from_all_pairs(X: Matrix, measure: Measure, clusters: Clusters) -> tuple[float, float]:
    gap, diameter = math.inf, 0.0
    for some, block in rows_of_distances(X, measure, np.arange(X.shape[0])):
        check_distances(block, square=False)
        if block.max() == np.inf:
            raise ValueError("The distances contain infinity.")
        block[np.arange(len(some)), some] = 0
        together = clusters.labels[some, None] == clusters.labels
        gap, diameter = min(gap, np.where(together, np.inf, block).min()), max(diameter, (block * together).max())
    return float(gap), float(diameter)


def _from_each_pair_once(X: Matrix, metric: Metric, clusters: Clusters) -> tuple[float, float]:
    """Long rows are measured in float32, and those that may set either figure again in float64."""
    order, starts, _ = clusters.sorted()
    rows, labels, asked = take_rows(X, order), clusters.labels[order], np.arange(len(order))
    if rounded := _in_float32(rows, metric):
        coarse, blur = rounded
        gaps, diameters = _per_row(coarse, asked, labels, starts, metric)
        is_near = partial(np.isclose, rtol=_ROUNDING, atol=2 * blur + 1e-30)
        asked = np.flatnonzero(is_near(gaps, gaps.min()) | is_near(diameters, diameters.max()))
    gaps, diameters = _per_row(rows.astype(np.float64, copy=False), asked, labels, starts, metric)
    return float(gaps.min()), float(diameters.max())


def _in_float32(rows: Array, metric: Metric) -> tuple[Array, float] | None:
    """The rows, and how much rounding them can change a distance. None if that is unknown, or would not pay."""
    power = {"euclidean": 0.5, "manhattan": 1, "chebyshev": 0}.get(metric.name)
    is_wide = rows.dtype == np.float64
    if rows.shape[1] <= _LONG or metric.p < 1 or (is_wide and power is None):
        return None
    rows = rows - rows[0] if is_wide else rows
    if not _ORDINARY[0] < (peak := float(abs(rows).max())) < _ORDINARY[1]:
        return None
    return rows.astype(np.float32, copy=False), is_wide * 2.0**-22 * peak * rows.shape[1] ** (power or 0)


def _per_row(rows: Array, asked: Array, labels: Array, starts: Array, metric: Metric) -> tuple[Array, Array]:
    """For some rows, the least distance to another cluster and the greatest in their own, among the rows that follow.

    In the order of the clusters, only the first rows of a block can be in its columns' clusters.
    """
    gaps, diameters = [], []
    for some in np.split(asked, range(_HEIGHT, len(asked), _HEIGHT)):
        first, own = some[0], labels[some]
        block = _distances(rows[first:], take_rows(rows, some), metric)
        block[some - first, np.arange(len(some))] = 0
        near, far = np.split(block, [starts[own[-1] + 1] - first])
        together = labels[first : first + len(near), None] == own
        gaps.append(np.minimum(np.where(together, np.inf, near).min(axis=0), far.min(axis=0, initial=np.inf)))
        diameters.append((near * together).max(axis=0))
    return np.concatenate(gaps), np.concatenate(diameters)


def _least_gap(X: Matrix, measure: Measure, clusters: Clusters) -> float:
    """The lightest edge across any cut is in a minimum spanning tree."""
    _, pairs, weights = measure.neighbourhoods(X).spanning_tree(1, 1.0)
    ends = clusters.labels[to_host(pairs)]
    return float(to_host(weights)[ends[:, 0] != ends[:, 1]].min())


def _greatest_diameter(X: Matrix, metric: Metric, clusters: Clusters) -> float:
    """Large clusters are searched one by one. Small ones are measured several at a time."""
    labels, sizes = clusters
    (order, starts, _), is_large, diameter = clusters.sorted(), sizes > _HEIGHT, 0.0
    for c in np.flatnonzero(is_large):
        diameter = _diameter_beyond(diameter, take_rows(X, order[starts[c] : starts[c + 1]]).astype(np.float64), metric)
    small = order[((sizes > 1) & ~is_large)[labels[order]]]
    reach = _HEIGHT + sizes[~is_large].max(initial=0)
    for first in range(0, len(small), _HEIGHT):
        some, near = small[first : first + _HEIGHT], small[first : first + reach]
        block = _distances(take_rows(X, some).astype(np.float64), take_rows(X, near), metric)
        diameter = max(diameter, float((block * (labels[some, None] == labels[near])).max()))
    return diameter


def _diameter_beyond(known: float, rows: Array, metric: Metric) -> float:
    """The greater of `known` and the diameter. Rows whose radii add up to less than that are not compared."""
    # The triangle inequality holds for this power of the distance.
    power = 0.5 if metric.name in ("sqeuclidean", "cosine") else min(metric.p, 1)
    middle = rows[:1] if metric.name == "hamming" else rows.mean(axis=0)[None]
    radii = _distances(rows, middle, metric)[:, 0] ** power
    order = np.argsort(-radii)
    rows, radii, first = take_rows(rows, order), radii[order], 0
    while first < (end := int(np.searchsorted(-radii, radii[first] - known**power))):
        last = min(first + (_HEIGHT if first else 1), end)  # The outermost row alone gives a good start.
        for left in range(first, end, _WIDTH):
            known = max(known, float(_distances(rows[first:last], rows[left : min(left + _WIDTH, end)], metric).max()))
        if (first := last) == len(rows):
            break
    return known


def _distances(rows: Array, others: Array, metric: Metric) -> Array:
    found: Array = to_host(pairwise_distances(rows, others, metric.name, p=metric.p))
    return found
