"""Where the points are few, or a large share of them is asked for, tiles of all pairs beat any search."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from .. import sieve
from ..pairwise import pairwise
from ..points import Points
from ..selection import k_least, kth_least
from ..slices import gathered, in_threads
from ..tile import DEPTH
from .gauges import gauge_for, to_distances
from .geometry import SKETCH
from .many_nearest import MOST_SORTED

Result = TypeVar("Result")

_PLAIN = "euclidean", "sqeuclidean"
_BLOCK = 1 << 19  # The distances that a thread takes at a time.
_WORTH_ENCODING = 40_000  # Values in the queries, and 16 more for each. Fewer do better in a tree that is kept.


def all_pairs_pay(points: Points, queries: Points, metric: Metric, k: int) -> bool:
    """A search measures each neighbour a few times over, one pair at a time, and first puts its queries in a tree."""
    n, d = len(points), points.n_features
    search = 400 + 16 * d + k * (200 + 4 * d) * min(d / 8, 1)
    if k > MOST_SORTED:
        return metric.name in _PLAIN and k * (200 + 4 * d) > _row_cost(points)
    if _measures_all(points, metric, k):
        return True
    # A sieve takes its centres to have directions, and must rank them as the tree would.
    suits = metric.is_euclidean and points.rows.factors.all() and not (k and 8 <= d <= SKETCH)
    suits = suits and len(queries) * (16 + d) > _WORTH_ENCODING
    return bool(suits and search * (2 if d > SKETCH else 1) > n * (1 + d / 16) + k * (60 + 10 * k + d / 2))


def nearest_of_all_pairs(queries: Points, points: Points, metric: Metric, k: int) -> tuple[Array, Array]:
    if _measures_all(points, metric, k):
        rows, distances = zip(*_over_blocks(partial(k_least, k=k), queries, points, metric), strict=True)
        return np.concatenate(rows), np.concatenate(distances)
    nearest, squared = sieve.k_nearest(queries, points.dense(np.arange(len(points))), k)
    return nearest, to_distances(gauge_for(metric, points.n_features, 1), squared)


def kth_of_all_pairs(queries: Points, points: Points, metric: Metric, k: int) -> Array:
    if _measures_all(points, metric, k):
        return np.concatenate(_over_blocks(partial(kth_least, k=k), queries, points, metric))
    return nearest_of_all_pairs(queries, points, metric, k)[1][:, -1].copy()


def least_labels_of_all_pairs(queries: Points, points: Points, rank: float, labels: Array) -> Array:
    """With the points in the order of their labels, the first one in reach has the least."""
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
    if not len(order):
        return np.full(len(queries), -1, np.int64)
    return gathered(
        np.append(labels[order], -1).astype(np.int64), sieve.first_within(queries, points.dense(order), rank)
    )


def _measures_all(points: Points, metric: Metric, k: int) -> bool:
    """Whether so many of the distances are wanted that a screen would save nothing."""
    return k > MOST_SORTED or (4 * k > len(points) and points.n_features > 128 and metric.name in _PLAIN)


def _over_blocks(work: Callable[[Array], Result], queries: Points, points: Points, metric: Metric) -> list[Result]:
    """`work` of each block of float64 distances from some queries to all the points, in order."""
    height = max(DEPTH, min(_BLOCK // len(points), 1 + len(queries) // 8))

    wide = Points.of(points.rows.values.astype(np.float64, copy=False), None, points.extremes, spherical=False)

    def of_block(first: int) -> Result:
        some = Points.of(queries.rows.values[first : first + height], None, queries.extremes, spherical=False)
        return work(pairwise(some, wide, metric))

    return in_threads(of_block, range(0, len(queries), height), len(queries) * _row_cost(points))


def _row_cost(points: Points) -> float:
    return len(points) * (5 + points.n_features / 5)
