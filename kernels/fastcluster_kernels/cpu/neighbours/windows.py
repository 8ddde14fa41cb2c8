"""Visitors for mean shift: window means, the thinning of modes, and the votes of windows."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import (
    Vector,
    absolute,
    allocate,
    at,
    bits,
    fma,
    load,
    lowest_bit,
    mask_of,
    maximum,
    minimum,
    rint,
    splat,
    store,
    total,
    where,
)
from ..simd.functions import exponential
from ..tile import WIDTH
from .spaces import Packet, Space, Tags
from .tree import BEGIN, END, RIGHT, Tree
from .walk import FAR, note, packet_in, packet_lines, per_query, search, set_note, visitor

_SMALL_NODE = 32
_PAST_THE_END = np.repeat([0, np.inf], _SMALL_NODE)


class WindowMean(NamedTuple):
    """Moves each query to the weighted mean of the points in reach. Its row of `means` gets that, then their weight.

    `means` has such a row for each query and move, and `made` counts a position's moves.
    With a `decay`, a point weighs exp(decay × (rank − the query's `nearest`)); otherwise 1, and nodes that lie
    wholly inside come from `node_sums`. Points are summed left to right, from the multiple of `grid` that is
    nearest to the query: far windows keep their digits, and equal windows mostly get equal means.

    Windows seldom share the nodes on their rims, so a small node's points go across the lanes, a query at a time.

    The notes are d + 1 lines of sums and weight from whole nodes, as many from points, d of origins, and `nearest`.
    """

    radius: float
    decay: float
    grid: float
    nearest: Array
    node_sums: Array
    made: Array
    means: Array

    @inline
    def note_lines(self) -> int:
        return int(3 * self.means.shape[1])

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero, d = space.zero(), len(packet.columns)
        for line in range(2 * d + 2):
            set_note(packet, line, zero)
        for j in range(d):
            x = load(packet.columns, (j, 0), zero)
            set_note(
                packet, 2 * d + 2 + j, where(absolute(x) < self.grid * 2.0**52, rint(x / self.grid) * self.grid, x)
            )
        set_note(packet, 3 * d + 2, per_query(self.nearest, 0, packet, zero) if self.decay else zero)
        store(packet.limits, 0, minimum(note(packet, 3 * d + 2, zero) + self.radius, FAR))

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        whole = 0 if self.decay else lanes & bits(space.farthest_in(packet, node) <= self.radius)
        begin, size = (
            at(space.tree.nodes, (node, BEGIN)),
            at(space.tree.nodes, (node, END)) - at(space.tree.nodes, (node, BEGIN)),
        )
        if whole:
            d, taken = len(packet.columns), where(mask_of(whole, ranks), 1, space.zero())
            for j in range(d):
                corner = at(space.tree.boxes, (node, j, 0)) - note(packet, 2 * d + 2 + j, ranks)
                set_note(
                    packet, j, fma(taken, fma(corner, size, at(self.node_sums, (node, j))), note(packet, j, ranks))
                )
            set_note(packet, d, fma(taken, size, note(packet, d, ranks)))
        lanes &= ~whole
        while lanes and size <= _SMALL_NODE:
            self.add_points(space, packet, lowest_bit(lanes), begin, size)
            lanes &= lanes - 1
        return lanes

    @inline
    def add_points(self, space: Space, packet: Packet, lane: int, begin: int, size: int) -> None:
        columns, notes, d, zero = space.tree.columns, packet.notes, len(packet.columns), splat(0.0, _SMALL_NODE)
        ranks, weights = load(_PAST_THE_END, _SMALL_NODE - size, zero), zero + 1
        for j in range(d):
            ranks = space.gauge.step(ranks, load(columns, (j, begin), zero), at(packet.columns, (j, lane)))
        if self.decay:
            weights = exponential(maximum((ranks - at(notes, (3 * d + 2, lane))) * self.decay, -700))
        weights = where(ranks <= at(packet.limits, lane), weights, 0)
        for j in range(d):
            offsets = load(columns, (j, begin), zero) - at(notes, (2 * d + 2 + j, lane))
            store(notes, (d + 1 + j, lane), load(notes, (d + 1 + j, lane), 1) + total(weights * offsets))
        store(notes, (2 * d + 1, lane), load(notes, (2 * d + 1, lane), 1) + total(weights))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        """`wanted` lets no lane into a leaf."""

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        d, notes = len(packet.columns), packet.notes
        for lane in range(count):
            position, weight = at(packet.positions, lane), notes[d, lane] + notes[2 * d + 1, lane]
            row = self.made[position] * len(self.made) + at(packet.rows, lane)
            for j in range(d):
                offset = (notes[j, lane] + notes[d + 1 + j, lane]) / weight if weight else 0
                self.means[row, j] = space.queries.columns[j, position] = notes[2 * d + 2 + j, lane] + offset
            self.means[row, d] = weight
            self.made[position] += 1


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
class Reached(NamedTuple):
    """Marks the positions in reach."""

    radius: float
    covered: Array

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        self.covered[position] = True


@kernel
def keep_apart(space: Space, cover: Reached, positions: Array, no_tags: Tags, kept: Array) -> None:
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
