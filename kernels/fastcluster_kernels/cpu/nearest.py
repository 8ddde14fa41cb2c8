"""The nearest-centre kernel: bounds skip most rows, a screen settles most others, float64 the rest.

Centres are scored in groups. Each row keeps an upper bound on the distance to its centre and, per
group, a lower bound on the distance to every other centre (Yinyang k-means, Ding et al. 2015; with one
group, Hamerly 2010). A row is *in doubt* while some lower bound does not exceed its upper bound.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .compiler import inline, kernel
from .pool import claimed
from .queues import STEP, Batch, enqueue, pad
from .rows import Centres, Rows
from .screens import Screen
from .screens.panel import CHUNK, DOWN, TILE_LINES, TINY, UP, Panel, Tile, tile_in
from .simd import (
    LANES,
    Vector,
    allocate,
    at,
    bits,
    convert,
    count_bits,
    fma,
    load,
    load_first,
    lookup,
    maximum,
    minimum,
    reinterpret,
    scatter,
    splat,
    sqrt,
    store,
    total,
    where,
)
from .tile import WIDTH

SPARE = 16
"""Unused places after each line of bounds, so that the lines do not compete for one cache set."""

_INFINITY = np.float32(np.inf)
_SLOT_BITS = 63  # The low bits of a score make way for its slot in the chunk, which only lowers it.
_UNDO_SLOT = 1 + 2.0**-15


class Groups(NamedTuple):
    """Group g is the slots from `g * size` on. `order` maps slots to centres, `of` centres to groups.

    Once the rows in doubt want a `crowded` share of the groups, it is faster to score them against all.
    """

    size: int
    order: Array
    of: Array
    crowded: float


class _Best(NamedTuple):
    """Per lane: the least score so far, the next, and the slot of the least."""

    score: Vector
    runner_up: Vector
    slot: Vector


class _Found(NamedTuple):
    """What a pass has learned about each row of a block."""

    home: Array  # The group of the row's own centre if the row is in doubt, else -1.
    upper: Array  # The best centre that any group has offered: its upper bound,
    slot: Array  # its slot,
    runner_up: Array  # and the lower bound on the rest of its group.
    exact: Array  # The least squared distance computed directly.


class _Block(NamedTuple):
    """The rows from `begin` on. `bounds` has a line of lower bounds per group, then the upper bounds."""

    begin: int
    labels: Array
    bounds: Array
    found: _Found


class Search(NamedTuple):
    """What lasts from one pass to the next. `labels` and `bounds` have an entry per block of rows.

    If `bounds` has no entries, none are kept. `shifts` holds how far each centre has moved since they were
    written, and after those how far each group's fastest has.
    """

    rows: Rows
    n_rows: int
    screen: Screen
    panel: Panel
    groups: Groups
    shifts: Array
    bounds: Array
    labels: Array


@kernel
def load_centres(tickets: Array, search: Search, centres: Centres, previous: Array) -> None:
    """Encode each group's centres, and measure how far they have moved, rounding up."""
    (k, d), groups, shifts = previous.shape, search.groups, search.shifts
    for g in claimed(tickets):
        shifts[k + g] = 0
        for slot in range(g * groups.size, minimum((g + 1) * groups.size, k)):
            c, squares = at(groups.order, slot), splat(0.0, 16)
            search.rows.square_up(centres, c)
            search.screen.encode(centres.values, c, search.panel, slot)
            for j in range(0, d * (len(search.bounds) > 0), 16):
                step = load_first(centres.values, (c, j), 16, d - j) - load_first(previous, (c, j), 16, d - j)
                squares = fma(step * search.screen.scale, step * search.screen.scale, squares)
            shifts[c] = sqrt(total(squares)) * UP + TINY
            shifts[k + g] = maximum(shifts[k + g], shifts[c])


@kernel
def reassign(tickets: Array, search: Search, centres: Centres, afresh: bool) -> tuple[int, int]:
    """Label each row with the nearest of the loaded centres. Counts the distances (screened, computed directly)."""
    rows, n_rows, screen, panel, groups, shifts, bounds, labels = search
    size, tile = labels.shape[1], tile_in(allocate(np.float32, (TILE_LINES + screen.height(), WIDTH)))
    queue, own_bounds = allocate(np.uint32, (size + 2 * WIDTH,)), allocate(np.float32, bounds.shape[1:])
    whole, single = allocate(np.int32, (2, size + SPARE)), allocate(np.float32, (2, size + SPARE))
    found = _Found(whole[0], single[0], whole[1], single[1], allocate(np.float64, (size,)))
    n_screened = n_direct = 0
    for b in claimed(tickets):
        block = _Block(b * size, labels[b], bounds[b] if len(bounds) else own_bounds, found)
        if afresh:
            _forget(block, n_rows - block.begin)
        else:
            _loosen(block, shifts, len(groups.order))
        screened, direct = _resolve(block, rows, screen, centres, panel, groups, tile, queue)
        n_screened, n_direct = n_screened + screened, n_direct + direct
    return n_screened, n_direct


@inline
def _resolve(
    block: _Block, rows: Rows, screen: Screen, centres: Centres, panel: Panel, groups: Groups, tile: Tile, queue: Array
) -> tuple[int, int]:
    """Score the rows in doubt against the groups within their reach: once for new bounds, then to decide."""
    n_groups, n_screened, n_direct = len(block.bounds) - 1, 0, 0
    for directly in range(2):
        span = _open_doubts(block, groups, directly) if directly or n_groups > 1 else 1
        if span == 0:
            break
        for leader in range(0, n_groups, span):
            n_queued = _within_reach(block, leader, span, queue)
            for start in range(0, n_queued, WIDTH):
                batch = Batch(queue, start, minimum(n_queued - start, WIDTH), block.begin)
                screen.gather(batch, tile)
                for lane in range(WIDTH):
                    screen.expect(batch.row(WIDTH + lane))
                for lane in range(WIDTH * directly):
                    rows.expect(batch.row(lane))
                for g in range(leader, leader + span):
                    first, last = g * groups.size, minimum((g + 1) * groups.size, len(groups.order))
                    n_screened += batch.length * (last - first)
                    best = _Best(splat(_INFINITY, WIDTH), splat(_INFINITY, WIDTH), splat(np.int32(first), WIDTH))
                    for chunk in range(first, last, CHUNK):
                        end = minimum(chunk + CHUNK, last)
                        screen.score(batch, tile, panel, chunk, end)
                        if directly:
                            n_direct += _sharpen(
                                block, batch, tile, chunk, end, groups.order, rows, centres, screen.scale
                            )
                        best = _improve(best, tile.scores, chunk, end)
                    if directly:
                        offer, square = _exact_offer(block, batch, best, first, last, screen.scale)
                    else:
                        offer, square = (
                            best,
                            fma(best.score, _UNDO_SLOT, screen.gap(tile, panel, best.slot, best.score)),
                        )
                    _record(block, batch, g, offer, sqrt(square) * UP)
        if n_groups > 1:
            _adopt(block, groups)
    return n_screened, n_direct


@inline
def _forget(block: _Block, n_rows: int) -> None:
    """Put every row in doubt, and the unused places after the last row out of it."""
    bounds, n_groups = block.bounds, len(block.bounds) - 1
    for i in range(0, len(block.labels), STEP):
        store(block.labels, i, splat(np.int32(0), STEP))
        store(bounds, (n_groups, i), splat(_INFINITY, STEP))
        for g in range(n_groups):
            store(bounds, (g, i), splat(np.float32(0), STEP))
    for i in range(maximum(n_rows, 0), len(block.labels)):
        bounds[n_groups, i] = -_INFINITY


@inline
def _loosen(block: _Block, shifts: Array, k: int) -> None:
    """By the triangle inequality, a distance changes by no more than the centre has moved."""
    bounds, n_groups = block.bounds, len(block.bounds) - 1
    for i in range(0, len(block.labels), LANES):
        own = lookup(shifts, 0, load(block.labels, i, LANES))
        store(bounds, (n_groups, i), (load(bounds, (n_groups, i), LANES) + own) * UP)
    for g in range(n_groups):
        fastest = at(shifts, k + g)
        for i in range(0, len(block.labels), STEP):
            store(bounds, (g, i), (load(bounds, (g, i), STEP) - fastest) * DOWN)


@inline
def _open_doubts(block: _Block, groups: Groups, directly: int) -> int:
    """Mark the rows in doubt. Returns how many groups to score per gathering: none, one, or all of them."""
    bounds, n_groups, n_doubtful, n_wanted = block.bounds, len(block.bounds) - 1, 0, 0
    for i in range(0, len(block.labels), STEP):
        upper, lower = load(bounds, (n_groups, i), STEP), splat(_INFINITY, STEP)
        for g in range(n_groups):
            lower = minimum(lower, load(bounds, (g, i), STEP))
            n_wanted += count_bits(bits(load(bounds, (g, i), STEP) <= upper))
        doubt, home = lower <= upper, splat(np.int32(-1), STEP)
        if bits(doubt):
            n_doubtful += count_bits(bits(doubt))
            home = where(doubt, lookup(groups.of, 0, load(block.labels, i, STEP)), home)
            store(block.found.upper, i, splat(_INFINITY, STEP))
            if directly:
                store(block.found.exact, i, splat(np.inf, STEP))
                store(block.found.slot, i, splat(np.int32(-1), STEP))
        store(block.found.home, i, home)
    if n_doubtful == 0:
        return 0
    return n_groups if n_wanted >= groups.crowded * n_groups * n_doubtful else 1


@inline
def _within_reach(block: _Block, g: int, span: int, queue: Array) -> int:
    """Queue the rows whose nearest centre may lie in group g or, with a longer span, in any group."""
    bounds, n_groups, length = block.bounds, len(block.bounds) - 1, 0
    for i in range(0, len(block.labels), STEP):
        wanted = load(bounds, (g, i), STEP) <= load(bounds, (n_groups, i), STEP)
        if n_groups > 1:
            home = load(block.found.home, i, STEP)
            wanted |= (home >= g) & (home < g + span)
        length = enqueue(queue, length, wanted, i)
    pad(queue, length)
    return length


@inline
def _improve(best: _Best, scores: Array, first: int, last: int) -> _Best:
    """Take in a chunk of scores. Floats order as their bits do, except below zero, which counts as zero."""
    least = second = reinterpret(splat(_INFINITY, WIDTH), np.int32)
    for c in range(last - first):
        key = reinterpret(load(scores, c * WIDTH, WIDTH), np.int32) & ~_SLOT_BITS | c
        least, second = minimum(least, key), minimum(second, maximum(least, key))
    score = maximum(reinterpret(least & ~_SLOT_BITS, np.float32), 0)
    runner_up = maximum(reinterpret(second & ~_SLOT_BITS, np.float32), 0)
    return _Best(
        minimum(best.score, score),
        minimum(minimum(best.runner_up, runner_up), maximum(best.score, score)),
        where(score < best.score, (least & _SLOT_BITS) + first, best.slot),
    )


@inline
def _record(block: _Block, batch: Batch, g: int, best: _Best, upper: Vector) -> None:
    """Bound the whole group from below, and remember its best centre if no group has offered a nearer one."""
    runner_up, line = sqrt(best.runner_up) * DOWN, block.bounds.shape[1]
    if len(block.bounds) == 2:  # The only group's best is the best, and its slots are the centres.
        batch.write(block.labels, 0, best.slot)
        batch.write(block.bounds, 0, runner_up)
        batch.write(block.bounds, line, upper)
    else:
        nearer = upper <= batch.read(block.found.upper, 0)
        batch.write(block.bounds, g * line, sqrt(best.score) * DOWN)
        # The others go to an unused place, which is cheaper than branches that cannot be predicted.
        places = where(nearer, load(batch.queue, batch.start, WIDTH), len(block.labels))
        scatter(block.found.upper, 0, places, upper)
        scatter(block.found.runner_up, 0, places, runner_up)
        scatter(block.found.slot, 0, places, best.slot)


@inline
def _adopt(block: _Block, groups: Groups) -> None:
    """Give each row in doubt the best centre offered, and bound that centre's group by its runner-up."""
    bounds, n_groups = block.bounds, len(block.bounds) - 1
    for i in range(0, len(block.labels), LANES):
        doubt = load(block.found.home, i, LANES) >= 0
        if bits(doubt):
            slot, runner_up = (where(doubt, load(block.found.slot, i, LANES), 0), load(block.found.runner_up, i, LANES))
            store(block.labels, i, where(doubt, lookup(groups.order, 0, slot), load(block.labels, i, LANES)))
            store(
                bounds,
                (n_groups, i),
                where(doubt, load(block.found.upper, i, LANES), load(bounds, (n_groups, i), LANES)),
            )
            for g in range(n_groups):
                home = doubt & (slot >= g * groups.size) & (slot < (g + 1) * groups.size)
                store(bounds, (g, i), where(home, runner_up, load(bounds, (g, i), LANES)))


@inline
def _sharpen(
    block: _Block,
    batch: Batch,
    tile: Tile,
    first: int,
    last: int,
    order: Array,
    rows: Rows,
    centres: Centres,
    scale: float,
) -> int:
    """Replace each score that may be a row's least by the distance computed directly, and track the least."""
    found, upper = block.found, batch.read(block.bounds, block.bounds.size - block.bounds.shape[1])
    n_hits = batch.hits(tile.scores, last - first, upper * upper * UP, tile.hits)
    for hit in range(n_hits):
        place = at(tile.hits, hit)
        c = at(order, first + place // WIDTH)
        tile.exact[hit] = rows.squared_distance(batch.row(place % WIDTH), centres, c)
    for hit in range(n_hits):
        place, squared = at(tile.hits, hit), at(tile.exact, hit)
        slot, row = first + place // WIDTH, batch.entry(place % WIDTH)
        least, holder = found.exact[row], found.slot[row]
        nearer = at(order, slot) < at(order, holder) if squared == least else squared < least
        found.exact[row], found.slot[row] = minimum(squared, least), slot if nearer else holder
        store(tile.scores, place, splat(np.float32(squared * scale * scale * DOWN - TINY), 1))
    return n_hits


@inline
def _exact_offer(block: _Block, batch: Batch, best: _Best, first: int, last: int, scale: float) -> tuple[_Best, Vector]:
    """The nearest centre so far and its squared distance, which is infinite unless it lies in these slots."""
    slot, exact = batch.read(block.found.slot, 0), batch.read(block.found.exact, 0)
    square = where((slot >= first) & (slot < last), convert(exact * scale * scale, np.float32) + TINY, _INFINITY)
    # In a near tie the scores may rank another centre first, and then it is the runner-up.
    return _Best(best.score, where(slot == best.slot, best.runner_up, best.score), slot), square
