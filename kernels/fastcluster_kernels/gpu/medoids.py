"""Medoids on the device: a thread scores one candidate against a part of the points."""

from typing import TYPE_CHECKING

import cupy
import numpy as np

from .. import swaps
from ..arrays import Array
from ..metrics import Metric
from . import search
from .rows import Rows
from .search import Gauge, Kind, all_pairs, parts_for

if TYPE_CHECKING:
    from .points import Points

_MOST_SUMS = 1 << 24


class Medoids(swaps.Medoids):
    """With no metric, `points` is a square matrix of distances."""

    shortest_call: int = 256

    def __init__(self, points: Points, metric: Metric | None, k: int) -> None:
        super().__init__(n := len(points), k)
        self._rows, d = points.rows, points.n_features
        self._from_points = Gauge.of(metric, d) if metric else Gauge(Kind.stored, d)
        self._from_candidates = self._from_points if metric else Gauge(Kind.transposed, d)
        self._nearest_slots, self._nearest = cupy.zeros((n, 2), np.int64), cupy.full((n, 2), np.inf)

    @property
    def labels(self) -> Array:
        return np.asarray(self._nearest_slots[:, 0].get())

    @property
    def distances(self) -> Array:
        return np.asarray(self._nearest[:, 0].get())

    def totals(self, members: Array | None = None) -> Array:
        members = np.arange(len(self)) if members is None else members
        unserved = cupy.zeros((len(members), 2))
        unserved[:, 1] = np.inf
        return self._changes(self._rows.listed(members), cupy.zeros(unserved.shape, np.int64), unserved, members, 1)[0]

    def _score(self, candidates: Array, n_slots: int, bar: float, *, eager: bool = False) -> tuple[Array, Array]:
        return self._changes(self._rows, self._nearest_slots, self._nearest, candidates, n_slots)

    def _changes(self, points: Rows, slots: Array, nearest: Array, candidates: Array, k: int) -> tuple[Array, Array]:
        # The parts do not depend on the candidates, so neither do a candidate's bits.
        gauge, parts, found = self._from_candidates, parts_for(self.shortest_call, points.n), [cupy.zeros((3, 0))]
        step = max(1, _MOST_SUMS // (parts * (k + 1)))
        for first in range(0, len(candidates), step):
            asked = self._rows.listed(candidates[first : first + step])
            sums = cupy.zeros((parts, k + 1, asked.n))
            search.swaps(all_pairs(points, gauge), gauge, asked, slots, nearest, sums, k, asked.n, parts=parts)
            sums = sums.sum(axis=0)
            losses = sums[:k] if k else cupy.zeros((1, asked.n))
            found.append(cupy.stack([losses.min(axis=0), sums[k], losses.argmin(axis=0).astype(np.float64)]))
        loss, gain, best = cupy.concatenate(found, axis=1).get()
        return np.where((loss > gain * swaps.NO_GAIN) & (loss < gain), 0, loss - gain), best.astype(np.int32)

    def _serve(self, slot: int) -> None:
        space = all_pairs(self._rows.listed(self.rows), self._from_points)
        search.k_nearest(space, self._from_points, self._rows, self._nearest, self._nearest_slots, 2, None)
