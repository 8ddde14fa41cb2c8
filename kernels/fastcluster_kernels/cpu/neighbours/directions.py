"""The directions in which rows vary most, roughly. BLAS is avoided: its threads would go on spinning beside ours."""

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import fma, load, splat, sqrt, store, total

_STEP = 8


def principal_directions(sample: Array, count: int, n_rounds: int) -> Array:
    """Orthonormal columns, by subspace iteration on centred rows. Where those span too little, some are zero."""
    (n, d), peaks = sample.shape, np.abs(sample).max(axis=1, keepdims=True)
    rows, lines = np.zeros((n, d + -d % _STEP)), np.zeros((count, d + -d % _STEP))
    np.divide(sample, peaks.clip(np.median(peaks) or peaks.max() or 1), out=rows[:, :d])  # Tame outliers.
    _iterate(rows, np.random.default_rng(0).normal(size=(count, n)), n_rounds, lines)
    return np.ascontiguousarray(lines[:, :d].T)


@kernel
def _iterate(rows: Array, heights: Array, n_rounds: int, lines: Array) -> None:
    """Each line becomes the sum of the rows, weighted by their heights along it."""
    for turn in range(n_rounds):
        for c in range(len(lines)):
            line = lines[c]
            for i in range(len(rows) if turn else 0):
                heights[c, i] = _product(rows[i], line)
            for i in range(len(rows)):
                _mix(line, 1.0 if i else 0.0, rows[i], heights[c, i])
            before = after = 0.0
            for _ in range(3):  # A line that the last of these still shortens is nothing but rounding.
                for earlier in range(c):
                    _mix(line, 1.0, lines[earlier], -_product(line, lines[earlier]))
                before, after = after, _product(line, line)
            _mix(line, 1 / sqrt(after) if after > before / 2 + 1e-200 else 0.0, line, 0.0)


@inline
def _product(x: Array, y: Array) -> float:
    sums = splat(0.0, _STEP)
    for j in range(0, len(x), _STEP):
        sums = fma(load(x, j, _STEP), load(y, j, _STEP), sums)
    return float(total(sums))


@inline
def _mix(x: Array, own: float, y: Array, share: float) -> None:
    for j in range(0, len(x), _STEP):
        store(x, j, fma(load(y, j, _STEP), share, load(x, j, _STEP) * own))
