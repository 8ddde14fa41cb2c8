"""Medoids on the CPU: which source of distances a pass uses, and how threads share it."""

from typing import TYPE_CHECKING

import numpy as np

from ... import swaps
from ...arrays import Array
from ...metrics import Metric
from .. import host, pool
from ..formulas import Squares, formula_for
from ..pairwise import operand, pair_cost, pairwise
from ..rows import read_only
from ..screens import ByteScreen, FloatScreen, encode_rows
from ..simd import LANES
from ..simd.bytewise import PAIRED
from ..tile import WIDTH
from .passes import Scoring, Service, score, score_runs, serve, swap_in_turn
from .sources import STORED_LANES, Computed, Direct, Screened, Source, Stored

if TYPE_CHECKING:
    from ..points import Points

_WORTH_SCREENING = 3e7  # Pairs × features.
_MOST_STORED = 1 << 25  # Distances: 268 MB.
_SHORTEST_CALL = 7e5  # Cycles.


class Medoids(swaps.Medoids):
    """With no metric, `points` is a square matrix of distances. A few thousand rows get such a matrix too."""

    def __init__(self, points: Points, metric: Metric | None, k: int) -> None:
        n, d = len(points), points.n_features
        super().__init__(n, k)
        self._everyone = np.arange(n, dtype=np.uint32)
        self._service = Service(np.full(n, np.inf), np.full(n, np.inf), *np.full((2, n), k, np.int32))
        self._unserved = Service(np.zeros(n), np.full(n, np.inf), *np.zeros((2, n), np.int32))
        self._screen: Screened | None = None
        self._exact: Source = Stored(points.rows.values, False)
        self._width, self._exact_cost = 0, 3.0
        if metric:
            rows, formula = operand(points, metric), formula_for(metric, d)
            self._exact, self._width = Computed(rows, formula), rows.values.shape[1]
            self._exact_cost = pair_cost(metric, d)
            if k > 1 and n * n <= _MOST_STORED:  # A search for several medoids meets each pair many times.
                matrix = read_only(pairwise(points, points, metric, wide=True))
                self._exact, self._width, self._exact_cost = Stored(matrix, True), 0, 2.0
            elif isinstance(formula, Squares) and d >= LANES and n * n * d > _WORTH_SCREENING:
                screen = points.screens.get(None, in_bytes=bool(host.BYTE_PRODUCTS) and d >= (64 if PAIRED else 32))
                assert isinstance(screen, FloatScreen | ByteScreen)
                self._screen = Screened(screen, encode_rows(rows, self._everyone.view(np.int32), screen), formula)
                self._judge = Direct(rows, formula, np.empty(0, np.int64), 0)
        self.shortest_call = max(2 * WIDTH, int(_SHORTEST_CALL / (n * self._exact_cost)))

    @property
    def labels(self) -> Array:
        return self._service.slots

    @property
    def distances(self) -> Array:
        return self._service.nearest

    def totals(self, members: Array | None = None) -> Array:
        points = self._everyone if members is None else members.astype(np.uint32)
        return self._changes(self._unserved, points, points, 1, np.inf, eager=False)[0]

    def totals_within(self, members: Array, sizes: Array) -> Array:
        """While runs are short, a call for each would cost more than they do."""
        if float(sizes.max()) ** 2 * self._exact_cost > _SHORTEST_CALL:
            return super().totals_within(members, sizes)
        points, cost = members.astype(np.uint32), float(np.square(sizes).sum()) * self._exact_cost
        job = Scoring(points, points, 1, np.empty(len(points)), np.empty(len(points), np.int32))
        starts = np.append(0, sizes.cumsum())
        pool.run(score_runs, len(sizes), cost, self._exact, self._unserved, job, starts, self._width)
        return job.changes

    def swap_eagerly(self, candidates: Array) -> int | None:
        """While swaps come thick and fast, the Python between them would cost more than they do."""
        if isinstance(self._exact, Stored) and self.shortest_call * len(self) * self._exact_cost < 3 * _SHORTEST_CALL:
            room = np.empty(STORED_LANES), np.empty(STORED_LANES, np.int32)
            job = Scoring(self._everyone, candidates.astype(np.uint32), self._count, *room)
            last = swap_in_turn(self._exact, self._service, self._slots[: self._count], job, self.shortest_call)
            if last >= 0:
                return last
            if len(candidates) < self.shortest_call:
                return None
        return super().swap_eagerly(candidates)

    def _score(self, candidates: Array, n_slots: int, bar: float, *, eager: bool = False) -> tuple[Array, Array]:
        return self._changes(self._service, self._everyone, candidates, n_slots, bar, eager=eager)

    def _changes(
        self, service: Service, points: Array, candidates: Array, n_slots: int, bar: float, *, eager: bool
    ) -> tuple[Array, Array]:
        m = len(candidates)
        job = Scoring(points, candidates.astype(np.uint32), n_slots, np.full(m, np.inf), np.empty(m, np.int32))
        sources: tuple[Source, Direct | None]
        if self._screen and points is self._everyone:
            sources, lanes, cost = (
                (self._screen, self._judge),
                WIDTH,
                len(points) * (1.5 + self._screen.screen.costs[1]),
            )
        else:
            sources, lanes, cost = (self._exact, None), max(LANES, STORED_LANES), len(points) * self._exact_cost
        # Several vectors share each chunk of points, unless that would keep threads, or Ctrl-C, waiting.
        most = min(m / (8 * pool.threads_for(m * cost)) / (4 if eager else 1), 3e8 / cost)
        size = lanes * max(1, min(8, int(most / lanes)))
        operands = *sources, service, job, size, self._width, float(bar), eager
        pool.run(score, pool.blocks(m, size), m * cost, *operands, in_order=eager)
        return job.changes, job.slots

    def _serve(self, slot: int) -> None:
        source, medoids = self._judge if self._screen else self._exact, self._slots[: self._count]
        cost = len(self) * self._exact_cost * (LANES + (self._count if slot < 0 else 2))
        size = pool.blocks(len(self), 2 * pool.threads_for(cost) + int(cost / 1e8))
        pool.run(serve, pool.blocks(len(self), size), cost, source, self._service, medoids, slot, size, self._width)
