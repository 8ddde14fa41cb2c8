"""How a *packet*, one query per lane, is measured against the points of a leaf.

`measure` writes a line of `packet.ranks` per point, exact wherever it is within the lane's limit, and returns as
bits the lines that have such a lane. Few dimensions take direct differences; many go through a screen first.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..queues import Batch
from ..rows import DenseRows
from ..screens import DenseScreen
from ..screens.best import insert_in_lanes
from ..screens.panel import CHUNK, DOWN, TILE_LINES, TINY, UP, Panel, Tile, score_limits, tile_in
from ..simd import (
    Vector,
    any_at_most,
    at,
    bits,
    count_bits,
    fma,
    load,
    load_first,
    lowest_bit,
    mask_of,
    maximum,
    minimum,
    on_stack,
    splat,
    store,
    where,
)
from ..tile import WIDTH
from .gauges import Gauge, Powers, Squared, Steep
from .tree import ABSENT, Tree

DIRECT_LANES = DIRECT_LEAF = 16
SCREENED_LANES, SCREENED_LEAF = 64, CHUNK
_FEW_LANES = 8
_MOST_NEAREST = 24


class Queries(NamedTuple):
    """Points in the order of some tree, so that neighbours in a packet are neighbours in space."""

    columns: Array
    order: Array


class Tags(NamedTuple):
    """A tag per position and per node; both are empty if no point is to be skipped."""

    points: Array
    nodes: Array


class Packet(NamedTuple):
    """A thread's room for one vector of queries. Every array has a column per lane."""

    positions: Array
    rows: Array
    tags: Array
    window: Array  # Nodes that end by its first position, or begin at its second or later, are skipped.
    is_run: Array  # Whether the positions are consecutive.
    limits: Array  # The greatest rank that is still of interest; negative once none is.
    columns: Array
    ranks: Array
    notes: Array  # The visitor's.
    tiles: Array  # The space's.


class DirectSpace(NamedTuple):
    tree: Tree
    gauge: Gauge
    queries: Queries

    @property
    def lanes(self) -> int:
        return DIRECT_LANES

    @property
    def list_length(self) -> int:
        """How many neighbours to keep per point, to spare later searches. More pay where searches cost more."""
        return min(16, 8 + len(self.tree.columns) // 4 * 2)

    @property
    def obeys_triangles(self) -> bool:
        """Whether the distances between the tree's coordinates are the true ones, and those of a metric."""
        gauge = self.gauge
        return gauge.root if isinstance(gauge, Squared) else not isinstance(gauge, Powers) or gauge.formula.p >= 1

    @property
    def pair_cost(self) -> float:
        return (2 + len(self.tree.columns)) * (10 if isinstance(self.gauge, Powers | Steep) else 0.25)

    def without_ranks(self) -> DirectSpace:
        return self

    def for_nearest(self, k: int) -> DirectSpace:
        return self

    @inline
    def zero(self) -> Vector:
        return splat(0.0, DIRECT_LANES)

    @inline
    def tile_lines(self) -> int:
        return 0

    @inline
    def enter(self, packet: Packet) -> None:
        pass

    @inline
    def nearest_in(self, packet: Packet, node: int, lanes: int) -> Vector:
        return _rank_to_box(self.gauge, self.tree.boxes, node, packet, 0)

    @inline
    def farthest_in(self, packet: Packet, node: int) -> Vector:
        ranks, d = self.zero(), len(packet.columns)
        for j in range(d):
            x = load(packet.columns, j * DIRECT_LANES, DIRECT_LANES)
            low, high = at(self.tree.boxes, 2 * (node * d + j)), at(self.tree.boxes, 2 * (node * d + j) + 1)
            ranks = self.gauge.step(ranks, maximum(x - low, high - x), 0.0)
        return ranks

    @inline
    def measure(self, packet: Packet, begin: int, end: int, limits: Vector, tags: Tags) -> int:
        lanes = bits(limits >= 0)
        if count_bits(lanes) <= _FEW_LANES:
            return self.measure_by_query(packet, begin, end, lanes, tags)
        columns, lines = self.tree.columns, 0
        for position in range(begin, end):
            ranks, tag = self.zero(), at(tags.points, position) if len(tags.points) else 0
            if tag != ABSENT:
                for j in range(len(columns)):
                    x = load(packet.columns, j * DIRECT_LANES, DIRECT_LANES)
                    ranks = self.gauge.step(ranks, x, at(columns, (j, position)))
                if len(tags.points):
                    ranks = where(load(packet.tags, 0, DIRECT_LANES) == tag, np.inf, ranks)
                store(packet.ranks, (position - begin) * DIRECT_LANES, ranks)
                lines |= any_at_most(ranks, limits) << position - begin
        return lines

    @inline
    def measure_by_query(self, packet: Packet, begin: int, end: int, lanes: int, tags: Tags) -> int:
        """For a leaf that few lanes want: its points go across the lanes, against one query at a time."""
        columns, found, lines = self.tree.columns, on_stack(np.float64, 1, DIRECT_LEAF), 0
        while lanes:
            lane, lanes, ranks = lowest_bit(lanes), lanes & lanes - 1, splat(0.0, DIRECT_LEAF)
            for j in range(len(columns)):
                x = load(columns, (j, begin), DIRECT_LEAF)
                ranks = self.gauge.step(ranks, x, at(packet.columns, j * DIRECT_LANES + lane))
            hits = bits(ranks <= at(packet.limits, lane)) & ~(-1 << end - begin)
            if hits and len(tags.points):
                theirs = load_first(tags.points, begin, DIRECT_LEAF, end - begin)
                hits &= bits((theirs != ABSENT) & (theirs != at(packet.tags, lane)))
            store(found, 0, ranks)
            while hits:
                line, hits = lowest_bit(hits), hits & hits - 1
                lines = _note_rank(packet, lines, line, lane, at(found, line), self.zero())
        return lines


class ScreenedSpace(NamedTuple):
    """The tree holds a sketch of the rows, and `panel` the rows themselves in the tree's order."""

    tree: Tree
    gauge: Gauge
    queries: Queries
    rows: DenseRows
    panel: Panel
    query_rows: DenseRows
    screen: DenseScreen  # Of the query rows.
    same_rows: bool
    has_zeros: bool  # Under cosine. The screen has them nearer to all than they are.
    needs_ranks: bool = True
    n_nearest: int = 0

    @property
    def lanes(self) -> int:
        return SCREENED_LANES

    @property
    def list_length(self) -> int:
        return 16

    @property
    def obeys_triangles(self) -> bool:
        return False

    @property
    def pair_cost(self) -> float:
        return self.screen.costs[1]

    def without_ranks(self) -> ScreenedSpace:
        """For visitors that ask only what is within the limit. Pairs that the screen vouches for then rank as 0."""
        return self._replace(needs_ranks=self.has_zeros)

    def for_nearest(self, k: int) -> ScreenedSpace:
        """For visitors that keep the k nearest of all points. A first leaf then sets its own limit."""
        return self._replace(n_nearest=0 if self.has_zeros or k > _MOST_NEAREST else int(k))

    @inline
    def zero(self) -> Vector:
        return splat(0.0, SCREENED_LANES)

    @inline
    def tile_lines(self) -> int:
        """A packet has several tiles, which share each leaf while it is in cache."""
        return (TILE_LINES + self.screen.height()) * (SCREENED_LANES // WIDTH)

    @inline
    def enter(self, packet: Packet) -> None:
        height, row_numbers = TILE_LINES + self.screen.height(), packet.rows
        for part in range(SCREENED_LANES // WIDTH):
            tile = tile_in(packet.tiles[part * height : (part + 1) * height])
            self.screen.gather(Batch(row_numbers, part * WIDTH, WIDTH, 0), tile)

    @inline
    def nearest_in(self, packet: Packet, node: int, lanes: int) -> Vector:
        ranks = on_stack(np.float64, 1, SCREENED_LANES)
        for lane in range(0, SCREENED_LANES, DIRECT_LANES):
            part = splat(np.inf, DIRECT_LANES)
            if lanes >> lane & ~(-1 << DIRECT_LANES):
                part = _rank_to_box(self.gauge, self.tree.boxes, node, packet, lane) * (1 - 2.0**-36)
            store(ranks, lane, part)
        return load(ranks, 0, SCREENED_LANES)

    @inline
    def farthest_in(self, packet: Packet, node: int) -> Vector:
        return self.zero() + np.inf  # A sketch gives no upper bound.

    @inline
    def measure(self, packet: Packet, begin: int, end: int, limits: Vector, tags: Tags) -> int:
        height, row_numbers, scale, lines = TILE_LINES + self.screen.height(), packet.rows, self.screen.scale, 0
        screened, wanted = on_stack(np.float32, 1, SCREENED_LANES), bits(limits >= 0)
        store(screened, 0, where(limits >= 0, score_limits(limits, scale), -np.inf))
        for part in range(SCREENED_LANES // WIDTH):
            if not wanted >> part * WIDTH & ~(-2 << WIDTH - 1):
                continue
            tile, batch = (
                tile_in(packet.tiles[part * height : (part + 1) * height]),
                Batch(row_numbers, part * WIDTH, WIDTH, 0),
            )
            self.screen.score(batch, tile, self.panel, begin, end)
            reach = load(screened, part * WIDTH, WIDTH)
            if 0 < self.n_nearest < end - begin and bits(reach == np.inf):
                reach = minimum(reach, self.kth_upper_bound(tile, begin, end))
            if not self.needs_ranks:
                lines = self.vouch(packet, tile, part * WIDTH, reach, begin, end, tags, lines)
            for hit in range(batch.hits(tile.scores, end - begin, reach, tile.hits)):
                line, lane = at(tile.hits, hit) // WIDTH, part * WIDTH + at(tile.hits, hit) % WIDTH
                tag = at(tags.points, begin + line) if len(tags.points) else 0
                if tag != ABSENT and tag != at(packet.tags, lane):
                    query, row = at(row_numbers, lane), at(self.tree.order, begin + line)
                    rank = self.query_rows.squared_distance_to_row(query, self.rows, row)
                    rank = 0.0 if self.same_rows and query == row else rank
                    lines = _note_rank(packet, lines, line, lane, rank, self.zero())
        return lines

    @inline
    def kth_upper_bound(self, tile: Tile, begin: int, end: int) -> Vector:
        """No score above this is that of one of the nearest."""
        least, kth = on_stack(np.float32, _MOST_NEAREST, WIDTH), splat(np.float32(np.inf), WIDTH)
        for place in range(self.n_nearest):
            store(least, place * WIDTH, kth)
        for line in range(end - begin):
            scores = load(tile.scores, line * WIDTH, WIDTH)
            if bits(scores < kth):
                upper = maximum(scores, 0)
                upper += self.screen.gap(tile, self.panel, splat(np.int32(begin + line), WIDTH), upper)
                kth = insert_in_lanes(least, self.n_nearest, upper * UP)
        return kth

    @inline
    def vouch(
        self, packet: Packet, tile: Tile, lane: int, reach: Vector, begin: int, end: int, tags: Tags, lines: int
    ) -> int:
        """Rank the pairs that are surely within the limit, of a tile from `lane` on, and strike out their scores."""
        surely = where(reach < np.inf, fma(reach, DOWN * DOWN * DOWN, -2 * TINY), -np.inf)
        for line in range(end - begin):
            scores = load(tile.scores, line * WIDTH, WIDTH)
            if any_at_most(scores, surely):
                gap = self.screen.gap(tile, self.panel, splat(np.int32(begin + line), WIDTH), scores)
                tag = at(tags.points, begin + line) if len(tags.points) else 0
                lanes = bits(scores + gap <= surely) & bits(load(packet.tags, lane, WIDTH) != tag)
                if lanes and tag != ABSENT:
                    lines = _note_rank(packet, lines, line, lane, np.inf, self.zero())
                    ranks = where(mask_of(lanes, WIDTH), splat(0.0, WIDTH), np.inf)
                    store(packet.ranks, line * SCREENED_LANES + lane, ranks)
                    store(tile.scores, line * WIDTH, where(mask_of(lanes, WIDTH), np.inf, scores))
        return lines


Space = DirectSpace | ScreenedSpace


@inline
def _note_rank(packet: Packet, lines: int, line: int, lane: int, rank: float, zero: Vector) -> int:
    """Write one rank. The rest of a line that is not yet among `lines` is out of reach."""
    if not lines >> line & 1:
        store(packet.ranks, line * len(zero), zero + np.inf)
    store(packet.ranks, line * len(zero) + lane, splat(rank, 1))
    return lines | 1 << line


@inline
def _rank_to_box(gauge: Gauge, boxes: Array, node: int, packet: Packet, lane: int) -> Vector:
    ranks, d = splat(0.0, DIRECT_LANES), len(packet.columns)
    for j in range(d):
        x = load(packet.columns, (j, lane), DIRECT_LANES)
        low, high = at(boxes, 2 * (node * d + j)), at(boxes, 2 * (node * d + j) + 1)
        ranks = gauge.step(ranks, x - minimum(maximum(x, low), high), 0.0)
    return ranks
