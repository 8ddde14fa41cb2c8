"""The passes of k-means++: draw rows by their squared distance, and measure what each would gain as a centre."""

from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array
from .device import THREADS, Kernel
from .rows import cut

if TYPE_CHECKING:
    from .points import Points

_STEPS = 32  # Centres are chosen so many at a time before the host looks at them.

_sum_runs, _draw, _try_centres, _adopt = (
    Kernel("seeding.cu", name) for name in ("sum_runs", "draw", "try_centres", "adopt")
)


class Seeding:
    def __init__(self, points: Points) -> None:
        n, self._points = len(points), points
        self._weights = cupy.asarray(points.eligibility) if points.spherical else points.device_weights
        self._closest = cupy.full(n, np.inf)
        self._sums, self._weight_sums = cupy.zeros((2, -(-n // THREADS) * (THREADS // 32)))
        _sum_runs(n, (self._weights, None, n), self._weight_sums)
        self.chosen = np.empty(0, np.intp)

    def extend(self, uniforms: Array) -> None:
        lines, chosen = cupy.asarray(uniforms[:_STEPS], order="C"), []
        chances = self._weights, self._closest, len(self._points)
        for step in range(len(lines)):
            trials = cupy.empty(lines.shape[1], np.int32)
            _draw(THREADS * len(trials), chances, self._sums, self._weight_sums, lines[step], trials)
            is_first = len(self.chosen) + step == 0
            chosen.append(trials[:1] if is_first else trials.take(self._gains(trials).argmax().reshape(1)))
            centre = self._points.some(chosen[-1])
            for span, rows in self._points.blocks():
                _adopt(rows.n, rows, centre, self._closest[span])
            _sum_runs(len(self._points), chances, self._sums)
        self.chosen = np.append(self.chosen, cupy.concatenate(chosen).get())

    def _gains(self, trials: Array) -> Array:
        centres, sums = self._points.some(trials), []
        for span, rows in self._points.blocks():
            gains = cupy.empty((len(trials), -(-rows.n // THREADS)))
            _try_centres(rows.n, rows, centres, (cut(self._weights, span), self._closest[span], rows.n), gains)
            sums.append(gains.sum(axis=1))
        total: Array = sum(sums[1:], sums[0])
        return total
