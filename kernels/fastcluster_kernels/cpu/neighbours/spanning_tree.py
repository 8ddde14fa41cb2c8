"""The minimum spanning tree under mutual reachability, by Borůvka's algorithm.

An edge weighs max(both core distances, distance / alpha). Each round, every component but the largest takes
its lightest edge out. Most come from short lists of nearest neighbours; the tree is asked only about points
whose *floor*, a lower bound on every edge out that they have not been offered, could beat that.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..disjoint_sets import find
from ..pool import claimed, items_of
from ..selection import precedes
from ..simd import at, lowest_bit, maximum, minimum, swap_if
from ..slices import counting, filled, in_slices
from .components import tags_of
from .gauges import to_distances
from .k_nearest import POSITION
from .lightest_edge import LIST_USED_UP, NONE, LightestEdge, Offers, send_scouts
from .many_nearest import nearest_lists
from .spaces import Space
from .tree import LEAST, summarise
from .walk import walk

_BLOCK = 4096


class _Lists(NamedTuple):
    """Each position's nearest neighbours."""

    distances: Array
    ids: Array


class _Queues(NamedTuple):
    """A list of positions for each block, from the block's own first place on."""

    positions: Array
    ends: Array

    def packed(self, n: int) -> Array:
        """All that were queued by a pass over n items."""
        ends = self.ends[: pool.blocks(n, _BLOCK)]
        places = np.cumsum(ends - np.arange(0, n, _BLOCK))
        packed = np.empty(places[-1] if n else 0, np.uint32)
        pool.run(_pack, len(ends), len(packed), self, places, packed)
        return packed


class _Forest(NamedTuple):
    """The components so far. The edge that cost position p its place as a root is number p - 1."""

    parents: Array
    sizes: Array
    pairs: Array
    weights: Array

    @inline
    def accept(self, source: int, roots: Array, offers: Offers) -> tuple[int, bool]:
        """Returns the root, and whether the offer was added: not if it closes a cycle, which only ties can."""
        target = at(offers.targets, source)
        a, b = find(self.parents, at(roots, source)), find(self.parents, at(roots, target))
        a, b = minimum(a, b), maximum(a, b)
        if a != b:
            self.pairs[b - 1, 0], self.pairs[b - 1, 1], self.weights[b - 1] = source, target, at(offers.weights, source)
            self.parents[b], self.sizes[a] = a, at(self.sizes, a) + at(self.sizes, b)
        return a, a != b


def spanning_tree(space: Space, min_samples: int, alpha: float) -> tuple[Array, Array, Array]:
    """By position: the core distances, the tree's edges as pairs, and their weights."""
    tree, n = space.tree, len(space.tree.order)
    k, everyone = min(n, max(min_samples, space.list_length)), counting(n, np.uint32)
    n_blocks = pool.blocks(n, _BLOCK)
    nearest = nearest_lists(n, k, kept=min(k, 2 * space.list_length))
    walk(space.for_nearest(nearest.k), nearest, everyone)
    lists = _Lists(to_distances(space.gauge, nearest.keys), nearest.ids)
    cores = (
        to_distances(space.gauge, nearest.last)
        if k == min_samples
        else in_slices(np.copy, lists.distances[:, min_samples - 1])
    )
    floors = np.empty(n)
    pool.run(_set_floors, n_blocks, 10 * n, lists, cores, alpha, floors)
    offers = Offers(np.empty(n + 1), filled(n, NONE, np.int32), floors, np.zeros(n), filled(n, n, np.int32))
    offers.weights[n] = np.inf
    search = LightestEdge(cores, summarise(tree, cores, LEAST), alpha, 1.0, offers)
    forest = _Forest(counting(n, np.int32), filled(n, 1, np.int32), np.empty((n - 1, 2), np.int32), np.empty(n - 1))
    queues, n_edges, largest = _Queues(np.empty(n, np.uint32), np.empty(n_blocks, np.int64)), 0, 0

    def over(kernel: Callable[..., None], positions: Array, *args: Any) -> None:
        pool.run(
            kernel, pool.blocks(len(positions), _BLOCK), 25 * len(positions), positions, tags.points, offers, *args
        )

    def doubtful(positions: Array) -> Array:
        over(_find_doubtful, positions, largest, queues)
        return queues.packed(len(positions))

    while n_edges < n - 1:
        tags = tags_of(tree, forest.parents)
        pool.run(_offer_from_lists, n_blocks, 30 * n, lists, cores, alpha, tags.points, offers)
        # A few scouts go first, so that the rest start from a good bound. Nothing depends on the threads' order.
        asked = doubtful(everyone)
        over(_put_all_forward, send_scouts(space, search, asked, tags))
        walk(space, search, asked := doubtful(asked), tags, own_tags=True)
        over(_put_all_forward, asked)
        within = sum(pool.run(_merge_within_blocks, n_blocks, 10 * n, tags.points, largest, offers, forest, queues))
        across, largest = _merge_across_blocks(queues.packed(n), tags.points, largest, offers, forest)
        if not within + across:
            raise ValueError("The distances, divided by alpha, overflow: rescale the data.")
        n_edges += within + across
    return cores, forest.pairs, forest.weights


@kernel
def _set_floors(tickets: Array, lists: _Lists, cores: Array, alpha: float, floors: Array) -> None:
    """A duplicate leaves the search to its first row."""
    for block in claimed(tickets):
        for p in items_of(block, _BLOCK, len(floors)):
            floor = maximum(at(cores, p), at(lists.distances, (p, lists.distances.shape[1] - 1)) / alpha)
            floors[p] = floor if at(lists.ids, (p, 0)) & POSITION == p else np.inf


@kernel
def _offer_from_lists(tickets: Array, lists: _Lists, cores: Array, alpha: float, roots: Array, offers: Offers) -> None:
    for block in claimed(tickets):
        for p in items_of(block, _BLOCK, len(roots)):
            target, root = at(offers.targets, p), at(roots, p)
            if target == LIST_USED_UP:
                continue
            if target == NONE or at(roots, target) == root:
                best, target = np.inf, LIST_USED_UP
                for place in range(lists.distances.shape[1]):
                    other = at(lists.ids, (p, place)) & POSITION
                    least = maximum(at(cores, p), at(lists.distances, (p, place)) / alpha)
                    weight = maximum(least, at(cores, other)) if at(roots, other) != root else np.inf
                    best, target = minimum(weight, best), other if weight < best else target
                    if best <= least:
                        break
                offers.weights[p], offers.targets[p] = best, target
            _put_forward(p, root, offers)


@inline
def _put_forward(p: int, root: int, offers: Offers) -> None:
    """The lowest position wins a tie, so the threads' order has no say."""
    weight, rival = at(offers.weights, p), at(offers.best_sources, root)
    while precedes(weight, p, at(offers.weights, rival), rival) & (weight < np.inf):
        rival = p if swap_if(offers.best_sources, root, rival, p) else at(offers.best_sources, root)


@kernel
def _put_all_forward(tickets: Array, positions: Array, roots: Array, offers: Offers) -> None:
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(positions)):
            _put_forward(at(positions, i), at(roots, at(positions, i)), offers)


@kernel
def _find_doubtful(
    tickets: Array, positions: Array, roots: Array, offers: Offers, largest: int, queues: _Queues
) -> None:
    """Queue the points that might beat their component's best offer, and set the bounds."""
    for block in claimed(tickets):
        end = block * _BLOCK
        for first in range(end, minimum(end + _BLOCK, len(positions)), 64):
            doubts = 0
            for i in range(minimum(64, len(positions) - first)):
                p = at(positions, first + i)
                best = at(offers.weights, at(offers.best_sources, at(roots, p)))
                doubts |= ((at(offers.floors, p) < best) & (at(roots, p) != largest)) << i
            while doubts:
                queues.positions[end], end, doubts = (
                    at(positions, first + lowest_bit(doubts)),
                    end + 1,
                    doubts & doubts - 1,
                )
        for i in range(block * _BLOCK, end):
            root = at(roots, at(queues.positions, i))
            if at(offers.bounds, root) != at(
                offers.weights, at(offers.best_sources, root)
            ):  # Else threads would contend.
                offers.bounds[root] = at(offers.weights, at(offers.best_sources, root))
        queues.ends[block] = end


@kernel
def _pack(tickets: Array, queues: _Queues, places: Array, packed: Array) -> None:
    """Each block's list is to end at its place."""
    for block in claimed(tickets):
        end, shift = at(queues.ends, block), at(places, block) - at(queues.ends, block)
        for i in range(block * _BLOCK, end):
            packed[i + shift] = at(queues.positions, i)


@kernel
def _merge_within_blocks(
    tickets: Array, roots: Array, largest: int, offers: Offers, forest: _Forest, queues: _Queues
) -> int:
    """Accept the best offers between roots of one block. Queue the others, and one from the block's largest result."""
    n, n_edges = len(roots), 0
    for block in claimed(tickets):
        end, most, witness = block * _BLOCK, 0, n
        for root in range(end, minimum(end + _BLOCK, n)):
            source = at(offers.best_sources, root)
            if source == n:
                continue
            offers.best_sources[root] = n
            if root == largest:
                continue
            if at(roots, at(offers.targets, source)) // _BLOCK == block:
                merged, is_new = forest.accept(source, roots, offers)
                witness = source if at(forest.sizes, merged) > most else witness
                n_edges, most = n_edges + is_new, maximum(most, at(forest.sizes, merged))
            else:
                queues.positions[end], end = source, end + 1
        if most:
            queues.positions[end], end = witness, end + 1
        queues.ends[block] = end
    return n_edges


@kernel
def _merge_across_blocks(
    sources: Array, roots: Array, largest: int, offers: Offers, forest: _Forest
) -> tuple[int, int]:
    """Returns the edges added, and the root of the largest component."""
    n_edges = 0
    for i in range(len(sources)):
        merged, is_new = forest.accept(at(sources, i), roots, offers)
        n_edges, largest = n_edges + is_new, merged if forest.sizes[merged] >= forest.sizes[largest] else largest
    return n_edges, find(forest.parents, largest)
