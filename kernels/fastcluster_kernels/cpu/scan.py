"""One pass over an input, for the extremes that decide whether and how the kernels can take it."""

import numpy as np

from ..arrays import Array
from ..inputs import Csr
from ..points import Extremes
from . import pool
from .compiler import kernel
from .pool import claimed, items_of
from .rows import DenseRows, Rows, read_only
from .simd import allocate, at, greatest, least, load_first, maximum, minimum, splat, sqrt, store_first, total, where

_BLOCK = 1 << 15


def extremes(values: Array) -> Extremes:
    # Without their sign, floats order as their bits do, and NaN comes last.
    words = read_only(values.reshape(-1).view(f"i{values.itemsize}"))
    top = np.iinfo(words.dtype).max
    lows, highs = zip(*pool.run(_extremes, pool.blocks(len(words), _BLOCK), words.nbytes / 8, words, top), strict=True)
    low, high = np.array([(min(lows) + 1) & top, max(highs)], words.dtype).view(values.dtype).tolist()
    return Extremes(low or np.inf, high)


@kernel
def _extremes(tickets: Array, words: Array, top: int) -> tuple[int, int]:
    high = splat(words.dtype.type(0), 16)
    low = high + top
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(words), 16):
            x = load_first(words, i, 16, len(words) - i)
            low, high = minimum(x - 1 & top, low), maximum(x & top, high)  # One less than zero is the top.
    return least(low), greatest(high)


def amid(sample: Array) -> Array:
    """The mean of some float64 rows, without those that lie over twice as far from it as is usual."""
    _amid(sample, np.empty(len(sample)), middle := np.zeros(sample.shape[1]))
    return middle


@kernel
def _amid(sample: Array, squares: Array, middle: Array) -> None:
    (n, d), whole, n_inliers = sample.shape, 0.0, 0
    for i in range(n):
        for j in range(d):
            middle[j] += at(sample, (i, j)) * (1 / n)
    for i in range(n):
        gaps = splat(0.0, 8)
        for j in range(0, d, 8):
            gap = load_first(sample, (i, j), 8, d - j) - load_first(middle, j, 8, d - j)
            gaps += gap * gap
        squares[i], whole = total(gaps), whole + total(gaps)
    for i in range(n):
        if squares[i] <= 4 * whole / n:
            n_inliers += 1
            for j in range(d):
                middle[j] = at(middle, j) * (1 - 1 / n_inliers) + at(sample, (i, j)) * (1 / n_inliers)


def typical_magnitude(rows: Rows, share: float, otherwise: float) -> float:
    """What this share of a sample's absolute values lie below, zeros aside."""
    sample = np.abs(rows.values[:: len(rows.values) // 64 + 1])
    return float(np.quantile(sample[sample > 0], share, method="lower")) if sample.any() else otherwise


def has_repeats(matrix: Csr) -> bool:
    """Whether a row stores a column twice. Finding out by sorting would take longer than most passes."""
    columns, (n, d) = read_only(matrix.indices), matrix.shape
    return any(pool.run(_has_repeats, pool.blocks(n, 1024), 5 * len(columns), columns, matrix.indptr, d))


@kernel
def _has_repeats(tickets: Array, columns: Array, starts: Array, d: int) -> bool:
    last_row, found = allocate(np.int64, (d,)), False
    for j in range(d):
        last_row[j] = -1
    for block in claimed(tickets):
        for i in items_of(block, 1024, len(starts) - 1):
            for entry in range(starts[i], starts[i + 1]):
                found |= at(last_row, at(columns, entry)) == i
                last_row[at(columns, entry)] = i
    return found


def unit_rows(rows: Rows, n: int, magnitudes: Extremes) -> Rows:
    """The same rows with the factors that scale them to length 1. A zero row's is 0."""
    factors = np.empty(n)

    def measure(rows: Rows) -> None:
        pool.run(_inverse_lengths, pool.blocks(n, 256), rows.values.size + 20 * n, rows, factors)

    measure(rows)
    may_have_vanished = magnitudes.least < 2.0**-500 and not factors.all()
    if magnitudes.greatest > 2.0**40 or factors.max() > 2.0**60 or may_have_vanished:
        measure(rows := _rescaled(rows, n))
    return rows._replace(factors=factors)


def _rescaled(rows: Rows, n: int) -> Rows:
    """A copy in which a power of two brings each row near 1, so that no length or factor overflows."""
    if isinstance(rows, DenseRows):
        peaks = np.maximum(rows.values.max(axis=1), -rows.values.min(axis=1))[:, None]
    else:
        owner, peaks = np.repeat(np.arange(n), np.diff(rows.starts)), np.zeros(n)
        np.maximum.at(peaks, owner, np.abs(rows.values))
        peaks = peaks[owner]
    return rows._replace(values=read_only(np.ldexp(rows.values, -np.frexp(peaks)[1])))


@kernel
def _inverse_lengths(tickets: Array, rows: Rows, factors: Array) -> None:
    for block in claimed(tickets):
        for i in items_of(block, 256, len(factors)):
            factors[i] = rows.squared_length(i)
        for i in items_of(block, 256, len(factors), 8):
            squared = load_first(factors, i, 8, len(factors) - i)
            store_first(factors, i, where(squared > 0, 1 / sqrt(squared), 0), len(factors) - i)
