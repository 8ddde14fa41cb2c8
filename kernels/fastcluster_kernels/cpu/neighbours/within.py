"""Visitors of all points within a radius, which is given as a rank."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..rows import factor_of
from ..simd import (
    Vector,
    add_atomically,
    at,
    bits,
    count_bits,
    load,
    lowest_bit,
    mask_of,
    minimum,
    recast,
    splat,
    store,
    where,
)
from .spaces import Packet, Space
from .walk import note, set_note, visitor

NO_LABEL = 2**32 - 1


@visitor
class Weigh(NamedTuple):
    """Sums the weights in reach into `totals`, by position, and stops a query once it has `enough`."""

    radius: float
    enough: float
    weights: Array
    node_weights: Array
    totals: Array

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        if len(self.node_weights):  # A node that is wholly in reach is taken whole.
            whole = lanes & bits(space.farthest_in(packet, node) <= self.radius)
            self.gain(packet, where(mask_of(whole, ranks), at(self.node_weights, node), space.zero()))
            return lanes & ~int(whole)
        return lanes

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        self.gain(packet, where(within, factor_of(self.weights, position), space.zero()))

    @inline
    def gain(self, packet: Packet, weights: Vector) -> None:
        totals = note(packet, 0, weights) + weights
        set_note(packet, 0, totals)
        store(packet.limits, 0, where(totals >= self.enough, -1, splat(self.radius, weights)))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        for lane in range(count):
            self.totals[at(packet.positions, lane)] = at(packet.notes, lane)


@visitor
class CountPairs(NamedTuple):
    """Counts each position's other neighbours, meeting every pair once: half the work of `Weigh`, but no early stop."""

    radius: float
    counts: Array

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        set_note(packet, 0, space.zero())
        store(packet.limits, 0, space.zero() + self.radius)
        packet.window[0] = at(packet.positions, 0)

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        within &= load(packet.positions, 0, ranks) < position
        set_note(packet, 0, note(packet, 0, ranks) + where(within, 1, space.zero()))
        add_atomically(self.counts, position, count_bits(bits(within)))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        for lane in range(count):
            add_atomically(self.counts, at(packet.positions, lane), at(packet.notes, lane))


@visitor
class LeastLabel(NamedTuple):
    """Writes the least label in reach to `found`, by row, or -1. Labels are uint32, and NO_LABEL where absent."""

    radius: float
    labels: Array
    node_labels: Array
    found: Array

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        set_note(packet, 0, space.zero() + NO_LABEL)
        store(packet.limits, 0, space.zero() + self.radius)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        return lanes & int(bits(note(packet, 0, ranks) > at(self.node_labels, node)))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        best = note(packet, 0, ranks)
        set_note(packet, 0, where(within, minimum(best, at(self.labels, position)), best))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        for lane in range(count):
            label = at(packet.notes, lane)
            self.found[at(packet.rows, lane)] = label if label < NO_LABEL else -1


@visitor
class Collect(NamedTuple):
    """Counts each row's neighbours, and lists as many as fit between `starts[row]` and `starts[row + 1]`.

    With `one_way`, each pair is met once: at its earlier position.
    """

    radius: float
    one_way: bool
    starts: Array
    counts: Array
    rows: Array
    ranks: Array

    @inline
    def note_lines(self) -> int:
        return 3

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        width, places = len(space.zero()), recast(packet.notes[1:], np.int64)
        for lane in range(width):
            places[lane], places[width + lane] = (
                self.starts[at(packet.rows, lane)],
                self.starts[at(packet.rows, lane) + 1],
            )
        store(packet.limits, 0, space.zero() + self.radius)
        packet.window[0] = at(packet.positions, 0) if self.one_way else 0

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        places, row = recast(packet.notes[1:], np.int64), at(space.tree.order, position)
        cursors = load(places, 0, ranks)
        if self.one_way:
            within &= load(packet.positions, 0, ranks) <= position
        lanes = bits(within & (cursors < load(places, len(ranks), ranks)))
        set_note(packet, 0, ranks)
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            self.rows[at(places, lane)], self.ranks[at(places, lane)] = row, at(packet.notes, lane)
        store(places, 0, where(within, cursors + 1, cursors))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        for lane in range(count):
            row = at(packet.rows, lane)
            self.counts[row] = at(recast(packet.notes[1:], np.int64), lane) - self.starts[row]


@kernel
def copy_lists(tickets: Array, source: Collect, target: Collect) -> None:
    """Copy the lists that fitted in `source`."""
    for block in claimed(tickets):
        for row in items_of(block, 256, len(source.counts)):
            start, place, count = source.starts[row], target.starts[row], source.counts[row]
            for entry in range(count if start + count <= source.starts[row + 1] else 0):
                target.rows[place + entry] = at(source.rows, start + entry)
                target.ranks[place + entry] = at(source.ranks, start + entry)


def both_ways(lists: Collect) -> Collect:
    """From lists that hold each pair once, those that hold it at both ends."""
    n, cost = len(lists.counts), 20 * len(lists.rows)
    starts = np.concatenate(([0], np.cumsum(lists.counts + np.bincount(lists.rows, minlength=n) - 1)))
    whole = Collect(
        lists.radius, False, starts, starts[:-1] + lists.counts, np.empty(starts[-1], np.int64), np.empty(starts[-1])
    )
    pool.run(copy_lists, pool.blocks(n, 256), cost, lists, whole)
    pool.run(_mirror, pool.threads_for(cost), cost, lists, pool.blocks(n, pool.threads_for(cost)), whole)
    return whole


@kernel
def _mirror(tickets: Array, lists: Collect, length: int, whole: Collect) -> None:
    """A task appends to the lists of one range of rows. Their `counts` say where."""
    for task in claimed(tickets):
        for row in range(len(lists.counts)):
            for entry in range(at(lists.starts, row), at(lists.starts, row + 1)):
                other = at(lists.rows, entry)
                if (task * length <= other) & (other < (task + 1) * length) & (other != row):
                    place = at(whole.counts, other)
                    whole.rows[place], whole.ranks[place], whole.counts[other] = row, at(lists.ranks, entry), place + 1
