"""The cheapest partner of many clusters at once, by the traversal of the kd-tree.

A lane's limit is its reach to the lightest cluster of all. The squared distance to a heavier one is *stretched* by
the ratio of the two pairs' lightness before it is compared with that limit.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..neighbours.spaces import Packet, ScreenedSpace, Space
from ..neighbours.tree import LEAST, summarise
from ..neighbours.walk import FAR, note, per_query, set_note, walk
from ..queues import Batch
from ..screens import ByteScreen, FloatScreen
from ..screens.panel import DOWN, Panel, Tile
from ..simd import Vector, at, bits, load, lookup, lowest_bit, minimum, splat, store
from ..tile import WIDTH
from .clusters import UNKNOWN, Clusters, reach_of

_LIGHTNESS, _SLACK = range(2)


def find_partners(clusters: Clusters, space: Space) -> None:
    """Fill in the partners that are UNKNOWN."""
    order, by_row = space.tree.order, clusters.lightness()
    lightness = by_row[order]
    lightest = -summarise(space.tree, -lightness, LEAST)
    if isinstance(space, ScreenedSpace):
        narrow = by_row.astype(np.float32), lightness.astype(np.float32), np.float32(lightest[0])
        space = space._replace(screen=_Stretched(space.screen, space.screen.scale, *narrow))  # type: ignore[arg-type]
    positions = np.flatnonzero(clusters.partners[order] == UNKNOWN).astype(np.uint32)
    walk(space, _Cheapest(clusters, lightness, lightest), positions)


class _Cheapest(NamedTuple):
    """Of equal partners it takes the one whose number shares most leading bits, so that a lattice pairs off."""

    clusters: Clusters
    lightness: Array
    lightest: Array

    @inline
    def note_lines(self) -> int:
        return 2

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        set_note(packet, _LIGHTNESS, per_query(self.lightness, 0, packet, space.zero()))
        store(packet.limits, 0, space.zero() + FAR)
        for lane in range(len(space.zero())):
            packet.notes[_SLACK, lane] = self.clusters.slack_of(at(packet.rows, lane))
            self.clusters.costs[at(packet.rows, lane)] = np.inf

    @inline
    def in_reach(self, packet: Packet, ranks: Vector, lightness: float) -> int:
        own = note(packet, _LIGHTNESS, ranks)
        return int(bits(ranks * (own + at(self.lightest, 0)) <= load(packet.limits, 0, ranks) * (own + lightness)))

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        return lanes & self.in_reach(packet, ranks, at(self.lightest, node))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        clusters, b = self.clusters, at(space.tree.order, position)
        lanes = bits(within) & self.in_reach(packet, ranks, at(self.lightness, position))
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            a = at(packet.rows, lane)
            cost, best = clusters.cost_between(a, b) if a != b else np.nan, at(clusters.costs, a)
            if cost < best or (cost == best and a ^ b < a ^ at(clusters.partners, a)):
                clusters.partners[a], clusters.costs[a] = b, cost
                both = at(packet.notes, (_LIGHTNESS, lane)) + at(self.lightest, 0)
                limit = reach_of(cost, both, at(packet.notes, (_SLACK, lane)))
                store(packet.limits, lane, splat(minimum(limit, FAR), 1))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        pass


class _Stretched(NamedTuple):
    """A screen whose scores are stretched already, so that heavy clusters are not measured directly in vain."""

    screen: FloatScreen | ByteScreen
    scale: float
    by_row: Array
    by_position: Array
    lightest: np.float32

    @property
    def costs(self) -> tuple[float, float]:
        return self.screen.costs

    @inline
    def height(self) -> int:
        return self.screen.height()

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        self.screen.gather(batch, tile)

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        self.screen.score(batch, tile, panel, first, last)
        own = lookup(self.by_row, 0, load(batch.queue, batch.start, WIDTH))
        both = (own + self.lightest) * DOWN * DOWN
        for line in range(last - first):
            stretch = both / (own + at(self.by_position, first + line))
            store(tile.scores, line * WIDTH, load(tile.scores, line * WIDTH, WIDTH) * stretch)
