"""The 16-bit screen: the float32 screen's rows, rounded as they are gathered, multiply twice as fast.

A row is measured in steps of 1 / NORM of its length, so rounding moves it by at most ρ = √d / (2 NORM) of that length.
The product of two rows then errs by (2ρ + ρ²) ‖x‖‖c‖, which only adds to the float32 screen's γ.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..queues import Batch
from ..rows import prefetch_row
from ..simd import (
    LANES,
    Vector,
    allocate,
    convert,
    fma,
    load,
    lookup,
    minimum,
    on_stack,
    reinterpret,
    rint,
    splat,
    sqrt,
    store,
    store_first,
    store_transposed,
    total,
)
from ..simd.bytewise import add_short_products
from ..tile import DEPTH, WIDTH, fold
from .floats import FloatScreen
from .panel import LENGTH, N_TERMS, SQUARE, TILE_LINES, TINY, UNIT, Panel, Tile, gather_words, tile_in

_NORM = 32000.0  # Codes fit 16 bits and their products 32, with room for the rounding of a length.
_LEAST_LENGTH = 2.0**-55  # A shorter row takes this one's steps, and errs by less than TINY covers.

_LINE = 16
_BLOCK = 1024


class ShortScreen(NamedTuple):
    """A word holds two coordinates. `codes` and `lengths` are empty, or a working copy of the rows in that form."""

    floats: FloatScreen
    codes: Array
    lengths: Array
    words: int
    scale: float

    @classmethod
    def of(cls, floats: FloatScreen) -> ShortScreen:
        tilt = 1.02 * np.sqrt(floats.words) / (2 * _NORM)  # Dividing by the step errs by a hundredth of the rounding.
        coarser = floats._replace(gamma=float(floats.gamma + tilt * (2 + tilt)))
        words = pool.blocks(floats.words, 2)
        return cls(coarser, np.empty((0, words), np.int32), np.empty(0, np.float32), words, floats.scale)

    def with_copy(self) -> ShortScreen:
        """The same screen for many passes: it rounds the rows once, and then reads half as much or less."""
        n = len(self.floats.rows.values)
        room = np.empty(n * self.words + _LINE, np.int32)
        codes = room[-room.ctypes.data // 4 % _LINE :][: n * self.words].reshape(n, -1)  # From a cache line on.
        lengths = np.empty(n + WIDTH, np.float32)
        pool.run(_encode_rows, pool.blocks(n, _BLOCK), n * self.floats.costs[0], self, codes, lengths)
        return self._replace(codes=codes, lengths=lengths)

    @property
    def stride(self) -> int:
        return DEPTH

    @property
    def costs(self) -> tuple[float, float]:
        return 14 + 0.6 * self.words, (6 + 1.15 * self.words) / (2 * LANES)

    def panel(self, k: int) -> Panel:
        return Panel.blank(k, DEPTH, self.words, np.int32)

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        d, squares, words = centres.shape[1], splat(0.0, LANES), on_stack(np.int32, 1, LANES)
        for j in range(0, d, LANES):
            x = self.floats.seen(centres, c, j)
            squares = fma(x, x, squares)
        square = total(squares)
        unit = np.float32((sqrt(square) + _LEAST_LENGTH) / _NORM)
        for j in range(0, d, LANES):
            steps = convert(rint(self.floats.seen(centres, c, j) * (1 / np.float64(unit))), np.int32)
            store(words, 0, reinterpret(convert(steps, np.int16), np.int32))
            for w in range(minimum(LANES // 2, self.words - j // 2)):
                panel.codes[slot // DEPTH, j // 2 + w, slot % DEPTH] = words[0, w]
        panel.terms[slot, SQUARE], panel.terms[slot, UNIT] = square * (1 - self.floats.gamma) - TINY, -2 * unit

    @inline
    def height(self) -> int:
        return self.floats.height()

    @inline
    def expect(self, i: int) -> None:
        if len(self.codes):
            prefetch_row(self.codes, i * self.words, self.words)
        else:
            self.floats.expect(i)

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        if len(self.codes):
            gather_words(self.codes, batch, tile)
            store(tile.terms, (LENGTH, 0), batch.read(self.lengths, batch.begin))
        else:
            self.round_off(batch, tile)
        length = tile.term(LENGTH)
        store(tile.terms, (SQUARE, 0), length * length * (1 - self.floats.gamma))
        store(tile.terms, (UNIT, 0), (length + _LEAST_LENGTH) * (1 / _NORM))

    @inline
    def round_off(self, batch: Batch, tile: Tile) -> None:
        self.floats.gather(batch, tile)
        per_unit = splat(np.float32(_NORM), WIDTH) / (tile.term(LENGTH) + _LEAST_LENGTH)
        for w in range(self.words):
            # Added to 1.5 × 2²³, a number is rounded to an integer, which the lowest bits then hold.
            low = reinterpret(fma(load(tile.columns, 2 * w * WIDTH, WIDTH), per_unit, 1.5 * 2**23), np.int32)
            high = reinterpret(fma(load(tile.columns, (2 * w + 1) * WIDTH, WIDTH), per_unit, 1.5 * 2**23), np.int32)
            store(tile.columns, w * WIDTH, reinterpret(low & 0xFFFF | high * 0x10000, np.float32))

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: int) -> Vector:
        return add_short_products(sums, reinterpret(x, np.int32), coordinate)

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        zero, words = splat(np.int32(0), WIDTH), self.words
        for c in range(first, last, DEPTH):
            sums = fold(self, zero, tile.columns, panel.codes, c * words, 1, DEPTH, 0, words)
            for q in range(DEPTH):
                product = convert(sums[q], np.float32) * tile.term(UNIT)
                score = fma(product, panel.term_of(c + q, UNIT), tile.term(SQUARE) + panel.term_of(c + q, SQUARE))
                store(tile.scores, (c - first + q) * WIDTH, score)

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector, scores: Vector) -> Vector:
        """γ was taken off, and can err: 2γ (‖x‖² + ‖c‖²)."""
        squares = tile.term(SQUARE) + lookup(panel.terms, SQUARE, slots * N_TERMS)
        return fma(squares + TINY, 2.1 * self.floats.gamma, 4 * TINY)


@kernel
def _encode_rows(tickets: Array, screen: ShortScreen, codes: Array, lengths: Array) -> None:
    (n, words), square = codes.shape, on_stack(np.float32, LANES, LANES)
    tile, queue = tile_in(allocate(np.float32, (TILE_LINES + screen.height(), WIDTH))), allocate(np.uint32, (WIDTH,))
    rows = allocate(np.float32, (WIDTH, screen.height()))
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, n, WIDTH):
            count = minimum(WIDTH, n - i)
            for lane in range(WIDTH):
                queue[lane] = minimum(lane, count - 1)
                screen.expect(i + WIDTH + lane)
            screen.round_off(Batch(queue, 0, count, i), tile)
            store(lengths, i, tile.term(LENGTH))
            for lane in range(0, WIDTH, LANES):
                for w in range(0, words, LANES):
                    for r in range(LANES):
                        store(square, (r, 0), load(tile.columns, (w + r, lane), LANES))
                    store_transposed(rows, (lane, w), square, LANES)
            for lane in range(count):
                for w in range(0, words, LANES):
                    store_first(codes, (i + lane, w), reinterpret(load(rows, (lane, w), LANES), np.int32), words - w)
