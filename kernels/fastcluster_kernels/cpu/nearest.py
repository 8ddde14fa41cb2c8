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
from .screens.panel import CHUNK, DOWN, UP, Panel, new_tile
from .simd import (
    LANES,
    Vector,
    allocate,
    at,
    bits,
    count_bits,
    fma,
    load,
    lookup,
    lowest_bit,
    maximum,
    minimum,
    reinterpret,
    scatter,
    splat,
    sqrt,
    store,
    where,
)
from .tile import WIDTH

SPARE = 16
"""Unused places after each line of bounds, so that the lines do not compete for one cache set."""

_INFINITY = np.float32(np.inf)
_SLOT_BITS = 63  # The low bits of a score make way for its slot in the chunk, which only lowers it.
_UNDO_SLOT = 1 + 2.0**-15


class Groups(NamedTuple):
    """Group g is the slots from `g * size` on. `order` maps slots to centres, `of` centres to groups."""

    size: int
    order: Array
    of: Array


class _Best(NamedTuple):
    """Per lane: the least score so far, the next, and the slot of the least."""

    score: Vector
    runner_up: Vector
    slot: Vector


class _Block(NamedTuple):
    """The rows from `begin` on. `bounds` has a line of lower bounds per group, then the upper bounds."""

    begin: int
    labels: Array
    bounds: Array
    home: Array  # The group of a row's own centre if the row is in doubt, else -1.
    # The best that the groups have offered a row so far.
    upper: Array
    slot: Array
    runner_up: Array
    exact: Array


@kernel
def reassign(
    tickets: Array,
    rows: Rows,
    screen: Screen,
    centres: Centres,
    panel: Panel,
    groups: Groups,
    shifts: Array,
    bounds: Array,
    labels: Array,
    n_rows: int,
) -> tuple[int, int]:
    """Set `labels[block]` to the nearest centres, and count the distances screened and computed directly.

    `shifts` holds how far each centre, and after them each group's fastest, has moved since `bounds[block]`
    was written; it is empty if nothing has been. If `bounds` has no blocks, none are kept.
    """
    size, n_groups, k = labels.shape[1], bounds.shape[1] - 1, len(groups.order)
    tile = new_tile(screen)
    queue, home, slot = (
        allocate(np.uint32, (size + 2 * WIDTH,)),
        allocate(np.int32, (size + 1,)),
        allocate(np.int32, (size + 1,)),
    )
    upper, runner_up, exact = (
        allocate(np.float32, (size + 1,)),
        allocate(np.float32, (size + 1,)),
        allocate(np.float64, (size + 1,)),
    )
    own_bounds = allocate(np.float32, (n_groups + 1, size + SPARE))
    n_screened = n_direct = 0

    for b in claimed(tickets):
        block = _Block(
            b * size, labels[b], bounds[b] if len(bounds) else own_bounds, home, upper, slot, runner_up, exact
        )
        if len(shifts):
            _loosen(block, shifts, k)
        else:
            _forget(block, n_rows - block.begin)
        for directly in range(2):
            for g in range(n_groups * _open_doubts(block, groups)):
                first, last = g * groups.size, minimum((g + 1) * groups.size, k)
                n_queued = _within_reach(block, g, queue)
                n_screened += n_queued * (last - first)
                for start in range(0, n_queued, WIDTH):
                    batch = Batch(queue, start, minimum(n_queued - start, WIDTH), block.begin)
                    screen.gather(batch, tile)
                    if directly:
                        for lane in range(WIDTH):
                            rows.expect(batch.row(lane))
                    elif screen.height() > 16:
                        for lane in range(WIDTH, 2 * WIDTH):
                            screen.expect(batch.row(lane))
                    best = _Best(
                        splat(_INFINITY, WIDTH), splat(_INFINITY, WIDTH), splat(np.int32(first), WIDTH)
                    )
                    for chunk in range(first, last, CHUNK):
                        end = minimum(chunk + CHUNK, last)
                        screen.score(batch, tile, panel, chunk, end)
                        if directly:
                            n_direct += _decide(
                                block, batch, tile.scores, groups.order[chunk:end], rows, centres
                            )
                        else:
                            best = _improve(best, tile.scores, chunk, end)
                    if not directly:
                        _record(block, batch, g, best, screen.gap(tile, panel, best.slot, best.score))
            if not directly and n_groups > 1:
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
    for i in range(n_rows, len(block.labels)):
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
def _open_doubts(block: _Block, groups: Groups) -> bool:
    """Mark the rows in doubt, and return whether there are any."""
    bounds, n_groups, found = block.bounds, len(block.bounds) - 1, 0
    for i in range(0, len(block.labels), LANES):
        lower = load(bounds, i, LANES)
        for g in range(1, n_groups):
            lower = minimum(lower, load(bounds, (g, i), LANES))
        doubt, home = lower <= load(bounds, (n_groups, i), LANES), splat(np.int32(0), LANES)
        if n_groups > 1:
            home = lookup(groups.of, 0, load(block.labels, i, LANES))
            store(block.upper, i, splat(_INFINITY, LANES))
        store(block.home, i, where(doubt, home, -1))
        store(block.exact, i, splat(np.inf, LANES))
        found |= bits(doubt)
    return found != 0


@inline
def _within_reach(block: _Block, g: int, queue: Array) -> int:
    """Queue the rows for which the group may hold the nearest centre."""
    bounds, n_groups, length = block.bounds, len(block.bounds) - 1, 0
    for i in range(0, len(block.labels), STEP):
        challenged = load(bounds, (g, i), STEP) <= load(bounds, (n_groups, i), STEP)
        length = enqueue(queue, length, challenged | (load(block.home, i, STEP) == g), i)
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
def _record(block: _Block, batch: Batch, g: int, best: _Best, gap: Vector) -> None:
    """Bound the whole group from below, and remember its best centre if no group has offered a nearer one."""
    upper, runner_up = sqrt(fma(best.score, _UNDO_SLOT, gap)) * UP, sqrt(best.runner_up) * DOWN
    line = block.bounds.shape[1]
    if len(block.bounds) == 2:  # The only group's best is the best, and its slots are the centres.
        batch.write(block.labels, 0, best.slot)
        batch.write(block.bounds, 0, runner_up)
        batch.write(block.bounds, line, upper)
    else:
        nearer = upper <= batch.read(block.upper, 0)
        batch.write(block.bounds, g * line, sqrt(best.score) * DOWN)
        # The others go to an unused place, which is cheaper than branches that cannot be predicted.
        places = where(nearer, load(batch.queue, batch.start, WIDTH), len(block.labels))
        scatter(block.upper, 0, places, upper)
        scatter(block.runner_up, 0, places, runner_up)
        scatter(block.slot, 0, places, best.slot)


@inline
def _adopt(block: _Block, groups: Groups) -> None:
    """Give each row in doubt the best centre offered, and bound that centre's group by its runner-up."""
    bounds, n_groups = block.bounds, len(block.bounds) - 1
    for i in range(0, len(block.labels), LANES):
        doubt = load(block.home, i, LANES) >= 0
        if bits(doubt):
            slot, runner_up = where(doubt, load(block.slot, i, LANES), 0), load(block.runner_up, i, LANES)
            store(block.labels, i, where(doubt, lookup(groups.order, 0, slot), load(block.labels, i, LANES)))
            store(
                bounds,
                (n_groups, i),
                where(doubt, load(block.upper, i, LANES), load(bounds, (n_groups, i), LANES)),
            )
            for g in range(n_groups):
                home = doubt & (slot >= g * groups.size) & (slot < (g + 1) * groups.size)
                store(bounds, (g, i), where(home, runner_up, load(bounds, (g, i), LANES)))


@inline
def _decide(block: _Block, batch: Batch, scores: Array, chunk: Array, rows: Rows, centres: Centres) -> int:
    """Compute directly each distance that may be the least. The bounds hold whichever of them wins."""
    upper = batch.read(block.bounds, block.bounds.size - block.bounds.shape[1])
    limits, n_direct = upper * upper * UP, 0
    for line in range(len(chunk)):
        lanes, c = batch.lanes_within(scores, line, limits), at(chunk, line)
        n_direct += count_bits(lanes)
        while lanes:
            row = batch.entry(lowest_bit(lanes))
            lanes &= lanes - 1
            squared = rows.squared_distance(block.begin + row, centres, c)
            if squared < block.exact[row] or (squared == block.exact[row] and c < block.labels[row]):
                block.exact[row], block.labels[row] = squared, c
    return n_direct
