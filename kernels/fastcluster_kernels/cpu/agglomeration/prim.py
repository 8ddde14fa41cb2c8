"""The minimum spanning tree of a matrix of distances that is only read, by Prim's algorithm (1957)."""

import numpy as np

from ...arrays import Array
from ..compiler import kernel
from ..simd import at, maximum, minimum, prefetch
from .rules import WORK_PER_CALL
from .triangle import Triangle

_AHEAD = 32  # The entries that are being fetched at a time.


def prim(triangle: Triangle) -> tuple[Array, Array]:
    """The edges, as (pairs, lengths)."""
    n = len(triangle.starts)
    pairs, lengths = np.zeros((n - 1, 2), np.int32), np.empty(n - 1)
    waiting, offers, sources = np.arange(n + _AHEAD).clip(max=n - 1), np.full(n, np.inf), np.zeros(n, np.int64)
    step = 1 + WORK_PER_CALL // (10 * n)
    for first in range(0, n - 1, step):
        _grow(triangle.as_read_only(), waiting, offers, sources, pairs, lengths, first, min(first + step, n - 1))
    return pairs, lengths


@kernel
def _grow(
    triangle: Triangle,
    waiting: Array,
    offers: Array,
    sources: Array,
    pairs: Array,
    lengths: Array,
    first: int,
    last: int,
) -> None:
    """`waiting` begins with the rows outside the tree and the newest inside, which each step drops."""
    values, starts = triangle
    for edge in range(first, last):
        newest, best, nearest, kept = at(pairs, 2 * edge - 1) if edge else 0, np.inf, 0, 0
        for i in range(len(starts) - edge):
            row, ahead = at(waiting, i), at(waiting, i + _AHEAD)
            prefetch(values, at(starts, minimum(ahead, newest)) + maximum(ahead, newest))
            if row != newest:
                length, offer = at(values, at(starts, minimum(row, newest)) + maximum(row, newest)), at(offers, row)
                if length < offer:
                    offers[row], sources[row], offer = length, newest, length
                if offer < best:
                    best, nearest = offer, row
                waiting[kept], kept = row, kept + 1
        pairs[edge, 0], pairs[edge, 1], lengths[edge] = at(sources, nearest), nearest, best
