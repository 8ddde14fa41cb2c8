"""Many centres form *cells* around pivots, and a row skips the cells that are too far to hold its nearest.

For two pivots L apart, ‖x − a‖² − ‖x − b‖² changes by at most 2L for each unit that x moves. It is at least some
*margin* at every centre of b's cell, so a row at which it falls far short of that is far from them all. Rows with the
same nearest pivot, their *home*, skip much the same cells, and go through the float32 screen together.
"""

from typing import NamedTuple, cast

import numpy as np

from ...arrays import Array, Labels
from ...metrics import Metric
from .. import pool, sieve
from ..compiler import inline, kernel
from ..counting_sort import sorted_by_label
from ..pairwise import pairwise
from ..points import Points
from ..pool import claimed
from ..queues import Batch
from ..rows import DenseRows, read_only
from ..screens import FloatScreen, encode_rows
from ..screens.best import INFINITY, UNDO_SLOT, Best, best_of
from ..screens.panel import CHUNK, DOWN, TILE_LINES, TINY, UP, Panel, Tile, tile_in
from ..simd import Vector, allocate, at, bits, fma, load, lookup, maximum, minimum, on_stack, splat, sqrt, store, where
from ..slices import counting, in_threads
from ..tile import DEPTH, WIDTH

_ROWS_AT_A_TIME = 1 << 20
_PIVOT_STEPS = 3
_HOMES_AT_A_TIME = 24
_BLOCK = 16 * WIDTH


class Cells(NamedTuple):
    """The panel has the pivots, and then cell b in the slots from `spans[b, 0]` to `spans[b, 1]`.

    A cell starts on a whole tile. `centre_in` numbers the centre in each slot.
    The tables have a line per home: each cell's margin and 2L in the screen's units, and the cells from near to far.
    """

    pivots: Array
    screen: FloatScreen
    panel: Panel
    centre_in: Array
    spans: Array
    margins: Array
    slopes: Array
    turns: Array

    @classmethod
    def of(cls, centres: Array, n_cells: int, screen: FloatScreen) -> Cells:
        pivots, owners = _partition(centres, n_cells)
        order, starts = sorted_by_label(owners, len(pivots))
        sizes, around = np.diff(starts), Points.of_centres(pivots)
        firsts = np.cumsum([size + -size % DEPTH for size in (len(pivots), *sizes[:-1])])
        centre_in = np.zeros(firsts[-1] + sizes[-1], np.int32)
        centre_in[np.arange(len(centres)) + np.repeat(firsts - starts[:-1], sizes)] = order
        in_slots = np.concatenate([pivots, centres[centre_in[len(pivots) :]]])
        panel = encode_rows(DenseRows(read_only(in_slots), np.empty(0)), counting(len(in_slots), np.int32), screen)
        margins = _margins(pivots, Points.of_centres(centres[order]), owners[order], starts[:-1]) * screen.scale**2
        slopes = pairwise(around, around, Metric("euclidean")) * screen.scale * (2 * UP) + TINY
        tables = margins.astype(np.float32), slopes.astype(np.float32), slopes.argsort(axis=1)
        return cls(pivots, screen, panel, centre_in, np.column_stack([firsts, firsts + sizes]), *tables)

    def label(self, points: Points) -> tuple[Labels, float]:
        """For some of the screen's rows: labels, with −1 where it leaves a doubt, and the mean count of scores."""
        n, homes = len(points), sieve.nearest(points, self.pivots, measured=False)[0]
        rows, starts = sorted_by_label(homes, len(self.pivots))
        queue, cuts = np.pad(rows, (0, 2 * WIDTH), "edge").view(np.uint32), np.union1d(starts, range(0, n, _BLOCK))
        cells = self._replace(screen=self.screen._replace(rows=cast(DenseRows, points.rows)))
        labels, cost = np.empty(n, np.int32), n * 3 * len(self.pivots) * self.screen.costs[1]
        return labels, sum(pool.run(_label, len(cuts) - 1, cost, cells, queue, cuts, homes, labels)) / n

    def nearest(self, points: Points, centres: Array) -> Labels:
        """The sieve settles the doubts."""
        runs = points.runs(_ROWS_AT_A_TIME)
        return np.concatenate([sieve.completed(self.label(some)[0], some, centres) for some in runs])


def _partition(centres: Array, n_cells: int) -> tuple[Array, Labels]:
    """Pivots, by a few of Lloyd's steps, and the cell of each centre. No cell is empty."""
    members, pivots = Points.of_centres(centres), centres[np.arange(n_cells) * len(centres) // n_cells]
    for _ in range(_PIVOT_STEPS):
        owners, totals = sieve.nearest(members, pivots, measured=False)[0], members.totals(n_cells)
        totals.add(members, owners, owners)
        pivots = totals.means(pivots, on_sphere=False).centres
    in_use, renumbered = np.unique(owners, return_inverse=True)
    return pivots[in_use], renumbered.astype(np.int32)


def _margins(pivots: Array, members: Points, owners: Labels, starts: Array) -> Array:
    """The least ‖c − a‖² − ‖c − b‖² in cell b at `[a, b]`, rounded down. Members are the centres, cell by cell."""
    to_own = members.squared_distances(pivots, owners) * UP

    def of_homes(first: int) -> Array:
        to_homes = pairwise(Points.of_centres(pivots[first : first + _HOMES_AT_A_TIME]), members, Metric("sqeuclidean"))
        return np.minimum.reduceat(to_homes * DOWN - to_own, starts, axis=1)

    cost = len(pivots) * len(members) * members.direct_cost / 2
    return np.concatenate(in_threads(of_homes, range(0, len(pivots), _HOMES_AT_A_TIME), cost))


@kernel
def _label(tickets: Array, cells: Cells, queue: Array, cuts: Array, homes: Labels, labels: Labels) -> int:
    """Each task takes the rows between two cuts of the queue, which have one home."""
    screen, n_cells, n_scored = cells.screen, len(cells.pivots), 0
    tile = tile_in(allocate(np.float32, (TILE_LINES + screen.height(), WIDTH)))
    of_pivots = Tile(tile.columns, tile.terms, allocate(np.float32, (n_cells + DEPTH, WIDTH)), tile.hits, tile.exact)
    found = on_stack(np.int32, 1, WIDTH)
    for task in claimed(tickets):
        for start in range(at(cuts, task), at(cuts, task + 1), WIDTH):
            batch = Batch(queue, start, minimum(at(cuts, task + 1) - start, WIDTH), 0)
            screen.gather(batch, tile)
            for lane in range(WIDTH):
                screen.expect(batch.row(WIDTH + lane))
            screen.score(batch, of_pivots, cells.panel, 0, n_cells)
            slots, count = _search(cells, batch, tile, of_pivots.scores, at(homes, batch.row(0)))
            store(found, 0, where(slots >= 0, lookup(cells.centre_in, 0, maximum(slots, 0)), -1))
            for lane in range(batch.length):
                labels[batch.row(lane)] = at(found, lane)
            n_scored += count * batch.length
    return n_scored


@inline
def _search(cells: Cells, batch: Batch, tile: Tile, to_pivots: Array, home: int) -> tuple[Vector, int]:
    """The slot of each row's nearest centre, or −1, and how many slots were scored.

    It skips cell b if ‖x − b‖² + margin − ‖x − home‖² exceeds 2L times the `reach` to the nearest centre so far.
    """
    best = Best(splat(INFINITY, WIDTH), splat(INFINITY, WIDTH), splat(np.int32(0), WIDTH))
    to_home = _at_most(cells, tile, best.slot + home, maximum(load(to_pivots, (home, 0), WIDTH), 0))
    reach, in_use, count = best.score, ~(-2 << batch.length - 1), 0
    for turn in range(len(cells.pivots)):
        cell = at(cells.turns, (home, turn))
        beyond = load(to_pivots, (cell, 0), WIDTH) + at(cells.margins, (home, cell))
        if in_use & ~bits(beyond > fma(reach, at(cells.slopes, (home, cell)), to_home)):
            begin, end = at(cells.spans, (cell, 0)), at(cells.spans, (cell, 1))
            for first in range(begin, end, CHUNK):
                cells.screen.score(batch, tile, cells.panel, first, minimum(first + CHUNK, end))
                best = best.merged(best_of(tile.scores, first, minimum(first + CHUNK, end)))
            reach, count = sqrt(_at_most(cells, tile, best.slot, best.score)), count + end - begin
    return where(best.runner_up > _at_most(cells, tile, best.slot, best.score), best.slot, -1), count


@inline
def _at_most(cells: Cells, tile: Tile, slots: Vector, scores: Vector) -> Vector:
    """The greatest squared distances that these scores can stand for."""
    return fma(scores, UNDO_SLOT, cells.screen.gap(tile, cells.panel, slots, scores)) * UP
