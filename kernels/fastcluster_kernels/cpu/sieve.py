"""One pass of every row against every centre: a screen scores a vector of rows, and float64 measures what it lets by.

Nothing is kept for another pass, and there is no index to build. A tie goes to the lowest centre.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Array, Labels
from . import pool
from .compiler import inline, kernel
from .pool import claimed, items_of
from .queues import Batch, batch_from
from .rows import Centres, Rows
from .screens import Screen
from .screens.best import INFINITY, UNDO_SLOT, Best, best_of, insert_in_lanes
from .screens.panel import CHUNK, TILE_LINES, UP, Panel, Tile, score_limits, tile_in
from .selection import precedes
from .simd import (
    Vector,
    allocate,
    at,
    bits,
    count_bits,
    fma,
    load,
    lowest_bit,
    minimum,
    on_stack,
    recast,
    splat,
    store,
    store_first,
    where,
)
from .tile import WIDTH

if TYPE_CHECKING:
    from .points import Points

MOST_CENTRES = 1 << 15
"""A thread holds the scores of this many."""

_BLOCK_CYCLES = 300_000
_TRIAL_ROWS = 128

Counts = list[tuple[int, int]]


class _Sieve(NamedTuple):
    rows: Rows
    n_rows: int
    centres: Centres
    screen: Screen
    panel: Panel
    block_size: int


class _Room(NamedTuple):
    """A thread's. `scores` has a line per centre, and `floors` the least of each chunk of those."""

    queue: Array
    floors: Array
    scores: Array
    tile: Tile


class _Lists(NamedTuple):
    """Each row's nearest centres so far, nearest first, and their squared distances."""

    labels: Array
    squared: Array


def nearest(
    points: Points, centres: Array, *, measured: bool, n_bits: int | None = None
) -> tuple[Labels, Array, Counts]:
    """Each row's nearest centre; if `measured`, its squared distance; and the counts that `Screens.loses` takes."""
    labels, squared = np.empty(len(points), np.int32), np.empty(len(points) * (measured or len(centres) > MOST_CENTRES))
    counts = _run(_nearest, points, centres[:MOST_CENTRES], n_bits, labels, squared, n_measured=int(measured))
    for first in range(MOST_CENTRES, len(centres), MOST_CENTRES):
        others, theirs, _ = nearest(points, centres[first : first + MOST_CENTRES], measured=True, n_bits=n_bits)
        labels, squared = np.where(theirs < squared, first + others, labels), np.minimum(theirs, squared)
    return labels, squared, counts


def completed(labels: Labels, points: Points, centres: Array) -> Labels:
    """The same labels, with the nearest centre in place of each −1."""
    if len(lacking := np.flatnonzero(labels < 0)):
        labels[lacking] = nearest(points.take(lacking), centres, measured=False)[0]
    return labels


def k_nearest(points: Points, centres: Array, k: int) -> tuple[Array, Array]:
    """Each row's k nearest centres, nearest first, and their squared distances."""
    lists = _Lists(np.empty((len(points), k), np.int64), np.empty((len(points), k)))
    _run(_k_nearest, points, centres, None, lists, n_measured=k)
    return lists


def first_within(points: Points, centres: Array, reach: float) -> Labels:
    """The first centre whose squared distance from each row is at most `reach`, or −1."""
    labels = np.empty(len(points), np.int32)
    _run(_first_within, points, centres, None, reach, labels, n_measured=1)
    return labels


def bits_for(points: Points, centres: Array, passes: int) -> int:
    """Of the cheapest screen. A narrow one is tried on a few rows, before paying to use it on all."""
    for n_bits in points.screens.narrower(len(centres), passes):
        if len(points) < 16 * _TRIAL_ROWS:
            return n_bits
        sample = points.take(np.arange(_TRIAL_ROWS) * len(points) // _TRIAL_ROWS)
        if not points.screens.loses(n_bits, nearest(sample, centres, measured=False, n_bits=n_bits)[2], len(centres)):
            return n_bits
    return 32


def _run(sift: Any, points: Points, centres: Array, n_bits: int | None, *args: Any, n_measured: int) -> Counts:
    n, k = len(points), len(centres)
    screen = points.screens.in_bits(centres, n_bits or bits_for(points, centres, 1))
    gather, score = screen.costs
    row_cost = gather + k * score + n_measured * points.direct_cost
    size = WIDTH * (1 + int(_BLOCK_CYCLES / WIDTH / row_cost))
    sieve = _Sieve(points.rows, n, Centres(centres, np.empty((k, 2))), screen, screen.panel(k), size)
    pool.run(_encode, pool.blocks(k, CHUNK), 3 * centres.size, sieve)
    return pool.run(sift, pool.blocks(n, size), n * row_cost, sieve, *args)


@kernel
def _encode(tickets: Array, sieve: _Sieve) -> None:
    for block in claimed(tickets):
        for c in items_of(block, CHUNK, len(sieve.centres.values)):
            sieve.rows.square_up(sieve.centres, c)
            sieve.screen.encode(sieve.centres.values, c, sieve.panel, c)


@kernel
def _nearest(tickets: Array, sieve: _Sieve, labels: Array, squared: Array) -> tuple[int, int]:
    k, n_screened, n_direct = len(sieve.centres.values), 0, 0
    room = _room_in(allocate(np.float32, (_lines(sieve, k), WIDTH)), k)
    lists = _Lists(on_stack(np.int32, WIDTH, 1), on_stack(np.float64, WIDTH, 1))
    for block in claimed(tickets):
        for begin in items_of(block, sieve.block_size, sieve.n_rows, WIDTH):
            batch = _take_up(sieve, begin, room)
            best = Best(splat(INFINITY, WIDTH), splat(INFINITY, WIDTH), splat(np.int32(0), WIDTH))
            for first in range(0, k, CHUNK):
                last = _score(sieve, batch, room, first, first)
                found = best_of(room.scores[first:], first, last)
                store(room.floors, (first // CHUNK, 0), found.score)
                best = best.merged(found)
            upper = fma(best.score, UNDO_SLOT, sieve.screen.gap(room.tile, sieve.panel, best.slot, best.score)) * UP
            doubt, in_use = best.runner_up <= upper, ~(-2 << batch.length - 1)
            store(lists.labels, 0, best.slot)
            lanes = in_use if len(squared) else in_use & bits(doubt)
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & lanes - 1
                lists.squared[lane, 0] = _measured(sieve, batch, room, lane, at(lists.labels, lane))
            if bits(doubt):
                limits = where(doubt, score_limits(load(lists.squared, 0, WIDTH), sieve.screen.scale), -INFINITY)
                n_direct += count_bits(bits(doubt)) + _offer(sieve, batch, room, limits, lists)
            store_first(labels, begin, load(lists.labels, 0, WIDTH), batch.length)
            if len(squared):
                store_first(squared, begin, load(lists.squared, 0, WIDTH), batch.length)
            n_screened += batch.length * k
    return n_screened, n_direct


@kernel
def _k_nearest(tickets: Array, sieve: _Sieve, found: _Lists) -> None:
    """The least scores are measured first, and then any score that is within the farthest of those distances."""
    k, count = len(sieve.centres.values), found.labels.shape[1]
    room = _room_in(allocate(np.float32, (_lines(sieve, k), WIDTH)), k)
    least, farthest = allocate(np.float32, (count, WIDTH)), on_stack(np.float64, 1, WIDTH)
    for block in claimed(tickets):
        for begin in items_of(block, sieve.block_size, sieve.n_rows, WIDTH):
            batch, limits = _take_up(sieve, begin, room), splat(INFINITY, WIDTH)
            lists = _Lists(found.labels[begin:], found.squared[begin:])
            for place in range(count):
                store(least, (place, 0), limits)
                for lane in range(batch.length):
                    lists.labels[lane, place], lists.squared[lane, place] = k, np.inf
            for first in range(0, k, CHUNK):
                floor = splat(INFINITY, WIDTH)
                for c in range(first, _score(sieve, batch, room, first, first)):
                    score = load(room.scores, c * WIDTH, WIDTH)
                    floor = minimum(score, floor)
                    if bits(score < limits):
                        limits = insert_in_lanes(least, count, score)
                store(room.floors, (first // CHUNK, 0), floor)
            for _ in range(2):
                _offer(sieve, batch, room, limits, lists)
                for lane in range(WIDTH):
                    farthest[0, lane] = lists.squared[batch.entry(lane), count - 1]
                limits = score_limits(load(farthest, 0, WIDTH), sieve.screen.scale)


@kernel
def _first_within(tickets: Array, sieve: _Sieve, reach: float, labels: Array) -> None:
    room = _room_in(allocate(np.float32, (_lines(sieve, 0), WIDTH)), 0)
    limits, hits = on_stack(np.float32, 1, WIDTH), room.tile.hits
    for block in claimed(tickets):
        for begin in items_of(block, sieve.block_size, sieve.n_rows, WIDTH):
            batch = _take_up(sieve, begin, room)
            store(limits, 0, score_limits(splat(reach, WIDTH), sieve.screen.scale))
            store_first(labels, begin, splat(np.int32(-1), WIDTH), batch.length)
            first, n_left = 0, batch.length
            while n_left and first < len(sieve.centres.values):
                last = _score(sieve, batch, room, first, 0)
                for hit in range(batch.hits(room.scores, last - first, load(limits, 0, WIDTH), hits)):
                    c, lane = first + at(hits, hit) // WIDTH, at(hits, hit) % WIDTH
                    i = begin + lane
                    if at(labels, i) < 0 and sieve.rows.squared_distance(i, sieve.centres, c) <= reach:
                        labels[i], limits[0, lane], n_left = c, -INFINITY, n_left - 1
                first = last


@inline
def _lines(sieve: _Sieve, k: int) -> int:
    return 2 + k // CHUNK + 1 + k + CHUNK + TILE_LINES + sieve.screen.height()


@inline
def _room_in(lines: Array, k: int) -> _Room:
    scores = 2 + k // CHUNK + 1
    return _Room(recast(lines[:2], np.uint32), lines[2:scores], lines[scores:], tile_in(lines[scores + k + CHUNK :]))


@inline
def _take_up(sieve: _Sieve, begin: int, room: _Room) -> Batch:
    batch = batch_from(begin, sieve.n_rows, room.queue)
    sieve.screen.gather(batch, room.tile)
    return batch


@inline
def _score(sieve: _Sieve, batch: Batch, room: _Room, first: int, line: int) -> int:
    """Score a chunk of centres into the lines from this one on, and return where the chunk ends."""
    (columns, terms, _, hits, exact), last = room.tile, minimum(first + CHUNK, len(sieve.centres.values))
    sieve.screen.score(batch, Tile(columns, terms, room.scores[line:], hits, exact), sieve.panel, first, last)
    return int(last)


@inline
def _measured(sieve: _Sieve, batch: Batch, room: _Room, lane: int, c: int) -> float:
    """The squared distance, whose score is struck out."""
    store(room.scores, c * WIDTH + lane, splat(np.float32(np.nan), 1))
    return sieve.rows.squared_distance(batch.begin + lane, sieve.centres, c)


@inline
def _offer(sieve: _Sieve, batch: Batch, room: _Room, limits: Vector, lists: _Lists) -> int:
    """Measure each centre whose score is within its lane's limit, offer it to that lane's list, and count them."""
    k, hits, exact, n_measured = len(sieve.centres.values), room.tile.hits, room.tile.exact, 0
    for first in range(0, k, CHUNK):
        if bits(load(room.floors, (first // CHUNK, 0), WIDTH) <= limits):
            n_hits = batch.hits(room.scores[first:], minimum(CHUNK, k - first), limits, hits)
            for hit in range(n_hits):
                exact[hit] = _measured(sieve, batch, room, at(hits, hit) % WIDTH, first + at(hits, hit) // WIDTH)
            for hit in range(n_hits):
                _insert(lists, at(hits, hit) % WIDTH, at(exact, hit), first + at(hits, hit) // WIDTH)
            n_measured += n_hits
    return n_measured


@inline
def _insert(lists: _Lists, lane: int, squared: float, c: int) -> None:
    """The last entry drops out."""
    first = lane * lists.labels.shape[1]
    place = first + lists.labels.shape[1] - 1
    if precedes(squared, c, at(lists.squared, place), at(lists.labels, place)):
        while place > first and precedes(squared, c, at(lists.squared, place - 1), at(lists.labels, place - 1)):
            store(lists.squared, place, load(lists.squared, place - 1, 1))
            store(lists.labels, place, load(lists.labels, place - 1, 1))
            place -= 1
        lists.squared[lane, place - first], lists.labels[lane, place - first] = squared, c
