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
    Vector,
    allocate,
    at,
    count_bits,
    fma,
    load,
    lookup,
    lowest_bit,
    maximum,
    minimum,
    on_stack,
    reinterpret,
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
_UNDO_SLOT = 1 + 2.0**-16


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
    # What this pass has found, per row.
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
    room = (size + WIDTH,)
    doubtful, queue, slot = allocate(np.uint32, room), allocate(np.uint32, room), allocate(np.uint32, room)
    upper, runner_up, exact = (
        allocate(np.float32, room),
        allocate(np.float32, room),
        allocate(np.float64, room),
    )
    own_bounds = allocate(np.float32, (n_groups + 1, size + SPARE))
    n_screened = n_direct = 0

    for b in claimed(tickets):
        block = _Block(
            b * size, labels[b], bounds[b] if len(bounds) else own_bounds, upper, slot, runner_up, exact
        )
        if len(shifts):
            _loosen(block, shifts, k)
        else:
            _forget(block, n_rows - block.begin)
        for directly in range(2):
            n_doubtful = _open_doubts(block, groups, doubtful)
            for g in range(n_groups if n_doubtful else 0):
                first, last = g * groups.size, minimum((g + 1) * groups.size, k)
                n_queued = _within_reach(block, g, queue)
                n_screened += n_queued * (last - first)
                for start in range(0, n_queued, WIDTH):
                    batch = Batch(queue, start, minimum(n_queued - start, WIDTH), block.begin)
                    screen.gather(batch, tile)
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
                        _record(block, batch, g, best, screen.gap(tile, panel, best.slot))
            if not directly:
                _adopt(block, groups, doubtful, n_doubtful)
    return n_screened, n_direct


@inline
def _forget(block: _Block, n_rows: int) -> None:
    """Put every row in doubt, and the unused places after the last row out of it."""
    bounds, n_groups = block.bounds, len(block.bounds) - 1
    for i in range(len(block.labels)):
        block.labels[i] = 0
        bounds[n_groups, i] = _INFINITY if i < n_rows else -_INFINITY
    for g in range(n_groups):
        for i in range(0, len(block.labels), STEP):
            store(bounds, (g, i), splat(np.float32(0), STEP))


@inline
def _loosen(block: _Block, shifts: Array, k: int) -> None:
    """By the triangle inequality, a distance changes by no more than the centre has moved."""
    bounds, n_groups = block.bounds, len(block.bounds) - 1
    for i in range(0, len(block.labels), STEP):
        own = lookup(shifts, 0, load(block.labels, i, STEP))
        store(bounds, (n_groups, i), (load(bounds, (n_groups, i), STEP) + own) * UP)
    for g in range(n_groups):
        fastest = at(shifts, k + g)
        for i in range(0, len(block.labels), STEP):
            store(bounds, (g, i), (load(bounds, (g, i), STEP) - fastest) * DOWN)


@inline
def _open_doubts(block: _Block, groups: Groups, doubtful: Array) -> int:
    """Queue the rows in doubt, and bring the group of each one's own centre within its reach."""
    bounds, n_groups, length = block.bounds, len(block.bounds) - 1, 0
    for i in range(0, len(block.labels), STEP):
        lower = splat(_INFINITY, STEP)
        for g in range(n_groups):
            lower = minimum(lower, load(bounds, (g, i), STEP))
        length = enqueue(doubtful, length, lower <= load(bounds, (n_groups, i), STEP), i)
    for entry in range(length):
        row = at(doubtful, entry)
        bounds[at(groups.of, at(block.labels, row)), row] = 0
        block.upper[row] = block.exact[row] = _INFINITY
    return length


@inline
def _within_reach(block: _Block, g: int, queue: Array) -> int:
    bounds, n_groups, length = block.bounds, len(block.bounds) - 1, 0
    for i in range(0, len(block.labels), STEP):
        length = enqueue(queue, length, load(bounds, (g, i), STEP) <= load(bounds, (n_groups, i), STEP), i)
    pad(queue, length)
    return length


@inline
def _improve(best: _Best, scores: Array, first: int, last: int) -> _Best:
    """Take in a chunk of scores. Floats order as their bits do, except below zero, which counts as zero."""
    least = second = reinterpret(splat(_INFINITY, WIDTH), np.int32)
    for c in range(last - first):
        key = reinterpret(load(scores, (c, 0), WIDTH), np.int32) & ~_SLOT_BITS | c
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
    """Bound the whole group from below, and remember its best centre if no group has had a nearer one."""
    found, slots = on_stack(np.float32, 3, WIDTH), on_stack(np.int32, 1, WIDTH)
    store(found, (0, 0), sqrt(best.score) * DOWN)
    store(found, (1, 0), sqrt(fma(best.score, _UNDO_SLOT, gap)) * UP)
    store(found, (2, 0), sqrt(best.runner_up) * DOWN)
    store(slots, 0, best.slot)
    for lane in range(batch.length):
        row, upper = batch.entry(lane), found[1, lane]
        block.bounds[g, row] = found[0, lane]
        # A loser goes to an unused place, which is cheaper than a branch that cannot be predicted.
        row = row if upper <= block.upper[row] else np.uint32(len(block.labels))
        block.upper[row], block.runner_up[row], block.slot[row] = upper, found[2, lane], slots[0, lane]


@inline
def _adopt(block: _Block, groups: Groups, doubtful: Array, n_doubtful: int) -> None:
    """Give each row the best centre screened, and bound that centre's group by its runner-up."""
    n_groups = len(block.bounds) - 1
    for entry in range(n_doubtful):
        row = at(doubtful, entry)
        block.labels[row] = label = at(groups.order, block.slot[row])
        block.bounds[n_groups, row] = block.upper[row]
        block.bounds[at(groups.of, label), row] = block.runner_up[row]


@inline
def _decide(block: _Block, batch: Batch, scores: Array, chunk: Array, rows: Rows, centres: Centres) -> int:
    """Compute directly each distance that may be the least. The bounds hold whichever of them wins."""
    upper = lookup(block.bounds, (len(block.bounds) - 1, 0), load(batch.queue, batch.start, WIDTH))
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
