"""The passes of k-means++: draw rows by their squared distance, and measure what each would gain as a centre."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Array
from . import pool
from .compiler import kernel
from .pool import claimed
from .queues import STEP, Batch, enqueue, pad
from .rows import Centres, Rows
from .screens import Screen
from .screens.panel import CHUNK, TINY, UP, Panel, new_tile
from .simd import (
    allocate,
    at,
    bits,
    convert,
    fma,
    load,
    load_first,
    lookup,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store_first,
    total,
)
from .tile import WIDTH

if TYPE_CHECKING:
    from .points import Points


class _Cover(NamedTuple):
    """How near the chosen centres are. Per row: the squared distance to the nearest, and which it is."""

    block_size: int
    weights: Array
    closest: Array
    owner: Array
    marks: Array  # Bit t % 32 is set if trial t is nearer still.
    mass: Array  # Per block: the sum of weight × closest.


class Seeding:
    """A growing set of centres, all of them rows. Before the first, rows are drawn by weight alone."""

    def __init__(self, points: Points, k: int, n_trials: int) -> None:
        n, weights = len(points), points.eligibility
        size = min(2048, pool.blocks(4 * math.isqrt(n), 64) * 64)  # Balances the two levels of a draw.
        self._weight_per_block = np.add.reduceat(weights, np.arange(0, n, size))
        owner, marks = np.zeros(n + STEP, np.uint32), np.full(n, -1, np.int32)
        self._cover = _Cover(size, weights, np.full(n, np.inf), owner, marks, np.zeros(pool.blocks(n, size)))
        self._points, self._screen = points, points.screens.choose(None, scores=k * n_trials)
        self._panel = self._screen.panel(n_trials)
        self._candidates, self._trials = np.empty(n_trials, np.intp), np.empty((n_trials, points.n_features))
        self._gains = np.empty((len(self._cover.mass), n_trials))
        gather, score = self._screen.costs
        self._cost = n * (gather + n_trials * score)
        self._chosen, self._n_chosen = np.empty(k, np.intp), 0

    @property
    def chosen(self) -> Array:
        """The row numbers of the centres so far."""
        return self._chosen[: self._n_chosen]

    def draw(self, uniforms: Array) -> None:
        """Turn numbers in [0, 1) into trial centres, with chances of weight × squared distance."""
        rows = self._points.rows
        _draw(
            rows,
            self._screen,
            self._cover,
            self._weight_per_block,
            uniforms,
            self._candidates,
            self._trials,
            self._panel,
        )
        self._exact = rows.centres(self._trials[: len(uniforms)])

    def gains(self) -> Array:
        """How much each trial centre would lower the weighted sum of squared distances."""
        points, screen = self._points, self._screen
        # Measuring the trials against the centres lets rows be skipped, which pays while centres are few.
        landmarks = self._chosen[: self._n_chosen * (64 * self._n_chosen < len(points))]
        counts = pool.run(
            _measure, len(self._gains), self._cost,
            points.rows, screen, self._exact, self._panel, landmarks, self._cover, self._gains,
        )  # fmt: skip
        self._screen = points.screens.reconsider(screen, counts)
        if self._screen is not screen:
            self._panel = self._screen.panel(len(self._trials))
        return np.asarray(np.add.reduce(self._gains))

    def accept(self, trial: int) -> None:
        """Make one of the trials a centre. `gains` comes first, except for the first centre."""
        points, number = self._points, self._n_chosen
        cost = len(points) * (2 + points.direct_cost / (number + 1))
        pool.run(_accept, len(self._gains), cost, points.rows, self._exact, trial, number, self._cover)
        self._chosen[number], self._n_chosen = self._candidates[trial], number + 1


@kernel
def _draw(
    rows: Rows,
    screen: Screen,
    cover: _Cover,
    weight_per_block: Array,
    uniforms: Array,
    candidates: Array,
    trials: Array,
    panel: Panel,
) -> None:
    whole = 0.0
    for part in cover.mass:
        whole += part
    by_weight = whole == 0  # There is no centre yet, or every row is one.
    mass = weight_per_block if by_weight else cover.mass
    for part in mass[: len(mass) * by_weight]:
        whole += part

    # Each level stops at the last entry with any mass, should rounding carry the target past it.
    for t in range(len(uniforms)):
        target, block, row, rest = uniforms[t] * whole, 0, 0, 0.0
        for b in range(len(mass)):
            if mass[b] > 0 and target >= 0:
                block, rest = b, target
                target -= mass[b]
        for i in range(block * cover.block_size, minimum((block + 1) * cover.block_size, len(cover.closest))):
            chance = at(cover.weights, i) * (1.0 if by_weight else at(cover.closest, i))
            row = i if chance > 0 else row
            rest -= chance
            if rest < 0:
                break
        candidates[t] = row
        rows.copy_to(row, trials, t)
        screen.encode(trials, t, panel, t)


@kernel
def _measure(
    tickets: Array,
    rows: Rows,
    screen: Screen,
    trials: Centres,
    panel: Panel,
    landmarks: Array,
    cover: _Cover,
    gains: Array,
) -> tuple[int, int]:
    n_trials, n_screened, n_direct = len(trials.values), 0, 0
    tile, queue = new_tile(screen), allocate(np.uint32, (cover.block_size + 2 * WIDTH,))

    # A trial cannot win a row that is within half the way from its own centre to that trial.
    safe = allocate(np.float64, (len(landmarks),))
    for c in range(len(landmarks)):
        safe[c] = np.inf
        for t in range(n_trials):
            safe[c] = minimum(safe[c], 0.2499999 * rows.squared_distance(landmarks[c], trials, t))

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
            screen.gather(batch, tile)
            for lane in range(WIDTH):
                screen.expect(batch.row(WIDTH + lane))
            squares = batch.read(cover.closest, begin)
            limits = fma(convert(squares * screen.scale * screen.scale, np.float32), UP, TINY)
            for chunk in range(0, n_trials, CHUNK):
                end = minimum(chunk + CHUNK, n_trials)
                screen.score(batch, tile, panel, chunk, end)
                n_hits = batch.hits(tile.scores, end - chunk, limits, tile.hits)
                for hit in range(n_hits):
                    place = np.intp(at(tile.hits, hit))
                    i, t = batch.row(place % WIDTH), chunk + place // WIDTH
                    tile.exact[hit] = maximum(at(cover.closest, i) - rows.squared_distance(i, trials, t), 0)
                for hit in range(n_hits):
                    place, saving = np.intp(at(tile.hits, hit)), at(tile.exact, hit)
                    i, t = batch.row(place % WIDTH), chunk + place // WIDTH
                    cover.marks[i] |= (saving > 0) << (t & 31)
                    gains[block, t] += at(cover.weights, i) * saving
                    n_direct += saving == 0  # Only the needless ones count against the screen.
    return n_screened, n_direct


@kernel
def _accept(tickets: Array, rows: Rows, trials: Centres, trial: int, number: int, cover: _Cover) -> None:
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
