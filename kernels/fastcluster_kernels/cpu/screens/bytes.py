"""The byte screen: each centred row is rounded to 8-bit steps of its own size.

With x̂ and ĉ the rounded rows, x·c − x̂·ĉ = (x − x̂)·c + x̂·(c − ĉ), so the product of the codes is
within ‖x − x̂‖‖c‖ + ‖x̂‖‖c − ĉ‖ of the true one. Both errors are measured when a row is encoded.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..queues import Batch
from ..rows import DenseRows, factor_of
from ..simd import (
    LANES,
    Vector,
    absolute,
    at,
    convert,
    fma,
    greatest,
    load,
    load_first,
    lookup,
    maximum,
    minimum,
    on_stack,
    reinterpret,
    rint,
    splat,
    sqrt,
    store,
    store_transposed,
    total,
    where,
)
from ..simd.bytewise import HALF_NORM, LIMIT, PAIRED, SPAN, add_byte_products, widen
from ..tile import DEPTH, WIDTH, fold
from .panel import (
    ERROR,
    LENGTH,
    N_TERMS,
    SQUARE,
    TINY,
    UNIT,
    Panel,
    Tile,
    padded,
    rounding_bound,
    rounding_gap,
)

_STEP = 16  # Coordinates encoded at a time.
_LOW_HALF = np.resize(np.float32([1, 1, 0, 0]), _STEP)
_BLOCK = 256


class ByteScreen(NamedTuple):
    """`codes` holds four coordinates to a word, and after a row's `words` come its terms."""

    codes: Array
    words: int
    shift: Array
    scale: float
    gamma: float

    @classmethod
    def of(cls, rows: DenseRows, origin: Array, scale: float) -> "ByteScreen":
        """Encode the rows: a working copy of one byte a coordinate."""
        n, d = rows.values.shape
        shift = padded(origin * -scale, _STEP, np.float64)
        words = len(shift) // 4
        screen = cls(np.empty((n, words + N_TERMS), np.int32), words, shift, scale, rounding_bound(d))
        pool.run(_encode_rows, pool.blocks(n, _BLOCK), 2 * n * d, rows, screen)
        return screen

    @property
    def stride(self) -> int:
        return DEPTH

    @property
    def costs(self) -> tuple[float, float]:
        return 14 + 0.5 * self.words, (8 + 1.2 * self.words) / (2 * LANES)

    def panel(self, k: int) -> Panel:
        terms = np.zeros((N_TERMS, k + DEPTH), np.float32)
        offsets = np.zeros((k + DEPTH, pool.blocks(self.words, SPAN)), np.int32)
        return Panel(np.empty((k, self.words), np.int32), terms, offsets)

    @inline
    def centred(self, values: Array, i: int, j: int, factor: float) -> Vector:
        x = convert(load_first(values, (i, j), _STEP, values.shape[1] - j), np.float64)
        return convert(fma(x, factor * self.scale, load(self.shift, j, _STEP)), np.float32)

    @inline
    def quantise(
        self, values: Array, i: int, factor: float, zero: int, codes: Array, row: int
    ) -> tuple[float, ...]:
        """Write the code of `values[i]`, counted from `zero`, to `codes[row]`, and return its terms."""
        d = values.shape[1]
        peaks = squares = errors = splat(np.float32(0), _STEP)
        half_square = np.float32(0)
        for begin in range(0, d, 4 * SPAN):
            span = splat(np.float32(0), _STEP)
            for j in range(begin, minimum(begin + 4 * SPAN, d), _STEP):
                x = self.centred(values, i, j, factor)
                peaks, span = maximum(peaks, absolute(x)), fma(x, x, span)
            squares += span
            if PAIRED:
                low = span * load(_LOW_HALF, 0, _STEP)
                half_square = maximum(half_square, maximum(total(low), total(span - low)))
        unit = np.float32(maximum(maximum(greatest(peaks) / LIMIT, sqrt(half_square) / HALF_NORM), 2.0**-55))
        for j in range(0, d, _STEP):
            x = self.centred(values, i, j, factor)
            steps = rint(x * (1 / unit))
            misses = fma(steps, -unit, x)
            errors = fma(misses, misses, errors)
            store(
                codes, (row, j // 4), reinterpret(convert(convert(steps, np.int32) + zero, np.int8), np.int32)
            )
        square, error = total(squares), sqrt(total(errors) + TINY) * (1 + self.gamma)
        return square * (1.0 - self.gamma), sqrt(square) * (1.0 + self.gamma), error, np.float64(unit)

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        square, length, error, unit = self.quantise(centres, c, 1.0, 0, panel.codes, slot)
        panel.terms[SQUARE, slot], panel.terms[LENGTH, slot] = square - TINY, length
        panel.terms[ERROR, slot], panel.terms[UNIT, slot] = error, unit
        # A point's bytes count from LIMIT, which adds LIMIT × the sum of the centre's codes to a product.
        for span in range(panel.offsets.shape[1]):
            sums = splat(np.int32(0), _STEP)
            for word in range(span * SPAN, minimum((span + 1) * SPAN, self.words), _STEP // 4):
                sums += convert(reinterpret(load(panel.codes, (slot, word), 4), np.int8), np.int32)
            both, low = total(sums), total(where(load(_LOW_HALF, 0, _STEP) > 0, sums, 0))
            halves = (LIMIT * low & 0xFFFF) | (LIMIT * (both - low) << 16)
            panel.offsets[slot, span] = halves if PAIRED else LIMIT * both

    @inline
    def height(self) -> int:
        return self.words + N_TERMS + LANES

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        width, square = self.codes.shape[1], on_stack(np.float32, LANES, LANES)
        for lane in range(0, WIDTH, LANES):
            for j in range(0, width, LANES):
                for r in range(LANES):
                    words = load_first(self.codes, (batch.row(lane + r), j), LANES, width - j)
                    store(square, (r, 0), reinterpret(words, np.float32))
                store_transposed(tile.columns, (j, lane), square, LANES)
        for term in range(N_TERMS):
            store(tile.terms, (term, 0), load(tile.columns, (self.words + term, 0), WIDTH))

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: int) -> Vector:
        return add_byte_products(sums, reinterpret(x, np.int32), coordinate)

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        terms, zero = tile.terms, splat(np.int32(0), WIDTH)
        for c in range(first, last, DEPTH):
            for span in range(panel.offsets.shape[1]):
                sums = fold(
                    self,
                    zero,
                    tile.columns,
                    panel.codes,
                    c,
                    span * SPAN,
                    minimum((span + 1) * SPAN, self.words),
                )
                for q in range(DEPTH):
                    product = convert(widen(sums[q], at(panel.offsets, (c + q, span))), np.float32)
                    if span:
                        product += load(tile.scores, (c - first + q, 0), WIDTH)
                    store(tile.scores, (c - first + q, 0), product)
        square, unit = load(terms, (SQUARE, 0), WIDTH), load(terms, (UNIT, 0), WIDTH) * -2
        length, error = load(terms, (LENGTH, 0), WIDTH) * -2, load(terms, (ERROR, 0), WIDTH) * -2
        for c in range(first, last):
            score = fma(error, at(panel.terms, (LENGTH, c)), square + at(panel.terms, (SQUARE, c)))
            score = fma(length, at(panel.terms, (ERROR, c)), score)
            product = load(tile.scores, (c - first, 0), WIDTH)
            store(tile.scores, (c - first, 0), fma(product, unit * at(panel.terms, (UNIT, c)), score))

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector) -> Vector:
        slack = load(tile.terms, (ERROR, 0), WIDTH) * lookup(panel.terms, (LENGTH, 0), slots)
        slack = fma(load(tile.terms, (LENGTH, 0), WIDTH), lookup(panel.terms, (ERROR, 0), slots), slack)
        return fma(slack, 4, rounding_gap(self.gamma, tile, panel, slots))


@kernel
def _encode_rows(tickets: Array, rows: DenseRows, screen: ByteScreen) -> None:
    terms = on_stack(np.float32, 1, N_TERMS)
    for block in claimed(tickets):
        for i in range(block * _BLOCK, minimum((block + 1) * _BLOCK, len(screen.codes))):
            square, length, error, unit = screen.quantise(
                rows.values, i, factor_of(rows.factors, i), LIMIT, screen.codes, i
            )
            terms[0, SQUARE], terms[0, ERROR], terms[0, UNIT] = square, error, unit
            terms[0, LENGTH] = length + error  # A point's length stands for ‖x̂‖ as well.
            store(screen.codes, (i, screen.words), reinterpret(load(terms, 0, N_TERMS), np.int32))
