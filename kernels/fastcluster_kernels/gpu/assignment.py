"""The assignment step: a float32 screen, direct float64 distances for the rows in doubt, and the clusters' totals."""

from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array, Labels
from ..cpu.screens import scale_for
from ..cpu.screens.panel import rounding_bound
from ..points import Steps
from .device import Kernel
from .rows import Rows, cut, int32s
from .search import Gauge, Kind, Tiles, least

if TYPE_CHECKING:
    from .points import Points

_encode, _screen_rows = Kernel("assignment.cu", "encode"), Kernel("assignment.cu", "screen_rows")


class Screen:
    """Centres on the device, ready to label blocks of some points. Nothing here waits for the device."""

    def __init__(self, points: Points, centres: Array) -> None:
        (k, d), self._centres = centres.shape, Rows.of(centres)
        scale = scale_for(max(points.extremes.greatest, np.abs(centres).max()), np.float64)
        # At more extreme scales, float32 could flush a coordinate to zero or overflow before it is scaled.
        in_float32 = points.dtype == np.float32 and not points.spherical and 2.0**-90 < scale < 2.0**50
        narrow = points.origin.astype(np.float32) if in_float32 else None
        origins = (points.origin, None) if narrow is None else (narrow.astype(np.float64), cupy.asarray(narrow))
        codes, squares = cupy.empty((k, d), np.float32), cupy.empty(k, np.float32)
        self._struct = cupy.asarray(origins[0]), origins[1], scale, rounding_bound(d), k, codes, squares
        _encode(k, self._struct, self._centres.values, d)

    def label(self, rows: Rows, labels: Labels) -> None:
        doubtful, n_doubtful = cupy.empty(rows.n, np.int32), cupy.zeros(1, np.int32)
        _screen_rows(rows.n, rows, self._struct, labels, doubtful, n_doubtful)
        gauge = Gauge(Kind.sqeuclidean, rows.d)
        least(Tiles(self._centres, False), gauge, rows.listed(doubtful), labels, None, count=n_doubtful)


class Assignment:
    """Only rows that change cluster update the totals."""

    def __init__(self, points: Points, k: int) -> None:
        self._points, self.totals, self._has_started = points, points.totals(k), False
        self.labels: Labels = cupy.empty(len(points), np.int32)

    def advance(self, centres: Array, *, at_most: int = 1, tolerance: float = 0.0) -> Steps:
        points, screen = self._points, Screen(self._points, centres)
        old, self.labels = self.labels if self._has_started else None, cupy.empty(len(points), np.int32)
        for span, rows in points.blocks():
            screen.label(rows, self.labels[span])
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
