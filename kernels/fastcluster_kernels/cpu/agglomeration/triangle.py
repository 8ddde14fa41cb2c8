"""The upper triangle of a matrix of distances, and filling one for groups of rows from blocks of theirs."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..pool import claimed
from ..rows import read_only
from ..simd import allocate, at, fma, load, load_first, maximum, minimum, prefetch, splat, store, store_first

_LANES = 16


class Triangle(NamedTuple):
    """For i < j, the distance is `values[starts[i] + j]`."""

    values: Array
    starts: Array

    @classmethod
    def of(cls, values: Array, n: int) -> Triangle:
        """A view of a C-contiguous float64 matrix, square or condensed."""
        i = np.arange(n)
        return cls(values.reshape(-1), i * n if values.ndim == 2 else i * (2 * n - i - 3) // 2 - 1)

    @classmethod
    def zeros(cls, n: int) -> Triangle:
        return cls.of(np.zeros(n * (n - 1) // 2), n)

    def as_read_only(self) -> Triangle:
        return Triangle(read_only(self.values), self.starts)

    def duplicate(self) -> Triangle:
        n = len(self.starts)
        copy = Triangle.of(np.empty(n * (n - 1) // 2), n)
        pool.run(_copy, n, n * n, self.as_read_only(), copy)
        return copy

    def reordered(self, order: Array) -> Triangle:
        """A copy whose row i is row `order[i]`."""
        n = len(order)
        copy = Triangle.of(np.empty(n * (n - 1) // 2), n)
        pool.run(_reorder, pool.blocks(n, _LANES), 4 * n * n, self.as_read_only(), order, np.argsort(order), copy)
        return copy

    def gather_block(self, groups: RowGroups, top: int, left: int, block: Array) -> None:
        """Take in the distances from the rows from `top` on to those from `left` on."""
        n_groups = groups.labels[top + len(block) - 1] - groups.labels[top] + 1
        pool.run(_gather, n_groups, 2 * block.size, self, groups, top, left, block)


class RowGroups(NamedTuple):
    """Rows in the order of their groups, each from its place in `begins` on.

    The distance between two groups is the greatest between their rows if `farthest`, else the mean under `weights`.
    """

    labels: Array
    begins: Array
    weights: Array
    farthest: bool


@kernel
def _copy(tickets: Array, source: Triangle, target: Triangle) -> None:
    n = len(source.starts)
    for i in claimed(tickets):
        theirs, ours = source.values[source.starts[i] + i + 1 :], target.values[target.starts[i] + i + 1 :]
        for j in range(n - i - 1):
            ours[j] = theirs[j]


@kernel
def _reorder(tickets: Array, source: Triangle, order: Array, places: Array, target: Triangle) -> None:
    """A task makes whole rows of a band of the source, whose columns share their cache lines, and moves them."""
    (values, starts), n = source, len(order)
    rows = allocate(np.float64, (_LANES, n | 8))  # A power of two would crowd one set of the cache.
    for task in claimed(tickets):
        first, count = task * _LANES, minimum(_LANES, n - task * _LANES)
        for j in range(first + count):
            start = at(starts, j) + first
            for offset in (0, 8, _LANES - 1):
                prefetch(values, at(starts, minimum(j + _LANES, first)) + first + offset)
            for member in range(maximum(j + 1 - first, 0), count):
                store(rows, (member, j), load(values, start + member, 1))
        for member in range(count):
            i, row = first + member, rows[member]
            start, new_start = at(starts, i), at(target.starts, at(places, i))
            for j in range(i + 1, n, 8):
                store_first(row, j, load_first(values, start + j, 8, n - j), n - j)
            for j in range(at(places, i) + 1, n):
                store(target.values, new_start + j, load(row, at(order, j), 1))


@kernel
def _gather(tickets: Array, triangle: Triangle, groups: RowGroups, top: int, left: int, block: Array) -> None:
    (height, width), (labels, begins, weights, farthest) = block.shape, groups
    line, values = allocate(np.float64, (width + _LANES,)), triangle.values
    for task in claimed(tickets):
        group = at(labels, top) + task
        begin, end = maximum(at(begins, group), top), minimum(at(begins, group + 1), top + height)
        first, start = maximum(at(begins, group + 1) - left, 0), at(triangle.starts, group)
        for j in range(first, width, _LANES):
            sums = splat(0.0, _LANES)
            for i in range(begin, end):
                x = load_first(block, (i - top, j), _LANES, width - j)
                sums = maximum(sums, x) if farthest else fma(x, at(weights, i), sums)
            store(line, j, sums)
        for j in range(first, width):
            place, x = start + at(labels, left + j), at(line, j)
            old = at(values, place)
            store(values, place, splat(maximum(old, x) if farthest else fma(x, at(weights, left + j), old), 1))
