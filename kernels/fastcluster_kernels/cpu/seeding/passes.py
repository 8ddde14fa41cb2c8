"""The passes of k-means++: draw rows by their squared distance, and measure what each would gain as a centre."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...arrays import Array
from .. import narrow, pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..queues import STEP, Batch, enqueue, pad
from ..rows import Centres, Rows
from ..screens import Screen
from ..screens.panel import CHUNK, TILE_LINES, Panel, score_limits, tile_in
from ..simd import (
    allocate,
    at,
    bits,
    convert,
    load,
    load_first,
    lookup,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store_first,
    total,
    where,
)
from ..tile import WIDTH

if TYPE_CHECKING:
    from ..points import Points


class Cover(NamedTuple):
    """How near the chosen centres are. Per row: the squared distance to the nearest, and which it is."""

    block_size: int
    in_lanes: bool  # Whether trials are measured in float64, with no screen.
    weights: Array
    closest: Array
    owner: Array
    marks: Array  # Bit t % 32 is set if trial t is nearer still.
    weight_per_block: Array
    mass: Array  # Per block: the sum of weight × closest.


class Trials(NamedTuple):
    """The rows that compete to be the next centre, and per block how much each would lower the mass."""

    rows: Array
    centres: Centres
    panel: Panel
    gains: Array


def cover_of(points: Points, kept: tuple[Array, Array, Array] | None = None) -> Cover:
    """With no centre yet, or with the (closest, owner, marks) of an earlier cover of these rows."""
    n, weights = len(points), points.eligibility
    size = min(2048, pool.blocks(4 * math.isqrt(n), 64) * 64)  # Balances the two levels of a draw.
    per_block = np.add.reduceat(weights, np.arange(0, n, size))
    closest, owner, marks = kept or (np.full(n, np.inf), np.zeros(n + STEP, np.uint32), np.full(n, -1, np.int32))
    return Cover(size, points.is_narrow, weights, closest, owner, marks, per_block, np.zeros(len(per_block)))


def trials_for(cover: Cover, screen: Screen, centres: Array) -> tuple[Trials, float]:
    """Trials whose rows go in `centres`, and the cost of measuring them."""
    n_trials, (gather, score) = len(centres), screen.costs
    exact, gains = Centres(centres, np.empty((n_trials, 2))), np.zeros((len(cover.mass), n_trials))
    cost = len(cover.closest) * (gather + n_trials * score) + 4.0 * centres.size
    return Trials(np.empty(n_trials, np.intp), exact, screen.panel(n_trials), gains), cost


@kernel
def draw(rows: Rows, cover: Cover, uniforms: Array, trials: Trials) -> None:
    whole = 0.0
    for part in cover.mass:
        whole += part
    by_weight = whole == 0  # There is no centre yet, or every row is one.
    mass = cover.weight_per_block if by_weight else cover.mass
    for part in mass[: len(mass) * by_weight]:
        whole += part

    # Each level stops at the last entry with any mass, should rounding carry the target past it.
    for t in range(len(uniforms)):
        target, block, row, rest = uniforms[t] * whole, 0, 0, 0.0
        for b in range(len(mass)):
            if mass[b] > 0 and target >= 0:
                block, rest = b, target
                target -= mass[b]
        for i in items_of(block, cover.block_size, len(cover.closest)):
            chance = at(cover.weights, i) * (1.0 if by_weight else at(cover.closest, i))
            row = i if chance > 0 else row
            rest -= chance
            if rest < 0:
                break
        trials.rows[t] = row
        rows.copy_to(row, trials.centres.values, t)


@kernel
def encode(rows: Rows, screen: Screen, trials: Trials) -> None:
    for t in range(len(trials.rows)):
        rows.square_up(trials.centres, t)
        screen.encode(trials.centres.values, t, trials.panel, t)


@kernel
def find_safe_radii(rows: Rows, landmarks: Array, trials: Centres, safe: Array) -> None:
    """A trial cannot win a row that is within half the way from its own centre to that trial."""
    for c in range(len(landmarks)):
        safe[c] = np.inf
        for t in range(len(trials.values)):
            safe[c] = minimum(safe[c], 0.2499999 * rows.squared_distance(landmarks[c], trials, t))


@kernel
def measure(
    tickets: Array, rows: Rows, screen: Screen, all_trials: Trials, safe: Array, cover: Cover
) -> tuple[int, int]:
    """Find each trial's gain, and mark the rows that it would win. Counts distances as `reassign` does."""
    _, trials, panel, gains = all_trials
    n_trials, n_screened, n_direct = len(trials.values), 0, 0
    tile, queue = (
        tile_in(allocate(np.float32, (TILE_LINES + screen.height(), WIDTH))),
        allocate(np.uint32, (cover.block_size + 2 * WIDTH,)),
    )

    for block in claimed(tickets):
        begin = block * cover.block_size
        size, length = minimum(cover.block_size, len(cover.closest) - begin), 0
        for i in range(0, size, STEP):
            closest = load_first(cover.closest, begin + i, STEP, size - i)
            radius = lookup(safe, 0, load(cover.owner, begin + i, STEP)) if len(safe) else splat(0.0, STEP)
            length = enqueue(queue, length, closest > radius, i)
        pad(queue, length)
        n_screened += length * n_trials
        for t in range(n_trials):
            gains[block, t] = 0

        for start in range(0, length, WIDTH):
            batch = Batch(queue, start, minimum(length - start, WIDTH), begin)
            if cover.in_lanes:  # `exact` has room for CHUNK features.
                _measure_in_lanes(rows, batch, trials.values, cover, tile.exact, gains[block])
                continue
            screen.gather(batch, tile)
            for lane in range(WIDTH):
                screen.expect(batch.row(WIDTH + lane))
            squares = batch.read(cover.closest, begin)
            limits = score_limits(squares, screen.scale)
            for chunk in range(0, n_trials, CHUNK):
                end = minimum(chunk + CHUNK, n_trials)
                screen.score(batch, tile, panel, chunk, end)
                n_hits = batch.hits(tile.scores, end - chunk, limits, tile.hits)
                for hit in range(n_hits):
                    place = at(tile.hits, hit)
                    i, t = batch.row(place % WIDTH), chunk + place // WIDTH
                    tile.exact[hit] = maximum(at(cover.closest, i) - rows.squared_distance(i, trials, t), 0)
                for hit in range(n_hits):
                    place, saving = at(tile.hits, hit), at(tile.exact, hit)
                    i, t = batch.row(place % WIDTH), chunk + place // WIDTH
                    cover.marks[i] |= (saving > 0) << (t & 31)
                    gains[block, t] += at(cover.weights, i) * saving
                    n_direct += saving == 0  # Only the needless ones count against the screen.
    return n_screened, n_direct


@inline
def _measure_in_lanes(rows: Rows, batch: Batch, trials: Array, cover: Cover, columns: Array, gains: Array) -> None:
    narrow.gather(rows, batch, trials.shape[1], columns)
    closest, marks = batch.read(cover.closest, batch.begin), splat(0, WIDTH)
    weights = batch.without_padding(batch.read(cover.weights, batch.begin))
    for t in range(len(trials)):
        savings = maximum(closest - narrow.squared_distances(columns, trials, t), 0)
        marks |= where(savings > 0, splat(1 << (t & 31), WIDTH), 0)
        gains[t] += total(weights * savings)
    batch.write(cover.marks, batch.begin, convert(marks, np.int32))


@kernel
def accept(tickets: Array, rows: Rows, trials: Centres, trial: int, number: int, cover: Cover) -> None:
    for block in claimed(tickets):
        begin = block * cover.block_size
        end, mass = minimum(begin + cover.block_size, len(cover.closest)), splat(0.0, 16)
        for start in range(begin, end, 16):
            lanes = bits(load_first(cover.marks, start, 16, end - start) & 1 << (trial & 31) != 0)
            store_first(cover.marks, start, splat(np.int32(0), 16), end - start)
            while lanes:
                i = start + lowest_bit(lanes)
                lanes &= lanes - 1
                squared = rows.squared_distance(i, trials, trial)
                if squared < cover.closest[i]:
                    cover.closest[i], cover.owner[i] = squared, number
            mass += load_first(cover.closest, start, 16, end - start) * load_first(
                cover.weights, start, 16, end - start
            )
        cover.mass[block] = total(mass)
