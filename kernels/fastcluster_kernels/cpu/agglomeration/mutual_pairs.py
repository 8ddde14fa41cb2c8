"""Rounds in which all clusters that are each other's cheapest partners merge, under Ward's method.

No union costs a cluster less than both its parts did. So a cluster keeps its partner until that merges, and what
was not on its shortlist never costs less than the last that was: its *floor*. A union has its parts' lower floor.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..disjoint_sets import find
from ..pool import claimed, items_of
from ..simd import at, maximum, minimum, on_stack
from ..slices import counting, in_slices
from .centroids import UNKNOWN, Centroids, is_better
from .journal import Journal
from .partners import Shortlists

_BLOCK = 512
_REMEMBERED = 256  # The pairs that a thread knows it has measured.


class _Unions(NamedTuple):
    """The clusters that have merged since the shortlists were made: as sets, and as rings linked by `nexts`."""

    parents: Array
    nexts: Array
    floors: Array
    changed: Array  # In this round.

    @inline
    def merge_clusters(self, clusters: Centroids, a: int, b: int) -> None:
        parents, nexts, floors, changed = self
        if at(clusters.sizes, b) > at(clusters.sizes, a):
            a, b = b, a
        clusters.absorb(a, b)
        parents[b], nexts[a], nexts[b] = a, at(nexts, b), at(nexts, a)
        floors[a], floors[b] = minimum(at(floors, a), at(floors, b)), 0
        changed[a] = changed[b] = True


class _Pairs(NamedTuple):
    """Per block: the lower members of mutual pairs, from the block's own first place on, and how many they are."""

    firsts: Array
    counts: Array


def merge_mutual_pairs(clusters: Centroids, shortlists: Shortlists, journal: Journal) -> None:
    """Go on for as long as the shortlists settle new partners."""
    (m, k), d = shortlists.ids.shape, clusters.centres.shape[1]
    floors, n_blocks = in_slices(np.copy, shortlists.costs[:, -1]), pool.blocks(m, _BLOCK)
    unions = _Unions(counting(m, np.int64), counting(m, np.int64), floors, np.empty(m, bool))
    pairs, count = _Pairs(np.empty(m, np.int64), np.empty(n_blocks, np.int64)), m
    while count > m // 1000:
        before = journal.n_merges
        coincide = any(pool.run(_list_pairs, n_blocks, 6 * m, clusters, unions, pairs))
        ends = journal.reserve(pairs.counts)
        pool.run(_merge_pairs, n_blocks, (ends[-1] - before) * (150 + 4 * d), clusters, unions, pairs, ends, journal)
        if coincide:
            _merge_coincident(clusters, unions, journal)
        count = journal.n_merges - before
        pool.run(_reconsider, n_blocks, 6 * m + 3 * count * k * (30 + d), clusters, shortlists.ids, unions)


@kernel
def _list_pairs(tickets: Array, clusters: Centroids, unions: _Unions, pairs: _Pairs) -> bool:
    """Begin a round. Returns whether some clusters coincide with their partners; those are not listed."""
    partners, coincide = clusters.partners, False
    for block in claimed(tickets):
        end = block * _BLOCK
        for a in items_of(block, _BLOCK, len(partners)):
            b, is_apart = at(partners, a), at(clusters.costs, a) > 0
            pairs.firsts[end], unions.changed[a] = a, False
            end += (a < b) & (at(partners, maximum(b, 0)) == a) & is_apart
            coincide |= (b != UNKNOWN) & (not is_apart)
        pairs.counts[block] = end - block * _BLOCK
    return coincide


@kernel
def _merge_pairs(
    tickets: Array, clusters: Centroids, unions: _Unions, pairs: _Pairs, ends: Array, journal: Journal
) -> None:
    """A block's entries in the journal stop at its place in `ends`."""
    for block in claimed(tickets):
        for i in range(at(pairs.counts, block)):
            a = at(pairs.firsts, block * _BLOCK + i)
            b, entry = at(clusters.partners, a), at(ends, block) - at(pairs.counts, block) + i
            journal.write_merge(entry, clusters.method, at(clusters.names, a), at(clusters.names, b), clusters.costs[a])
            unions.merge_clusters(clusters, a, b)


@kernel
def _merge_coincident(clusters: Centroids, unions: _Unions, journal: Journal) -> None:
    """However many they are, and whether or not they name each other."""
    for i in range(len(clusters.sizes)):
        if at(clusters.partners, i) != UNKNOWN and at(clusters.costs, i) == 0:
            a, b = find(unions.parents, i), find(unions.parents, at(clusters.partners, i))
            if a != b:
                journal.enter_merge(clusters.method, at(clusters.names, a), at(clusters.names, b), 0.0)
                unions.merge_clusters(clusters, a, b)


@kernel
def _reconsider(tickets: Array, clusters: Centroids, shortlists: Array, unions: _Unions) -> None:
    """Where a cluster or its partner has changed, look among what has become of its shortlists."""
    met, asked = on_stack(np.int64, 1, _REMEMBERED)[0], on_stack(np.int64, 1, _BLOCK)[0]
    for slot in range(_REMEMBERED):
        met[slot] = UNKNOWN
    for block in claimed(tickets):
        count = 0
        for a in items_of(block, _BLOCK, len(shortlists)):
            partner, asked[count] = at(clusters.partners, a), a
            count += (partner != UNKNOWN) & (unions.changed[a] | unions.changed[maximum(partner, 0)])
        for i in range(count):
            clusters.partners[asked[i]] = UNKNOWN
            if at(unions.floors, asked[i]) > 0:
                _look_again(clusters, shortlists, unions, asked[i], met)


@inline
def _look_again(clusters: Centroids, shortlists: Array, unions: _Unions, a: int, met: Array) -> None:
    """A cluster that finds no partner below its floor gives up."""
    part, partner, best = a, UNKNOWN, at(unions.floors, a)
    while True:
        for place in range(shortlists.shape[1]):
            b = find(unions.parents, at(shortlists, (part, place)))
            pair, slot = a << 32 | b, b % _REMEMBERED
            if b != a and at(met, slot) != pair:
                cost, met[slot] = clusters.cost_between(a, b), pair
                if is_better(a, b, cost, partner, best):
                    partner, best = b, cost
        part = at(unions.nexts, part)
        if part == a:
            break
    clusters.partners[a], clusters.costs[a] = partner, best
    if partner == UNKNOWN:
        unions.floors[a] = 0
