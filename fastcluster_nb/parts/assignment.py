"""The assignment step over many parts: each gives its clusters' totals, and those are merged."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.dispatch import Points
from fastcluster_kernels.points import Resumable, Steps, Totals

if TYPE_CHECKING:
    from .points import PartedPoints

_SHARE_FOR_BOUNDS = 16  # On one machine, bounds take a sixteenth of the data's size,
_ROOM_IN_ANY_CASE = 1 << 25  # or this many bytes.


class _Request(NamedTuple):
    """All that a part's labels and totals depend on, besides its rows. `serial` tells requests apart."""

    first_centres: Array
    passes: int
    room: int | None
    centres: Array
    moves: tuple[Array, Array] | None = None
    serial: int = 0


class _Memo:
    """A part's last assignment, whose bounds spare work. No result depends on it, so it may be lost at any time."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memo, ()

    def take(self) -> tuple[Resumable | None, int]:
        """A task that fails, or runs beside its twin, then leaves nothing half done."""
        last: tuple[Resumable | None, int] = vars(self).pop("_last", (None, -1))
        return last

    def put(self, assignment: Resumable, serial: int) -> None:
        self._last = assignment, serial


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
    assignment = _met(request, points, memo.take()[0])
    totals = assignment.totals.portable()
    assignment.suspend()
    memo.put(assignment, request.serial)
    return totals


def _labels(request: _Request, points: Points, memo: _Memo) -> Labels:
    assignment, serial = memo.take()
    if assignment is None or serial != request.serial:
        assignment = _met(request, points, assignment)
        assignment.suspend()
    labels = assignment.labels.astype(np.int32)
    memo.put(assignment, request.serial)
    return labels


def _met(request: _Request, points: Points, assignment: Resumable | None) -> Resumable:
    """An assignment that meets the request, going on from an earlier one if there is any."""
    if assignment is None:
        assignment = points.assignment(request.first_centres, passes=request.passes, room=request.room)
    else:
        assignment.resume(points)
    assignment.advance(request.centres)
    if request.moves:
        rows, clusters = request.moves[0] - points.first_row, request.moves[1]
        if (is_ours := (rows >= 0) & (rows < len(points))).any():
            assignment.move(rows[is_ours], clusters[is_ours])
    return assignment
