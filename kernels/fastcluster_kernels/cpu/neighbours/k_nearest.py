"""The k nearest points, with ties going to the lowest row number."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..selection import precedes, sift, sort_heap
from ..simd import (
    Vector,
    at,
    bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    on_stack,
    recast,
    reinterpret,
    rint,
    splat,
    store,
    store_first,
    where,
)
from .spaces import SCREENED_LANES, Packet, Space
from .tree import FIRST
from .walk import FAR, note, per_query, set_note

POSITION = 0xFFFFFFFF
"""An id is `row << 32 | position`, so ids order as rows do."""

_NO_ID = 2**63 - 1
_STEP = 4
_MOST_SORTED = 300


class ByRank(NamedTuple):
    """A point's key is its rank. Nothing beyond the rank `reach` is taken."""

    reach: float

    @inline
    def prepare(self, space: Space, packet: Packet, line: int) -> None:
        pass

    @inline
    def key(self, space: Space, packet: Packet, line: int, ranks: Vector) -> Vector:
        return ranks

    @inline
    def key_below(self, packet: Packet, line: int, ranks: Vector) -> Vector:
        return ranks

    @inline
    def limit(self, space: Space, keys: Vector) -> Vector:
        return minimum(keys, self.reach)


class ByReachability(NamedTuple):
    """A point's key is its distance, but at least the query's core distance, to 15 decimals as OPTICS has it."""

    reach: float
    cores: Array

    @inline
    def prepare(self, space: Space, packet: Packet, line: int) -> None:
        set_note(packet, line, per_query(self.cores, 0, packet, space.zero()))

    @inline
    def key(self, space: Space, packet: Packet, line: int, ranks: Vector) -> Vector:
        return rint(maximum(space.gauge.distance(ranks), note(packet, line, ranks)) * 1e15) / 1e15

    @inline
    def key_below(self, packet: Packet, line: int, ranks: Vector) -> Vector:
        return rint(note(packet, line, ranks) * 1e15) / 1e15

    @inline
    def limit(self, space: Space, keys: Vector) -> Vector:
        return minimum(space.gauge.rank_above(keys + 1e-15), self.reach)


class KNearest(NamedTuple):
    """Keeps k (key, id) pairs per query; writes the first few to `keys` and `ids`, and the last key to `last`.

    A place that stays empty has an infinite key. Results go by row number if `by_row`, else by position.

    The notes are a line each of the worst keys, their ids and the ranking's own, then each lane's list of keys,
    then of ids. A list is kept sorted after a few places of padding or, if it is very long, as a heap.
    """

    k: int
    ranking: ByRank | ByReachability
    by_row: bool
    keys: Array
    ids: Array
    last: Array

    @classmethod
    def of(cls, n: int, k: int, *, kept: int, by_row: bool = False) -> "KNearest":
        return cls(int(k), ByRank(FAR), by_row, np.empty((n, kept)), np.empty((n, kept), np.int64), np.empty(n))

    @inline
    def stride(self) -> int:
        return (self.k + 2 * _STEP - 1) // _STEP * _STEP

    @inline
    def note_lines(self) -> int:
        return 3 + 2 * self.stride()

    @inline
    def lists(self, packet: Packet) -> tuple[Array, Array]:
        return recast(packet.notes[3:], np.float64), recast(packet.notes[3 + self.stride() :], np.int64)

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero, (keys, ids) = space.zero(), self.lists(packet)
        for place in range(0, self.stride() * len(zero), len(zero)):
            store(keys, place, zero + np.inf)
            store(ids, place, splat(_NO_ID, zero))
        for lane in range(len(zero)):
            keys[lane * self.stride() + _STEP - 1] = -1  # What precedes the first place.
        set_note(packet, 0, zero + np.inf)
        self.ranking.prepare(space, packet, 2)
        store(packet.limits, 0, zero + self.ranking.reach)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        """A node that can at best tie is of use only if it has a lower row number, so duplicates cost little."""
        best, worst = self.ranking.key_below(packet, 2, ranks), note(packet, 0, ranks)
        tied = lanes & bits(best >= worst)
        if tied:
            lanes &= ~tied | bits(
                reinterpret(note(packet, 1, ranks), np.int64) > at(space.tree.nodes, (node, FIRST)) << 32
            )
        return lanes

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        lanes, (keys, ids), id = bits(within), self.lists(packet), at(space.tree.order, position) << 32 | position
        if not lanes:
            return
        offered, worst_ids = on_stack(np.float64, 1, SCREENED_LANES), recast(packet.notes[1], np.int64)
        store(offered, 0, self.ranking.key(space, packet, 2, ranks))
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            key, first = at(offered, lane), lane * self.stride() + _STEP
            worst = first + self.k - 1
            if self.k <= _MOST_SORTED:
                _insert(keys, ids, first, first + self.stride() - _STEP, key, id)
            else:
                worst = first
                if precedes(key, id, at(keys, first), at(ids, first)):
                    sift(keys, ids, first, self.k, 0, key, id)
            store(packet.notes, lane, load(keys, worst, 1))
            store(worst_ids, lane, load(ids, worst, 1))
        store(packet.limits, 0, self.ranking.limit(space, note(packet, 0, ranks)))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        (keys, ids), kept = self.lists(packet), self.keys.shape[1]
        for lane in range(count):
            query, first = at(packet.rows if self.by_row else packet.positions, lane), lane * self.stride() + _STEP
            self.last[query] = at(packet.notes, lane)
            sort_heap(keys, ids, first, self.k if kept and self.k > _MOST_SORTED else 0)
            for place in range(0, kept, _STEP):
                store_first(self.keys, (query, place), load(keys, first + place, _STEP), kept - place)
                store_first(self.ids, (query, place), load(ids, first + place, _STEP), kept - place)


@inline
def _insert(keys: Array, ids: Array, first: int, end: int, key: float, id: int) -> None:
    """Put an entry in a sorted list, whose last one drops out."""
    for place in range(end - _STEP, first - 1, -_STEP):
        own_keys, own_ids = load(keys, place, _STEP), load(ids, place, _STEP)
        left_keys, left_ids = load(keys, place - 1, _STEP), load(ids, place - 1, _STEP)
        before_own = (own_keys > key) | ((own_keys == key) & (own_ids > id))
        before_left = (left_keys > key) | ((left_keys == key) & (left_ids > id))
        store(keys, place, maximum(left_keys, minimum(own_keys, key)))
        store(ids, place, where(before_left, left_ids, where(before_own, id, own_ids)))
        if place - first >= 8 * _STEP and at(keys, place - 1) < key:
            break
