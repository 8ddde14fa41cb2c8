"""A data set indexed for neighbourhood queries: by a kd-tree in few dimensions, else by tiles over all pairs."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array
from ..cpu import serial
from ..cpu.neighbours.gauges import gauge_for, rank_within
from ..metrics import Metric
from ..reaches import gaussian_window, grid_for, padded_radius
from . import search
from .components import components, spanning_tree
from .pairwise import matrix
from .rows import Rows
from .search import Gauge, Kind, Space, all_pairs, parts_for
from .tree import MOST_FEATURES, Tree

if TYPE_CHECKING:
    from .points import Points

_LARGEST_HEAP = 256
_BLOCK = 1 << 23  # Distances or tallies at a time.


class Index:
    """Answers as the CPU's does, on the device. Trees and windows, which serial steps take, come to the host."""

    def __init__(self, points: Points, metric: Metric, queries: Points | None = None, *, direct: bool = False) -> None:
        self._metric, self._rows = metric, _coordinates(points, metric)
        self._queries = self._rows if queries is None else _coordinates(queries, metric)
        self.gauge = Gauge(Kind.chord, 3) if metric.name == "haversine" else Gauge.of(metric, points.n_features)
        both = [points] if queries is None else [points, queries]
        # Zero rows have no place on the sphere; only the tiles know of them.
        has_zeros = points.spherical and not all(each.eligibility.all() for each in both)
        self.space: Space = all_pairs(self._rows, self.gauge, same_rows=queries is None)
        self._asked = self._queries
        if self.gauge.d <= MOST_FEATURES and not has_zeros:
            self.space = Tree.of(self._rows)
            if queries is None:  # Neighbouring threads then take much the same path.
                self._asked = self._rows.listed(self.space.order)

    def __len__(self) -> int:
        return self._rows.n

    def nearest(self, k: int) -> tuple[Array, Array]:
        return self._nearest(self._asked, self.gauge, k)

    def kth_distances(self, k: int) -> Array:
        if k <= _LARGEST_HEAP:
            return self.nearest(k)[1][:, -1].copy()
        found: Array = cupy.empty(self._queries.n)
        for some in _runs(len(found), _BLOCK // len(self)):
            block = matrix(self._queries.listed(some), self._rows, self.gauge, same_rows=self._queries is self._rows)
            found[some] = cupy.sort(block, axis=1)[:, k - 1]
        return found

    def neighbours(self, radius: float, *, sort: bool) -> tuple[Array, Array, Array]:
        starts = cupy.zeros(self._queries.n + 1, np.int64)
        starts[1:] = self._weights_within(radius, math.inf, None).astype(np.int64).cumsum()
        rows = cupy.empty(int(starts[-1]), np.int64)
        distances = cupy.empty(len(rows))
        search.collect(self.space, self.gauge, self._asked, self._reach(radius), starts, distances, rows, bool(sort))
        return starts, rows, distances

    def has_weight(self, radius: float, least: float, weights: Array | None) -> Array:
        enough = float(least) if weights is None or weights.min() >= 0 else math.inf
        return self._weights_within(radius, enough, None if weights is None else cupy.asarray(weights)) >= least

    def components(self, radius: float, members: Array) -> Array:
        return components(self, self._reach(radius), members)

    def least_labels(self, radius: float, labels: Array, asked: Array | None = None) -> Array:
        found: Array = cupy.full(self._queries.n, -1, np.int64)
        labels = cupy.asarray(labels, np.int64, "C")
        search.least_label(
            self.space, self.gauge, self.among(asked), self._reach(radius), labels, self.ranges(labels), found
        )
        return found

    def spanning_tree(self, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
        """Among the edges may be some that close cycles, which Kruskal's algorithm drops."""
        cores = self.kth_distances(min_samples)
        pairs, weights = spanning_tree(self, cores, float(alpha))
        return cupy.asnumpy(cores), pairs, weights

    def hierarchy(self, min_samples: int, alpha: float) -> tuple[Array, serial.Merges]:
        cores, pairs, weights = self.spanning_tree(min_samples, alpha)
        return cores, serial.single_linkage(len(self), pairs, weights)

    def window_means(
        self, centres: Points, bandwidth: float, *, gaussian: bool, moves: int = 1
    ) -> tuple[Array, Array, Array]:
        (m, d), gauge = (len(centres), centres.n_features), self.gauge._replace(kind=Kind.sqeuclidean)
        origins, grid = centres.rows.in_float64(), grid_for(bandwidth)
        if grid:
            origins = cupy.where(cupy.abs(origins) < grid * 2.0**52, cupy.rint(origins / grid) * grid, origins)
        reach, decay = gaussian_window(bandwidth, len(self)) if gaussian else (self._reach(bandwidth), 0.0)
        nearest = self._nearest(centres.rows, gauge, 1)[1].ravel() if gaussian else None
        sums = cupy.zeros((parts := parts_for(m, len(self)), d + 1, m))
        search.window(self.space, gauge, centres.rows, reach, decay, self._rows, nearest, origins, sums, m, parts=parts)
        sums = sums.sum(axis=0)
        means = origins + (sums[:d] / cupy.where(sums[d] > 0, sums[d], 1.0)).T
        weights = sums[d] if nearest is None else sums[d] * cupy.exp(decay * nearest)
        found = cupy.concatenate([means, cupy.stack([weights, sums[d]], axis=1)], axis=1).get()
        return found[:, :d], found[:, d], found[:, d + 1] > 0

    def votes(self, radius: float, labels: Array, weights: Array) -> Array:
        winners: Array = cupy.empty(self._queries.n, np.int64)
        n_labels = int(labels.max()) + 1
        job = self._reach(radius), cupy.asarray(labels, np.int64), cupy.asarray(weights, np.float64)
        for some in _runs(len(winners), _BLOCK // n_labels):
            tallies = cupy.zeros((len(some), n_labels))
            search.vote(self.space, self.gauge, self._queries.listed(some), *job, tallies, n_labels)
            winners[some] = cupy.where(tallies.max(axis=1) > 0, tallies.argmax(axis=1), -1)
        return winners

    def among(self, mask: Array | None) -> Rows:
        """The queries where a mask holds."""
        order = self._asked.order
        if mask is None:
            return self._asked
        return self._queries.listed(cupy.flatnonzero(mask) if order is None else order[mask[order]])

    def ranges(self, values: Array) -> Array | None:
        """What a visitor needs to know of a value per row to skip nodes, if there are nodes."""
        return self.space.ranges(values) if isinstance(self.space, Tree) else None

    def _nearest(self, queries: Rows, gauge: Gauge, k: int) -> tuple[Array, Array]:
        rows, distances = cupy.empty((queries.n, k), np.int64), cupy.empty((queries.n, k))
        search.k_nearest(self.space, gauge, queries, distances, rows, k, self.ranges(cupy.arange(len(self))))
        return rows, distances

    def _weights_within(self, radius: float, enough: float, weights: Array | None) -> Array:
        totals: Array = cupy.empty(self._queries.n)
        search.weigh(self.space, self.gauge, self._asked, self._reach(radius), enough, weights, totals)
        return totals

    def _reach(self, radius: float) -> float:
        """The greatest rank within a radius. Ranks are the CPU's, except that Minkowski's are distances."""
        if self.gauge.kind == Kind.minkowski:
            return float(radius)
        return rank_within(gauge_for(self._metric, self.gauge.d, 1.0), padded_radius(radius, self._metric))


def _coordinates(points: Points, metric: Metric) -> Rows:
    if metric.name != "haversine":
        return points.rows
    angles = points.rows.in_float64()
    latitudes, longitudes, across = angles[:, 0], angles[:, 1], cupy.cos(angles[:, 0])
    return Rows.of(
        cupy.stack([across * cupy.cos(longitudes), across * cupy.sin(longitudes), cupy.sin(latitudes)], axis=1)
    )


def _runs(n: int, size: int) -> Iterator[Array]:
    for first in range(0, n, max(1, size)):
        yield cupy.arange(first, min(first + max(1, size), n), dtype=np.int32)
