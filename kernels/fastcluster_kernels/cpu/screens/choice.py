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

    def bytes_may_pay(self, scores: int) -> bool:
        """Whether bytes would be the cheapest for scoring each row against this many centres, close calls aside."""
        worthwhile = True in self._built or self.bytes_pay_once(scores)
        return bool(host.BYTE_PRODUCTS) and isinstance(self._rows, DenseRows) and worthwhile

    def bytes_pay_once(self, scores: int) -> bool:
        """Whether so many scores a row make up for encoding the rows."""
        return self._n * (scores * self._saving - 150 - 1.5 * self._d) > _WORTH_ENCODING

    def bytes_lose(self, counts: list[tuple[int, int]]) -> bool:
        """Whether counts of distances (screened, computed directly) show close calls costing more than bytes save.

        A close call also fetches its row, and scores part of the panel again.
        """
        n_screened, n_direct = np.sum(counts, axis=0)
        return bool(n_direct * (40 + 1.5 * self._direct_cost) > n_screened * self._saving)

    def get(self, centres: Array | None, *, in_bytes: bool) -> Screen:
        """A screen that has room for the rows and these centres."""
        rows, reach = self._rows, 0.0 if centres is None else max(centres.max(), -centres.min())
        if in_bytes not in self._built or reach * self._built[in_bytes].scale > _HEADROOM:
            scale = scale_for(max(self._magnitude, reach), rows.values.dtype)
            if isinstance(rows, SparseRows):
                self._built[in_bytes] = SparseScreen.of(rows, self._d, scale)
            else:
                self._built[in_bytes] = (ByteScreen if in_bytes else FloatScreen).of(rows, self._origin, scale)
        return self._built[in_bytes]

    def reconsider(self, screen: Screen, counts: list[tuple[int, int]]) -> Screen:
        """The screen to go on with after a pass that gave these counts. It has the same units."""
        if isinstance(screen, ByteScreen) and isinstance(self._rows, DenseRows) and self.bytes_lose(counts):
            return FloatScreen.of(self._rows, self._origin, screen.scale)
        return screen
