"""Rounds in which all clusters that are each other's cheapest partners merge, under Ward's method.

No union costs a cluster less than both its parts did. So a cluster keeps its partner until that merges, and what
was not on its shortlist never costs less than the last that was: its *floor*. A union has its parts' lower floor.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..disjoint_sets import find
from ..pool import claimed, items_of
from ..simd import allocate, at, minimum
from .centroids import UNKNOWN, Centroids, is_better
from .journal import Journal
from .partners import Shortlists

_BLOCK = 64


class _Unions(NamedTuple):
    """The clusters that have merged since the shortlists were made: as sets, and as rings linked by `nexts`."""

    parents: Array
    nexts: Array
    floors: Array


def merge_mutual_pairs(clusters: Centroids, shortlists: Shortlists, journal: Journal) -> None:
    """Go on for as long as the shortlists settle new partners."""
    (m, k), d = shortlists.ids.shape, clusters.centres.shape[1]
    unions = _Unions(np.arange(m), np.arange(m), shortlists.costs[:, -1].copy())
    while _merge(clusters, unions, np.zeros(m, bool), journal) > m // 1000:
        asked = np.flatnonzero((clusters.partners == UNKNOWN) & (unions.floors > 0))
        cost = len(asked) * k * (30 + d)
        pool.run(_reconsider, pool.blocks(len(asked), _BLOCK), cost, clusters, shortlists.ids, unions, asked)


@kernel
def _merge(clusters: Centroids, unions: _Unions, changed: Array, journal: Journal) -> int:
    """Clusters that coincide merge too, however many they are. Returns the number of merges."""
    sizes, partners, costs = clusters.sizes, clusters.partners, clusters.costs
    (parents, nexts, floors), count = unions, 0
    for i in range(len(sizes)):
        if at(partners, i) != UNKNOWN and (at(partners, at(partners, i)) == i or at(costs, i) == 0):
            a, b = find(parents, i), find(parents, at(partners, i))
            if a != b:
                journal.enter_merge(clusters.method, at(clusters.names, a), at(clusters.names, b), at(costs, i))
                if at(sizes, b) > at(sizes, a):
                    a, b = b, a
                clusters.absorb(a, b)
                parents[b], nexts[a], nexts[b] = a, at(nexts, b), at(nexts, a)
                floors[a], floors[b] = minimum(at(floors, a), at(floors, b)), 0
                changed[a], changed[b], count = True, True, count + 1
    for i in range(len(sizes)):
        if changed[i] or changed[at(partners, i)]:
            partners[i] = UNKNOWN
    return count


@kernel
def _reconsider(tickets: Array, clusters: Centroids, shortlists: Array, unions: _Unions, asked: Array) -> None:
    """Look for partners among what has become of the shortlists. A cluster that finds none below its floor gives up."""
    met_by = allocate(np.int64, (len(shortlists),))
    for b in range(len(met_by)):
        met_by[b] = UNKNOWN
    for block in claimed(tickets):
        for task in items_of(block, _BLOCK, len(asked)):
            a = part = at(asked, task)
            partner, best, met_by[a] = UNKNOWN, at(unions.floors, a), a
            while True:
                for place in range(shortlists.shape[1]):
                    b = find(unions.parents, at(shortlists, (part, place)))
                    if at(met_by, b) != a:
                        cost, met_by[b] = clusters.cost_between(a, b), a
                        if is_better(a, b, cost, partner, best):
                            partner, best = b, cost
                part = at(unions.nexts, part)
                if part == a:
                    break
            clusters.partners[a], clusters.costs[a] = partner, best
            if partner == UNKNOWN:
                unions.floors[a] = 0
