"""The passes of k-means++: draw rows by their squared distance, and measure what each would gain as a centre."""

import math
from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array
from .device import Kernel, free_bytes
from .pairwise import matrix
from .search import Gauge, Kind

if TYPE_CHECKING:
    from .points import Points

_STEPS = 32  # Centres are chosen so many at a time before the host looks at them.

_draw = Kernel("seeding.cu", "draw")


class Seeding:
    def __init__(self, points: Points) -> None:
        n, self._points, self._gauge = len(points), points, Gauge(Kind.sqeuclidean, points.n_features)
        self._weights, self._closest = cupy.asarray(points.eligibility), cupy.full(n, np.inf)
        self._chances = cupy.zeros((-(-n // math.isqrt(n)), math.isqrt(n)))
        self.chosen = np.empty(0, np.intp)

    def extend(self, uniforms: Array) -> None:
        lines, chosen = cupy.asarray(uniforms[:_STEPS]), []
        block_size = min(1 << 20, free_bytes() // (64 * uniforms.shape[1]) + 1)
        for step in range(len(lines)):
            is_first = len(self.chosen) + step == 0
            trials = self._drawn(lines[step], by_weight=is_first)
            chosen.append(trials[:1] if is_first else trials[self._gains(trials, block_size).argmax().reshape(1)])
            centre = self._points.gathered(chosen[-1])
            for span, rows in self._points.blocks():
                cupy.minimum(self._closest[span], matrix(centre, rows, self._gauge)[0], out=self._closest[span])
        self.chosen = np.append(self.chosen, cupy.concatenate(chosen).get())

    def _drawn(self, uniforms: Array, *, by_weight: bool) -> Array:
        chances = self._chances.reshape(-1)[: len(self._weights)]
        if by_weight:
            chances[...] = self._weights
        else:
            cupy.multiply(self._weights, self._closest, out=chances)
            cupy.copyto(chances, self._weights, where=chances.max() == 0)  # Every row is a centre.
        rows: Array = cupy.empty(len(uniforms), np.int32)
        _draw(len(rows), self._chances, self._chances.sum(axis=1), *self._chances.shape, uniforms, len(rows), rows)
        return rows

    def _gains(self, trials: Array, block_size: int) -> Array:
        centres, gains = self._points.gathered(trials), cupy.zeros(len(trials))
        for span, rows in self._points.blocks(block_size):
            nearer = cupy.maximum(self._closest[span] - matrix(centres, rows, self._gauge), 0)
            gains += (nearer * self._weights[span]).sum(axis=1)
        return gains  # type: ignore[no-any-return]
