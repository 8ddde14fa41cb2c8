"""Twins in a triangle: rows at distance 0 whose other distances are equal too, as those of duplicates are."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..pool import claimed
from ..simd import at, bits, load_first, lookup, lowest_bit, maximum, minimum
from .triangle import Triangle

_LANES = 8
_PROBES = 32


class Twins(NamedTuple):
    """Each row's kind, one row of each kind, and the square matrix of distances among those."""

    kinds: Array
    names: Array
    square: Array


def find_twins(triangle: Triangle) -> Twins | None:
    """None unless the kinds are at most half as many as the rows, and all rows at distance 0 are twins."""
    triangle, n = triangle.as_read_only(), len(triangle.starts)
    probes, rows = np.arange(0, n, n // _PROBES + 1), np.arange(n)
    if np.mean(_next_at_zero(triangle, probes) == probes) > 2 / 3:
        return None
    lasts = _next_at_zero(triangle, rows)
    while not np.array_equal(further := lasts[lasts], lasts):
        lasts = further
    names, kinds = np.unique(lasts, return_inverse=True)
    if 2 * (m := len(names)) > n:
        return None
    twins = Twins(kinds.astype(np.int32), names, np.empty((m, m)))
    pool.run(_fill_square, m, 8 * m * m, triangle, twins)
    return twins if all(pool.run(_all_agree, n, n * n, triangle, twins)) else None


def _next_at_zero(triangle: Triangle, rows: Array) -> Array:
    """For each of these rows, the next that is at distance 0, or else itself."""
    found = rows.copy()
    pool.run(_find_zeros, len(rows), len(rows) * len(triangle.starts) / 4, triangle, found)
    return found


@kernel
def _find_zeros(tickets: Array, triangle: Triangle, rows: Array) -> None:
    n = len(triangle.starts)
    for place in claimed(tickets):
        i = at(rows, place)
        for j in range(i + 1, n, _LANES):
            zeros = bits(load_first(triangle.values, at(triangle.starts, i) + j, _LANES, n - j) == 0)
            zeros &= ~(-1 << minimum(n - j, _LANES))
            if zeros:
                rows[place] = j + lowest_bit(zeros)
                break


@kernel
def _fill_square(tickets: Array, triangle: Triangle, twins: Twins) -> None:
    _, names, square = twins
    for a in claimed(tickets):
        for b in range(len(names)):
            i, j = at(names, minimum(a, b)), at(names, maximum(a, b))
            square[a, b] = at(triangle.values, at(triangle.starts, i) + j) if a != b else 0


@kernel
def _all_agree(tickets: Array, triangle: Triangle, twins: Twins) -> bool:
    (kinds, names, square), n, differ = twins, len(triangle.starts), 0
    for i in claimed(tickets):
        for j in range(i + 1, n, _LANES):
            found = load_first(triangle.values, at(triangle.starts, i) + j, _LANES, n - j)
            expected = lookup(square, at(kinds, i) * len(names), load_first(kinds, j, _LANES, n - j))
            differ |= bits(found != expected) & ~(-1 << minimum(n - j, _LANES))
    return differ == 0
