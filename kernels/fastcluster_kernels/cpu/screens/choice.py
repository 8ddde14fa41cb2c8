"""Which screen a job uses: a cost model decides first, then the counts that the job observes."""

import math

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import Array
from .. import host
from ..rows import DenseRows, Rows, SparseRows
from ..simd import LANES
from ..simd.bytewise import PAIRED
from .bytes import ByteScreen
from .floats import FloatScreen
from .sparse import SparseScreen

Screen = FloatScreen | ByteScreen | SparseScreen

_SCREENED_SIZE = 30  # A screen sees the largest coordinate near 2³⁰: far from both ends of float32,
_HEADROOM = 2.0**50  # and with room for centres up to here.
_WORTH_ENCODING = 500_000  # Cycles.


def scale_for(magnitude: float, dtype: DTypeLike) -> float:
    """The power of two by which a screen multiplies coordinates up to this size. It has to fit the rows' type."""
    return 2.0 ** min(100 if dtype == np.float32 else 400, _SCREENED_SIZE - math.frexp(magnitude)[1])


class Screens:
    """The screens of one data set, each built when first needed."""

    def __init__(self, rows: Rows, n: int, d: int, magnitude: float, origin: Array, direct_cost: float) -> None:
        self._rows, self._n, self._d = rows, n, d
        self._magnitude, self._origin, self._direct_cost = magnitude, origin, direct_cost
        self._built: dict[bool, Screen] = {}
        # The cycles that bytes save on one score. Summed in pairs they are coarser, and leave more rows in doubt.
        self._saving = (0.75 * d - (24 if PAIRED else 12)) / (2 * LANES)

    def choose(self, centres: Array | None, *, scores: int) -> Screen:
        """The cheapest screen for scoring each row against this many centres in all, such as these."""
        rows, reach = self._rows, 0.0 if centres is None else max(centres.max(), -centres.min())
        worthwhile = self._n * (scores * self._saving - 150 - 2.5 * self._d) > _WORTH_ENCODING
        in_bytes = bool(host.BYTE_PRODUCTS) and isinstance(rows, DenseRows) and (worthwhile or True in self._built)
        if in_bytes not in self._built or reach * self._built[in_bytes].scale > _HEADROOM:
            scale = scale_for(max(self._magnitude, reach), rows.values.dtype)
            if isinstance(rows, SparseRows):
                self._built[in_bytes] = SparseScreen.of(rows, self._d, scale)
            else:
                self._built[in_bytes] = (ByteScreen if in_bytes else FloatScreen).of(rows, self._origin, scale)
        return self._built[in_bytes]

    def reconsider(self, screen: Screen, counts: list[tuple[int, int]]) -> Screen:
        """The screen to go on with, in the same units, given counts of distances (screened, computed directly).

        Bytes give way to float32 once their close calls cost more than they save, fetching the row included.
        """
        if isinstance(screen, ByteScreen) and isinstance(self._rows, DenseRows):
            n_screened, n_direct = np.sum(counts, axis=0)
            if n_direct * 2 * self._direct_cost > n_screened * self._saving:
                return FloatScreen.of(self._rows, self._origin, screen.scale)
        return screen
