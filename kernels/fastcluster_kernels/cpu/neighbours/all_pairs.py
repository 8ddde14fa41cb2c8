"""Where the points are few, or a large share of them is asked for, tiles of all pairs beat any search."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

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

_PLAIN = "euclidean", "sqeuclidean"
_BLOCK = 1 << 19  # The distances that a thread takes at a time.
_WORTH_ENCODING = 40_000  # Values in the queries, and 16 more for each. Fewer do better in a tree that is kept.


class Tiled(NamedTuple):
    """Measures every pair in float64."""

    points: Points
    queries: Points
    metric: Metric

    def nearest(self, k: int) -> tuple[Array, Array]:
        rows, distances = zip(*self._over_blocks(partial(k_least, k=k)), strict=True)
        return np.concatenate(rows), np.concatenate(distances)

    def kth_distances(self, k: int) -> Array:
        return np.concatenate(self._over_blocks(partial(kth_least, k=k)))

    def _over_blocks[Result](self, work: Callable[[Array], Result]) -> list[Result]:
        """`work` of each block of distances from some queries to all the points, in order."""
        points, queries, metric = self
        height = max(DEPTH, min(_BLOCK // len(points), 1 + len(queries) // 8))
        wide = points.widened()
        whole = pairwise(wide, wide, metric) if queries is points and len(points) ** 2 <= 2 * _BLOCK else None

        def of_block(first: int) -> Result:
            if whole is not None:  # Each pair is measured once.
                return work(whole[first : first + height])
            some = Points.of(queries.rows.values[first : first + height], None, queries.extremes, spherical=False)
            return work(pairwise(some, wide, metric))

        return in_threads(of_block, range(0, len(queries), height), len(queries) * _row_cost(points))


class Sieved(NamedTuple):
    """Screens every pair."""

    points: Points
    queries: Points
    metric: Metric

    def nearest(self, k: int) -> tuple[Array, Array]:
        nearest, squared = sieve.k_nearest(self.queries, self.points.dense(np.arange(len(self.points))), k)
        return nearest, to_distances(gauge_for(self.metric, self.points.n_features, 1), squared)

    def kth_distances(self, k: int) -> Array:
        return self.nearest(k)[1][:, -1].copy()

    def least_labels(self, rank: float, labels: Array) -> Array:
        """With the points in the order of their labels, the first one in reach has the least."""
        order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
        if not len(order):
            return np.full(len(self.queries), -1, np.int64)
        firsts = sieve.first_within(self.queries, self.points.dense(order), rank)
        return gathered(np.append(labels[order], -1).astype(np.int64), firsts)


def all_pairs_for(points: Points, queries: Points, metric: Metric, k: int) -> Tiled | Sieved | None:
    """The way to k neighbours that beats a search, if one does. With so many wanted, a screen may save nothing."""
    n, d, is_plain = len(points), points.n_features, metric.name in _PLAIN
    if k > MOST_SORTED:
        return Tiled(points, queries, metric) if is_plain and k * _neighbour_cost(d) > _row_cost(points) else None
    if is_plain and 4 * k > n and d > 128:
        return Tiled(points, queries, metric)
    return sieve_for(points, queries, metric, k)


def sieve_for(points: Points, queries: Points, metric: Metric, k: int = 0) -> Sieved | None:
    """A search measures each neighbour a few times over, one pair at a time, and first puts its queries in a tree."""
    n, d = len(points), points.n_features
    search = (400 + 16 * d + k * _neighbour_cost(d)) * (2 if d > SKETCH else 1)
    # A sieve takes its centres to have directions, and must rank them as the tree would.
    suits = metric.is_euclidean and points.rows.factors.all() and not (k and 8 <= d <= SKETCH)
    pays = len(queries) * (16 + d) > _WORTH_ENCODING and search > n * (1 + d / 16) + k * (60 + 10 * k + d / 2)
    return Sieved(points, queries, metric) if suits and pays else None


def _neighbour_cost(d: int) -> float:
    """In a search. The fewer the features, the fewer points it measures in vain."""
    return (200 + 4 * d) * min(d / 8, 1)


def _row_cost(points: Points) -> float:
    return len(points) * (5 + points.n_features / 5)
