"""A short cut for rows in doubt: each is measured against its own centre and the few centres nearest to that.

If the next centre lies at r from a row's own, and the row at u, no other centre is nearer than r − u (Elkan 2003).
In few dimensions, or between distinct clumps, that settles most rows at a cost that does not grow with k.

Coordinates are the float32 screen's, but distances are direct differences, with the centres across the lanes. Such a
distance errs by a share γ of itself, and by a *blur*: what rounding the coordinates has moved its two ends.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..queues import STEP, Batch, enqueue, pad
from ..screens import FloatScreen, ShortScreen
from ..screens.best import INFINITY, UNDO_SLOT, best_of
from ..screens.panel import DOWN, UP
from ..simd import (
    LANES,
    Vector,
    allocate,
    at,
    bits,
    count_bits,
    fma,
    greatest,
    least,
    load,
    lookup,
    lowest_bit,
    maximum,
    minimum,
    on_stack,
    scatter,
    splat,
    sqrt,
    store,
    store_transposed,
    where,
)
from ..tile import WIDTH
from .search import Search

MEMBERS = 16
"""The centres in a vicinity."""

_BLUR = 2.0**-22  # Per unit of length: it covers rounding a point twice, and once more one that it is measured against.
_LEAST_BLUR = 2.0**-50  # It covers squares that underflow.
_PROBE = 32  # One block in so many shows whether the others are worth trying,
_PATIENCE = 4  # until they have not been so many times.
_ROWS = 4  # Measured side by side.

_REACH, _BLUR_THERE, _FASTEST = range(3)


class Directory(NamedTuple):
    """Per centre: its vicinity, itself first; their coordinates; and its place in each line of `facts`.

    Those are how near any other centre can be, the blur there, and how far the fastest other member has moved.
    """

    members: Array
    coordinates: Array
    facts: Array


class Vicinities:
    """Of k centres. Trying a row takes `cost` cycles, and settling one saves `gain` times that."""

    def __init__(self, k: int, cost: float, gain: float) -> None:
        self._members = (np.arange(k, dtype=np.int32)[:, None] + np.arange(MEMBERS, dtype=np.int32)) % k
        self._cost, self._gain, self._patience = cost, gain, _PATIENCE

    @property
    def have_failed(self) -> bool:
        return not self._patience

    def settle(self, search: Search, centres: Array) -> Search:
        """Loosen the bounds and tighten those in doubt. The search that is returned does not loosen them again."""
        screen = search.screen.floats if isinstance(search.screen, ShortScreen) else search.screen
        if not isinstance(screen, FloatScreen):
            return search
        (k, d), blocks = centres.shape, np.arange(len(search.labels))
        table = Directory(self._members, np.empty((k, d, MEMBERS), np.float32), np.empty((3, k), np.float32))
        columns = np.full((d, k + -k % STEP), INFINITY)
        columns[:, :k] = (centres * screen.scale + screen.shift[:d]).T
        pool.run(_fill_table, k, k * (k + 100) * (d + 2) / 8, columns, search.shifts, screen.gamma, table)

        def visit(some: Array, trying: bool) -> list[tuple[int, int]]:
            cost = len(some) * search.labels.shape[1] * (8 + trying * self._cost)
            kept = search.labels, search.bounds, search.shifts
            return pool.run(_settle, len(some), cost, some, *kept, screen, table, trying)

        n_tried, n_settled = map(sum, zip(*visit(blocks[blocks % _PROBE == 0], True), strict=True))
        pays = n_settled * self._gain >= n_tried
        visit(blocks[blocks % _PROBE != 0], pays)
        self._patience -= not pays
        return search._replace(shifts=search.shifts[:0])


@kernel
def _fill_table(tickets: Array, columns: Array, shifts: Array, gamma: float, table: Directory) -> None:
    """`columns[j]` has coordinate j of each centre, and then infinities. The members were those of the last pass."""
    d, width = columns.shape
    outside, inside = allocate(np.float32, (width,)), on_stack(np.float32, 1, MEMBERS)
    for own in claimed(tickets):
        for first in range(0, width, STEP):
            sums = splat(np.float32(0), STEP)
            for j in range(d):
                gaps = load(columns, (j, first), STEP) - at(columns, (j, own))
                sums = fma(gaps, gaps, sums)
            store(outside, first, sums)
        members = table.members[own]
        store(inside, 0, lookup(outside, 0, load(members, 0, MEMBERS)))
        scatter(outside, 0, load(members, 0, MEMBERS), splat(INFINITY, MEMBERS))
        while True:  # The nearest centre outside changes places with the farthest member.
            nearest, farthest = _least_of(outside), greatest(load(inside, 0, MEMBERS))
            if not nearest < farthest:
                break
            c, place = 0, lowest_bit(bits(load(inside, 0, MEMBERS) == farthest))
            while not bits(load(outside, c, STEP) == nearest):
                c += STEP
            c += lowest_bit(bits(load(outside, c, STEP) == nearest))
            outside[c], outside[at(members, place)], inside[0, place], members[place] = INFINITY, farthest, nearest, c

        chosen, square = load(members, 0, MEMBERS), np.float32(0)
        for j in range(d):
            store(table.coordinates, (own, j, 0), lookup(columns, (j, 0), chosen))
            square += at(columns, (j, own)) * at(columns, (j, own))
        blur = sqrt(square) * _BLUR + _LEAST_BLUR
        table.facts[_REACH, own], table.facts[_BLUR_THERE, own] = sqrt(nearest) * (1 - gamma) - blur, blur
        table.facts[_FASTEST, own] = greatest(where(chosen != own, lookup(shifts, 0, chosen), 0))


@inline
def _least_of(values: Array) -> float:
    lanes = splat(INFINITY, STEP)
    for i in range(0, len(values), STEP):
        lanes = minimum(lanes, load(values, i, STEP))
    return float(least(lanes))


@kernel
def _settle(
    tickets: Array, blocks: Array, all_labels: Array, all_bounds: Array, shifts: Array,
    screen: FloatScreen, table: Directory, trying: bool,
) -> tuple[int, int]:  # fmt: skip
    """Loosen the bounds of these blocks, and perhaps try their rows in doubt. Counts the rows (tried, settled)."""
    size, n_tried, n_settled = all_labels.shape[1], 0, 0
    queue, squares = allocate(np.uint32, (size + 2 * WIDTH,)), allocate(np.float32, (MEMBERS, WIDTH))
    points = allocate(np.float32, (WIDTH, len(screen.shift)))
    for ticket in claimed(tickets):
        b = at(blocks, ticket)
        labels, bounds = all_labels[b], all_bounds[b]
        n_queued = _loosen(labels, bounds, shifts, table.facts, queue) * trying
        for start in range(0, n_queued, WIDTH):
            batch = Batch(queue, start, minimum(n_queued - start, WIDTH), b * size)
            screen.fetch(batch, points)
            for lane in range(WIDTH):
                screen.expect(batch.row(WIDTH + lane))
            own = batch.read(labels, 0)
            _measure(points, own, table.coordinates, squares)
            n_settled += _rebound(batch, own, labels, bounds, table, squares, screen.gamma)
        n_tried += n_queued
    return n_tried, n_settled


@inline
def _loosen(labels: Array, bounds: Array, shifts: Array, facts: Array, queue: Array) -> int:
    """Queue the rows in doubt. A centre that is out of reach does not loosen a bound, however far it has moved."""
    n_groups, length = len(bounds) - 1, 0
    for i in range(0, len(labels), LANES):
        own = load(labels, i, LANES)
        upper = (load(bounds, (n_groups, i), LANES) + lookup(shifts, 0, own)) * UP
        fastest, beyond = lookup(facts, (_FASTEST, 0), own), lookup(facts, (_REACH, 0), own) - upper
        store(bounds, (n_groups, i), upper)
        for g in range(n_groups):
            lower = load(bounds, (g, i), LANES)
            lower = maximum(minimum(lower - fastest, beyond), lower - at(shifts, len(shifts) - n_groups + g))
            store(bounds, (g, i), lower * DOWN)
    for i in range(0, len(labels), STEP):
        lower = splat(INFINITY, STEP)
        for g in range(n_groups):
            lower = minimum(lower, load(bounds, (g, i), STEP))
        length = enqueue(queue, length, lower <= load(bounds, (n_groups, i), STEP), i)
    pad(queue, length)
    return length


@inline
def _measure(points: Array, own: Vector, coordinates: Array, squares: Array) -> None:
    """Fill a line of `squares` for each member of the rows' vicinities."""
    d, places = coordinates.shape[1], on_stack(np.int32, 1, WIDTH)
    found, parts = on_stack(np.float32, _ROWS, MEMBERS), on_stack(np.float32, MEMBERS, LANES)
    store(places, 0, own * (d * MEMBERS))
    for lane in range(0, WIDTH, LANES):
        for first in range(0, LANES, _ROWS):
            for r in range(_ROWS):
                store(found, (r, 0), splat(np.float32(0), MEMBERS))
            for j in range(d):
                for r in range(_ROWS):
                    members = load(coordinates, at(places, lane + first + r) + j * MEMBERS, MEMBERS)
                    gaps = at(points, (lane + first + r, j)) - members
                    store(found, (r, 0), fma(gaps, gaps, load(found, (r, 0), MEMBERS)))
            for r in range(_ROWS):
                for part in range(0, MEMBERS, LANES):
                    store(parts, (part + first + r, 0), load(found, (r, part), LANES))
        for part in range(0, MEMBERS, LANES):
            store_transposed(squares, (part, lane), parts[part:], LANES)


@inline
def _rebound(
    batch: Batch, own: Vector, labels: Array, bounds: Array, table: Directory, squares: Array, gamma: float
) -> int:
    """Give each row the nearest member, and bounds to match. Counts the rows that this settles."""
    best, to_own = best_of(squares, 0, MEMBERS), sqrt(load(squares, 0, WIDTH)) * (1 + gamma)
    n_groups, line = len(bounds) - 1, bounds.shape[1]
    blur = fma(to_own, _BLUR, lookup(table.facts, (_BLUR_THERE, 0), own))
    upper = fma(sqrt(best.score * UNDO_SLOT), 1 + gamma, blur)
    lower = minimum(sqrt(best.runner_up) * (1 - gamma), lookup(table.facts, (_REACH, 0), own) - to_own) - blur
    batch.write(labels, 0, lookup(table.members, 0, own * MEMBERS + best.slot))
    batch.write(bounds, n_groups * line, upper)
    for g in range(n_groups):  # A group's bound may be the tighter, but it did not cover a centre that the row left.
        kept = where(best.slot == 0, batch.read(bounds, g * line), lower) if n_groups > 1 else lower
        batch.write(bounds, g * line, maximum(kept, lower))
    return int(count_bits(bits(upper < lower) & ~(-2 << (batch.length - 1))))
