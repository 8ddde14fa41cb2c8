"""Asking the tree for the lightest edge that leaves a point's component."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..simd import Vector, at, bits, load, lookup, maximum, minimum, scatter, splat, store, where
from .spaces import Packet, Space, Tags
from .walk import FAR, note, per_query, set_note, walk

NONE, LIST_USED_UP = -1, -2

_PARTY = 16  # The points that one scout goes ahead of.
_FORESIGHT = 3.0
_WORTH_SHARING = 10_000


class Offers(NamedTuple):
    """Per position: its lightest known edge out, and its floor. Per component: the member with the lightest.

    `weights` has one place more, which is infinite: the best source of a component that has none. `bounds` holds
    a component's best weight still while its members search.
    """

    weights: Array
    targets: Array
    floors: Array
    bounds: Array
    best_sources: Array


class LightestEdge(NamedTuple):
    """Looks for an edge out that is lighter than `foresight` times the component's best.

    Notes: its weight, its target, the core.
    """

    cores: Array
    node_cores: Array
    alpha: float
    foresight: float
    offers: Offers

    @inline
    def note_lines(self) -> int:
        return 3

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        zero = space.zero()
        set_note(packet, 1, zero + NONE)
        set_note(packet, 2, per_query(self.cores, 0, packet, zero))
        self.aim(space, packet, lookup(self.offers.bounds, 0, load(packet.tags, 0, zero)) * self.foresight)

    @inline
    def aim(self, space: Space, packet: Packet, best: Vector) -> None:
        set_note(packet, 0, best)
        limits = minimum(space.gauge.rank_above(best * self.alpha), FAR)
        store(packet.limits, 0, where(best > note(packet, 2, best), limits, -1))

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        best = note(packet, 0, ranks)
        # Within the margin of the limit a node may only tie, as all of a heap of duplicates would.
        if bits(ranks >= load(packet.limits, 0, ranks) * (1 - 2.0**-30)) & lanes:
            lanes &= bits(space.gauge.distance(ranks) / self.alpha < best)
        return lanes & int(bits(best > at(self.node_cores, node)))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        best, core = note(packet, 0, ranks), at(self.cores, position)
        if bits(within & (best > core)):
            weights = maximum(maximum(space.gauge.distance(ranks) / self.alpha, note(packet, 2, ranks)), core)
            better = within & (weights < best)
            set_note(packet, 1, where(better, position, note(packet, 1, ranks)))
            self.aim(space, packet, where(better, weights, best))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        for lane in range(count):
            p, weight, target = at(packet.positions, lane), packet.notes[0, lane], packet.notes[1, lane]
            self.offers.floors[p] = weight
            if target != NONE:
                self.offers.weights[p], self.offers.targets[p] = weight, target


def send_scouts(space: Space, search: LightestEdge, asked: Array, tags: Tags) -> Array:
    """Search for a few of the points, and return which. They look farther if that tells of the points beside them."""
    if not space.obeys_triangles or len(asked) < _WORTH_SHARING:
        scouts: Array = asked[np.arange(len(asked)) & 7 * space.lanes == 0]
        walk(space, search, scouts, tags, own_tags=True)
        return scouts
    scouts = asked[_PARTY // 2 :: _PARTY].copy()
    walk(space, search._replace(foresight=_FORESIGHT), scouts, tags, own_tags=True)
    pool.run(_share_floors, pool.blocks(len(scouts), 256), 20 * len(asked), space, search, tags.points, asked)
    return scouts


@kernel
def _share_floors(tickets: Array, space: Space, search: LightestEdge, roots: Array, asked: Array) -> None:
    """Unless a scout's core sets its floor, no edge out of a point is lighter than that floor less the way to it."""
    columns, floors = space.tree.columns, search.offers.floors
    for block in claimed(tickets):
        for party in items_of(block, 256, len(asked) // _PARTY):
            scout = at(asked, party * _PARTY + _PARTY // 2)
            floor = at(floors, scout) * (1 - 2.0**-20)
            for first in range(0, _PARTY if floor > at(search.cores, scout) else 0, 4):
                members, ranks = load(asked, party * _PARTY + first, 4), splat(0.0, 4)
                for j in range(len(columns)):
                    ranks = space.gauge.step(ranks, lookup(columns, (j, 0), members), at(columns, (j, scout)))
                shared = where(lookup(roots, 0, members) == at(roots, scout), splat(floor, 4), 0.0)
                shared -= space.gauge.distance(ranks) / search.alpha
                scatter(floors, 0, members, maximum(shared, lookup(floors, 0, members)))
