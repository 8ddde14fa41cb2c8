"""Where the neighbours asked for are a large share of the points, tiles of all pairs beat any search."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from ..pairwise import pairwise
from ..points import Points
from ..slices import in_threads
from ..tile import DEPTH
from .many_nearest import MOST_SORTED

Result = TypeVar("Result")

_BLOCK = 1 << 19  # The distances that a thread takes at a time.


def all_pairs_pay(points: Points, metric: Metric, k: int) -> bool:
    """A search measures each neighbour a few times over, one pair at a time."""
    is_plain = metric.name in ("euclidean", "sqeuclidean")
    return is_plain and k > MOST_SORTED and k * (200 + 4 * points.n_features) > _row_cost(points)


def over_all_pairs(work: Callable[[Array], Result], queries: Points, points: Points, metric: Metric) -> list[Result]:
    """`work` of each block of float64 distances from some queries to all the points, in order."""
    height = max(DEPTH, min(_BLOCK // len(points), 1 + len(queries) // 8))

    def of_block(first: int) -> Result:
        some = queries.dense(np.arange(first, min(first + height, len(queries))))
        return work(pairwise(Points.of(some, None, queries.extremes, spherical=False), points, metric))

    return in_threads(of_block, range(0, len(queries), height), len(queries) * _row_cost(points))


def _row_cost(points: Points) -> float:
    return len(points) * (5 + points.n_features / 5)
