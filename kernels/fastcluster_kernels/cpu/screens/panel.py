"""What all screens share: the centres in a screen's own form, the layout of a tile, and rounding."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import Array
from ..compiler import inline
from ..queues import Batch
from ..simd import (
    LANES,
    Vector,
    at,
    convert,
    fma,
    load,
    load_first,
    on_stack,
    recast,
    reinterpret,
    store,
    store_transposed,
)
from ..tile import WIDTH

CHUNK = 48
"""The most centres that one call of `score` takes. Its first is a multiple of the screen's `stride`."""

# The terms that go with each point (a row of a tile's `terms` each) and each centre.
SQUARE = 0  # ‖x‖² (1 − γ)
LENGTH = 1  # ‖x‖, or more
UNIT, TILT, SLACK = 2, 3, 4  # The byte screen's.
N_TERMS = 5

# One multiplication by these covers a few float32 roundings; TINY covers underflow.
UP, DOWN = np.float32(1 + 2**-21), np.float32(1 - 2**-21)
TINY = np.float32(2**-100)


class Panel(NamedTuple):
    """Centres, in the order that they are scored. `codes[run, j]` has coordinate j of `stride` centres."""

    codes: Array
    terms: Array
    offsets: Array

    @classmethod
    def blank(cls, k: int, stride: int, words: int, dtype: DTypeLike, spans: int = 0) -> Panel:
        runs = -(-k // stride)
        terms, offsets = (np.zeros((runs * stride, N_TERMS), np.float32), np.zeros((runs * stride, spans), np.int32))
        return cls(np.zeros((runs, words, stride), dtype), terms, offsets)

    @inline
    def term_of(self, slot: int, which: int) -> Any:
        return at(self.terms, slot * N_TERMS + which)


class Tile(NamedTuple):
    """A thread's room for one vector of points: `columns` and `terms` have a lane per point."""

    columns: Array
    terms: Array
    scores: Array
    hits: Array  # Places in `scores`,
    exact: Array  # and the squared distances that they stand for.

    @inline
    def term(self, which: int) -> Vector:
        return load(self.terms, which * WIDTH, WIDTH)


TILE_LINES = N_TERMS + 4 * CHUNK
"""A tile takes this many lines of WIDTH float32 values, and `screen.height()` more."""


@inline
def tile_in(room: Array) -> Tile:
    scores, hits, exact = room[:CHUNK], room[CHUNK : 2 * CHUNK], room[2 * CHUNK : 4 * CHUNK]
    return Tile(
        room[TILE_LINES:], room[4 * CHUNK : TILE_LINES], scores, recast(hits, np.uint32), recast(exact, np.float64)
    )


@inline
def gather_words(codes: Array, batch: Batch, tile: Tile) -> None:
    """Put the batch's rows of 32-bit words in the lanes of the tile's columns."""
    width, square = codes.shape[1], on_stack(np.float32, LANES, LANES)
    for lane in range(0, WIDTH, LANES):
        for j in range(0, width, LANES):
            for r in range(LANES):
                words = load_first(codes, batch.row(lane + r) * width + j, LANES, width - j)
                store(square, (r, 0), reinterpret(words, np.float32))
            store_transposed(tile.columns, (j, lane), square, LANES)


def padded(vector: Array, lanes: int, dtype: DTypeLike) -> Array:
    """`vector` with zeros up to a multiple of `lanes`."""
    result = np.zeros(len(vector) + -len(vector) % lanes, dtype)
    result[: len(vector)] = vector
    return result


def rounding_bound(n_terms: int) -> float:
    """γ such that ‖x‖² + ‖c‖² − 2x·c in float32 is within γ (‖x‖² + ‖c‖²) of the true value.

    With u = 2⁻²⁴ and d terms: the sum of products errs by at most 2(d + 2)u, the norms by du, and
    rounding the inputs by 8u. The rest of the constant, and the divisor, cover second-order terms.
    """
    first_order = (3 * n_terms + 24) * 2.0**-24
    return float(first_order / (1 - first_order)) if first_order < 0.5 else 1e6


@inline
def rounding_gap(gamma: float, tile: Tile, scores: Vector) -> Vector:
    """How far above its score a squared distance D can lie through rounding: γ was taken off, and can err.

    That is 2γ (‖x‖² + ‖c‖²), in which ‖c‖² ≤ 2‖x‖² + 2D. The rest is solving for D.
    """
    length, growth = tile.term(LENGTH), gamma / (1 - 4 * gamma) if gamma < 0.2 else np.inf
    return fma(length * length, 7, fma(scores, 4, TINY)) * growth + 4 * TINY


@inline
def score_limits(squared: Vector, scale: float) -> Vector:
    """The greatest scores that these squared distances, in float64 and true units, can have."""
    return fma(convert(squared * scale * scale, np.float32), UP, TINY)
