"""The assignment step: the screen, direct float64 distances for the rows in doubt, and the clusters' totals."""

from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array, Labels
from ..points import Steps
from .device import Kernel
from .rows import Rows, cut, int32s
from .screen import Frame, Screen
from .search import Gauge, Kind, Screened, least

if TYPE_CHECKING:
    from .points import Points

_label_among_few, _label_among_many = (Kernel("screen.cu", f"label_rows<{tiles}>") for tiles in (2, 8))


class Labeller:
    """Centres on the device, ready to label blocks of rows. Nothing here waits for the device."""

    def __init__(self, centres: Array, frame: Frame) -> None:
        rows = Rows.of(centres)
        self._space = Screened(rows, False, Screen.of(rows, frame))

    def label(self, rows: Rows, labels: Labels) -> None:
        doubtful, count, limits = cupy.empty(rows.n, np.int32), cupy.zeros(1, np.int32), cupy.empty(rows.n)
        kernel = _label_among_few if (k := self._space.points.n) <= 32 else _label_among_many
        kernel(rows.n, rows, self._space.screen, k, labels, (doubtful, count, limits))
        least(self._space, Gauge(Kind.sqeuclidean, rows.d), rows.listed(doubtful), labels, None, limits, count=count)


class Assignment:
    """Only rows that change cluster update the totals."""

    def __init__(self, points: Points, centres: Array) -> None:
        self._points, self.totals, self._has_started = points, points.totals(len(centres)), False
        self._frame = Frame.of(points, centres)
        self.labels: Labels = cupy.empty(len(points), np.int32)

    def advance(self, centres: Array, *, at_most: int = 1, tolerance: float = 0.0) -> Steps:
        points, labeller = self._points, Labeller(centres, self._frame)
        old, self.labels = self.labels if self._has_started else None, cupy.empty(len(points), np.int32)
        for span, rows in points.blocks():
            labeller.label(rows, self.labels[span])
            self.totals.transfer(rows, cut(points.device_weights, span), cut(old, span), self.labels[span])
        self._has_started = True
        return Steps(1, centres, self.totals.means(centres, on_sphere=points.spherical))

    def move(self, indices: Array, labels: Array) -> None:
        points, indices, labels = self._points, int32s(indices), int32s(labels)
        self.totals.transfer(
            points.gathered(indices), cut(points.device_weights, indices), self.labels[indices], labels
        )
        self.labels[indices] = labels

    def suspend(self) -> None:
        del self._points

    def resume(self, points: Points) -> None:
        self._points = points
