"""A set of medoids among some points, and what changing it would do to the sum of distances."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from .. import host, pool
from ..formulas import Squares, formula_for
from ..pairwise import operand, pair_cost
from ..screens import ByteScreen, FloatScreen, encode_rows
from ..simd import LANES
from ..simd.bytewise import PAIRED
from ..tile import WIDTH
from .passes import Scoring, Service, score, serve
from .sources import Computed, Direct, Screened, Source, Stored

if TYPE_CHECKING:
    from ..points import Points

_WORTH_SCREENING = 3e7  # Pairs × features.
_SHORTEST_CALL = 7e5  # Cycles.


class Medoids:
    """Up to k medoids, each in a *slot*. With no metric, `points` is a square matrix of distances."""

    def __init__(self, points: Points, metric: Metric | None, k: int) -> None:
        n, d = len(points), points.n_features
        self._slots, self._count, self._everyone = np.zeros(k, np.uint32), 0, np.arange(n, dtype=np.uint32)
        self._service = Service(np.full(n, np.inf), np.full(n, np.inf), *np.full((2, n), k, np.int32))
        self._unserved = Service(np.zeros(n), np.full(n, np.inf), *np.zeros((2, n), np.int32))
        self._reach = 0.0
        self._screen: Screened | None = None
        self._exact: Source = Stored(points.rows.values)
        self._width, self._exact_cost = 0, 3.0
        if metric:
            rows, formula = operand(points, metric), formula_for(metric, d)
            self._exact, self._width, self._exact_cost = (
                Computed(rows, formula),
                rows.values.shape[1],
                pair_cost(metric, d),
            )
            if isinstance(formula, Squares) and d >= LANES and n * n * d > _WORTH_SCREENING:
                screen = points.screens.get(None, in_bytes=bool(host.BYTE_PRODUCTS) and d >= (64 if PAIRED else 32))
                assert isinstance(screen, FloatScreen | ByteScreen)
                self._screen = Screened(screen, encode_rows(rows, self._everyone.view(np.int32), screen), formula)
                self._judge = Direct(rows, formula, np.empty(0, np.int64), 0)

    def __len__(self) -> int:
        return len(self._everyone)

    @property
    def rows(self) -> Array:
        """The medoid in each slot that is in use."""
        return self._slots[: self._count].astype(np.intp)

    @property
    def labels(self) -> Array:
        """The slot of a medoid that is nearest to each point: after `reset`, the lowest."""
        return self._service.slots

    @property
    def distances(self) -> Array:
        """From each point to its nearest medoid."""
        return self._service.nearest

    def reset(self, rows: Array) -> None:
        """Start again from these medoids, which may be fewer than k."""
        self._slots[: len(rows)], self._count = rows, len(rows)
        self._serve(-1)

    def put(self, slot: int, row: int) -> None:
        """Replace the medoid in a slot, or fill the next one."""
        self._slots[slot], self._count = row, max(self._count, slot + 1)
        self._serve(slot)

    def first_improvement(self, candidates: Array) -> tuple[int, int] | None:
        """The place of the first candidate that has a swap that lowers the cost, and the slot of its best."""
        done, least = 0, max(2 * WIDTH, _SHORTEST_CALL / (len(self) * self._exact_cost))
        while done < len(candidates):  # A call looks a few times as far as recent ones had to.
            some = candidates[done : done + int(max(least, 4 * self._reach, 2 * done))]
            changes, slots = self._score(self._service, some, self._count, 0.0, eager=True)
            if changes[place := int((changes < 0).argmax())] < 0:
                self._reach += (done + place - self._reach) / 4
                return done + place, int(slots[place])
            done += len(some)
        return None

    # In the next three, values that are not the least, or are above `bar`, may be only lower bounds.

    def swaps(self, candidates: Array) -> tuple[Array, Array]:
        """How each candidate's best swap changes the cost, with a bar of 0, and the slot of that swap."""
        return self._score(self._service, candidates, self._count, 0.0)

    def additions(self, candidates: Array, bar: float = 0.0) -> Array:
        """How each candidate changes the cost as one more medoid."""
        return self._score(self._service, candidates, 0, bar)[0]

    def totals(self, members: Array | None = None) -> Array:
        """Each member's sum of distances from all the members, which by default are all the points."""
        points = self._everyone if members is None else members.astype(np.uint32)
        return self._score(self._unserved, points, 1, np.inf, points)[0]

    def _score(
        self,
        service: Service,
        candidates: Array,
        n_slots: int,
        bar: float,
        points: Array | None = None,
        *,
        eager: bool = False,
    ) -> tuple[Array, Array]:
        m, points = len(candidates), self._everyone if points is None else points
        job = Scoring(points, candidates.astype(np.uint32), n_slots, np.full(m, np.inf), np.empty(m, np.int32))
        sources: tuple[Source, Direct | None]
        if self._screen and points is self._everyone:
            sources, lanes, cost = (
                (self._screen, self._judge),
                WIDTH,
                len(points) * (1.5 + self._screen.screen.costs[1]),
            )
        else:
            sources, lanes, cost = (self._exact, None), max(LANES, 8), len(points) * self._exact_cost
        # Several vectors share each chunk of points, unless that would keep threads, or Ctrl-C, waiting.
        most = min(m / (8 * pool.threads_for(m * cost)) / (4 if eager else 1), 3e8 / cost)
        size = lanes * max(1, min(8, int(most / lanes)))
        pool.run(score, pool.blocks(m, size), m * cost, *sources, service, job, size, self._width, float(bar), eager)
        return job.changes, job.slots

    def _serve(self, slot: int) -> None:
        source, medoids = self._judge if self._screen else self._exact, self._slots[: self._count]
        cost = len(self) * self._exact_cost * (LANES + (self._count if slot < 0 else 2))
        size = pool.blocks(len(self), 2 * pool.threads_for(cost) + int(cost / 1e8))
        pool.run(
            serve, pool.blocks(len(self), size), cost, source, self._service, medoids, int(slot), size, self._width
        )
