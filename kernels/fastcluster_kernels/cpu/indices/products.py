"""Euclidean distances from float64 dot products, which in many dimensions take half the operations."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from ..compiler import inline
from ..formulas import RUN, Squares, sum_in_runs
from ..points import Points
from ..simd import Vector, at, bits, fma, load, maximum, on_stack, sqrt, store, where
from ..tile import DEPTH

_FEWEST_FEATURES = 24


class Products(NamedTuple):
    """A formula for rows that end with their squared norm.

    ‖x‖² + ‖y‖² − 2x·y errs by at most RUN + d / RUN roundings of ‖x‖² + ‖y‖² for the products, and 40 for the rest.
    Its root is thus good to 1e-12 unless it is below `floor` × (‖x‖² + ‖y‖²), and such a pair is redone directly.
    """

    floor: float

    @classmethod
    def where_they_pay(cls, points: Points, metric: Metric) -> Products | None:
        """Not if a sample shows that many pairs would be redone, as they are far from the origin."""
        if metric.name != "euclidean" or points.n_features < _FEWEST_FEATURES:
            return None
        floor = (RUN + points.n_features / RUN + 40) * 2.0**-53 / 2e-12
        sample = points.dense(np.arange(0, len(points), len(points) // 32 + 1))
        products = np.einsum("ij,kj->ik", sample, sample)
        n_near = np.sum(2 * products > np.add.outer(products.diagonal(), products.diagonal()) * (1 - floor))
        return cls(floor) if n_near <= len(sample) + products.size / 32 else None

    @staticmethod
    def extended(rows: Array) -> Array:
        return np.column_stack([rows, np.square(rows, dtype=np.float64).sum(axis=1)])

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return fma(x, coordinate, sums)

    @inline
    def finish(self, sums: Vector) -> Vector:
        return sums

    @inline
    def distances(self, columns: Array, rows: Array, first: int, out: Array, zero: Vector) -> None:
        d, near = rows.shape[1] - 1, 0
        norms, direct = load(columns, d * len(zero), zero), on_stack(np.float64, DEPTH, 32)
        sum_in_runs(self, columns, rows, first, d, out, zero)
        for r in range(DEPTH):
            both = norms + at(rows, (first + r, d))
            squares = fma(load(out, (r, 0), zero), -2, both)
            is_near = squares < both * self.floor
            store(out, (r, 0), where(is_near, -1, sqrt(maximum(squares, 0))))
            near |= bits(is_near)
        if near:
            sum_in_runs(Squares(True, 1.0), columns, rows, first, d, direct, zero)
            for r in range(DEPTH):
                found = load(out, (r, 0), zero)
                store(out, (r, 0), where(found < 0, load(direct, (r, 0), zero), found))
