"""The kernels behind a tally: weighted counts of codes and sums of numbers, by cluster."""

import numpy as np

from ...arrays import Array, Labels
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..simd import allocate, at, convert, load, load_first, minimum, on_stack, recast, splat, store
from .codes import STRIP, Codes, code_at

BLOCK = 1 << 15
"""The fewest rows that are worth a task."""

_PIECE = 32


@inline
def _unpack(codes: Codes, column: int, i: int, strip: Array) -> None:
    for lane in range(0, STRIP, _PIECE):
        code = splat(np.int32(0), _PIECE)
        for plane in range(at(codes.starts, column + 1) - 1, at(codes.starts, column) - 1, -1):
            code = code * 256 + (convert(load(codes.planes, (plane, i + lane), _PIECE), np.int32) & 255)
        store(strip, lane, code)


@kernel
def count(
    tickets: Array,
    codes: Codes,
    columns: Array,
    offsets: Array,
    size: int,
    weights: Array,
    labels: Labels,
    counts: Array,
) -> None:
    """Each task adds one column of one block to `counts`, of shape (blocks, categories, clusters)."""
    n, k, cells = len(labels), counts.shape[2], on_stack(np.int32, 1, STRIP)
    for task in claimed(tickets):
        block, j = task // len(columns), task % len(columns)
        table = recast(counts[block, offsets[j] : offsets[j + 1]], np.float64)
        for i in items_of(block, size, n, STRIP):
            _unpack(codes, columns[j], i, cells)
            for lane in range(0, minimum(STRIP, n - i), _PIECE):
                store(cells, lane, load(cells, lane, _PIECE) * k + load_first(labels, i + lane, _PIECE, n - i - lane))
            for lane in range(minimum(STRIP, n - i)):
                table[np.uint32(at(cells, lane))] += at(weights, i + lane)


@kernel
def take_heaviest(counts: Array, columns: Array, offsets: Array, modes: Array) -> None:
    for j in range(len(columns)):
        for c in range(len(modes)):
            best, most = 0, 0.0
            for category in range(offsets[j], offsets[j + 1]):
                if at(counts, (category, c)) > most:
                    best, most = category - offsets[j], at(counts, (category, c))
            modes[c, columns[j]] = best


@kernel
def add_counts(tickets: Array, codes: Codes, columns: Array, offsets: Array, counts: Array, sums: Array) -> None:
    """Each row's sum gains the counts of its categories."""
    n, strip = len(sums), on_stack(np.int32, 1, STRIP)
    for block in claimed(tickets):
        for j in range(len(columns)):
            offset = offsets[j]
            for i in items_of(block, BLOCK, n, STRIP):
                _unpack(codes, columns[j], i, strip)
                for lane in range(minimum(STRIP, n - i)):
                    sums[np.uint64(i + lane)] += at(counts, offset + at(strip, lane))


@kernel
def count_sorted(
    tickets: Array, codes: Codes, columns: Array, size: int, weights: Array, order: Array, bounds: Array, modes: Array
) -> None:
    """Each task finds the mode of one column in one cluster."""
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
def find_first_members(weights: Array, labels: Labels, firsts: Array) -> None:
    """Fill `firsts`, which holds −1, with each cluster's first row that has weight."""
    n_left = len(firsts)
    for i in range(len(labels)):
        if firsts[labels[i]] < 0 and weights[i] > 0:
            firsts[labels[i]], n_left = i, n_left - 1
            if n_left == 0:
                return


@kernel
def sum_numbers(
    tickets: Array, numbers: Array, origins: Array, size: int, weights: Array, labels: Labels, out: Array
) -> None:
    """After the numeric columns comes one of ones, which sums to the clusters' weights."""
    (m, n), sums = numbers.shape, allocate(np.float64, (out.shape[2],))
    for task in claimed(tickets):
        block, j = task // (m + 1), task % (m + 1)
        for c in range(len(sums)):
            sums[c] = 0
        for i in items_of(block, size, n):
            c = at(labels, i)
            sums[np.uint64(c)] += at(weights, i) * (at(numbers, (j, i)) - at(origins, (j, c)) if j < m else 1.0)
        for c in range(len(sums)):
            out[block, j, c] = sums[c]
