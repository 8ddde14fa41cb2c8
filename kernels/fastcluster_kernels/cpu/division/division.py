"""Dividing a data set down to single points: threads share the passes over large clusters, and share out the rest."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from .. import pool
from ..compiler import kernel
from ..crew import ALONE, crew_of_one, lead, share, steps_at_once
from ..formulas import formula_for
from ..medoids.sources import Computed, Stored
from ..pairwise import operand, pair_cost
from ..pool import claimed
from ..screens.panel import CHUNK
from ..simd import allocate, splat, store
from .measuring import BLOCK, measure
from .party import BEGIN, LINES, N_WANTED, REST, SIZE, STEP, STRETCH, TOTAL, Party, Splits, advance, take_up

if TYPE_CHECKING:
    from ..points import Points

_SMALL = 4e6  # Cycles for all the pairs of a cluster that one thread divides to the end.


class Job(NamedTuple):
    source: Computed | Stored
    d: int
    blanks: Array
    pair_cost: float
    splits: Splits


class Division:
    """Clusters are runs of `splits.order`, named by where they begin. With no metric, `points` is a square matrix."""

    def __init__(self, points: Points, metric: Metric | None) -> None:
        n = len(points)
        begins, ends = np.zeros((2, n), np.int64)
        self.splits, ends[0] = Splits(np.arange(n + STEP, dtype=np.uint32), begins, ends, np.zeros(n)), n
        self._job = Job(Stored(points.rows.values, False), 0, np.empty(0), 5.0, self.splits)
        if metric:
            rows, blanks = operand(points, metric), 1.0 * (points.rows.factors == 0)
            source, d = Computed(rows, formula_for(metric, points.n_features)), rows.values.shape[1]
            self._job = Job(source, d, blanks[: n * blanks.any()], 1.0 + pair_cost(metric, d), self.splits)
        self.small = max(2, int((_SMALL / self._job.pair_cost) ** 0.5))
        """The most members that a cluster may have for `finish`."""

    def peel(self, begin: int, totals: Array | None = None) -> Iterator[int]:
        """Split a cluster, and then its rest, down to one point. Now and then, yield how many members have left.

        `totals` are the members' sums of distances, if those are known.
        """
        size = int(self.splits.ends[begin]) - begin
        table, held, wanted = np.zeros((LINES, _width(size))), np.empty(CHUNK, np.int32), np.empty(CHUNK, np.uint32)
        lines, peaks = np.empty(CHUNK, np.int64), np.empty(pool.blocks(size, STRETCH))
        party = Party(table, held, wanted, lines, np.empty(4, np.int64), np.empty(1), peaks)
        take_up(party, begin, begin + size)
        if totals is not None:
            table[TOTAL, :size], party.scale[0] = totals, totals.max()
        while party.counts[SIZE] > 1:
            rest = int(party.counts[REST])
            cost = self._job.pair_cost * rest * (rest if party.scale[0] < 0 else CHUNK)
            lead(_step, cost, steps_at_once(cost), self._job, party, steps_at_once(cost))
            yield size - int(party.counts[REST])

    def finish(self, begins: Array) -> None:
        """Divide small clusters down to single points."""
        sizes = self.splits.ends[begins] - begins
        cost = 2 * self._job.pair_cost * float(np.square(sizes).sum())
        width = _width(int(sizes.max(initial=0)))
        pool.run(_finish, len(begins), cost, self._job, begins[np.argsort(-sizes)], width, in_order=True)


def _width(size: int) -> int:
    """An odd number of cache lines, so that the lines of a table do not evict each other."""
    return (size // STEP + 2) * STEP + 8


@kernel
def _step(crew: Array, job: Job, party: Party, at_most: int) -> None:
    """Measure what the party needs, and move points for as long as that lasts. Stop early if totals are due."""
    for _ in range(at_most):
        begin, rest, n_wanted = party.counts[BEGIN], party.counts[REST], party.counts[N_WANTED]
        members, lines = job.splits.order[begin : begin + rest], party.lines[:n_wanted]
        points = members if party.scale[0] < 0 else party.wanted[:n_wanted]
        n_blocks, cost = (rest + BLOCK - 1) // BLOCK, job.pair_cost * rest * len(points)
        share(crew, measure, n_blocks, cost, job.source, job.d, job.blanks, members, points, lines, party.table)
        advance(crew, party, job.splits)
        if party.counts[SIZE] == 1 or party.scale[0] < 0:
            return


@kernel
def _finish(tickets: Array, job: Job, begins: Array, width: int) -> None:
    table, held = allocate(np.float64, (LINES, width)), allocate(np.int32, (CHUNK,))
    wanted, lines = allocate(np.uint32, (CHUNK,)), allocate(np.int64, (CHUNK,))
    peaks, crew = allocate(np.float64, (width // STRETCH + 1,)), crew_of_one(allocate(np.int64, ALONE.shape))
    party = Party(table, held, wanted, lines, allocate(np.int64, (4,)), allocate(np.float64, (1,)), peaks)
    for offset in range(0, table.size, 8):
        store(table, offset, splat(0.0, 8))
    for task in claimed(tickets):
        # Splinter groups begin after the cluster that they left, so this loop comes to each in turn.
        for begin in range(begins[task], job.splits.ends[begins[task]]):
            if job.splits.ends[begin] - begin > 1:
                take_up(party, begin, job.splits.ends[begin])
                while party.counts[SIZE] > 1:
                    _step(crew, job, party, width)
