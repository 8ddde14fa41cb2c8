"""The k nearest points, with ties going to the lowest row number."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..selection import precedes
from ..simd import (
    LANES,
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
    where,
)
from .spaces import SCREENED_LANES, Packet, Space
from .tree import FIRST
from .walk import FAR, note, per_query, set_note

POSITION = 0xFFFFFFFF
"""An id is `row << 32 | position`, so ids order as rows do."""

NO_ID = 2**63 - 1
_STEP = LANES // 2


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

    The notes are a line each of the worst keys, their ids and the ranking's own, then the lists' keys, then their ids.
    Lists are kept sorted, a place to a line, after a line that precedes all.
    """

    k: int
    ranking: ByRank | ByReachability
    by_row: bool
    keys: Array
    ids: Array
    last: Array

    @classmethod
    def of(cls, n: int, k: int, *, kept: int, by_row: bool = False) -> KNearest:
        return cls(int(k), ByRank(FAR), by_row, np.empty((n, kept)), np.empty((n, kept), np.int64), np.empty(n))

    @inline
    def note_lines(self) -> int:
        return 3 + 2 * (self.k + 1)

    @inline
    def lists(self, packet: Packet) -> tuple[Array, Array]:
        return recast(packet.notes[3:], np.float64), recast(packet.notes[4 + self.k :], np.int64)

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero, (keys, ids) = space.zero(), self.lists(packet)
        for line in range(self.k + 1):
            store(keys, line * len(zero), zero + (np.inf if line else -1))
            store(ids, line * len(zero), splat(NO_ID, zero))
        set_note(packet, 0, zero + np.inf)
        self.ranking.prepare(space, packet, 2)
        store(packet.limits, 0, zero + self.ranking.reach)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        return useful_lanes(space, packet, node, self.ranking.key_below(packet, 2, ranks), lanes)

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        lanes, (keys, ids), id = bits(within), self.lists(packet), at(space.tree.order, position) << 32 | position
        if not lanes:
            return
        offered, worst_ids = on_stack(np.float64, 1, SCREENED_LANES), recast(packet.notes[1], np.int64)
        store(offered, 0, where(within, self.ranking.key(space, packet, 2, ranks), np.nan))
        while lanes:
            lane = lowest_bit(lanes) & -_STEP
            worst, lanes = self.k * len(ranks) + lane, lanes & ~((1 << _STEP) - 1 << lane)
            _insert(keys, ids, worst, len(ranks), load(offered, lane, _STEP), id)
            store(packet.notes, lane, load(keys, worst, _STEP))
            store(worst_ids, lane, load(ids, worst, _STEP))
        store(packet.limits, 0, self.ranking.limit(space, note(packet, 0, ranks)))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        (keys, ids), kept, width = self.lists(packet), self.keys.shape[1], len(space.zero())
        for lane in range(count):
            query = at(packet.rows if self.by_row else packet.positions, lane)
            self.last[query] = at(packet.notes, lane)
            for place in range(kept):
                entry = (place + 1) * width + lane
                self.keys[query, place], self.ids[query, place] = at(keys, entry), at(ids, entry)


@inline
def useful_lanes(space: Space, packet: Packet, node: int, best: Vector, lanes: int) -> int:
    """A node that can at best tie is of use only if it has a lower row number, so duplicates cost little."""
    tied = lanes & bits(best >= note(packet, 0, best))
    if tied:
        lanes &= ~tied | bits(reinterpret(note(packet, 1, best), np.int64) > at(space.tree.nodes, (node, FIRST)) << 32)
    return lanes


@inline
def _insert(keys: Array, ids: Array, last: int, width: int, key: Vector, id: int) -> None:
    """Put an entry in the sorted list of each lane whose key is not NaN. The last ones drop out."""
    own_keys, own_ids = load(keys, last, key), load(ids, last, key)
    own_ids, own_keys = where(precedes(key, id, own_keys, own_ids), id, own_ids), minimum(key, own_keys)
    for place in range(last, width - 1, -width):
        left_keys, left_ids = load(keys, place - width, key), load(ids, place - width, key)
        before_left = precedes(key, id, left_keys, left_ids)
        store(keys, place, maximum(left_keys, own_keys))
        store(ids, place, where(before_left, left_ids, own_ids))
        own_keys, own_ids = minimum(key, left_keys), where(before_left, id, left_ids)
