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
from ..simd import at, maximum, minimum
from .components import tags_of
from .gauges import to_distances
from .k_nearest import POSITION, KNearest
from .lightest_edge import LIST_USED_UP, NONE, LightestEdge, Offers, send_scouts
from .spaces import Space
from .tree import LEAST, summarise
from .walk import walk

_BLOCK = 4096


class _Queues(NamedTuple):
    """A list of positions for each block, from the block's own first place on."""

    positions: Array
    ends: Array


def spanning_tree(space: Space, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
    """By position: the core distances, the tree's edges as pairs, and their weights."""
    tree, n = space.tree, len(space.tree.order)
    k, everyone = min(n, max(min_samples, space.list_length)), np.arange(n, dtype=np.uint32)
    n_blocks = pool.blocks(n, _BLOCK)
    lists = KNearest.of(n, k, kept=min(k, 2 * space.list_length))
    walk(space, lists, everyone)
    distances = to_distances(space.gauge, lists.keys)
    cores = to_distances(space.gauge, lists.last) if k == min_samples else distances[:, min_samples - 1].copy()
    floors = np.empty(n)
    pool.run(_set_floors, n_blocks, 10 * n, lists, cores, alpha, floors)
    offers = Offers(np.empty(n), np.full(n, NONE, np.int32), floors, np.empty(n), np.empty(n, np.int32))
    search = LightestEdge(cores, summarise(tree, cores, LEAST), alpha, 1.0, offers)

    parents, sizes, doubtful = np.arange(n, dtype=np.int32), np.ones(n, np.int32), np.empty(n, np.uint32)
    pairs, weights, n_edges, largest = np.empty((n - 1, 2), np.int32), np.empty(n - 1), 0, 0
    queues = _Queues(doubtful, np.empty(n_blocks, np.int64))
    while n_edges < n - 1:
        tags = tags_of(tree, parents)
        pool.run(_offer_from_lists, n_blocks, 30 * n, lists, cores, alpha, tags.points, offers, queues)
        _update_best(tags.points, doubtful[: _pack(queues)], doubtful[:0], offers)
        pool.run(_find_doubtful, n_blocks, 5 * n, tags.points, largest, offers, queues)
        # A few scouts go first, so that the rest start from a good bound. Nothing depends on the threads' order.
        asked = doubtful[: _pack(queues)]
        scouts = send_scouts(space, search, asked, tags)
        rest = asked[: _update_best(tags.points, scouts, asked, offers)]
        walk(space, search, rest, tags, own_tags=True)
        _update_best(tags.points, rest, rest[:0], offers)
        before = n_edges
        n_edges, largest = _merge(tags.points, largest, offers, parents, sizes, pairs, weights, n_edges)
        if n_edges == before:
            raise ValueError("The distances, divided by alpha, overflow: rescale the data.")
    return cores, pairs, weights


@kernel
def _set_floors(tickets: Array, lists: KNearest, cores: Array, alpha: float, floors: Array) -> None:
    """A duplicate leaves the search to its first row."""
    for block in claimed(tickets):
        for p in range(block * _BLOCK, minimum((block + 1) * _BLOCK, len(floors))):
            floor = maximum(at(cores, p), at(lists.keys, (p, lists.keys.shape[1] - 1)) / alpha)
            floors[p] = floor if at(lists.ids, (p, 0)) & POSITION == p else np.inf


@kernel
def _offer_from_lists(
    tickets: Array, lists: KNearest, cores: Array, alpha: float, roots: Array, offers: Offers, queues: _Queues
) -> None:
    """Offers to a root in the same block are put forward, and the others queued."""
    for block in claimed(tickets):
        first = end = block * _BLOCK
        for p in range(first, minimum(first + _BLOCK, len(roots))):
            target, root = at(offers.targets, p), at(roots, p)
            if root == p:
                offers.best_weights[p] = np.inf
            if target == LIST_USED_UP:
                continue
            if target == NONE or at(roots, target) == root:
                best, target = np.inf, LIST_USED_UP
                for place in range(lists.keys.shape[1]):
                    other = at(lists.ids, (p, place)) & POSITION
                    least = maximum(at(cores, p), at(lists.keys, (p, place)) / alpha)
                    weight = maximum(least, at(cores, other)) if at(roots, other) != root else np.inf
                    best, target = minimum(weight, best), other if weight < best else target
                    if best <= least:
                        break
                offers.weights[p], offers.targets[p] = best, target
            if root >= first:
                _put_forward(p, root, offers)
            else:
                queues.positions[end], end = p, end + 1
        queues.ends[block] = end


@kernel
def _pack(queues: _Queues) -> int:
    """Join the lists at the front, and return their length."""
    count = 0
    for block in range(len(queues.ends)):
        for place in range(block * _BLOCK, at(queues.ends, block)):
            queues.positions[count], count = at(queues.positions, place), count + 1
    return count


@inline
def _put_forward(p: int, root: int, offers: Offers) -> None:
    if at(offers.weights, p) < at(offers.best_weights, root):
        offers.best_weights[root], offers.best_sources[root] = at(offers.weights, p), p


@kernel
def _find_doubtful(tickets: Array, roots: Array, largest: int, offers: Offers, queues: _Queues) -> None:
    """Queue the points that might beat their component's best offer."""
    for block in claimed(tickets):
        end = block * _BLOCK
        for p in range(end, minimum(end + _BLOCK, len(roots))):
            queues.positions[end] = p
            end += (at(offers.floors, p) < at(offers.best_weights, at(roots, p))) & (at(roots, p) != largest)
        queues.ends[block] = end


@kernel
def _update_best(roots: Array, answered: Array, doubtful: Array, offers: Offers) -> int:
    """Take in some points' new offers, and keep at the front of `doubtful` those that still are."""
    count = 0
    for i in range(len(answered)):
        _put_forward(at(answered, i), at(roots, at(answered, i)), offers)
    for i in range(len(doubtful)):
        doubtful[count] = p = at(doubtful, i)
        count += at(offers.floors, p) < at(offers.best_weights, at(roots, p))
    return count


@kernel
def _merge(
    roots: Array, largest: int, offers: Offers, parents: Array, sizes: Array, pairs: Array, weights: Array, n_edges: int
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
