"""The byte screen: each centred row is rounded to 8-bit steps of its own size.

The rounded row x̂ is scaled so that its error is at right angles to x; its *tilt* is ρ = ‖x̂ − x‖ / ‖x‖.
For rows x and c at an angle θ, with N = ‖x‖‖c‖, the true product P and the codes' product P̂ then obey

    |P − P̂| ≤ (ρx + ρc) N sin θ + ρx ρc N,

which is least for the near pairs that matter. The tangent at 45°, N sin θ ≤ √2 N − P, makes that linear.
With tilts up to 1/4, a *slack* e = ρ (√2 + 4ρ) covers every term of higher order, and

    P̂ (1 + ρx + ρc) − N (ex + ec)  ≤  P  ≤  P̂ (1 − ρx)(1 − ρc) + N (ex + ec).
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..queues import Batch
from ..rows import DenseRows, factor_of, prefetch_row
from ..simd import (
    LANES,
    Vector,
    absolute,
    allocate,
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
    total,
    where,
)
from ..simd.bytewise import HALF_NORM, LIMIT, PAIRED, SPAN, add_byte_products, widen
from ..tile import DEPTH, WIDTH, fold
from .panel import (
    LENGTH,
    N_TERMS,
    SLACK,
    SQUARE,
    TILT,
    TINY,
    UNIT,
    Panel,
    Tile,
    gather_words,
    padded,
    rounding_bound,
    rounding_gap,
)

_STEP = 16  # Coordinates encoded at a time.
_LOW_HALF = np.resize(np.array([1, 1, 0, 0], np.float32), _STEP)
_KEPT_TERMS = 4  # The slack follows from the others.
_BLOCK = 256


@inline
def _slack(length: Vector, tilt: Vector) -> Vector:
    return length * tilt * fma(tilt, 4, 1.4143)


class ByteScreen(NamedTuple):
    """Each row of `codes` has `words` words of four coordinates, and then its terms."""

    codes: Array
    words: int
    shift: Array
    scale: float
    gamma: float

    @classmethod
    def of(cls, rows: DenseRows, origin: Array, scale: float) -> ByteScreen:
        """Encode the rows: a working copy of one byte a coordinate."""
        n, d = rows.values.shape
        shift, words = padded(origin * -scale, _STEP, np.float64), pool.blocks(d, 4)
        screen = cls(np.empty((n, words + _KEPT_TERMS, 1), np.int32), words, shift, scale, rounding_bound(d))
        pool.run(_encode_rows, pool.blocks(n, _BLOCK), 2 * n * d, rows, screen)
        return screen

    @property
    def stride(self) -> int:
        return DEPTH

    @property
    def costs(self) -> tuple[float, float]:
        return 14 + 0.5 * self.words, (8 + 1.2 * self.words) / (2 * LANES)

    def panel(self, k: int) -> Panel:
        return Panel.blank(k, DEPTH, self.words, np.int32, pool.blocks(self.words, SPAN))

    @inline
    def quantise(
        self, values: Array, i: int, factor: float, zero: int, codes: Array, run: int, lane: int
    ) -> tuple[float, ...]:
        """Write the words of `values[i]`, with bytes counted from `zero`, to `codes[run, :, lane]`.

        Returns the row's square, length, unit × (1 − tilt), and tilt.
        """
        d, centred = values.shape[1], allocate(np.float32, (len(self.shift),))
        peaks = squares = misses = overlaps = splat(np.float32(0), _STEP)
        half_square, words = np.float32(0), on_stack(np.int32, 1, 4)
        for begin in range(0, d, 4 * SPAN):
            span = splat(np.float32(0), _STEP)
            for j in range(begin, minimum(begin + 4 * SPAN, d), _STEP):
                wide = convert(load_first(values, (i, j), _STEP, d - j), np.float64)
                x = convert(fma(wide, factor * self.scale, load(self.shift, j, _STEP)), np.float32)
                store(centred, j, x)
                peaks, span = maximum(peaks, absolute(x)), fma(x, x, span)
            squares += span
            if PAIRED:
                low = span * load(_LOW_HALF, 0, _STEP)
                half_square = maximum(half_square, maximum(total(low), total(span - low)))
        unit = np.float32(maximum(maximum(greatest(peaks) / LIMIT, sqrt(half_square) / HALF_NORM), 2.0**-60))
        for j in range(0, d, _STEP):
            x = load(centred, j, _STEP)
            steps = rint(x * (1 / unit))
            miss = fma(steps, -unit, x)
            misses, overlaps = fma(miss, miss, misses), fma(miss, x, overlaps)
            store(words, 0, reinterpret(convert(convert(steps, np.int32) + zero, np.int8), np.int32))
            if codes.shape[2] == 1:  # This may run over into a row's terms, which are written afterwards.
                store(codes, (run, j // 4, 0), load(words, 0, 4))
            else:
                for w in range(minimum(4, self.words - j // 4)):
                    store(codes, (run, j // 4 + w, lane), load(words, w, 1))

        square = np.float64(total(squares))
        length, reach = sqrt(square + TINY) * (1 + self.gamma), 1 - total(overlaps) / square
        tilt = sqrt(total(misses) / square) / reach * (1 + self.gamma) + 2.0**-20
        if square > 2.0**-70 and 0 < tilt <= 0.25:
            return square * (1 - self.gamma), length, unit / reach * (1 - tilt), tilt
        return (square * (1 - self.gamma), 4 * length, 0.0, 0.25)  # Bytes say nothing: all that holds is |P| ≤ N.

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        run, lane, terms = slot // DEPTH, slot % DEPTH, panel.terms
        square, length, unit, tilt = self.quantise(centres, c, 1.0, 0, panel.codes, run, lane)
        # A score takes the product −2 times, so the centre's three factors of it come multiplied.
        terms[slot, SQUARE], terms[slot, TILT], terms[slot, UNIT] = square - TINY, tilt, -2 * unit
        terms[slot, LENGTH], terms[slot, SLACK] = -2 * length, -2 * _slack(length, tilt)
        # A point's bytes count from LIMIT, which adds LIMIT × the sum of the centre's codes to a product.
        for span in range(panel.offsets.shape[1]):
            sums = splat(np.int32(0), 4)
            for word in items_of(span, SPAN, self.words):
                sums += convert(reinterpret(load(panel.codes, (run, word, lane), 1), np.int8), np.int32)
            both, low = LIMIT * total(sums), LIMIT * total(where(load(_LOW_HALF, 0, 4) > 0, sums, 0))
            panel.offsets[slot, span] = low & 0xFFFF | (both - low) << 16 if PAIRED else both

    @inline
    def height(self) -> int:
        return self.words + _KEPT_TERMS + LANES

    @inline
    def expect(self, i: int) -> None:
        prefetch_row(self.codes, i * self.codes.shape[1], self.codes.shape[1])

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        gather_words(self.codes, batch, tile)
        for term in range(_KEPT_TERMS):
            store(tile.terms, (term, 0), load(tile.columns, (self.words + term, 0), WIDTH))
        store(tile.terms, (SLACK, 0), _slack(tile.term(LENGTH), tile.term(TILT)))

    @inline
    def step(self, sums: Vector, x: Vector, coordinate: int) -> Vector:
        return add_byte_products(sums, reinterpret(x, np.int32), coordinate)

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        zero, words, n_spans = splat(np.int32(0), WIDTH), self.words, panel.offsets.shape[1]
        products = on_stack(np.float32, DEPTH, WIDTH)
        for c in range(first, last, DEPTH):
            for q in range(DEPTH):
                store(products, (q, 0), splat(np.float32(0), WIDTH))
            for span in range(n_spans):
                end = minimum((span + 1) * SPAN, words)
                sums = fold(self, zero, tile.columns, panel.codes, c * words, 1, DEPTH, span * SPAN, end)
                for q in range(DEPTH):
                    more = convert(widen(sums[q], at(panel.offsets, (c + q) * n_spans + span)), np.float32)
                    store(products, (q, 0), load(products, (q, 0), WIDTH) + more)
            for q in range(DEPTH):
                score = tile.term(SQUARE) + panel.term_of(c + q, SQUARE)
                score = fma(tile.term(SLACK), panel.term_of(c + q, LENGTH), score)
                score = fma(tile.term(LENGTH), panel.term_of(c + q, SLACK), score)
                product = load(products, (q, 0), WIDTH) * tile.term(UNIT)
                store(tile.scores, (c - first + q) * WIDTH, fma(product, panel.term_of(c + q, UNIT), score))

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector, scores: Vector) -> Vector:
        """Twice the width of the bracket on P, with P̂ recovered from the score."""
        places = slots * N_TERMS
        slack = tile.term(SLACK) * lookup(panel.terms, LENGTH, places)
        slack = fma(tile.term(LENGTH), lookup(panel.terms, SLACK, places), slack) * -0.5
        shrunk = (tile.term(SQUARE) + lookup(panel.terms, SQUARE, places) - scores) * 0.5 - slack
        tilts = tile.term(TILT) + lookup(panel.terms, TILT, places)
        gap = 4 * (slack - tilts * minimum(shrunk, 2 * shrunk))
        return gap + rounding_gap(self.gamma, tile, scores + gap)


@kernel
def _encode_rows(tickets: Array, rows: DenseRows, screen: ByteScreen) -> None:
    codes, terms = screen.codes, on_stack(np.float32, 1, _KEPT_TERMS)
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(codes)):
            found = screen.quantise(rows.values, i, factor_of(rows.factors, i), LIMIT, codes, i, 0)
            terms[0, SQUARE], terms[0, LENGTH], terms[0, UNIT], terms[0, TILT] = found
            store(codes, (i, screen.words, 0), reinterpret(load(terms, 0, _KEPT_TERMS), np.int32))
