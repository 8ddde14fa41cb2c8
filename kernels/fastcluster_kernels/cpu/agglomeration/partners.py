"""The cheapest partners of many clusters at once, by the traversal of the kd-tree.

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
from ..screens import DenseScreen
from ..screens.panel import DOWN, Panel, Tile
from ..simd import Vector, at, bits, load, lookup, lowest_bit, minimum, splat, store
from ..slices import counting, each_slice, filled, gathered, in_slices
from ..tile import WIDTH
from .centroids import UNKNOWN, Centroids, is_better, reach_of

_LIGHTNESS, _SLACK = range(2)


class Shortlists(NamedTuple):
    """Each cluster's cheapest partners, in order."""

    ids: Array
    costs: Array


def find_partners(clusters: Centroids, space: Space, k: int) -> Shortlists:
    """List k partners for every cluster, and give it the first."""
    order, by_row = space.tree.order, clusters.lightness()
    lightness = gathered(by_row, order)
    lightest = -summarise(space.tree, in_slices(np.negative, lightness), LEAST)
    if isinstance(space, ScreenedSpace):
        narrow = by_row.astype(np.float32), lightness.astype(np.float32), np.float32(lightest[0])
        space = space._replace(screen=_Stretched(space.screen, space.screen.scale, *narrow))  # type: ignore[arg-type]
    lists = Shortlists(filled(len(order) * k, UNKNOWN, np.int64).reshape(-1, k), np.empty((len(order), k)))
    walk(space, _Cheapest(clusters, lists, lightness, lightest), counting(len(order), np.uint32))
    each_slice(np.copyto, clusters.partners, lists.ids[:, 0])
    each_slice(np.copyto, clusters.costs, lists.costs[:, 0])
    return lists


class _Cheapest(NamedTuple):
    clusters: Centroids
    lists: Shortlists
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
            for place in range(self.lists.costs.shape[1]):
                self.lists.costs[at(packet.rows, lane), place] = np.inf

    @inline
    def in_reach(self, packet: Packet, ranks: Vector, lightness: float) -> int:
        own = note(packet, _LIGHTNESS, ranks)
        return int(bits(ranks * (own + at(self.lightest, 0)) <= load(packet.limits, 0, ranks) * (own + lightness)))

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        return lanes & self.in_reach(packet, ranks, at(self.lightest, node))

    @inline
    def take(self, space: Space, packet: Packet, position: int, ranks: Vector, within: Vector) -> None:
        (ids, costs), k, b = self.lists, self.lists.ids.shape[1], at(space.tree.order, position)
        lanes = bits(within) & self.in_reach(packet, ranks, at(self.lightness, position))
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            a = at(packet.rows, lane)
            cost, place = self.clusters.cost_between(a, b) if a != b else np.nan, k
            while place and is_better(a, b, cost, at(ids, (a, place - 1)), at(costs, (a, place - 1))):
                if place < k:
                    ids[a, place], costs[a, place] = at(ids, (a, place - 1)), at(costs, (a, place - 1))
                place -= 1
            if place < k:
                ids[a, place], costs[a, place] = b, cost
                both = at(packet.notes, (_LIGHTNESS, lane)) + at(self.lightest, 0)
                limit = reach_of(at(costs, (a, k - 1)), both, at(packet.notes, (_SLACK, lane)))
                store(packet.limits, lane, splat(minimum(limit, FAR), 1))

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        pass


class _Stretched(NamedTuple):
    """A screen whose scores are stretched already, so that heavy clusters are not measured directly in vain."""

    screen: DenseScreen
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

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector, scores: Vector) -> Vector:
        return splat(np.float32(np.inf), WIDTH)
