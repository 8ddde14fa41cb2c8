"""Cuts space into boxes that hold about as many rows each, overlap included."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.density import Index, index
from fastcluster_kernels.dispatch import prepare_part
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.points import Extremes

OWN, NEAR, FAR = range(3)
"""A region's zones: its box, what may be within eps of that, and what may be within eps of those in turn."""

_MARGIN = 1e-6  # Relative, and far above the rounding of any distance or of a difference of coordinates.
_AXES_TRIED = 8


class Space(NamedTuple):
    """Coordinates that bound distances. They only say where to look: each decision is the kernels'."""

    metric: Metric
    eps: float
    extremes: Extremes

    def indexed(self, rows: Array, queries: Array | None = None) -> Index:
        """The extremes are those of all the rows, so that every index measures in the same units."""
        is_cosine, both = self.metric.name == "cosine", [rows] if queries is None else [rows, queries]
        points, *others = (prepare_part(each, None, self.extremes, spherical=is_cosine) for each in both)
        return index(points, self.metric, *others)

    def coordinates(self, rows: Array) -> Array:
        """By column. Directions and places on the globe are unit vectors, which have no seam and no poles."""
        columns = rows.T.astype(np.float64, order="C")
        if self.metric.name == "haversine":
            across = np.cos(columns[0])
            return np.array([across * np.cos(columns[1]), across * np.sin(columns[1]), np.sin(columns[0])])
        if self.metric.name == "cosine":
            columns = np.ldexp(columns, -np.frexp(np.abs(columns).max(axis=0))[1])
            columns /= np.linalg.norm(columns, axis=0).clip(0.25)
        return columns

    def is_placed(self, rows: Array) -> Array:
        """Under the cosine metric a zero row is at 1 from every other, even from one that is zero too."""
        return np.asarray(rows.any(axis=1)) if self.metric.name == "cosine" else np.ones(len(rows), bool)

    @property
    def reach(self) -> float:
        """Neighbours differ by less than this in every coordinate."""
        return self._radius * (1 + _MARGIN) + self._blur

    def snug(self, n_axes: int) -> float:
        """Rows that differ from one place by at most this in every coordinate are all neighbours."""
        power = {"manhattan": 1, "chebyshev": math.inf}.get(self.metric.name, self.metric.p)
        return float((self._radius * (1 - _MARGIN) - self._blur) / 2 * n_axes ** (-1 / power))

    @property
    def _radius(self) -> float:
        chord = 2 * math.sin(min(self.eps, math.pi) / 2)
        lengths = {"sqeuclidean": math.sqrt(self.eps), "cosine": math.sqrt(2 * self.eps), "haversine": chord}
        return lengths.get(self.metric.name, self.eps)

    @property
    def _blur(self) -> float:
        """Unit vectors round, and the powers of tiny differences underflow."""
        if self.metric.name == "minkowski":
            return float(self.extremes.greatest * 2 ** (2 - 900 / min(self.metric.p, 16)))
        return 1e-12 if self.metric.name in ("cosine", "haversine") else 1e-160 * self.metric.is_euclidean


class Regions(NamedTuple):
    """A kd-tree whose root is node 1, and where node i has the children 2i and 2i + 1. Its leaves are the regions."""

    cuts: dict[int, tuple[int, float]]
    numbers: dict[int, int]
    loads: Array
    """How many rows of the sample each region holds, in all its zones."""
    reach: float

    @classmethod
    def of(cls, sample: Array, reach: float, most: float) -> Regions:
        """Halve a sample's coordinates until no region holds more than `most`, or the overlap would undo the gain."""
        cuts, loads, pending = {}, {}, [(1, sample)]
        while pending:
            node, held = pending.pop()
            if held.shape[1] > most and reach < np.inf:
                axis, place = _best_cut(held, 2 * reach)
                left, right = held[axis] - place <= 2 * reach, held[axis] - place >= -2 * reach
                if _is_worthwhile(left.sum(), right.sum(), len(left)):
                    cuts[node] = axis, place
                    pending += [(2 * node + 1, held[:, right]), (2 * node, held[:, left])]
                    continue
            loads[node] = held.shape[1]
        return cls(cuts, {node: number for number, node in enumerate(loads)}, np.array([*loads.values()]), reach)

    def members(self, coordinates: Array) -> Iterator[tuple[int, Array, Array]]:
        """Each region that holds any of these rows, which ones, and in what zones. A row is `OWN` in just one."""
        pending = [(1, np.arange(coordinates.shape[1]), np.full(coordinates.shape[1], OWN, np.int8))]
        while pending:
            node, rows, zones = pending.pop()
            if node in self.numbers:
                yield self.numbers[node], rows, zones
                continue
            axis, place = self.cuts[node]
            gaps = coordinates[axis].take(rows) - place
            for child, beyond, is_outside in (2 * node, gaps, gaps >= 0), (2 * node + 1, -gaps, gaps < 0):
                if len(held := np.flatnonzero(beyond <= 2 * self.reach)):
                    zone = is_outside.view(np.int8) + (beyond > self.reach)
                    pending.append((child, rows.take(held), np.maximum(zones, zone).take(held)))


def _best_cut(held: Array, overlap: float) -> tuple[int, float]:
    """The axis and place with the least sum of squared loads, among worthwhile cuts if there are any."""
    n, found = held.shape[1], []
    spreads = np.ptp(np.quantile(held, [0.05, 0.95], axis=1), axis=0)
    for axis in np.argsort(-spreads, kind="stable")[:_AXES_TRIED]:
        values = np.sort(held[axis])
        # Cuts through the rows, and cuts that just keep clear of them.
        places = np.add.outer(values[:: n // 256 + 1], [0, 1.01 * overlap, -1.01 * overlap]).ravel()
        left, right = values.searchsorted(places + overlap, side="right"), n - values.searchsorted(places - overlap)
        costs = np.where(_is_worthwhile(left, right, n), left**2 + right**2, np.inf)
        found.append((costs.min(), int(axis), float(places[costs.argmin()])))
    return min(found)[1:]


def _is_worthwhile(left: Array, right: Array, n: int) -> Array:
    """Whether both sides of a cut through n rows hold clearly fewer, at the price of not too many copies."""
    return np.asarray((np.maximum(left, right) <= 0.85 * n) & (left + right <= 1.5 * n))
