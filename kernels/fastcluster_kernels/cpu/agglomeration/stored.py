"""Passes over a triangle that is only read, in the order of its memory: nearest rows, and distances among groups."""

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..pool import claimed, items_of
from ..selection import sift, sort_heap
from ..simd import at, bits, fma, load, load_first, lowest_bit, maximum, minimum, recast, splat, store
from .triangle import RowGroups, Triangle

_LANES = 8
_BAND = 1024  # The most rows whose lists one task makes.
_SIDE = 32


def nearest_in(triangle: Triangle, k: int) -> tuple[Array, Array]:
    """Each row's k nearest rows, itself included, and their distances in ascending order."""
    n = len(triangle.starts)
    neighbours, distances = np.arange(n).repeat(k).reshape(n, k), np.full((n, k), np.inf)
    distances[:, -1] = 0
    # In a scrambled order, the lists soon hold near rows even if the data are sorted.
    turns, worst = np.random.default_rng(0).permutation(n), np.full(n + _LANES, np.inf)
    size = pool.blocks(n, pool.threads_for(n * n) * pool.blocks(n, pool.threads_for(n * n) * _BAND))
    lists = worst, neighbours, distances
    pool.run(_list_nearest, pool.blocks(n, size), n * n, triangle.as_read_only(), turns, size, *lists)
    return neighbours, distances


def among_groups(triangle: Triangle, order: Array, groups: RowGroups) -> Triangle:
    """The distances among groups of the rows in `order`. They take a square, which is twice a triangle's room."""
    n, m, places = len(order), len(groups.begins) - 1, np.argsort(order)
    by_row, square = groups._replace(labels=groups.labels[places], weights=groups.weights[places]), np.zeros((m, m))
    pool.run(_pool_rows, m, 2 * n * n, triangle.as_read_only(), order, by_row, square)
    pool.run(_fold_over, pool.blocks(m, _SIDE), 2 * m * m, groups.farthest, square)
    return Triangle.of(square, m)


@kernel
def _list_nearest(
    tickets: Array, triangle: Triangle, turns: Array, size: int, worst: Array, ids: Array, keys: Array
) -> None:
    """A list is a heap. Those of a band take in the band's columns, and then its rows."""
    (values, starts), (n, k), all_keys, all_ids = triangle, keys.shape, recast(keys, np.float64), recast(ids, np.int64)
    for band in claimed(tickets):
        first, last = band * size, minimum((band + 1) * size, n)
        for turn in range(n):
            i = at(turns, turn)
            for j in range(maximum(first, i + 1), last, _LANES):
                x = load_first(values, at(starts, i) + j, _LANES, last - j)
                hits = bits(x < load(worst, j, _LANES)) & ~(-1 << minimum(last - j, _LANES))
                while hits:
                    row, hits = j + lowest_bit(hits), hits & hits - 1
                    sift(all_keys, all_ids, row * k, k, 0, at(values, at(starts, i) + row), i)
                    worst[row] = at(all_keys, row * k)
        for i in range(first, last):
            for j in range(i + 1, n, _LANES):
                x = load_first(values, at(starts, i) + j, _LANES, n - j)
                hits = bits(x < at(all_keys, i * k)) & ~(-1 << minimum(n - j, _LANES))
                while hits:
                    row, hits = j + lowest_bit(hits), hits & hits - 1
                    if at(values, at(starts, i) + row) < at(all_keys, i * k):
                        sift(all_keys, all_ids, i * k, k, 0, at(values, at(starts, i) + row), row)
            sort_heap(all_keys, all_ids, i * k, k)


@kernel
def _pool_rows(tickets: Array, triangle: Triangle, order: Array, groups: RowGroups, square: Array) -> None:
    """Entry (a, b) gets the pairs whose earlier row is in group a."""
    labels, begins, weights, farthest = groups
    for group in claimed(tickets):
        for place in range(at(begins, group), at(begins, group + 1)):
            i = at(order, place)
            start, weight, line = at(triangle.starts, i), at(weights, i), square[group]
            for j in range(i + 1, len(order)):
                x, old = at(triangle.values, start + j), at(line, at(labels, j))
                new = maximum(old, x) if farthest else fma(x, weight * at(weights, j), old)
                store(line, at(labels, j), splat(new, 1))


@kernel
def _fold_over(tickets: Array, farthest: bool, square: Array) -> None:
    m = len(square)
    for stripe in claimed(tickets):
        for left in range(stripe * _SIDE, m, _SIDE):
            for a in items_of(stripe, _SIDE, m):
                for b in range(maximum(left, a + 1), minimum(left + _SIDE, m)):
                    x, y = at(square, (a, b)), at(square, (b, a))
                    square[a, b] = maximum(x, y) if farthest else x + y
