"""The minimum spanning tree under mutual reachability, by Borůvka's algorithm.

An edge weighs max(both core distances, distance / alpha). Each round, every component but the largest takes
its lightest edge out. Most come from short lists of nearest neighbours; the tree is asked only about points
whose *floor*, a lower bound on every edge out that they have not been offered, could beat that.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..disjoint_sets import find
from ..pool import claimed
from ..simd import Vector, at, bits, load, lookup, maximum, minimum, store, where
from .components import tags_of
from .gauges import to_distances
from .k_nearest import POSITION, KNearest
from .spaces import Packet, Space
from .tree import LEAST, summarise
from .walk import FAR, note, per_query, set_note, walk

_NONE, _LIST_USED_UP = -1, -2


class _Offers(NamedTuple):
    """Per position: its lightest known edge out, and its floor. Per component: the lightest of its members'."""

    weights: Array
    targets: Array
    floors: Array
    best_weights: Array
    best_sources: Array


def spanning_tree(space: Space, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
    """By position: the core distances, the tree's edges as pairs, and their weights."""
    tree, n = space.tree, len(space.tree.order)
    k, everyone = min(n, max(min_samples, space.list_length)), np.arange(n, dtype=np.uint32)
    lists = KNearest.of(n, k, kept=min(k, 2 * space.list_length))
    walk(space, lists, everyone)
    distances = to_distances(space.gauge, lists.keys)
    cores = to_distances(space.gauge, lists.last) if k == min_samples else distances[:, min_samples - 1].copy()
    with np.errstate(over="ignore"):
        floors = np.maximum(cores, distances[:, -1] / alpha)
    floors[lists.ids[:, 0] & POSITION != everyone] = np.inf  # A duplicate leaves the search to its first row.
    offers = _Offers(np.empty(n), np.full(n, _NONE, np.int32), floors, np.empty(n), np.empty(n, np.int32))
    search = _LightestEdge(cores, summarise(tree, cores, LEAST), alpha, offers)

    parents, sizes, doubtful = np.arange(n, dtype=np.int32), np.ones(n, np.int32), np.empty(n, np.uint32)
    pairs, weights, n_edges, largest = np.empty((n - 1, 2), np.int32), np.empty(n - 1), 0, 0
    while n_edges < n - 1:
        tags = tags_of(tree, parents)
        pool.run(_offer_from_lists, pool.blocks(n, 1024), 30 * n, lists, cores, alpha, tags.points, offers)
        # A few packets go first, so that the rest start from a good bound. Nothing depends on the threads' order.
        asked = doubtful[: _find_doubtful(tags.points, largest, offers, doubtful)]
        scouts = asked[np.arange(len(asked)) // space.lanes % 8 == 0]
        walk(space, search, scouts, tags, own_tags=True)
        rest = asked[: _update_best(tags.points, scouts, asked, offers)]
        walk(space, search, rest, tags, own_tags=True)
        _update_best(tags.points, rest, rest[:0], offers)
        before = n_edges
        n_edges, largest = _merge(tags.points, largest, offers, parents, sizes, pairs, weights, n_edges)
        if n_edges == before:
            raise ValueError("The distances, divided by alpha, overflow: rescale the data.")
    return cores, pairs, weights


@kernel
def _offer_from_lists(
    tickets: Array, lists: KNearest, cores: Array, alpha: float, roots: Array, offers: _Offers
) -> None:
    for block in claimed(tickets):
        for p in range(block * 1024, minimum((block + 1) * 1024, len(roots))):
            target, root = at(offers.targets, p), at(roots, p)
            offers.best_weights[p] = np.inf
            if target == _LIST_USED_UP or (target >= 0 and at(roots, target) != root):
                continue
            best, target = np.inf, _LIST_USED_UP
            for place in range(lists.keys.shape[1]):
                other, least = (
                    at(lists.ids, (p, place)) & POSITION,
                    maximum(cores[p], at(lists.keys, (p, place)) / alpha),
                )
                weight = maximum(least, at(cores, other)) if at(roots, other) != root else np.inf
                best, target = minimum(weight, best), other if weight < best else target
                if best <= least:
                    break
            offers.weights[p], offers.targets[p] = best, target


@inline
def _put_forward(p: int, root: int, offers: _Offers) -> None:
    if at(offers.weights, p) < at(offers.best_weights, root):
        offers.best_weights[root], offers.best_sources[root] = at(offers.weights, p), p


@kernel
def _find_doubtful(roots: Array, largest: int, offers: _Offers, doubtful: Array) -> int:
    """Set each component's best offer, and list the points that might beat it."""
    count = 0
    for p in range(len(roots)):
        _put_forward(p, at(roots, p), offers)
    for p in range(len(roots)):
        if at(offers.floors, p) < at(offers.best_weights, at(roots, p)) and at(roots, p) != largest:
            doubtful[count], count = p, count + 1
    return count


@kernel
def _update_best(roots: Array, answered: Array, doubtful: Array, offers: _Offers) -> int:
    """Take in some points' new offers, and keep at the front of `doubtful` those that still are."""
    count = 0
    for i in range(len(answered)):
        _put_forward(at(answered, i), at(roots, at(answered, i)), offers)
    for i in range(len(doubtful)):
        p = at(doubtful, i)
        if at(offers.floors, p) < at(offers.best_weights, at(roots, p)):
            doubtful[count], count = p, count + 1
    return count


@kernel
def _merge(
    roots: Array,
    largest: int,
    offers: _Offers,
    parents: Array,
    sizes: Array,
    pairs: Array,
    weights: Array,
    n_edges: int,
) -> tuple[int, int]:
    """Add the best offers, less those that close a cycle, which can only be one of equal weights."""
    skipped = largest
    for root in range(len(roots)):
        if at(roots, root) == root and root != skipped and offers.best_weights[root] < np.inf:
            source = at(offers.best_sources, root)
            a, b = find(parents, source), find(parents, at(offers.targets, source))
            if a != b:
                pairs[n_edges, 0], pairs[n_edges, 1], weights[n_edges] = (
                    source,
                    offers.targets[source],
                    offers.weights[source],
                )
                parents[maximum(a, b)], sizes[minimum(a, b)], n_edges = minimum(a, b), sizes[a] + sizes[b], n_edges + 1
                largest = minimum(a, b) if sizes[minimum(a, b)] >= sizes[largest] else largest
    return n_edges, find(parents, largest)


class _LightestEdge(NamedTuple):
    """Looks for an edge out that is lighter than the component's best. Notes: its weight, its target, the core."""

    cores: Array
    node_cores: Array
    alpha: float
    offers: _Offers

    @inline
    def note_lines(self) -> int:
        return 3

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero = space.zero()
        set_note(packet, 1, zero + _NONE)
        set_note(packet, 2, per_query(self.cores, 0, packet, zero))
        self.aim(space, packet, lookup(self.offers.best_weights, 0, load(packet.tags, 0, zero)))

    @inline
    def aim(self, space: Space, packet: Packet, best: Vector) -> None:
        set_note(packet, 0, best)
        limits = minimum(space.gauge.rank_above(best * self.alpha), FAR)
        store(packet.limits, 0, where(best > note(packet, 2, best), limits, -1))

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        best = note(packet, 0, ranks)
        # Within the margin of the limit a node may only tie, as all of a heap of duplicates would.
        if bits(ranks >= load(packet.limits, 0, ranks) * (1 - 2.0**-30)) & lanes:
            lanes &= bits(space.gauge.distance(ranks) / self.alpha < best)
        return lanes & int(bits(best > at(self.node_cores, node)))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        best, core = note(packet, 0, ranks), at(self.cores, position)
        if bits(within & (best > core)):
            weights = maximum(maximum(space.gauge.distance(ranks) / self.alpha, note(packet, 2, ranks)), core)
            better = within & (weights < best)
            set_note(packet, 1, where(better, position, note(packet, 1, ranks)))
            self.aim(space, packet, where(better, weights, best))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        for lane in range(count):
            p, weight, target = at(packet.positions, lane), packet.notes[0, lane], packet.notes[1, lane]
            self.offers.floors[p] = weight
            if target != _NONE:
                self.offers.weights[p], self.offers.targets[p] = weight, target
