"""The float32 screen: dot products of centred rows, read straight from the input."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..queues import Batch
from ..rows import DenseRows, factor_of
from ..simd import (
    LANES,
    Vector,
    at,
    convert,
    fma,
    load,
    load_first,
    on_stack,
    splat,
    sqrt,
    store,
    store_transposed,
    total,
)
from ..tile import DEPTH, WIDTH, fold
from .panel import LENGTH, N_TERMS, SQUARE, TINY, Panel, Tile, padded, rounding_bound, rounding_gap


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
        return Panel(
            np.empty((k, len(self.shift)), np.float32), np.zeros((N_TERMS, k + DEPTH), np.float32), _NONE
        )

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        d, squares = centres.shape[1], splat(0.0, LANES)
        for j in range(0, d, LANES):
            shift = convert(load(self.shift, j, LANES), np.float64)
            x = fma(load_first(centres, (c, j), LANES, d - j), self.scale, shift)
            store(panel.codes, (slot, j), convert(x * -2, np.float32))
            squares = fma(x, x, squares)
        square = total(squares)
        panel.terms[SQUARE, slot], panel.terms[LENGTH, slot] = square * (1 - self.gamma) - TINY, sqrt(square)

    @inline
    def height(self) -> int:
        return len(self.shift)

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        values, factors = self.rows
        d, square = values.shape[1], on_stack(np.float32, LANES, LANES)
        for lane in range(0, WIDTH, LANES):
            for j in range(0, d, LANES):
                shift = load(self.shift, j, LANES)
                for r in range(LANES):
                    i = batch.row(lane + r)
                    x = fma(
                        load_first(values, (i, j), LANES, d - j), self.scale * factor_of(factors, i), shift
                    )
                    store(square, (r, 0), convert(x, np.float32))
                store_transposed(tile.columns, (j, lane), square, LANES)
        squares = splat(np.float32(0), WIDTH)
        for j in range(d):
            column = load(tile.columns, (j, 0), WIDTH)
            squares = fma(column, column, squares)
        store(tile.terms, (SQUARE, 0), squares * (1 - self.gamma))
        store(tile.terms, (LENGTH, 0), sqrt(squares))

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: float) -> Vector:
        return fma(x, coordinate, sums)

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        squares = load(tile.terms, (SQUARE, 0), WIDTH)
        for c in range(first, last, DEPTH):
            sums = fold(self, squares, tile.columns, panel.codes, c, 0, self.rows.values.shape[1])
            for q in range(DEPTH):
                store(tile.scores, (c - first + q, 0), sums[q] + at(panel.terms, (SQUARE, c + q)))

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector) -> Vector:
        return rounding_gap(self.gamma, tile, panel, slots)


_NONE = np.empty((0, 0), np.int32)
