"""The assignment step over many parts: each gives its clusters' totals, and those are merged."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import psutil

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.dispatch import Points
from fastcluster_kernels.points import Resumable, Steps, Totals

if TYPE_CHECKING:
    from .points import PartedPoints

_SHARE_FOR_BOUNDS = 16  # On one machine, bounds take a sixteenth of the data's size,
_ROOM_IN_ANY_CASE = 1 << 25  # or this many bytes.
_SPARE_BELOW = 0.4  # Of a worker's memory. Dask starts to spill at 0.6.


class _Request(NamedTuple):
    """All that a part's labels and totals depend on, besides its rows. `serial` tells requests apart."""

    first_centres: Array
    passes: int
    room: int | None
    centres: Array
    moves: tuple[Array, Array] | None = None
    serial: int = 0


class _Last(NamedTuple):
    assignment: Resumable
    serial: int
    is_suspended: bool


class _Memo:
    """A part's last assignment, whose bounds spare work. No result depends on it, so it may be lost at any time."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memo, ()

    def take(self) -> _Last | None:
        """A task that fails, or runs beside its twin, then leaves nothing half done."""
        last: _Last | None = vars(self).pop("_last", None)
        return last

    def put(self, last: _Last) -> None:
        self._last = last


class PartedAssignment:
    totals: Totals

    def __init__(self, data: PartedPoints, centres: Array, passes: int) -> None:
        self._data, self._memos = data, data.parts.slots(_Memo)
        room = max(data.n_features * data.dtype.itemsize // _SHARE_FOR_BOUNDS, _ROOM_IN_ANY_CASE // len(data))
        self._request = _Request(centres, passes, None if data.parts.has_cluster else room, centres)

    @property
    def labels(self) -> Labels:
        return self._data.per_row(partial(_labels, self._request), np.int32, self._memos)

    def advance(self, centres: Array, *, at_most: int = 1, tolerance: float = 0.0) -> Steps:
        self._ask(centres=centres, moves=None)
        return Steps(1, centres, self.totals.means(centres, on_sphere=self._data.spherical))

    def move(self, indices: Array, labels: Array) -> None:
        if len(indices):
            self._ask(moves=(indices, labels))

    def _ask(self, **changes: Any) -> None:
        self._request = self._request._replace(serial=self._request.serial + 1, **changes)
        self.totals = self._data.each(partial(_totals, self._request), self._memos).reduced(_merged).portable()


def _merged(totals: Totals, others: Totals) -> Totals:
    return totals.merged(others)


def _totals(request: _Request, points: Points, memo: _Memo) -> Totals:
    assignment = _met(request, points, memo.take())
    totals = assignment.totals.portable()
    memo.put(_set_aside(request, points, assignment))
    return totals


def _labels(request: _Request, points: Points, memo: _Memo) -> Labels:
    last = memo.take()
    if last is None or last.serial != request.serial:
        last = _set_aside(request, points, _met(request, points, last))
    labels = last.assignment.labels.astype(np.int32)
    memo.put(last)
    return labels


def _met(request: _Request, points: Points, last: _Last | None) -> Resumable:
    """An assignment that meets the request, going on from an earlier one if there is any."""
    if last is None:
        assignment = points.assignment(request.first_centres, passes=request.passes, room=request.room)
    else:
        assignment = last.assignment
        if last.is_suspended:
            assignment.resume(points)
    assignment.advance(request.centres)
    if request.moves:
        rows, clusters = request.moves[0] - points.first_row, request.moves[1]
        if (is_ours := (rows >= 0) & (rows < len(points))).any():
            assignment.move(rows[is_ours], clusters[is_ours])
    return assignment


def _set_aside(request: _Request, points: Points, assignment: Resumable) -> _Last:
    """It keeps its rows and its working copy only on a worker that has memory to spare."""
    if is_suspended := not (request.room is None and points.backend == "cpu" and _worker_has_room()):
        assignment.suspend()
    return _Last(assignment, request.serial, is_suspended)


def _worker_has_room() -> bool:
    from distributed import get_worker

    limit = get_worker().memory_manager.memory_limit or psutil.virtual_memory().total
    return bool(psutil.Process().memory_info().rss < _SPARE_BELOW * limit)
