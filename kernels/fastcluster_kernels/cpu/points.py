"""A data set prepared for the CPU kernels."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from .. import points
from ..arrays import Array, Labels
from ..gaussians import Gaussians, Moments, Posterior
from ..inputs import Csr
from ..points import Extremes, Spread
from . import mixtures, narrow, pool
from .assignment import Assignment, nearest
from .compiler import kernel
from .pool import claimed, items_of
from .rows import Centres, DenseRows, Rows, SparseRows, as_exact, factor_of, read_only
from .scan import amid, extremes, typical_magnitude, unit_rows
from .screens import Screens
from .seeding import Seeding
from .simd import at
from .totals import Totals

_BLOCK = 1024
_BLOCK_CYCLES = 100_000


class Points(points.Points):
    backend = "cpu"
    _amid = staticmethod(amid)

    def __init__(self, rows: Rows, shape: tuple[int, ...], weights: Array, extremes: Extremes) -> None:
        super().__init__(shape, weights, extremes)
        self.rows, self.dtype, self.spherical = rows, rows.values.dtype, len(rows.factors) > 0
        self.entries_per_row = rows.values.size / self._n
        self.direct_cost = 20 + self.entries_per_row * (0.6 if isinstance(rows, DenseRows) else 8)
        self.is_narrow = isinstance(rows, DenseRows) and not self.spherical and self.n_features <= narrow.MOST_FEATURES
        if isinstance(rows, SparseRows):
            self.origin = np.empty(0)

    @classmethod
    def of(cls, matrix: Array | Csr, weights: Array | None, extremes: Extremes, *, spherical: bool) -> Points:
        rows: Rows
        if isinstance(matrix, Csr):
            rows = SparseRows(read_only(matrix.data), read_only(matrix.indices), read_only(matrix.indptr), np.empty(0))
        else:
            rows = DenseRows(read_only(matrix), np.empty(0))
        if spherical:
            rows, extremes = unit_rows(rows, matrix.shape[0], extremes), Extremes(0.0, 1.0)
        return cls(rows, matrix.shape, np.empty(0) if weights is None else weights, extremes)

    @classmethod
    def of_centres(cls, centres: Array) -> Points:
        return cls.of(centres, None, extremes(centres), spherical=False)

    @cached_property
    def outruns_sums(self) -> bool:
        """Whether some weighted rows dwarf the typical one by more than the spare digits of a running sum."""
        weights = self.given_weights[self.given_weights > 0]
        span = self._n * (float(weights.max()) / float(weights.min()) if len(weights) else 1)
        if self.spherical or span * self.extremes.greatest < 1e15 * self.extremes.least:
            return span > 1e15
        return span * self.extremes.greatest > 1e15 * typical_magnitude(self.rows, 0.1, self.extremes.least)

    @cached_property
    def screens(self) -> Screens:
        return Screens(self.rows, self._n, self.n_features, self.extremes, self.origin, self.direct_cost)

    def private(self) -> Self:
        twin = copy(self)
        vars(twin).pop("screens", None)
        return twin

    def widened(self) -> Self:
        """The same rows in float64, without their weights."""
        rows = self.rows._replace(values=read_only(self.rows.values.astype(np.float64, copy=False)))
        return type(self)(rows, (self._n, self.n_features), np.empty(0), self.extremes)

    def runs(self, length: int) -> Iterator[Self]:
        """Dense rows, so many at a time, without their weights and with no copy."""
        for first in range(0, self._n, length):
            rows = DenseRows(*(each[first : first + length] for each in (self.rows.values, self.rows.factors)))
            yield type(self)(rows, rows.values.shape, np.empty(0), self.extremes)

    def _taken(self, indices: Array, weights: Array) -> Self:
        return type(self)(self.rows.take(indices), (len(indices), self.n_features), weights, self.extremes)

    def _have_directions(self) -> Array:
        return self.rows.factors > 0

    def dense(self, indices: Array) -> Array:
        centres = np.empty((len(indices), self.n_features))
        _copy_rows(self.rows, np.ascontiguousarray(indices, np.intp), centres)
        return centres

    def nearest(self, centres: Array) -> Labels:
        return nearest(self, centres, measured=False)[0]

    def assign(self, centres: Array) -> tuple[Labels, Array]:
        return nearest(self, centres, measured=True)

    def squared_distances(self, centres: Array, labels: Labels) -> Array:
        self._measure(centres, labels, self.given_weights, squared := np.empty(self._n))
        return squared

    def sum_of_squares(self, centres: Array, labels: Labels) -> float:
        return self._measure(centres, labels, self.given_weights, np.empty(0))

    def _measure(self, centres: Array, labels: Labels, weights: Array, out: Array) -> float:
        cost, exact = self._n * self.direct_cost, as_exact(self.rows, centres)
        size = max(1, min(_BLOCK, int(_BLOCK_CYCLES / self.direct_cost)))
        sums = np.empty(pool.blocks(self._n, size))
        pool.run(_squared_distances, len(sums), cost, self.rows, exact, labels, weights, size, out, sums)
        return float(sums.sum())

    def weighted_sum(self, values: Array) -> float:
        return float((values * self.given_weights if len(self.given_weights) else values).sum())

    def spread(self) -> Spread:
        n, d, cost = self._n, self.n_features, self._n * self.direct_cost
        sums = np.zeros((max(1, min(256, n // 64, int(cost / (_BLOCK_CYCLES + 64 * d)))), d + 8))
        pool.run(_sum_rows, len(sums), cost, self.rows, n, self.origin, sums)
        mean = sums.sum(axis=0)[:d] / n + (self.origin if len(self.origin) else 0)
        return Spread(n, mean, self._measure(mean[None], np.zeros(n, np.int32), np.empty(0), np.empty(0)))

    def assignment(self, centres: Array, *, passes: int, room: int | None = None) -> Assignment:
        return Assignment(self, centres, passes, room)

    def seeding(self, k: int, n_trials: int) -> Seeding:
        return Seeding(self, k, n_trials)

    def totals(self, k: int) -> Totals:
        return Totals(self._n, self.n_features, k)

    def moments(self, source: Gaussians | Array, anchors: Array, covariance_type: str) -> Moments:
        return mixtures.moments(self, source, anchors, covariance_type)

    def posterior(self, mixture: Gaussians, probabilities: DTypeLike | None = None) -> Posterior:
        return mixtures.posterior(self, mixture, probabilities)


@kernel
def _copy_rows(rows: Rows, indices: Array, out: Array) -> None:
    for c in range(len(indices)):
        rows.copy_to(indices[c], out, c)


@kernel
def _sum_rows(tickets: Array, rows: Rows, n: int, origin: Array, sums: Array) -> None:
    for stripe in claimed(tickets):
        for i in range(stripe * n // len(sums), (stripe + 1) * n // len(sums)):
            rows.add_offset(i, origin, sums[stripe])


@kernel
def _squared_distances(
    tickets: Array, rows: Rows, centres: Centres, labels: Array, weights: Array, size: int, out: Array, sums: Array
) -> None:
    """Sum each block's by weight, and keep each row's unless `out` is empty."""
    for block in claimed(tickets):
        weighted = 0.0
        for i in items_of(block, size, len(labels)):
            squared = rows.squared_distance(i, centres, at(labels, i))
            weighted += squared * factor_of(weights, i)
            if len(out):
                out[i] = squared
        sums[block] = weighted
