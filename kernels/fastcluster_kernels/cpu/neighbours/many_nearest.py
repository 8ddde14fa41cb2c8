"""The k nearest points where k is large, in time that is linear in k but for the final sort."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..queues import STEP
from ..selection import SORTED_LANES, keep_least, precedes, sort_lanes
from ..simd import Vector, at, bits, load, lowest_bit, minimum, recast, reinterpret, splat, store, where
from .k_nearest import NO_ID, KNearest, useful_lanes
from .spaces import Packet, Space
from .walk import FAR, note, set_note

MOST_SORTED = 32


def nearest_lists(n: int, k: int, *, kept: int, by_row: bool = False) -> KNearest | ManyNearest:
    """The visitor that finds the k nearest of n queries sooner."""
    lists = KNearest.of(n, k, kept=kept, by_row=by_row)
    return lists if k <= MOST_SORTED else ManyNearest(lists.k, *lists[2:])


class ManyNearest(NamedTuple):
    """As `KNearest`, by rank. Each lane heaps up 2k candidates, and then selects the better half.

    The notes are a line each of the worst keys, their ids, the counts and the latest ranks; then each lane's keys;
    then their ids; then scratch.
    """

    k: int
    by_row: bool
    keys: Array
    ids: Array
    last: Array

    @inline
    def note_lines(self) -> int:
        return 4 + 5 * self.k + STEP

    @inline
    def lists(self, packet: Packet) -> tuple[Array, Array]:
        return recast(packet.notes[4:], np.float64), recast(packet.notes[4 + 2 * self.k :], np.int64)

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        set_note(packet, 0, space.zero() + np.inf)
        store(recast(packet.notes[1], np.int64), 0, splat(NO_ID, space.zero()))
        set_note(packet, 2, space.zero())
        store(packet.limits, 0, space.zero() + FAR)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        return useful_lanes(space, packet, node, ranks, lanes)

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        (keys, ids), id = self.lists(packet), at(space.tree.order, position) << 32 | position
        counts, worst_ids = recast(packet.notes[2], np.int64), reinterpret(note(packet, 1, ranks), np.int64)
        taken = within & precedes(ranks, id, note(packet, 0, ranks), worst_ids)
        lanes, after = bits(taken), load(counts, 0, ranks) + where(taken, splat(1, ranks), 0)
        set_note(packet, 3, ranks)
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            place = 2 * self.k * lane + at(counts, lane)
            keys[place], ids[place] = at(packet.notes, (3, lane)), id
        store(counts, 0, after)
        full = bits(after == 2 * self.k)
        while full:
            lane, full = lowest_bit(full), full & full - 1
            self.trim(packet, lane, self.k)

    @inline
    def trim(self, packet: Packet, lane: int, k: int) -> None:
        (keys, ids), first, counts = self.lists(packet), 2 * self.k * lane, recast(packet.notes[2], np.int64)
        key, id = keep_least(
            keys[first:], ids[first:], counts[lane], k, recast(packet.notes[4 + 4 * self.k :], np.float64)
        )
        packet.notes[0, lane], recast(packet.notes[1], np.int64)[lane] = key, id
        packet.limits[lane], counts[lane] = key, k

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        (keys, ids), kept, queries = (
            self.lists(packet),
            self.keys.shape[1],
            packet.rows if self.by_row else packet.positions,
        )
        lined_keys = recast(packet.notes[4 + 4 * self.k :], np.float64)
        lined_ids = recast(lined_keys[kept * SORTED_LANES :], np.int64)
        for lane in range(count):
            self.trim(packet, lane, self.k)
            self.last[at(queries, lane)] = at(packet.notes, lane)
            if 0 < kept < self.k:
                self.trim(packet, lane, kept)
        for first in range(0, count, SORTED_LANES):
            for lane in range(first, minimum(first + SORTED_LANES, count)):
                for place in range(kept):
                    source, target = 2 * self.k * lane + place, place * SORTED_LANES + lane - first
                    lined_keys[target], lined_ids[target] = at(keys, source), at(ids, source)
            sort_lanes(lined_keys, lined_ids, kept)
            for lane in range(first, minimum(first + SORTED_LANES, count)):
                for place in range(kept):
                    source, query = place * SORTED_LANES + lane - first, at(queries, lane)
                    self.keys[query, place], self.ids[query, place] = at(lined_keys, source), at(lined_ids, source)
