"""The nearest-centre kernel: bounds skip most rows, a screen settles most others, float64 the rest."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..queues import Batch
from ..rows import Centres, Rows
from ..screens import Screen
from ..screens.best import INFINITY, UNDO_SLOT, Best, best_of
from ..screens.panel import CHUNK, DOWN, TILE_LINES, TINY, UP, Panel, Tile, tile_in
from ..simd import Vector, allocate, at, convert, fma, load_first, maximum, minimum, splat, sqrt, store, total, where
from ..tile import WIDTH
from .bounds import SPARE, Block, CentreGroups

_VAST = 2.0**120  # Short of infinity, for scores and shifts. Such a shift still overturns every bound.


class Search(NamedTuple):
    """What lasts from one pass to the next. `labels` and `bounds` have an entry per block of rows.

    If `bounds` has no entries, none are kept. `shifts` holds how far each centre has moved since they were
    written, and after those how far each group's fastest has; it is empty if the bounds allow for that already.
    """

    rows: Rows
    n_rows: int
    screen: Screen
    panel: Panel
    groups: CentreGroups
    shifts: Array
    bounds: Array
    labels: Array


@kernel
def load_centres(tickets: Array, search: Search, centres: Centres, previous: Array) -> None:
    """Encode each group's centres, and measure how far they have moved, rounding up."""
    (k, d), groups, shifts = previous.shape, search.groups, search.shifts
    for g in claimed(tickets):
        shifts[k + g] = 0
        for slot in items_of(g, groups.size, k):
            c, squares = at(groups.order, slot), splat(0.0, 16)
            search.rows.square_up(centres, c)
            search.screen.encode(centres.values, c, search.panel, slot)
            for j in range(0, d * (len(search.bounds) > 0), 16):
                step = load_first(centres.values, (c, j), 16, d - j) - load_first(previous, (c, j), 16, d - j)
                squares = fma(step * search.screen.scale, step * search.screen.scale, squares)
            shifts[c] = minimum(sqrt(total(squares)) * UP + TINY, _VAST)
            shifts[k + g] = maximum(shifts[k + g], shifts[c])


@kernel
def reassign(tickets: Array, search: Search, centres: Centres, afresh: bool) -> tuple[int, int]:
    """Label each row with the nearest of the loaded centres. Counts the distances (screened, computed directly)."""
    bounds, size, n_screened, n_direct = search.bounds, search.labels.shape[1], 0, 0
    tile = tile_in(allocate(np.float32, (TILE_LINES + search.screen.height(), WIDTH)))
    queue, own_bounds = allocate(np.uint32, (size + 2 * WIDTH,)), allocate(np.float32, bounds.shape[1:])
    whole, single = allocate(np.int32, (2, size + SPARE)), allocate(np.float32, (2, size + SPARE))
    exact = allocate(np.float64, (size,))
    for b in claimed(tickets):
        kept = bounds[b] if len(bounds) else own_bounds
        block = Block(b * size, search.labels[b], kept, whole[0], single[0], whole[1], single[1], exact)
        if afresh or not len(bounds):
            block.forget(search.n_rows - block.begin)
        elif len(search.shifts):
            block.loosen(search.shifts)
        for directly in range(2):
            screened, direct = _sweep(search, centres, block, tile, queue, directly)
            n_screened, n_direct = n_screened + screened * (1 - directly), n_direct + direct
    return n_screened, n_direct


@inline
def _sweep(search: Search, centres: Centres, block: Block, tile: Tile, queue: Array, directly: int) -> tuple[int, int]:
    """Score the rows in doubt against the groups within their reach, for new bounds or, `directly`, to decide."""
    screen, groups, n_groups, n_screened, n_direct = search.screen, search.groups, len(block.bounds) - 1, 0, 0
    span = block.open_doubts(groups, directly) if directly or n_groups > 1 else 1
    if span == 0:
        return 0, 0
    for leader in range(0, n_groups, span):
        n_queued = block.within_reach(leader, span, queue)
        for start in range(0, n_queued, WIDTH):
            batch = Batch(queue, start, minimum(n_queued - start, WIDTH), block.begin)
            screen.gather(batch, tile)
            for lane in range(WIDTH):
                screen.expect(batch.row(WIDTH + lane))
            for lane in range(WIDTH * directly):
                search.rows.expect(batch.row(lane))
            for g in range(leader, leader + span):
                screened, direct = _score_group(search, centres, block, tile, batch, g, directly)
                n_screened, n_direct = n_screened + screened, n_direct + direct
    if n_groups > 1:
        block.adopt(groups)
    return n_screened, n_direct


@inline
def _score_group(
    search: Search, centres: Centres, block: Block, tile: Tile, batch: Batch, g: int, directly: int
) -> tuple[int, int]:
    screen, first, n_direct = search.screen, g * search.groups.size, 0
    last = minimum(first + search.groups.size, len(search.groups.order))
    best = Best(splat(INFINITY, WIDTH), splat(INFINITY, WIDTH), splat(np.int32(first), WIDTH))
    for chunk in range(first, last, CHUNK):
        end = minimum(chunk + CHUNK, last)
        screen.score(batch, tile, search.panel, chunk, end)
        if directly:
            n_direct += _sharpen(search, centres, block, tile, batch, chunk, end)
        best = best.merged(best_of(tile.scores, chunk, end))
    if directly:
        best, square = _exact_offer(block, batch, best, first, last, screen.scale)
    else:
        square = fma(best.score, UNDO_SLOT, screen.gap(tile, search.panel, best.slot, best.score))
    block.record(batch, g, best, sqrt(square) * UP)
    return batch.length * (last - first), n_direct


@inline
def _sharpen(search: Search, centres: Centres, block: Block, tile: Tile, batch: Batch, first: int, last: int) -> int:
    """Replace each score that may be a row's least by the distance computed directly, and track the least."""
    order, scale = search.groups.order, search.screen.scale
    upper = batch.read(block.bounds, block.bounds.size - block.bounds.shape[1])
    n_hits = batch.hits(tile.scores, last - first, upper * upper * UP, tile.hits)
    for hit in range(n_hits):
        place = at(tile.hits, hit)
        c = at(order, first + place // WIDTH)
        tile.exact[hit] = search.rows.squared_distance(batch.row(place % WIDTH), centres, c)
    for hit in range(n_hits):
        place, squared = at(tile.hits, hit), at(tile.exact, hit)
        slot, row = first + place // WIDTH, batch.entry(place % WIDTH)
        least, holder = block.exact[row], block.slot[row]
        nearer = at(order, slot) < at(order, holder) if squared == least else squared < least
        block.exact[row], block.slot[row] = minimum(squared, least), slot if nearer else holder
        store(tile.scores, place, splat(np.float32(minimum(squared * scale * scale * DOWN - TINY, _VAST)), 1))
    return n_hits


@inline
def _exact_offer(block: Block, batch: Batch, best: Best, first: int, last: int, scale: float) -> tuple[Best, Vector]:
    """The nearest centre so far and its squared distance, which is infinite unless it lies in these slots."""
    slot, exact = batch.read(block.slot, 0), batch.read(block.exact, 0)
    square = where((slot >= first) & (slot < last), convert(exact * scale * scale, np.float32) + TINY, INFINITY)
    # In a near tie the scores may rank another centre first, and then it is the runner-up.
    return Best(best.score, where(slot == best.slot, best.runner_up, best.score), slot), square
