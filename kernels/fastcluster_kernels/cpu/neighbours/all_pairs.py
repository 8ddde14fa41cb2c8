"""Where the points are few, or a large share of them is asked for, tiles of all pairs beat any search."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from ..pairwise import least_distances, pairwise
from ..points import Points
from ..selection import FEW
from ..slices import in_slices, in_threads
from ..tile import DEPTH
from .many_nearest import MOST_SORTED

Result = TypeVar("Result")

_BLOCK = 1 << 19  # The distances that a thread takes at a time.
_WORTH_COPYING = 40_000  # Values in the queries, and 16 more for each.


def all_pairs_pay(points: Points, queries: Points, metric: Metric, k: int) -> bool:
    """A search measures each neighbour a few times over, one pair at a time, and first puts its queries in a tree."""
    is_plain, d = metric.name in ("euclidean", "sqeuclidean"), points.n_features
    if len(queries) > 4 * len(points) and len(queries) * (16 + d) > _WORTH_COPYING:
        selecting = 2 if len(points) > FEW else k
        return is_plain and k * (200 + 4 * d) + 300 + 16 * d > len(points) * (3 + d / 5 + selecting)
    return is_plain and k > MOST_SORTED and k * (200 + 4 * d) > _row_cost(points)


def over_all_pairs(work: Callable[[Array], Result], queries: Points, points: Points, metric: Metric) -> list[Result]:
    """`work` of each block of float64 distances from some queries to all the points, in order."""
    height = max(DEPTH, min(_BLOCK // (len(points) + 4 * points.n_features), 1 + len(queries) // 8))

    def of_block(first: int) -> Result:
        some = queries.dense(np.arange(first, min(first + height, len(queries))))
        return work(pairwise(Points.of(some, None, queries.extremes, spherical=False), points, metric))

    return in_threads(of_block, range(0, len(queries), height), len(queries) * _row_cost(points))


def least_labels_of_all_pairs(queries: Points, points: Points, metric: Metric, radius: float, labels: Array) -> Array:
    """With the points in the order of their labels, the first one in reach has the least."""
    order = np.argsort(np.where(labels < 0, np.iinfo(labels.dtype).max, labels), kind="stable")
    ordered = labels[order].astype(np.int64)
    first, distances = least_distances(queries, points.take(order), metric, radius)
    return in_slices(lambda some, far: np.where(far <= radius, ordered.take(some), -1), first, distances)


def _row_cost(points: Points) -> float:
    return len(points) * (5 + points.n_features / 5)
