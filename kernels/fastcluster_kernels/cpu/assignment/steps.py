"""Lloyd's steps: nearest centres again and again, as the centres move to their means."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from ...arrays import Array, Labels
from ...points import Means, Steps
from ..compiler import kernel
from ..crew import ALONE, is_brief, lead, share, steps_at_once
from ..rows import Centres
from ..totals import Sums, average, transfer
from .plan import has_vicinities, plan_search, plan_vicinities, reconsidered, resumed
from .search import Search, load_centres, reassign
from .vicinity import Vicinities

if TYPE_CHECKING:
    from ..points import Points

_WORTH_VICINITIES = 2_000_000  # Cycles of a pass.


class _Room(NamedTuple):
    """For the means of the last two steps, and per centre its squared norm and its squared shift."""

    means: Array
    squares: Array
    shifts: Array


class Assignment:
    """Keeps bounds, for centres that move a little at a time. Only on a small input does a call take many steps."""

    def __init__(self, points: Points, centres: Array, passes: int, room: int | None) -> None:
        self._points, (self._search, self._cost) = points, plan_search(points, centres, passes, room=room)
        self._first_centres, self._n_scores = centres, len(points) * len(centres)
        self._tries_vicinities = self._cost > _WORTH_VICINITIES and has_vicinities(points, len(centres))
        self._vicinities: Vicinities | None = None
        self._rows_stay = room is None and passes > 1
        self._previous: Array | None = None
        self._followed, self._n_moved = np.zeros(len(points), np.int32), len(points)
        self.totals = points.totals(len(centres))

    @property
    def labels(self) -> Labels:
        return self._search.labels.reshape(-1)[: self._search.n_rows]

    def advance(self, centres: Array, *, at_most: int = 1, tolerance: float = 0.0) -> Steps:
        points, k, afresh = self._points, len(centres), self._previous is None
        # Vicinities take Python between the passes.
        step_cost = math.inf if self._tries_vicinities else self._cost + 4 * centres.size
        at_most = 1 if points.outruns_sums else min(at_most, steps_at_once(step_cost))
        self._prepare_sums()
        if self._rows_stay:
            self._search = self._search._replace(screen=points.screens.for_many_passes(self._search.screen))
        room = _Room(np.empty((min(at_most, 2), *centres.shape)), np.empty((k, 2)), np.empty(k))
        previous = centres if self._previous is None else self._previous
        sums = self.totals.sums_for(points, self._n_moved, for_crew=is_brief(step_cost))
        count, shift, n_empty, self._n_moved, counts = lead(
            _step, step_cost, at_most, self._search, self._cost, self._vicinities, centres, previous, afresh,
            sums, self._followed, self.labels, points.spherical, room, at_most, float(tolerance),
        )  # fmt: skip
        self._previous = centres if count == 1 else room.means[count % 2]
        self._search, self._n_scores = reconsidered(self._search, points, counts), sum(n for n, _ in counts)
        if afresh and self._tries_vicinities:
            self._vicinities = plan_vicinities(points, self._search, counts)
        if not self._vicinities or self._vicinities.have_failed:
            self._vicinities, self._tries_vicinities = None, False
        return Steps(count, self._previous, Means(room.means[(count - 1) % 2], shift, n_empty))

    def move(self, indices: Array, labels: Array) -> None:
        self.labels[indices] = labels
        self._prepare_sums()
        transfer(ALONE, self.totals.sums_for(self._points, len(indices)), self._followed, self.labels)
        if len(self._search.bounds):
            block, row = np.divmod(indices, self._search.labels.shape[1])
            self._search.bounds[block, :-1, row], self._search.bounds[block, -1, row] = 0, np.inf

    def suspend(self) -> None:
        """Bounds and narrow labels stay, and the totals if they take no more than a byte a row."""
        search, gone = self._search, cast(Any, None)
        # Encoding the rows again has to pay within one pass.
        scores = self._n_scores // search.n_rows
        self._bits = self._points.screens.bits_to_resume(search.screen, scores, len(self._first_centres))
        narrow = search.labels.astype(np.min_scalar_type(len(self._first_centres) - 1))
        self._search = search._replace(rows=gone, screen=gone, panel=gone, labels=narrow)
        self._of_rows = self._points.origin, self._points.outruns_sums  # Slow to find again, for a small block.
        del self._points, self._followed
        if self.totals.nbytes > search.n_rows:
            del self.totals

    def resume(self, points: Points) -> None:
        points.origin, points.outruns_sums = self._of_rows
        search = self._search._replace(labels=self._search.labels.astype(np.int32))
        self._points, self._search = points, resumed(search, points, self._first_centres, self._bits)
        self._followed, self._rows_stay = self.labels + 1, False
        if not hasattr(self, "totals"):
            self.totals = points.totals(len(self._first_centres))
            self._followed[:], self._n_moved = 0, len(points)

    def _prepare_sums(self) -> None:
        """Start the sums again if rows that leave them could take the others' digits along."""
        if self._points.outruns_sums:
            self.totals.clear()
            self._followed[:], self._n_moved = 0, len(self._points)


@kernel
def _step(
    crew: Array, search: Search, cost: float, vicinities: Vicinities | None, centres: Array, previous: Array,
    afresh: bool, sums: Sums, followed: Array, labels: Array, on_sphere: bool, room: _Room, at_most: int,
    tolerance: float,
) -> tuple[int, float, int, int, Any]:  # fmt: skip
    count = 0
    while True:
        exact, means = Centres(centres, room.squares), room.means[count % 2]
        share(crew, load_centres, search.bounds.shape[1] - 1, 3 * centres.size, search, exact, previous)
        rest = search
        if vicinities is not None:  # Only ever in Python.
            rest = vicinities.settle(search, centres)
        counts = share(crew, reassign, len(search.labels), cost, rest, exact, afresh and count == 0)
        n_moved = transfer(crew, sums, followed, labels)
        shift, n_empty = average(crew, sums.values, on_sphere, centres, means, room.shifts)
        count, previous, centres = count + 1, centres, means
        if count == at_most or n_empty or shift <= tolerance:
            return count, shift, n_empty, n_moved, counts
