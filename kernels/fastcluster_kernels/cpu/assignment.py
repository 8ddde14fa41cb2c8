"""The assignment step of a sequence of centres: it chooses the screen and the groups, and keeps the bounds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, Labels
from . import pool
from .compiler import kernel
from .nearest import SPARE, Groups, reassign
from .pool import claimed
from .queues import STEP
from .screens import ByteScreen, Screen
from .screens.panel import TINY, UP, Panel
from .simd import fma, load_first, maximum, minimum, splat, sqrt, total
from .tile import WIDTH
from .totals import Totals

if TYPE_CHECKING:
    from .points import Points

_BLOCK_ROWS = 2048
_ROW_STEP = max(STEP, WIDTH)
_BLOCK_CYCLES = 50_000_000  # Short enough for Ctrl-C.
_GROUP_PAYS = 2.5  # A group is worth its own bound once scoring it costs this many times the gathering.
_NO_SHIFTS = np.empty(0, np.float32)


class Assignment:
    """Nearest centres and their totals, for centres that move a little at a time.

    Later centres must lie no farther out than the rows or the first centres, as means of rows do.
    With `passes=1`, nothing is spent on bounds for a next time.
    """

    def __init__(self, points: Points, centres: Array, *, passes: int) -> None:
        k, screen = len(centres), points.screens.choose(centres, scores=len(centres) * passes)
        gather, score = screen.costs
        # A single pass gains from groups only in the byte screen, whose many close calls rescore one.
        pays = _GROUP_PAYS if passes > 1 else 4 * _GROUP_PAYS if isinstance(screen, ByteScreen) else k * score
        affordable = min(
            64, 8 + points.rows.values.nbytes // len(points) // 8
        )  # The bounds take half the input's size at most.
        n_groups = max(1, min(affordable, int(k * score / (pays * gather))))
        size = pool.blocks(pool.blocks(k, n_groups), screen.stride) * screen.stride
        n_groups = pool.blocks(k, size)
        order = _neighbourly_order(centres, size) if passes > 1 else np.arange(k, dtype=np.int32)
        group_of = np.empty(k, np.int32)
        group_of[order] = np.arange(k) // size

        row_cost = n_groups * gather + k * score
        self._cost = len(points) * row_cost
        most_rows = min(_BLOCK_ROWS, max(_ROW_STEP, int(_BLOCK_CYCLES / row_cost)))
        n_threads = pool.threads_for(self._cost)
        n_blocks = pool.blocks(pool.blocks(len(points), most_rows), n_threads) * n_threads
        rows = pool.blocks(pool.blocks(len(points), n_blocks), _ROW_STEP) * _ROW_STEP
        n_blocks = pool.blocks(len(points), rows)

        self._screen, self._panel, self._groups = (
            screen,
            screen.panel(k),
            Groups(size, order, group_of, size * score / (size * score + gather)),
        )
        self._labels = np.empty((n_blocks, rows), np.int32)
        self._bounds = np.empty((n_blocks if passes > 1 else 0, n_groups + 1, rows + SPARE), np.float32)
        self._shifts = np.empty(k + n_groups, np.float32)
        self._centres: Array | None = None
        self._points = points
        self._totals: Totals | None = None
        self.labels: Labels = self._labels.reshape(-1)[: len(points)]

    def relabel(self, centres: Array) -> Labels:
        """The nearest of these float64 centres to each row, in an array that the next call overwrites."""
        points, n_blocks = self._points, len(self._labels)
        exact, previous = points.rows.centres(centres), self._centres
        shifts = _NO_SHIFTS if previous is None else self._shifts
        # The byte screen is on trial for its first few blocks, and is judged again after every pass.
        trial = n_blocks // 16 * 2 if previous is None and isinstance(self._screen, ByteScreen) else 0
        for blocks in (range(trial), range(trial, n_blocks)) if trial else (range(n_blocks),):
            screen, panel, groups = self._screen, self._panel, self._groups
            pool.run(
                _load, self._bounds.shape[1] - 1, 3 * centres.size,
                screen, centres, centres if previous is None else previous, groups, panel, self._shifts,
            )  # fmt: skip
            counts = pool.run(
                reassign, blocks, self._cost * len(blocks) / n_blocks,
                points.rows, screen, exact, panel, groups, shifts, self._bounds, self._labels, len(points),
            )  # fmt: skip
            self._screen = points.screens.reconsider(screen, counts)
            if self._screen is not screen:
                self._panel = self._screen.panel(len(centres))
        self._centres = centres if len(self._bounds) else None
        return self.labels

    def update(self, centres: Array) -> Totals:
        """Relabel, and bring each cluster's totals up to date from the rows that moved."""
        self.relabel(centres)
        if self._totals is None:
            self._totals = Totals(self._points, len(centres))
        self._totals.follow(self.labels)
        return self._totals

    def move(self, indices: Array, labels: Array) -> None:
        """After `update`, put some rows in other clusters, in the totals too."""
        assert self._totals is not None
        self.labels[indices] = labels
        self._totals.follow(self.labels)
        block, row = np.divmod(indices, self._labels.shape[1])
        self._bounds[block, :-1, row], self._bounds[block, -1, row] = 0, np.inf


def _neighbourly_order(centres: Array, size: int) -> Array:
    """Order the centres so that each run of `size` lies close together, by halving along the widest direction."""
    order = np.arange(len(centres), dtype=np.int32)
    if len(centres) <= size:
        return order
    widest = np.argsort(centres[:: len(centres) // 64 + 1].std(axis=0))[-512:]  # Enough features to sort by.
    sketch = centres[:, widest] - centres[0, widest]
    sketch = (sketch / (np.abs(sketch).max() or 1)).astype(np.float32)
    runs = [order]
    while runs:
        run = runs.pop()
        if len(run) > size:
            part = sketch[run] - sketch[run].mean(axis=0)
            heights = np.einsum("ij,ij->i", part, part)
            for _ in range(4):  # Power iteration. einsum keeps BLAS threads from spinning beside ours.
                heights = np.einsum("ij,j->i", part, np.einsum("i,ij->j", heights / (np.abs(heights).max() or 1), part))
            run[:] = run[np.argsort(heights, kind="stable")]
            runs += np.split(run, [pool.blocks(len(run), size) // 2 * size])
    return order


@kernel
def _load(
    tickets: Array, screen: Screen, centres: Array, previous: Array, groups: Groups, panel: Panel, shifts: Array
) -> None:
    """Encode each group's centres, and measure how far they have moved, rounding up."""
    k, d = centres.shape
    for g in claimed(tickets):
        shifts[k + g] = 0
        for slot in range(g * groups.size, minimum((g + 1) * groups.size, k)):
            c, squares = groups.order[slot], splat(0.0, 8)
            screen.encode(centres, c, panel, slot)
            for j in range(0, d, 8):
                step = (load_first(centres, (c, j), 8, d - j) - load_first(previous, (c, j), 8, d - j)) * screen.scale
                squares = fma(step, step, squares)
            shifts[c] = sqrt(total(squares)) * UP + TINY
            shifts[k + g] = maximum(shifts[k + g], shifts[c])
