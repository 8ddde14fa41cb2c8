"""The first merges of complete, average and weighted linkage, from each row's list of nearest rows alone.

A row that is not in a list is at least as far as the list's last, which bounds the distance between any two clusters
from below. The bound is exact if all their pairs are listed. A cluster whose least bound is exact knows its partner.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..simd import allocate, at, maximum, minimum
from .centroids import UNKNOWN, is_better
from .journal import Journal
from .rules import COMPLETE, METHODS, share_of
from .triangle import RowGroups

_BLOCK = 256
_UNCERTAIN = -2


class Grouping(NamedTuple):
    """Rows in the order of their clusters, those groups, and each one's name and size."""

    order: Array
    groups: RowGroups
    names: Array
    sizes: Array


class _State(NamedTuple):
    """A cluster goes by the number of one of its rows, and `nexts` links its rows in a ring."""

    method: int
    neighbours: Array
    distances: Array
    labels: Array
    nexts: Array
    weights: Array  # Each row's share of its cluster.
    sizes: Array
    counts: Array  # The rows of a cluster. Its size also counts their duplicates.
    partners: Array
    costs: Array


class ListedClusters:
    """Clusters of rows that have these `names` and stand for `sizes` rows each."""

    def __init__(
        self, neighbours: Array, distances: Array, names: Array, sizes: Array, method: str, journal: Journal
    ) -> None:
        n, self._names, self._journal = len(names), names, journal
        members = np.arange(n), np.arange(n), np.ones(n), sizes.astype(np.float64), np.ones(n, np.int64)
        self._state = _State(METHODS.index(method), neighbours, distances, *members, np.full(n, UNKNOWN), np.zeros(n))

    def merge_mutual_pairs(self) -> int:
        """Merge all the clusters that are known to be each other's nearest, and return how many merges that made."""
        state, before = self._state, self._journal.n_merges
        asked = np.flatnonzero((state.partners == UNKNOWN) & (state.counts > 0))
        cost = 20 * len(asked) * state.neighbours.shape[1]
        pool.run(_find_partners, pool.blocks(len(asked), _BLOCK), cost, state, asked)
        _merge_mutual(state, self._names, np.zeros(len(self._names), bool), self._journal)
        return self._journal.n_merges - before

    def grouping(self) -> Grouping:
        """Clusters that will merge soon come first, where their columns of a triangle are short."""
        state = self._state
        heads = np.flatnonzero(state.counts)
        heads, numbers = heads[np.argsort(state.costs[heads], kind="stable")], np.empty_like(state.labels)
        numbers[heads] = np.arange(len(heads))
        order, begins = np.argsort(numbers[state.labels], kind="stable"), np.append(0, state.counts[heads].cumsum())
        groups = RowGroups(numbers[state.labels[order]], begins, state.weights[order], state.method == COMPLETE)
        return Grouping(self._names[order], groups, self._names[heads], state.sizes[heads])


@kernel
def _find_partners(tickets: Array, state: _State, asked: Array) -> None:
    (n, k), labels, weights = state.neighbours.shape, state.labels, state.weights
    # Per cluster met: its pairs that are listed, their distance, and how far they fall short of their lists' last.
    met, tallies = allocate(np.int64, (n,)), allocate(np.float64, (n, 3))
    for b in range(n):
        tallies[b, 0] = 0
    for block in claimed(tickets):
        for task in items_of(block, _BLOCK, len(asked)):
            a = row = at(asked, task)
            n_met, floor, least_last = 0, 0.0, np.inf
            for _ in range(at(state.counts, a)):
                last = at(state.distances, (row, k - 1))
                floor, least_last = _pooled(state.method, floor, last, at(weights, row)), minimum(least_last, last)
                for place in range(k):
                    other, distance = at(state.neighbours, (row, place)), at(state.distances, (row, place))
                    b, weight = at(labels, other), at(weights, row) * at(weights, other)
                    if at(tallies, (b, 0)) == 0:
                        met[n_met], tallies[b, 1], tallies[b, 2], n_met = b, 0, 0, n_met + 1
                    tallies[b, 0] += 1
                    tallies[b, 1] = _pooled(state.method, at(tallies, (b, 1)), distance, weight)
                    tallies[b, 2] += weight * (last - distance)
                row = at(state.nexts, row)

            partner, best, doubt = _UNCERTAIN, np.inf, floor
            for i in range(n_met):
                b = at(met, i)
                cost, is_exact = at(tallies, (b, 1)), at(tallies, (b, 0)) == at(state.counts, a) * at(state.counts, b)
                tallies[b, 0] = 0
                if b != a and not is_exact:
                    bound = maximum(cost, least_last) if state.method == COMPLETE else floor - tallies[b, 2]
                    doubt = minimum(doubt, bound)
                elif b != a and is_better(a, b, cost, partner, best):
                    partner, best = b, cost
            state.partners[a], state.costs[a] = partner if best <= doubt else _UNCERTAIN, minimum(best, doubt)


@inline
def _pooled(method: int, so_far: float, distance: float, weight: float) -> float:
    return float(maximum(so_far, distance)) if method == COMPLETE else so_far + weight * distance


@kernel
def _merge_mutual(state: _State, names: Array, changed: Array, journal: Journal) -> None:
    partners, sizes, counts, nexts = state.partners, state.sizes, state.counts, state.nexts
    for a in range(len(names)):
        b = at(partners, a)
        if b > a and at(partners, b) == a:
            journal.enter_merge(state.method, at(names, a), at(names, b), at(state.costs, a))
            shares = share_of(state.method, sizes[b], sizes[a]), share_of(state.method, sizes[a], sizes[b])
            nexts[a], nexts[b], row = nexts[b], nexts[a], a
            for _ in range(counts[a] + counts[b]):
                state.weights[row] *= shares[0] if state.labels[row] == a else shares[1]
                state.labels[row], row = a, at(nexts, row)
            sizes[a], counts[a], counts[b] = sizes[a] + sizes[b], counts[a] + counts[b], 0
            changed[a] = changed[b] = True
    for a in range(len(names)):
        if at(partners, a) >= 0 and changed[at(partners, a)]:
            partners[a] = UNKNOWN
