"""What each cluster holds: the weight of every category, and sums of numbers.

Blocks of rows are tallied apart and then added, in an order that follows from the input alone.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Labels
from ...config import config_context
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..simd import allocate, at, convert, load, load_first, minimum, on_stack, recast, splat, store
from .codes import STRIP, Codes, code_at

_BLOCK = 1 << 15
_PIECE = 32


class Tally(NamedTuple):
    """Each cluster's weight, heaviest categories and means. An empty cluster's modes and means are arbitrary."""

    weights: Array
    modes: Array
    means: Array


def tally(codes: Codes, numbers: Array, weights: Array, labels: Labels, k: int) -> Tally:
    """Between equally heavy categories, the lowest code is the mode."""
    modes = np.empty((k, len(codes.sizes)), np.int32)
    is_crowded = k * codes.sizes > _room(len(labels))  # Such a column's table would be large and mostly zeros.
    for columns, offsets, counts in _tables(codes, np.flatnonzero(~is_crowded), weights, labels, k):
        _take_heaviest(counts, columns, offsets, modes)
    if is_crowded.any():
        _modes_by_cluster(codes, np.flatnonzero(is_crowded), weights, labels, modes)
    totals, means = _means(numbers, weights, labels, k)
    return Tally(totals, modes, means)


def density(codes: Codes, weights: Array) -> Array:
    """For each row, the weight of the rows that share its category, summed over the columns."""
    n = len(weights)
    sums, everyone = np.zeros(n), np.zeros(n, np.int32)
    for columns, offsets, counts in _tables(codes, np.arange(len(codes.sizes)), weights, everyone, 1):
        pool.run(_add_counts, pool.blocks(n, _BLOCK), 2 * n * len(columns), codes, columns, offsets, counts, sums)
    return sums


def _room(n: int) -> int:
    """The cells that a table of counts may take."""
    return max(n // 2, 1 << 14)


def _blocks(n: int, cells: int) -> tuple[int, int]:
    """(rows in a block, blocks), such that all the blocks' tables fit."""
    size = STRIP * pool.blocks(n, STRIP * max(1, min(n // _BLOCK, _room(n) // cells)))
    return size, pool.blocks(n, size)


def _tables(codes: Codes, columns: Array, weights: Array, labels: Labels, k: int) -> Iterator[tuple[Array, ...]]:
    """Yield (columns, where each starts, counts of shape (categories, k)), for as many columns as fit at a time."""
    n, ends = len(labels), np.cumsum(codes.sizes[columns])
    cuts = np.flatnonzero(np.diff((k * ends - 1) // _room(n))) + 1
    for first, last in pairwise([0, *cuts.tolist(), len(columns)] if len(columns) else []):
        group, offsets = columns[first:last], np.append(0, ends[first:last] - (ends[first - 1] if first else 0))
        size, n_blocks = _blocks(n, k * int(offsets[-1]))
        counts = np.zeros((n_blocks, offsets[-1], k))
        pool.run(
            _count, n_blocks * len(group), 3 * n * len(group), codes, group, offsets, size, weights, labels, counts
        )
        yield group, offsets, counts.sum(axis=0) if n_blocks > 1 else counts[0]


def _modes_by_cluster(codes: Codes, columns: Array, weights: Array, labels: Labels, modes: Array) -> None:
    """With the rows sorted by cluster, one cluster's counts are all that a thread needs at a time."""
    n, k, most = len(labels), len(modes), int(codes.sizes[columns].max())
    order, bounds = np.empty(n, np.int32), np.zeros(k + 2, np.int64)
    _sort_by_label(labels, order, bounds)
    with config_context(n_threads=min(pool.allowed_threads(), 4 * _room(n) // most)):
        pool.run(
            _count_sorted, k * len(columns), 20 * n * len(columns), codes, columns, most, weights, order, bounds, modes
        )


def _means(numbers: Array, weights: Array, labels: Labels, k: int) -> tuple[Array, Array]:
    """Sums are centred on each cluster's first row, so no digits are lost far from the origin."""
    m, n = numbers.shape
    size, n_blocks = _blocks(n, k * (m + 1))
    origins, sums = np.zeros((m, k)), np.zeros((n_blocks, m + 1, k))
    if m:
        firsts = np.full(k, -1)
        _find_first_members(weights, labels, firsts)
        origins[:] = numbers[:, firsts]
    pool.run(_sum, n_blocks * (m + 1), 4 * n * (m + 1), numbers, origins, size, weights, labels, sums)
    merged = sums.sum(axis=0)
    return merged[m], (origins + merged[:m] / np.where(merged[m] > 0, merged[m], 1)).T.copy()


@inline
def _unpack(codes: Codes, column: int, i: int, strip: Array) -> None:
    for lane in range(0, STRIP, _PIECE):
        code = splat(np.int32(0), _PIECE)
        for plane in range(at(codes.starts, column + 1) - 1, at(codes.starts, column) - 1, -1):
            code = code * 256 + (convert(load(codes.planes, (plane, i + lane), _PIECE), np.int32) & 255)
        store(strip, lane, code)


@kernel
def _count(
    tickets: Array,
    codes: Codes,
    columns: Array,
    offsets: Array,
    size: int,
    weights: Array,
    labels: Labels,
    counts: Array,
) -> None:
    n, k, cells = len(labels), counts.shape[2], on_stack(np.int32, 1, STRIP)
    for task in claimed(tickets):
        block, j = task // len(columns), task % len(columns)
        table = recast(counts[block, offsets[j] : offsets[j + 1]], np.float64)
        for i in range(block * size, minimum((block + 1) * size, n), STRIP):
            _unpack(codes, columns[j], i, cells)
            for lane in range(0, minimum(STRIP, n - i), _PIECE):
                store(cells, lane, load(cells, lane, _PIECE) * k + load_first(labels, i + lane, _PIECE, n - i - lane))
            for lane in range(minimum(STRIP, n - i)):
                table[np.uint32(at(cells, lane))] += at(weights, i + lane)


@kernel
def _take_heaviest(counts: Array, columns: Array, offsets: Array, modes: Array) -> None:
    for j in range(len(columns)):
        for c in range(len(modes)):
            best, most = 0, 0.0
            for category in range(offsets[j], offsets[j + 1]):
                if at(counts, (category, c)) > most:
                    best, most = category - offsets[j], at(counts, (category, c))
            modes[c, columns[j]] = best


@kernel
def _add_counts(tickets: Array, codes: Codes, columns: Array, offsets: Array, counts: Array, sums: Array) -> None:
    n, strip = len(sums), on_stack(np.int32, 1, STRIP)
    for block in claimed(tickets):
        for j in range(len(columns)):
            offset = offsets[j]
            for i in range(block * _BLOCK, minimum((block + 1) * _BLOCK, n), STRIP):
                _unpack(codes, columns[j], i, strip)
                for lane in range(minimum(STRIP, n - i)):
                    sums[np.uint64(i + lane)] += at(counts, offset + at(strip, lane))


@kernel
def _sort_by_label(labels: Labels, order: Array, bounds: Array) -> None:
    """A counting sort, after which cluster c is `order[bounds[c] : bounds[c + 1]]`."""
    for label in labels:
        bounds[label + 2] += 1
    for c in range(2, len(bounds)):
        bounds[c] += bounds[c - 1]
    for i in range(len(labels)):
        order[bounds[labels[i] + 1]] = i
        bounds[labels[i] + 1] += 1


@kernel
def _count_sorted(
    tickets: Array, codes: Codes, columns: Array, size: int, weights: Array, order: Array, bounds: Array, modes: Array
) -> None:
    k, counts = len(modes), allocate(np.float64, (size,))
    for code in range(size):
        counts[code] = 0
    for task in claimed(tickets):
        c, j, best, most = task % k, columns[task // k], 0, 0.0
        for place in range(bounds[c], bounds[c + 1]):
            counts[code_at(codes.planes, codes.starts, j, at(order, place))] += at(weights, at(order, place))
        for place in range(bounds[c], bounds[c + 1]):  # Each count is read in full once, and left at zero.
            code = code_at(codes.planes, codes.starts, j, at(order, place))
            if counts[code] > most or (counts[code] == most and code < best):
                best, most = code, counts[code]
            counts[code] = 0
        modes[c, j] = best


@kernel
def _find_first_members(weights: Array, labels: Labels, firsts: Array) -> None:
    n_left = len(firsts)
    for i in range(len(labels)):
        if firsts[labels[i]] < 0 and weights[i] > 0:
            firsts[labels[i]], n_left = i, n_left - 1
            if n_left == 0:
                return


@kernel
def _sum(tickets: Array, numbers: Array, origins: Array, size: int, weights: Array, labels: Labels, out: Array) -> None:
    """After the numeric columns comes one of ones, which sums to the clusters' weights."""
    (m, n), sums = numbers.shape, allocate(np.float64, (out.shape[2],))
    for task in claimed(tickets):
        block, j = task // (m + 1), task % (m + 1)
        for c in range(len(sums)):
            sums[c] = 0
        for i in range(block * size, minimum((block + 1) * size, n)):
            c = at(labels, i)
            sums[np.uint64(c)] += at(weights, i) * (at(numbers, (j, i)) - at(origins, (j, c)) if j < m else 1.0)
        for c in range(len(sums)):
            out[block, j, c] = sums[c]
