"""The k nearest points, with ties going to the lowest row number."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..selection import sift, sort_heap
from ..simd import Vector, at, bits, lowest_bit, maximum, minimum, recast, reinterpret, rint, splat, store, where
from .spaces import DIRECT_LANES, Packet, Space
from .tree import FIRST
from .walk import FAR, note, per_query, set_note

POSITION = 0xFFFFFFFF
"""An id is `row << 32 | position`, so ids order as rows do."""

_NO_ID = 2**63 - 1
_MOST_IN_LANES = 40


class KNearest(NamedTuple):
    """Keeps k (key, id) pairs per query; writes the first few to `keys` and `ids`, and the last key to `last`.

    A key is a rank or, given `floors`, OPTICS's reachability. Nothing beyond rank `reach` is taken, and a
    place that stays empty has an infinite key. Results go by row number if `by_row`, else by position.

    The notes are k lines of keys and k of ids, each lane's worst first. Short lists are kept sorted, in all
    lanes at once. Long lists, and those that gain a lane at a time from a screen, are heaps.
    """

    k: int
    reach: float
    floors: Array
    by_row: bool
    keys: Array
    ids: Array
    last: Array

    @classmethod
    def of(cls, n: int, k: int, *, kept: int, by_row: bool = False) -> "KNearest":
        return cls(k, FAR, np.empty(0), by_row, np.empty((n, kept)), np.empty((n, kept), np.int64), np.empty(n))

    @inline
    def note_lines(self) -> int:
        return 2 * self.k + 1

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero = space.zero()
        for line in range(self.k):
            set_note(packet, line, zero + np.inf)
            set_note(packet, self.k + line, reinterpret(splat(_NO_ID, zero), np.float64))
        if len(self.floors):
            set_note(packet, 2 * self.k, per_query(self.floors, packet, zero))
        store(packet.limits, 0, zero + self.reach)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        """A node that can at best tie is of use only if it has a lower row number, so duplicates cost little."""
        best = note(packet, 2 * self.k, ranks) if len(self.floors) else ranks
        return lanes & int(bits(_precede(best, at(space.tree.nodes, (node, FIRST)) << 32, packet, 0, self.k)))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        k, width, id, keys = self.k, len(ranks), at(space.tree.order, position) << 32 | position, ranks
        if len(self.floors):
            keys = rint(maximum(space.gauge.distance(ranks), note(packet, 2 * k, ranks)) * 1e15) / 1e15
        moving = within & _precede(keys, id, packet, 0, k)
        if not bits(moving):
            return
        if width == DIRECT_LANES and k <= _MOST_IN_LANES:
            for line in range(k):
                onward = moving & _precede(keys, id, packet, minimum(line + 1, k - 1), k) & (splat(line + 1, ranks) < k)
                _shift(packet, line, moving, onward, keys)
                _shift(packet, k + line, moving, onward, reinterpret(splat(id, ranks), np.float64))
                moving = onward
                if not bits(moving):
                    break
        else:
            lanes, flat = bits(moving), recast(packet.notes, np.float64)
            store(packet.limits, 0, keys)  # Borrowed until they are set below.
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & lanes - 1
                sift(flat, recast(packet.notes[k:], np.int64), lane, width, k, 0, at(packet.limits, lane), id)
        worst = note(packet, 0, ranks)
        limits = space.gauge.rank_above(worst + 1e-15) if len(self.floors) else worst
        store(packet.limits, 0, minimum(limits, self.reach))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        k, width = self.k, len(space.zero())
        keys, ids = recast(packet.notes, np.float64), recast(packet.notes[k:], np.int64)
        for lane in range(count):
            query = at(packet.rows if self.by_row else packet.positions, lane)
            self.last[query], first, stride = at(keys, lane), (k - 1) * width + lane, -width
            if not (width == DIRECT_LANES and k <= _MOST_IN_LANES):
                sort_heap(keys, ids, lane, width, k if self.keys.shape[1] else 0)
                first, stride = lane, width
            for place in range(self.keys.shape[1]):
                self.keys[query, place] = at(keys, first + place * stride)
                self.ids[query, place] = at(ids, first + place * stride)


@inline
def _precede(keys: Vector, id: int, packet: Packet, line: int, k: int) -> Vector:
    others, ids = note(packet, line, keys), reinterpret(note(packet, k + line, keys), np.int64)
    return (keys < others) | ((keys == others) & (ids > id))


@inline
def _shift(packet: Packet, line: int, moving: Vector, onward: Vector, new: Vector) -> None:
    """Where the new entry goes `onward`, the next line moves up; where it stops moving, it takes this line."""
    set_note(packet, line, where(onward, note(packet, line + 1, new), where(moving, new, note(packet, line, new))))
