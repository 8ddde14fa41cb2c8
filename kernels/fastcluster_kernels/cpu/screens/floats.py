"""The float32 screen: dot products of centred rows, read straight from the input.

Coordinates are clamped to ±2⁵², so that a few huge values need not push all others below float32's range. Clamping
never lengthens a distance: scores stay lower bounds, and only the gap is lost.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..queues import Batch
from ..rows import DenseRows
from ..simd import (
    LANES,
    Vector,
    at,
    convert,
    fma,
    load,
    load_first,
    maximum,
    minimum,
    on_stack,
    splat,
    sqrt,
    store,
    store_transposed,
    where,
)
from ..tile import DEPTH, WIDTH, Product, fold
from .panel import LENGTH, SQUARE, TINY, Panel, Tile, padded, rounding_bound, rounding_gap

_CLAMP = 2.0**52
_MOST_PICKED = min(4, LANES - 1)  # So few features are picked into their lanes faster than squares are transposed.


class FloatScreen(NamedTuple):
    """Sees a row x as `x * scale + shift`. `shift` has the rows' type, and is padded to whole vectors."""

    rows: DenseRows
    shift: Array
    scale: float
    gamma: float

    @classmethod
    def of(cls, rows: DenseRows, origin: Array, scale: float) -> FloatScreen:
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
    def seen(self, centres: Array, c: int, j: int) -> Vector:
        """A vector of a centre's coordinates from j on, as the screen sees them but still in float64."""
        coordinates = load_first(centres, (c, j), LANES, centres.shape[1] - j)
        return fma(coordinates, self.scale, convert(load(self.shift, j, LANES), np.float64))

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        square = 0.0
        for j in range(centres.shape[1]):
            x = _clamped(fma(at(centres, (c, j)), self.scale, at(self.shift, j)))
            panel.codes[slot // DEPTH, j, slot % DEPTH] = -2 * x
            square += x * x
        panel.terms[slot, SQUARE] = square * (1 - self.gamma) - TINY

    @inline
    def height(self) -> int:
        return len(self.shift)

    @inline
    def expect(self, i: int) -> None:
        # Short rows share their cache lines and go by fast, so it is those further on that need fetching.
        self.rows.expect(i if self.rows.values.strides[0] > 32 else i + 128)

    @inline
    def scales(self, batch: Batch, out: Array) -> None:
        """What multiplies each row, in the rows' type."""
        store(out, 0, convert(splat(self.scale, WIDTH), out.dtype))
        for lane in range(WIDTH if len(self.rows.factors) else 0):
            out[0, lane] = self.scale * at(self.rows.factors, batch.row(lane))

    @inline
    def part_of(self, i: int, j: int, scale: float) -> Vector:
        """A vector of a row's coordinates from j on, as the screen sees them."""
        d = self.rows.values.shape[1]
        x = load_first(self.rows.values, i * d + j, LANES, d - j)
        return _clamped(convert(fma(x, scale, load(self.shift, j, LANES)), np.float32))

    @inline
    def fetch(self, batch: Batch, out: Array) -> None:
        """Write each row of the batch to a row of `out`."""
        scales = on_stack(self.shift.dtype, 1, WIDTH)
        self.scales(batch, scales)
        for j in range(0, self.rows.values.shape[1], LANES):
            for lane in range(WIDTH):
                store(out, (lane, j), self.part_of(batch.row(lane), j, at(scales, lane)))

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        d, square = self.rows.values.shape[1], on_stack(np.float32, LANES, LANES)
        scales = on_stack(self.shift.dtype, 1, WIDTH)
        self.scales(batch, scales)
        if d <= _MOST_PICKED and not len(self.rows.factors):
            for j in range(d):
                x = fma(batch.coordinates(self.rows.values, d, j), at(scales, 0), at(self.shift, j))
                store(tile.columns, j * WIDTH, _clamped(convert(x, np.float32)))
            store(tile.columns, d * WIDTH, splat(np.float32(0), WIDTH))
        else:
            for lane in range(0, WIDTH, LANES):
                for j in range(0, d, LANES):
                    for r in range(LANES):
                        store(square, (r, 0), self.part_of(batch.row(lane + r), j, at(scales, lane + r)))
                    store_transposed(tile.columns, (j, lane), square, LANES)
        squares = others = splat(np.float32(0), WIDTH)
        for j in range(0, d, 2):  # Two chains halve the latency. Columns past the last are zero.
            even, odd = load(tile.columns, j * WIDTH, WIDTH), load(tile.columns, (j + 1) * WIDTH, WIDTH)
            squares, others = fma(even, even, squares), fma(odd, odd, others)
        squares += others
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
        """A row this short was not clamped, and neither was a centre this near to it."""
        unclamped = (tile.term(LENGTH) < _CLAMP / 2) & (scores < _CLAMP * _CLAMP / 16)
        return where(unclamped, rounding_gap(self.gamma, tile, scores), np.inf)


@inline
def _clamped(x: Vector) -> Vector:
    return minimum(maximum(x, -_CLAMP), _CLAMP)
