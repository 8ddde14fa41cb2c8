"""The row-wise screen: differences in the rows' own type, a feature per lane.

Nothing is gathered or centred, which is most of the other screens' work where centres are few and rows are long.
A distance errs by a share γ of itself, and by a centre's *slack*: how far rounding to that type has moved it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..formulas import Squares
from ..host import VECTOR_BYTES
from ..queues import Batch
from ..rows import DenseRows
from ..simd import (
    Vector,
    convert,
    fma,
    load,
    load_first,
    lookup,
    maximum,
    splat,
    sqrt,
    store,
    store_first,
    total,
    totals,
    zeros,
)
from ..tile import WIDTH, fold_rowwise
from .panel import N_TERMS, SLACK, UP, Panel, Tile, rounding_bound

LEAST_SCALE, MOST_SCALE = 1.0, 2.0**60
"""Between these, no square of a difference overflows float32, and none that matters is lost to underflow."""


class RowwiseScreen(NamedTuple):
    """`underflow` is the most that squares which vanish can take from a distance."""

    rows: DenseRows
    scale: float
    gamma: float
    underflow: float

    @classmethod
    def of(cls, rows: DenseRows, scale: float) -> RowwiseScreen:
        d, narrow = rows.values.shape[1], rows.values.dtype == np.float32
        underflow = 2.0**-50 + narrow * math.sqrt(d) * 2.0**-62 * scale
        return cls(rows, scale, rounding_bound(narrow * d * 4 // VECTOR_BYTES), underflow)

    @staticmethod
    def cost(d: int, itemsize: int) -> float:
        """The rough cycles of one score."""
        return 3 + d * itemsize / (2 * VECTOR_BYTES)

    @property
    def stride(self) -> int:
        return 2

    @property
    def costs(self) -> tuple[float, float]:
        values = self.rows.values
        return 10 + values.strides[0] / 32, self.cost(values.shape[1], values.itemsize)

    def panel(self, k: int) -> Panel:
        return Panel.blank(k + k % 2, 1, self.rows.values.shape[1], self.rows.values.dtype)

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        d, misses = centres.shape[1], splat(0.0, 8)
        for j in range(0, d, 8):
            x = load_first(centres, (c, j), 8, d - j)
            rounded = convert(x, panel.codes.dtype)
            store_first(panel.codes, slot * d + j, rounded, d - j)
            miss = x - convert(rounded, np.float64)
            misses = fma(miss, miss, misses)
        panel.terms[slot, SLACK] = fma(sqrt(total(misses)), self.scale, self.underflow) * UP

    @inline
    def height(self) -> int:
        return 0

    @inline
    def expect(self, i: int) -> None:
        pass

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        pass

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        values, d = self.rows.values, self.rows.values.shape[1]
        zero = zeros(values.dtype, VECTOR_BYTES)
        for lane in range(0, WIDTH, 4):
            starts = batch.row(lane) * d, batch.row(lane + 1) * d, batch.row(lane + 2) * d, batch.row(lane + 3) * d
            for c in range(first, last, 2):
                ahead = batch.row(lane + 4 + (c >> 1 & 3)) * d
                sums = fold_rowwise(Squares(False, 1.0), zero, values, starts, panel.codes, c * d, c * d + d, d, ahead)
                for q in range(2):
                    squares = totals(sums[q]) * (self.scale * self.scale)
                    store(tile.scores, (c - first + q) * WIDTH + lane, convert(squares, np.float32))
        for c in range(first, last):
            distances = sqrt(load(tile.scores, (c - first) * WIDTH, WIDTH))
            least = maximum(fma(distances, 1 - self.gamma, -panel.term_of(c, SLACK)), 0)
            store(tile.scores, (c - first) * WIDTH, least * least)

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector, scores: Vector) -> Vector:
        """γ and the slack were taken off the distance, and can each err."""
        most = fma(lookup(panel.terms, SLACK, slots * N_TERMS), 2.1, sqrt(scores)) * (1 + 4 * self.gamma)
        return most * most - scores
