"""Visitors for mean shift: the sum of the points in a window, and the votes of the windows over a point."""

from typing import NamedTuple

from ...arrays import Array
from ..compiler import inline
from ..simd import Vector, at, bits, fma, mask_of, maximum, store, where
from ..simd.functions import exponential
from .spaces import Packet, Space
from .walk import note, per_query, set_note


class WindowSum(NamedTuple):
    """Writes to `sums[row]` the weighted sum of (point − origin), then the weight.

    With a `decay`, a point weighs exp(decay × (rank − the query's `nearest`)); otherwise 1, and nodes that lie
    wholly inside come from `node_sums`. Taken left to right, a query's sum does not depend on its packet.
    """

    radius: float
    decay: float
    nearest: Array
    origin: Array
    node_sums: Array
    sums: Array

    @inline
    def note_lines(self) -> int:
        return len(self.origin) + 2

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero, d = space.zero(), len(self.origin)
        for line in range(d + 1):
            set_note(packet, line, zero)
        set_note(packet, d + 1, per_query(self.nearest, 0, packet, zero) if self.decay else zero)
        store(packet.limits, 0, note(packet, d + 1, zero) + self.radius)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        whole = 0 if self.decay else lanes & bits(space.farthest_in(packet, node) <= self.radius)
        if whole:
            weights = where(mask_of(whole, ranks), 1, space.zero())
            for line in range(len(self.origin) + 1):
                set_note(packet, line, fma(weights, at(self.node_sums, (node, line)), note(packet, line, ranks)))
        return lanes & ~whole

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        d, weights = len(self.origin), space.zero() + 1
        if self.decay:
            weights = exponential(maximum((ranks - note(packet, d + 1, ranks)) * self.decay, -700))
        weights = where(within, weights, 0)
        for j in range(d):
            offset = at(space.tree.columns, (j, position)) - at(self.origin, j)
            set_note(packet, j, fma(weights, offset, note(packet, j, ranks)))
        set_note(packet, d, note(packet, d, ranks) + weights)

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        for lane in range(count):
            for line in range(len(self.origin) + 1):
                self.sums[at(packet.rows, lane), line] = packet.notes[line, lane]


class Vote(NamedTuple):
    """Writes to `winners[row]` the label with the most weight in reach, the lowest on ties, or -1."""

    radius: float
    n_labels: int
    labels: Array
    weights: Array
    winners: Array

    @inline
    def note_lines(self) -> int:
        return self.n_labels

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        for label in range(self.n_labels):
            set_note(packet, label, space.zero())
        store(packet.limits, 0, space.zero() + self.radius)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        return lanes

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        label = at(self.labels, position)
        set_note(packet, label, note(packet, label, ranks) + where(within, at(self.weights, position), space.zero()))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        most, winners = space.zero(), space.zero() - 1
        for label in range(self.n_labels):
            votes = note(packet, label, most)
            most, winners = maximum(votes, most), where(votes > most, label, winners)
        set_note(packet, 0, winners)
        for lane in range(count):
            self.winners[at(packet.rows, lane)] = at(packet.notes, lane)
