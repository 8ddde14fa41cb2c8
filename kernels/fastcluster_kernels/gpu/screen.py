"""The screen of screen.cuh: points encoded for tensor cores."""

from typing import NamedTuple

import cupy
import numpy as np

from ..arrays import Array
from ..cpu.screens import scale_for
from ..points import Points
from .device import Kernel, padded
from .rows import Rows

_SCREENED, _TERMS = 64, 16

_encode = Kernel("screen.cu", "encode")


class Frame(NamedTuple):
    """How a screen sees coordinates, and how much it can err."""

    origin: Array
    shifts: Array | None
    scale: float
    gamma: float

    @classmethod
    def of(cls, points: Points, centres: Array | None = None) -> Frame:
        """For some rows, and centres that may lie farther out."""
        magnitude = max(points.extremes.greatest, 0 if centres is None else np.abs(centres).max())
        origin, scale, shifts = points.origin, scale_for(magnitude, np.float64), None
        # At more extreme scales, float32 could flush a coordinate to zero or overflow before it is scaled.
        if points.dtype == np.float32 and 2.0**-90 < scale < 2.0**50:
            origin = origin.astype(np.float32).astype(np.float64)
            shifts = cupy.asarray(padded(-origin * scale, _TERMS).astype(np.float32))
        return cls(cupy.asarray(origin), shifts, scale, _error_bound(len(origin)))


def _error_bound(d: int) -> float:
    """γ such that the screen's ‖x‖² + ‖c‖² − 2x·c is within γ (‖x‖² + ‖c‖²) of the true value.

    In units of 2⁻²⁴: what the split leaves out is 512. A product may truncate its 17 addends and their sum, by 2 each
    of a sum of at most 2 (‖x‖² + ‖c‖²), and there are three products for 16 coordinates. ‖x‖² errs by 4 for those 16,
    and the rest covers rounding the inputs and the bounds.
    """
    first_order = (512 + (3 * 18 * 2 * 2 + 4) * -(-d // _TERMS) + 48) * 2.0**-24
    return first_order / (1 - first_order) if first_order < 0.5 else 1e6


class Screen(NamedTuple):
    frame: Frame
    codes: Array
    squares: Array

    @classmethod
    def of(cls, points: Rows, frame: Frame) -> Screen:
        n, d = points.n + -points.n % _SCREENED, points.d + -points.d % _TERMS
        screen = cls(frame, cupy.empty((n, d), np.uint32), cupy.empty(n, np.float32))
        _encode(4 * n, screen, points)
        return screen
