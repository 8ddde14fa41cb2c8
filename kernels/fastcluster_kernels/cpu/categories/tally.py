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
from ..counting_sort import sorted_by_label
from . import counting
from .codes import STRIP, Codes
from .counting import BLOCK


class Tally(NamedTuple):
    """Each cluster's weight, heaviest categories and means. An empty cluster's modes and means are arbitrary."""

    weights: Array
    modes: Array
    means: Array


class _Group(NamedTuple):
    """Columns that share a table of counts, where the categories of the j-th start at `offsets[j]`."""

    columns: Array
    offsets: Array


class Tallier:
    """Tallies k clusters, in tables that never take more than a few bytes a row."""

    def __init__(self, codes: Codes, numbers: Array, weights: Array, k: int) -> None:
        self._codes, self._numbers, self._weights, self._k = codes, numbers, weights, k
        self._room = max(len(weights) // 2, 1 << 14)  # In cells.
        is_crowded = k * codes.sizes > self._room  # Such a column's table would be large and mostly zeros.
        self._crowded, self._groups = np.flatnonzero(is_crowded), self._grouped(np.flatnonzero(~is_crowded))

    def tally(self, labels: Labels) -> Tally:
        """Between equally heavy categories, the lowest code is the mode."""
        modes = np.empty((self._k, len(self._codes.sizes)), np.int32)
        for group in self._groups:
            counting.take_heaviest(self._counts(group, labels), *group, modes)
        if len(self._crowded):
            self._take_crowded_modes(labels, modes)
        weights, means = self._means(labels)
        return Tally(weights, modes, means)

    def cells(self, labels: Labels) -> Iterator[tuple[Array, Array, Array]]:
        """Batches of (clusters, categories, weights), which may repeat. Categories are numbered across the columns."""
        firsts = self._codes.sizes.cumsum() - self._codes.sizes
        for group in self._groups:
            counts = self._counts(group, labels)
            places, clusters = counts.nonzero()
            shifts = np.repeat(firsts[group.columns] - group.offsets[:-1], np.diff(group.offsets))
            yield clusters, places + shifts[places], counts[places, clusters]
        for column in self._crowded.tolist():
            yield labels, firsts[column] + self._codes.column(column, len(labels)), self._weights

    def density(self, given: Array | None = None) -> Array:
        """For each row, the weight of its categories, among these rows or as `given` across the columns. k is 1."""
        n, ends = len(self._weights), self._codes.sizes.cumsum()
        sums, everyone = np.zeros(n), np.zeros(n, np.int32)
        for group in self._grouped(np.arange(len(ends))):
            cost, end = 2 * n * len(group.columns), ends[group.columns[-1]]
            counts = self._counts(group, everyone) if given is None else given[end - group.offsets[-1] : end, None]
            pool.run(counting.add_counts, pool.blocks(n, BLOCK), cost, self._codes, *group, counts, sums)
        return sums

    def _grouped(self, columns: Array) -> list[_Group]:
        offsets = np.append(0, self._codes.sizes[columns].cumsum())
        cuts = np.flatnonzero(np.diff((self._k * offsets[1:] - 1) // self._room, prepend=-1)).tolist()
        return [_Group(columns[a:b], offsets[a : b + 1] - offsets[a]) for a, b in pairwise([*cuts, len(columns)])]

    def _blocks(self, cells: int) -> tuple[int, int]:
        """(rows in a block, blocks), such that all the blocks' tables fit."""
        n = len(self._weights)
        size = STRIP * pool.blocks(n, STRIP * max(1, min(n // BLOCK, self._room // cells)))
        return size, pool.blocks(n, size)

    def _counts(self, group: _Group, labels: Labels) -> Array:
        """The weight of each category in each cluster, of shape (categories, k)."""
        d, n_categories = len(group.columns), int(group.offsets[-1])
        size, n_blocks = self._blocks(self._k * n_categories)
        counts, cost = np.zeros((n_blocks, n_categories, self._k)), 3 * len(labels) * d
        pool.run(counting.count, n_blocks * d, cost, self._codes, *group, size, self._weights, labels, counts)
        return _merged(counts)

    def _take_crowded_modes(self, labels: Labels, modes: Array) -> None:
        """With the rows sorted by cluster, one cluster's counts are all that a thread needs at a time."""
        n, d, size = len(labels), len(self._crowded), int(self._codes.sizes[self._crowded].max())
        order, bounds = sorted_by_label(labels, self._k)
        operands = self._codes, self._crowded, size, self._weights, order, bounds, modes
        with config_context(n_threads=min(pool.allowed_threads(), 4 * self._room // size)):
            pool.run(counting.count_sorted, self._k * d, 20 * n * d, *operands)

    def _means(self, labels: Labels) -> tuple[Array, Array]:
        """Weights and means. Sums are centred on each cluster's first row, so none loses digits far from the origin."""
        (m, n), k = self._numbers.shape, self._k
        size, n_blocks = self._blocks(k * (m + 1))
        origins, sums = np.zeros((m, k)), np.empty((n_blocks, m + 1, k))
        if m:
            firsts = np.full(k, -1)
            counting.find_first_members(self._weights, labels, firsts)
            origins[:] = self._numbers[:, firsts]
        operands = self._numbers, origins, size, self._weights, labels, sums
        pool.run(counting.sum_numbers, n_blocks * (m + 1), 4 * n * (m + 1), *operands)
        totals = _merged(sums)
        weights = totals[m]
        return weights, (origins + totals[:m] / (weights + (weights == 0))).T.copy()


def _merged(partial: Array) -> Array:
    total: Array = partial.sum(axis=0) if len(partial) > 1 else partial[0]
    return total
