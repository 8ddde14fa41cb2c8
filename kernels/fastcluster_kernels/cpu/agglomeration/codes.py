"""A screen for one search at a time in many dimensions, where reading the centroids would take most of the time.

Each coordinate is clipped to a range, which never lengthens a distance, and rounded to one of 255 steps. The query
is only clipped, so rounding lengthens its distance to a row by at most √d / 2 steps.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..simd import Vector, convert, fma, load, load_first, maximum, minimum, rint, splat, store, total

_LANES = 32


class Quantised(NamedTuple):
    codes: Array
    probe: Array
    origin: Array
    step: float
    rounding: float

    @classmethod
    def of(cls, rows: Array, origin: Array) -> Quantised:
        """With an empty origin there are no codes."""
        d, width = len(origin), pool.blocks(len(origin), _LANES) * _LANES
        reach = np.quantile(np.abs(rows[:: len(rows) // 64 + 1] - origin), 0.999) if d else 0
        arrays = np.empty((len(rows), width), np.int8), np.empty(width, np.float32), np.pad(origin, (0, width - d))
        codes = cls(*arrays, max(float(reach) / 127, 1e-200), 0.501 * d**0.5)
        _encode_all(codes, rows)
        return codes

    @inline
    def in_steps(self, rows: Array, i: int, j: int) -> Vector:
        x = load_first(rows, (i, j), _LANES, rows.shape[1] - j) - load(self.origin, j, _LANES)
        return minimum(maximum(x / self.step, -127), 127)

    @inline
    def encode_row(self, rows: Array, i: int) -> None:
        for j in range(0, len(self.probe), _LANES):
            store(self.codes, (i, j), convert(convert(rint(self.in_steps(rows, i, j)), np.int32), np.int8))

    @inline
    def aim_at(self, rows: Array, i: int) -> None:
        for j in range(0, len(self.probe), _LANES):
            store(self.probe, j, convert(self.in_steps(rows, i, j), np.float32))

    @inline
    def is_beyond(self, i: int, squared: float) -> bool:
        """Whether row i is certainly more than this squared distance from the row aimed at."""
        width, sums = len(self.probe), splat(np.float32(0), _LANES)
        for j in range(0, width, _LANES):
            gaps = convert(load(self.codes, i * width + j, _LANES), np.float32) - load(self.probe, j, _LANES)
            sums = fma(gaps, gaps, sums)
        steps = np.sqrt(maximum(squared, 0.0)) / self.step + self.rounding
        return bool(total(sums) * (1 - width * 2.0**-23) > steps * steps)


@kernel
def _encode_all(codes: Quantised, rows: Array) -> None:
    for i in range(len(rows)):
        codes.encode_row(rows, i)
