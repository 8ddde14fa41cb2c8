"""Visitors for mean shift: window means, the thinning of modes, and the votes of windows."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import Vector, absolute, allocate, at, bits, fma, load, mask_of, maximum, minimum, rint, store, where
from ..simd.functions import exponential
from ..tile import WIDTH
from .spaces import Packet, Space, Tags
from .tree import BEGIN, END, RIGHT, Tree
from .walk import FAR, note, packet_in, packet_lines, per_query, search, set_note, visitor


class WindowMean(NamedTuple):
    """Writes to `means[row]` the weighted mean of the points in reach, then their weight.

    With a `decay`, a point weighs exp(decay × (rank − the query's `nearest`)); otherwise 1, and nodes that lie
    wholly inside come from `node_sums`. Points are summed left to right, from the multiple of `grid` that is
    nearest to the query: far windows keep their digits, and equal windows mostly get equal means.

    The notes are d lines of sums, d of origins, the weight and the nearest rank.
    """

    radius: float
    decay: float
    grid: float
    nearest: Array
    node_sums: Array
    means: Array

    @inline
    def note_lines(self) -> int:
        return int(2 * self.means.shape[1])

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero, d = space.zero(), len(packet.columns)
        for j in range(d):
            x = load(packet.columns, (j, 0), zero)
            set_note(packet, j, zero)
            set_note(packet, d + j, where(absolute(x) < self.grid * 2.0**52, rint(x / self.grid) * self.grid, x))
        set_note(packet, 2 * d, zero)
        set_note(packet, 2 * d + 1, per_query(self.nearest, 0, packet, zero) if self.decay else zero)
        store(packet.limits, 0, minimum(note(packet, 2 * d + 1, zero) + self.radius, FAR))

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        whole = 0 if self.decay else lanes & bits(space.farthest_in(packet, node) <= self.radius)
        if whole:
            d, taken = len(packet.columns), where(mask_of(whole, ranks), 1, space.zero())
            size = at(space.tree.nodes, (node, END)) - at(space.tree.nodes, (node, BEGIN))
            for j in range(d):
                corner = at(space.tree.boxes, (node, j, 0)) - note(packet, d + j, ranks)
                set_note(
                    packet, j, fma(taken, fma(corner, size, at(self.node_sums, (node, j))), note(packet, j, ranks))
                )
            set_note(packet, 2 * d, fma(taken, size, note(packet, 2 * d, ranks)))
        return lanes & ~whole

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        d, weights = len(packet.columns), space.zero() + 1
        if self.decay:
            weights = exponential(maximum((ranks - note(packet, 2 * d + 1, ranks)) * self.decay, -700))
        weights = where(within, weights, 0)
        for j in range(d):
            offsets = at(space.tree.columns, (j, position)) - note(packet, d + j, ranks)
            set_note(packet, j, fma(weights, offsets, note(packet, j, ranks)))
        set_note(packet, 2 * d, note(packet, 2 * d, ranks) + weights)

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        d, notes = len(packet.columns), packet.notes
        for lane in range(count):
            row, weight = at(packet.rows, lane), notes[2 * d, lane]
            for j in range(d):
                self.means[row, j] = notes[d + j, lane] + (notes[j, lane] / weight if weight else 0)
            self.means[row, d] = weight


@kernel
def sum_nodes(tree: Tree, sums: Array) -> None:
    """The sum of each node's points, measured from the low corner of its box."""
    nodes, boxes = tree.nodes, tree.boxes
    for node in range(len(nodes) - 1, -1, -1):
        for j in range(len(tree.columns)):
            sums[node, j], corner, right = 0, boxes[node, j, 0], at(nodes, (node, RIGHT))
            if right:
                for child in (node + 1, right):
                    size = nodes[child, END] - nodes[child, BEGIN]
                    sums[node, j] += sums[child, j] + size * (boxes[child, j, 0] - corner)
            else:
                for position in range(nodes[node, BEGIN], nodes[node, END]):
                    sums[node, j] += tree.columns[j, position] - corner


@visitor
class Cover(NamedTuple):
    """Marks the positions in reach."""

    radius: float
    covered: Array

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        self.covered[position] = True


@kernel
def keep_apart(space: Space, cover: Cover, positions: Array, no_tags: Tags, kept: Array) -> None:
    """Keep each of these positions in turn, unless one that was kept covers it."""
    room = allocate(np.float64, (packet_lines(space, cover), len(space.zero())))
    packet = packet_in(space, room, allocate(np.float32, (space.tile_lines(), WIDTH)))
    for turn in range(len(positions)):
        kept[turn] = not cover.covered[positions[turn]]
        if kept[turn]:
            search(space, cover, packet, positions[turn : turn + 1], no_tags, False, False)


@visitor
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
