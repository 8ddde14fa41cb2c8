"""The connected components of the graph that joins points within a radius, without listing its edges."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..disjoint_sets import find, unite
from ..pool import claimed
from ..simd import Vector, at, bits, load, lowest_bit, minimum, recast, splat, store, where
from .spaces import Packet, Space, Tags
from .tree import ABSENT, COMMON_TAG, END, MIXED, RIGHT, Tree, summarise
from .walk import visitor, walk

_GROWTH = 32


def components(space: Space, radius: float, members: Array) -> Array:
    """For each position that is a member, the least position of its component; else ABSENT.

    Each round joins pairs within aligned runs of positions, longer every time. Nodes that the last round
    found to be in one piece are then skipped whole, however many neighbours they hold.
    """
    tree, n = space.tree, len(members)
    parents, positions = np.arange(n, dtype=np.int32), np.flatnonzero(members).astype(np.uint32)
    parents[~members] = ABSENT
    leaf_size = int(tree.nodes[tree.nodes[:64, RIGHT].argmin(), END])
    tags, done, run = tags_of(tree, parents), 1, leaf_size
    while done < n and tags.nodes[0] == MIXED:
        walk(space, _Join(radius, done, run, parents, tags.nodes), positions, tags, own_tags=True, nearest_first=False)
        tags, done, run = tags_of(tree, parents), run, run * _GROWTH
    return tags.points


def tags_of(tree: Tree, parents: Array) -> Tags:
    """Tag each point with the root of its set."""
    roots = np.empty_like(parents)
    pool.run(_find_roots, pool.blocks(len(roots), 4096), 5 * len(roots), parents, roots)
    return Tags(roots, summarise(tree, roots, COMMON_TAG))


@kernel
def _find_roots(tickets: Array, parents: Array, roots: Array) -> None:
    for block in claimed(tickets):
        for i in range(block * 4096, minimum((block + 1) * 4096, len(roots))):
            roots[i] = find(parents, i) if parents[i] != ABSENT else ABSENT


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
        roots, width, tag = recast(packet.notes[0], np.int32), len(space.zero()), at(packet.tags, 0)
        store(roots, 0, splat(np.int32(find(self.parents, tag)), space.zero()))
        others = bits(load(packet.tags, 0, space.zero()) != tag)
        while others:
            lane, others = lowest_bit(others), others & others - 1
            roots[lane] = find(self.parents, at(packet.tags, lane))
        packet.window[0] = (at(packet.positions, 0) // self.done + 1) * self.done
        packet.window[1] = (at(packet.positions, width - 1) // self.run + 1) * self.run
        store(packet.limits, 0, space.zero() + self.radius)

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
