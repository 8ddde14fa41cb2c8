"""The connected components of the graph that joins points within a radius, without listing its edges."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..disjoint_sets import find, roots_of, unite
from ..simd import Vector, at, bits, load, lowest_bit, recast, splat, store, store_first, where
from ..slices import counting
from .spaces import Packet, Space, Tags
from .tree import ABSENT, COMMON_TAG, MIXED, Tree, summarise
from .walk import per_query, set_note, visitor, walk

_GROWTH = 32  # A power of two, as the number of lanes is.


def components(space: Space, radius: float, members: Array) -> Array:
    """For each position that is a member, the least position of its component; else ABSENT.

    Each round joins pairs within aligned runs of positions, longer every time. Nodes that the last round
    found to be in one piece are then skipped whole, however many neighbours they hold.
    """
    tree, n = space.tree, len(members)
    parents, everyone = np.empty(n, np.int32), counting(n, np.uint32)
    walk(space, _JoinLanes(radius, members.view(np.int8), parents), everyone)
    tags, done = tags_of(tree, parents), space.lanes
    while done < n and tags.nodes[0] == MIXED:
        walk(space, _Join(radius, done, done * _GROWTH, parents, tags.nodes), everyone, tags, own_tags=True)
        tags, done = tags_of(tree, parents), done * _GROWTH
    return tags.points


def tags_of(tree: Tree, parents: Array) -> Tags:
    """Tag each point with the root of its set."""
    roots = roots_of(parents)
    return Tags(roots, summarise(tree, roots, COMMON_TAG))


@visitor
class _JoinLanes(NamedTuple):
    """Starts the sets from the pairs within each packet, a run of positions. A note has a lane's neighbours as bits."""

    radius: float
    members: Array
    parents: Array

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero = space.zero()
        set_note(packet, 0, zero)
        packet.window[0], packet.window[1] = at(packet.positions, 0), at(packet.positions, len(zero) - 1) + 1
        store(packet.limits, 0, where(per_query(self.members, 0, packet, zero) != 0, zero + self.radius, -1))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        if at(packet.window, 0) <= position < at(packet.window, 1):
            store(recast(packet.notes, np.int64), position - at(packet.window, 0), splat(bits(within), 1))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        first, neighbours = at(packet.positions, 0), recast(packet.notes, np.int64)
        store_first(self.parents, first, splat(np.int32(ABSENT), space.zero()), count)
        apart, reached, root = bits(load(packet.limits, 0, space.zero()) >= 0) & ~(-2 << count - 1), 0, 0
        while apart:
            lane = lowest_bit(reached if reached else apart)
            root, apart = root if reached else first + lane, apart & ~(1 << lane)
            self.parents[first + lane], reached = root, (reached | at(neighbours, lane)) & apart


@visitor
class _Join(NamedTuple):
    """Unites each query with the later points in reach that lie in its `run`, but past its run of length `done`."""

    radius: float
    done: int
    run: int
    parents: Array
    node_tags: Array

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero, roots = space.zero(), recast(packet.notes[0], np.int32)
        tags = load(packet.tags, 0, zero)
        known, unknown = tags, bits(tags != ABSENT)
        while unknown:
            tag = at(packet.tags, lowest_bit(unknown))
            known, unknown = where(tags == tag, find(self.parents, tag), known), unknown & bits(tags != tag)
        store(roots, 0, known)
        packet.window[0] = (at(packet.positions, 0) | self.done - 1) + 1
        packet.window[1] = (at(packet.positions, 0) | self.run - 1) + 1
        store(packet.limits, 0, where(tags != ABSENT, zero + self.radius, -1))

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        tag = at(self.node_tags, node)
        if tag == MIXED:
            return lanes
        return lanes & int(bits(load(recast(packet.notes[0], np.int32), 0, ranks) != find(self.parents, tag)))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        roots, root = recast(packet.notes[0], np.int32), find(self.parents, position)
        lanes = bits(within & (load(roots, 0, ranks) != root))
        while lanes:
            other, known = at(roots, lowest_bit(lanes)), load(roots, 0, ranks)
            joined, root = (known == other) | (known == root), unite(self.parents, root, other)
            store(roots, 0, where(joined, root, known))
            lanes &= ~bits(joined)
