"""Each row's nearest prototype, by squared distance over the numbers plus γ for each category that differs.

CodedRows lie across the lanes. Matches are counted in bytes, which is exact, and all else is direct float64.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Labels
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..simd import (
    Vector,
    allocate,
    at,
    bits,
    convert,
    count_bits,
    greatest,
    load,
    load_first,
    maximum,
    minimum,
    on_stack,
    splat,
    store,
    store_first,
    total,
    where,
    zeros,
)
from .codes import STRIP, Codes

_PIECE = 16  # The rows of a strip whose float64 sums fit in registers.
_BYTE = 127  # The most that a signed byte counts.


class Prototypes(NamedTuple):
    """Codes of shape (k, categorical columns), where −1 matches nothing, and means of shape (k, numeric columns)."""

    modes: Array
    means: Array

    @classmethod
    def joined(cls, some: list[Prototypes]) -> Prototypes:
        return cls(*map(np.concatenate, zip(*some, strict=True)))


class CodedRows(NamedTuple):
    """Numbers have the shape (numeric columns, rows)."""

    codes: Codes
    numbers: Array
    gamma: float


@inline
def _matches(codes: Codes, i: int, modes: Array, c: int, begin: int, end: int) -> Vector:
    """In how many of these columns each row of a strip has the mode of cluster c."""
    count = zeros(np.int8, STRIP)
    for j in range(begin, end):
        mode, first = at(modes, (c, j)), at(codes.starts, j)
        if mode >= 0:
            unlike = load(codes.planes, (first, i), STRIP) - mode  # The subtraction takes its lowest byte.
            for plane in range(first + 1, at(codes.starts, j + 1)):
                mode >>= 8
                unlike |= load(codes.planes, (plane, i), STRIP) - mode
            count = where(unlike == 0, count + 1, count)
    return count


@inline
def _keep_nearer(found: Array, lane: int, distances: Vector, labels: Vector | int) -> None:
    least = load(found, (0, lane), _PIECE)
    store(found, (1, lane), where(distances < least, labels, load(found, (1, lane), _PIECE)))
    store(found, (0, lane), minimum(distances, least))


@inline
def _search_in_bytes(rows: CodedRows, i: int, modes: Array, found: Array) -> None:
    """With few columns and no numbers, the best of a run of modes is found without leaving bytes."""
    (k, d), best = modes.shape, on_stack(np.int8, 2, STRIP)
    for first in range(0, k, _BYTE):
        most = which = zeros(np.int8, STRIP)
        for c in range(first, minimum(first + _BYTE, k)):
            count = _matches(rows.codes, i, modes, c, 0, d)
            most, which = maximum(count, most), where(count > most, c - first, which)
        store(best, (0, 0), most)
        store(best, (1, 0), which)
        for lane in range(0, STRIP, _PIECE):
            misses = d - convert(load(best, (0, lane), _PIECE), np.float64)
            _keep_nearer(found, lane, misses * rows.gamma, first + convert(load(best, (1, lane), _PIECE), np.float64))


@inline
def _search_in_floats(rows: CodedRows, i: int, prototypes: Prototypes, found: Array) -> None:
    (k, d), n, misses = prototypes.modes.shape, rows.numbers.shape[1], on_stack(np.int32, 1, STRIP)
    for j in range(len(rows.numbers)):
        for lane in range(0, STRIP, _PIECE):
            x = load_first(rows.numbers, (j, i + lane), _PIECE, maximum(n - i - lane, 0))
            store(found, (2 + j, lane), convert(x, np.float64))
    for c in range(k):
        store(misses, 0, splat(np.int32(d), STRIP))
        for begin in range(0, d, _BYTE):
            count = _matches(rows.codes, i, prototypes.modes, c, begin, minimum(begin + _BYTE, d))
            store(misses, 0, load(misses, 0, STRIP) - convert(count, np.int32))
        for lane in range(0, minimum(STRIP, n - i), _PIECE):
            squares = splat(0.0, _PIECE)
            for j in range(len(rows.numbers)):
                difference = load(found, (2 + j, lane), _PIECE) - at(prototypes.means, (c, j))
                squares += difference * difference
            _keep_nearer(found, lane, squares + convert(load(misses, lane, _PIECE), np.float64) * rows.gamma, c)


@inline
def _search(rows: CodedRows, i: int, prototypes: Prototypes, found: Array) -> None:
    """For the strip from row i on, `found` gets the least distances and, under them, whose they are.

    Its other rows are room for the strip's numbers.
    """
    for lane in range(0, STRIP, _PIECE):
        store(found, (0, lane), splat(np.inf, _PIECE))
    if len(rows.numbers) == 0 and prototypes.modes.shape[1] <= _BYTE and rows.gamma > 0:
        _search_in_bytes(rows, i, prototypes.modes, found)
    else:
        _search_in_floats(rows, i, prototypes, found)


@kernel
def assign(
    tickets: Array, rows: CodedRows, prototypes: Prototypes, size: int, weights: Array, labels: Labels, costs: Array
) -> int:
    """Update the labels and return how many changed. `costs` gets each block's weighted sum of distances."""
    n, n_moved, found = len(labels), 0, allocate(np.float64, (2 + len(rows.numbers), STRIP))
    for block in claimed(tickets):
        cost = splat(0.0, _PIECE)
        for i in items_of(block, size, n, _PIECE):
            lane, left = i % STRIP, minimum(n - i, _PIECE)
            if lane == 0:
                _search(rows, i, prototypes, found)
            nearest = convert(load(found, (1, lane), _PIECE), np.int32)
            n_moved += count_bits(bits(nearest != load_first(labels, i, _PIECE, left)) & ~(-1 << left))
            store_first(labels, i, nearest, left)
            cost += load(found, (0, lane), _PIECE) * load_first(weights, i, _PIECE, left)
        costs[block] = total(cost)
    return n_moved


@kernel
def approach(
    tickets: Array, rows: CodedRows, prototypes: Prototypes, size: int, appeal: Array, scores: Array, summary: Array
) -> None:
    """Lower each score to appeal × distance. `summary` gets each block's greatest score and, under it, their sum."""
    n, found = len(scores), allocate(np.float64, (2 + len(rows.numbers), STRIP))
    for block in claimed(tickets):
        peaks = sums = splat(0.0, _PIECE)
        for i in items_of(block, size, n, _PIECE):
            lane = i % STRIP
            if lane == 0:
                _search(rows, i, prototypes, found)
            offered = load(found, (0, lane), _PIECE) * load_first(appeal, i, _PIECE, n - i)
            lowered = minimum(offered, load_first(scores, i, _PIECE, n - i))
            store_first(scores, i, lowered, n - i)
            peaks, sums = maximum(peaks, lowered), sums + lowered
        summary[0, block], summary[1, block] = greatest(peaks), total(sums)
