"""The ordering of OPTICS, as a lazy form of Prim's algorithm.

Each processed core point has a short list of the unprocessed points that it reaches best, and one entry in
a heap: never worse than its best live offer. The top entry is brought up to date until it holds. A list
that runs out is refilled from the tree, where processed points are ABSENT, along with its neighbours' lists.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import allocate, at, load, minimum, store
from ..tile import WIDTH
from .gauges import rank_within, to_distances
from .k_nearest import POSITION, ByReachability, KNearest
from .many_nearest import nearest_lists
from .spaces import Space, Tags
from .tree import ABSENT, BEGIN, END, RIGHT
from .walk import packet_in, packet_lines, search, walk

_LIST_LENGTH = 16


class _Run(NamedTuple):
    """The state between calls. `counts` is (points processed, heap size, a row below which all are processed)."""

    counts: Array
    positions: Array  # Of each row.
    spreads: Array  # Per position: whether it is a core point, and no duplicate of an earlier row.
    cursors: Array
    tags: Tags
    remaining: Array  # Per node.
    # The heap. An entry is a reachability, the id reached, and the turn at which its source was processed.
    values: Array
    entries: Array
    # The results, by turn.
    ordering: Array
    reachability: Array
    predecessors: Array


def reachability_order(
    space: Space, min_samples: int, max_eps: float, budget: float
) -> tuple[Array, Array, Array, Array] | None:
    """The core distances by position; then by turn the positions, their reachability and their predecessors.

    Where many points compete for the same targets, refills can take cubic time: past `budget` cycles, this gives up.
    """
    tree, n = space.tree, len(space.tree.order)
    everyone, nearest = np.arange(n, dtype=np.uint32), nearest_lists(n, min_samples, kept=1)
    walk(space.for_nearest(nearest.k), nearest, everyone)
    cores = to_distances(space.gauge, nearest.last)
    cores = np.where(cores > max_eps, np.inf, cores.round(15))
    # A duplicate comes after its first row and reaches nothing better.
    spreads = (cores < np.inf) & (nearest.ids[:, 0] & POSITION == everyone)

    lists = KNearest.of(n, _LIST_LENGTH, kept=_LIST_LENGTH)._replace(
        ranking=ByReachability(rank_within(space.gauge, max_eps), cores)
    )
    walk(space, lists, everyone[spreads])
    positions = np.empty(n, np.int32)
    positions[tree.order] = everyone
    tags = Tags(np.zeros(n, np.int32), np.zeros(len(tree.nodes), np.int32))
    run = _Run(
        counts=np.zeros(3, np.int64),
        positions=positions,
        spreads=spreads,
        cursors=np.zeros(n, np.int32),
        tags=tags,
        remaining=tree.nodes[:, END] - tree.nodes[:, BEGIN],
        values=np.empty(n),
        entries=np.empty((n, 2), np.int64),
        ordering=np.empty(n, np.int32),
        reachability=np.empty(n),
        predecessors=np.empty(n, np.int32),
    )
    pair_cost = 20 + 2 * space.pair_cost  # A list that is refilled takes in many of the pairs.
    while run.counts[0] < n:
        budget -= pair_cost * _advance(space, lists, run, int(1e8 / pair_cost))
        if budget < 0 and run.counts[0] < n:
            return None
    return cores, run.ordering, run.reachability, run.predecessors


@kernel
def _advance(space: Space, lists: KNearest, run: _Run, most_pairs: int) -> int:
    """Go on for a while, so that Ctrl-C gets a turn. Returns how many pairs were measured."""
    lanes, n, counts, tags = len(space.zero()), len(run.ordering), run.counts, run.tags.points
    room, refilled = allocate(np.float64, (packet_lines(space, lists), lanes)), allocate(np.uint32, (lanes,))
    packet = packet_in(space, room, allocate(np.float32, (space.tile_lines(), WIDTH)))
    n_pairs = 0
    for _ in range(1_000_000):
        if counts[0] == n or n_pairs > most_pairs:
            break
        if counts[1] == 0:
            while tags[run.positions[counts[2]]] == ABSENT:
                counts[2] += 1
            _process(space, run, at(run.positions, counts[2]), np.inf, -1)
            continue

        turn = run.entries[0, 1]
        source = at(run.ordering, turn)
        place = at(run.cursors, source)
        while place < _LIST_LENGTH - 1 and _is_taken(lists, tags, source, place):
            place += 1
        run.cursors[source], value, id = place, lists.keys[source, place], lists.ids[source, place]
        if value == np.inf:
            counts[1] -= 1
            _sink(run, run.values[counts[1]], run.entries[counts[1], 0], run.entries[counts[1], 1])
        elif value != run.values[0] or id != run.entries[0, 0]:
            _sink(run, value, id, turn)
        elif tags[id & POSITION] != ABSENT:
            _process(space, run, id & POSITION, value, source)
        else:
            count, first = 0, source // lanes * lanes
            for p in range(first, minimum(first + lanes, n)):
                if tags[p] == ABSENT and run.spreads[p] and _is_taken(lists, tags, p, _LIST_LENGTH - 1):
                    refilled[count], run.cursors[p], count = p, 0, count + 1
            n_pairs += search(space, lists, packet, refilled[:count], run.tags, False, True)
    return n_pairs


@inline
def _is_taken(lists: KNearest, tags: Array, source: int, place: int) -> bool:
    return bool(
        at(lists.keys, (source, place)) < np.inf and at(tags, at(lists.ids, (source, place)) & POSITION) == ABSENT
    )


@inline
def _process(space: Space, run: _Run, position: int, reachability: float, predecessor: int) -> None:
    turn, nodes, node = run.counts[0], space.tree.nodes, 0
    run.ordering[turn], run.reachability[turn], run.predecessors[turn] = position, reachability, predecessor
    run.tags.points[position], run.counts[0] = ABSENT, turn + 1
    while True:
        run.remaining[node] -= 1
        if run.remaining[node] == 0:
            run.tags.nodes[node] = ABSENT
        if nodes[node, RIGHT] == 0:
            break
        node = node + 1 if position < nodes[node + 1, END] else at(nodes, (node, RIGHT))

    if run.spreads[position]:  # Its entry starts below all others, so it is brought up to date next.
        hole, run.counts[1] = run.counts[1], run.counts[1] + 1
        while hole:
            _move(run, (hole - 1) // 2, hole)
            hole = (hole - 1) // 2
        run.values[0], run.entries[0, 0], run.entries[0, 1] = -1, 0, turn


@inline
def _sink(run: _Run, value: float, id: int, turn: int) -> None:
    """Replace the top of the heap."""
    hole, size, values, entries = 0, run.counts[1], run.values, run.entries
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _beats(
            run, child + 1, at(values, child), at(entries, 2 * child), at(entries, 2 * child + 1)
        ):
            child += 1
        if not _beats(run, child, value, id, turn):
            break
        _move(run, child, hole)
        hole = child
    values[hole], entries[hole, 0], entries[hole, 1] = value, id, turn


@inline
def _beats(run: _Run, entry: int, value: float, id: int, turn: int) -> bool:
    if at(run.values, entry) != value:
        return bool(at(run.values, entry) < value)
    return bool(
        at(run.entries, 2 * entry) < id or (at(run.entries, 2 * entry) == id and at(run.entries, 2 * entry + 1) < turn)
    )


@inline
def _move(run: _Run, source: int, target: int) -> None:
    run.values[target] = at(run.values, source)
    store(run.entries, 2 * target, load(run.entries, 2 * source, 2))
