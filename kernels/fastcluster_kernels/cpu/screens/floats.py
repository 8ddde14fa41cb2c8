"""The float32 screen: dot products of centred rows, read straight from the input."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..queues import Batch
from ..rows import DenseRows
from ..simd import LANES, Vector, at, convert, fma, load, load_first, on_stack, splat, sqrt, store, store_transposed
from ..tile import DEPTH, WIDTH, Product, fold
from .panel import LENGTH, SQUARE, TINY, Panel, Tile, padded, rounding_bound, rounding_gap


class FloatScreen(NamedTuple):
    """Sees a row x as `x * scale + shift`. `shift` has the rows' type, and is padded to whole vectors."""

    rows: DenseRows
    shift: Array
    scale: float
    gamma: float

    @classmethod
    def of(cls, rows: DenseRows, origin: Array, scale: float) -> "FloatScreen":
        # A cosine factor rounds in float32, which is a small error only next to the uncentred row.
        centred = not (len(rows.factors) and rows.values.dtype == np.float32)
        shift = padded(origin * (-scale * centred), LANES, rows.values.dtype)
        return cls(rows, shift, scale, rounding_bound(len(origin)))

    @property
    def stride(self) -> int:
        return DEPTH

    @property
    def words(self) -> int:
        return int(self.rows.values.shape[1])

    @property
    def costs(self) -> tuple[float, float]:
        """The rough cycles to gather one point, and to score it against one centre."""
        return 12 + 0.5 * self.words, (4 + self.words) / (2 * LANES)

    def panel(self, k: int) -> Panel:
        return Panel.blank(k, DEPTH, self.words, np.float32)

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        square = 0.0
        for j in range(centres.shape[1]):
            x = fma(at(centres, (c, j)), self.scale, at(self.shift, j))
            panel.codes[slot // DEPTH, j, slot % DEPTH] = -2 * x
            square += x * x
        panel.terms[slot, SQUARE] = square * (1 - self.gamma) - TINY

    @inline
    def height(self) -> int:
        return len(self.shift)

    @inline
    def expect(self, i: int) -> None:
        if self.rows.values.strides[0] > 16:  # Shorter rows share their cache lines.
            self.rows.expect(i)

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        values, factors = self.rows
        d, square = values.shape[1], on_stack(np.float32, LANES, LANES)
        scales = on_stack(values.dtype, 1, WIDTH)
        store(scales, 0, convert(splat(self.scale, WIDTH), values.dtype))
        for lane in range(WIDTH if len(factors) else 0):
            scales[0, lane] = self.scale * at(factors, batch.row(lane))
        for lane in range(0, WIDTH, LANES):
            for j in range(0, d, LANES):
                shift = load(self.shift, j, LANES)
                for r in range(LANES):
                    x = load_first(values, batch.row(lane + r) * d + j, LANES, d - j)
                    x = fma(x, at(scales, lane + r), shift)
                    store(square, (r, 0), convert(x, np.float32))
                store_transposed(tile.columns, (j, lane), square, LANES)
        squares = splat(np.float32(0), WIDTH)
        for j in range(d):
            column = load(tile.columns, (j, 0), WIDTH)
            squares = fma(column, column, squares)
        store(tile.terms, (SQUARE, 0), squares * (1 - self.gamma))
        store(tile.terms, (LENGTH, 0), sqrt(squares))

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        squares, d = tile.term(SQUARE), panel.codes.shape[1]
        for c in range(first, last, DEPTH):
            sums = fold(Product(DEPTH), squares, tile.columns, panel.codes, c * d, 1, DEPTH, 0, d)
            for q in range(DEPTH):
                store(tile.scores, (c - first + q) * WIDTH, sums[q] + panel.term_of(c + q, SQUARE))

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector, scores: Vector) -> Vector:
        return rounding_gap(self.gamma, tile, scores)
