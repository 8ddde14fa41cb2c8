"""Which screen a job uses: a cost model decides first, then the counts that the job observes."""

import math
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import Array
from ...points import Extremes
from .. import host
from ..rows import DenseRows, Rows, SparseRows
from ..scan import typical_magnitude
from ..simd import LANES
from ..simd.bytewise import PAIRED
from ..tile import DEPTH
from .bytes import ByteScreen
from .floats import FloatScreen
from .rowwise import LEAST_SCALE, MOST_SCALE, RowwiseScreen
from .shorts import ShortScreen
from .sparse import SparseScreen

DenseScreen = FloatScreen | ShortScreen | ByteScreen
Screen = DenseScreen | RowwiseScreen | SparseScreen

_SCREENED_SIZE = 30  # A screen sees the largest coordinate near 2³⁰: far from both ends of float32,
_HEADROOM = 2.0**50  # and with room for centres up to here.
_DWARFS = 2.0**60  # Beside a value so much greater, the squares of differences would vanish.
_WORTH_ENCODING = 500_000  # Cycles.
_WORTH_A_TRIAL = 1_000_000
_LIKELY_PASSES = 10  # Whole ones: a fit may end early, and its bounds skip ever more.
MOST_IN_SHORTS = 1 << 14  # With more features, rounding could carry a 16-bit code or a product out of range.
_GATHER = 0.7  # Cycles to put a float32 value in its lane, with the wait for it.
_BITS = {ByteScreen: 8, ShortScreen: 16}


def scale_for(magnitude: float, dtype: DTypeLike) -> float:
    """The power of two by which a screen multiplies coordinates up to this size. It has to fit the rows' type."""
    return 2.0 ** min(100 if dtype == np.float32 else 400, _SCREENED_SIZE - math.frexp(magnitude)[1])


class Screens:
    """The screens of one data set, each built when first needed."""

    def __init__(self, rows: Rows, n: int, d: int, magnitudes: Extremes, origin: Array, direct_cost: float) -> None:
        self._rows, self._n, self._d = rows, n, d
        self._magnitude, self._origin, self._direct_cost = magnitudes.greatest, origin, direct_cost
        self._built: dict[bool, Screen] = {}
        self._copied: ShortScreen | None = None
        self.clamps = False
        """Whether the greatest values, such as stand in for missing ones, are given up for the ordinary."""
        if isinstance(rows, DenseRows) and not len(rows.factors) and magnitudes.greatest > _DWARFS * magnitudes.least:
            self._ordinary = typical_magnitude(rows, 0.5, magnitudes.greatest)
            self.clamps = magnitudes.greatest > _DWARFS * self._ordinary
        # The cycles of one score. Bytes summed in pairs are coarser, and leave more rows in doubt.
        cycles = {32: 4 + d, 16: 6 + 0.55 * d, 8: (24 if PAIRED else 14) + 0.28 * d}
        self.score_costs = {bits: each / (2 * LANES) for bits, each in cycles.items()}
        self._has_integers = bool(host.BYTE_PRODUCTS) and isinstance(rows, DenseRows) and not self.clamps

    def narrower(self, k: int, passes: int) -> list[int]:
        """The bits of the screens that would beat float32, close calls aside, the fastest first."""
        scores = k * min(passes, _LIKELY_PASSES)
        if self._n * scores * self.score_costs[32] < _WORTH_ENCODING:
            return []
        return [8] * self.bytes_may_pay(scores, k) + [16] * (self._without_bytes(k) == 16)

    def bytes_may_pay(self, scores: int, k: int) -> bool:
        """Whether bytes would be the cheapest for so many scores a row, k at a time, close calls aside."""
        return self._has_integers and (True in self._built or self._bytes_pay_once(scores, k))

    def loses(self, bits: int, counts: list[tuple[int, int]], k: int) -> bool:
        """Whether counts of distances (screened, computed directly) show close calls costing more than a screen saves.

        A close call also fetches its row, and scores part of the panel again.
        """
        n_screened, n_direct = map(sum, zip(*counts, strict=True))
        return bool(n_direct * (40 + 1.5 * self._direct_cost) > n_screened * self._saving(bits, k))

    def bits_to_resume(self, screen: Screen, scores: int, k: int) -> int:
        """For a pass of so many scores a row on the same rows prepared anew, when encoding them must pay at once."""
        bits = _BITS.get(type(screen), 32)
        return self._without_bytes(k) if bits == 8 and not self._bytes_pay_once(scores, k) else bits

    def in_bits(self, centres: Array, bits: int) -> Screen:
        """As `get`, with coordinates of 8, 16 or 32 bits."""
        screen = self.get(centres, in_bytes=bits == 8, k=len(centres) if bits == 32 else None)
        return ShortScreen.of(screen) if bits == 16 and isinstance(screen, FloatScreen) else screen

    def get(self, centres: Array | None, *, in_bytes: bool, k: int | None = None) -> Screen:
        """A screen that has room for the rows and these centres. One that scores k at a time may be row-wise."""
        rows, reach = self._rows, 0.0 if centres is None else max(centres.max(), -centres.min())
        if self.clamps and not in_bytes and isinstance(rows, DenseRows):
            origin = np.where(np.abs(self._origin) < 2.0**20 * self._ordinary, self._origin, 0)
            return FloatScreen.of(rows, origin, scale_for(2.0**_SCREENED_SIZE * self._ordinary, rows.values.dtype))
        scale = scale_for(max(self._magnitude, reach), rows.values.dtype)
        if k and not in_bytes and self._rowwise_saving(k) > 0 and LEAST_SCALE <= scale <= MOST_SCALE:
            return RowwiseScreen.of(cast(DenseRows, rows), scale)
        if (screen := self._built.get(in_bytes)) is None or reach * screen.scale > _HEADROOM:
            if isinstance(rows, SparseRows):
                screen = SparseScreen.of(rows, self._d, scale)
            else:
                screen = (ByteScreen if in_bytes else FloatScreen).of(rows, self._origin, scale)
            self._built[in_bytes] = screen
        return screen

    def for_many_passes(self, screen: Screen) -> Screen:
        """The same screen, faster to gather from if a working copy makes it so."""
        if not isinstance(screen, ShortScreen):
            return screen
        if (copied := self._copied) is None or copied.scale != screen.scale:
            self._built.pop(True, None)  # One working copy at a time.
            self._copied = copied = screen.with_copy()
        return copied

    def reconsider(self, screen: Screen, counts: list[tuple[int, int]], k: int) -> Screen:
        """The screen to go on with after a pass over k centres that gave these counts. It has the same units."""
        bits = _BITS.get(type(screen), 32)
        if bits == 32 or not isinstance(self._rows, DenseRows) or not self.loses(bits, counts, k):
            return screen
        self._copied, floats = None, FloatScreen.of(self._rows, self._origin, screen.scale)
        return ShortScreen.of(floats) if bits == 8 and self._without_bytes(k) == 16 else floats

    def _without_bytes(self, k: int) -> int:
        """The bits of the cheapest screen that needs no copy of the rows."""
        gain = k * (self.score_costs[32] - self.score_costs[16]) - 10 - 0.3 * self._d - max(0, self._rowwise_saving(k))
        return 16 if self._has_integers and self._d <= MOST_IN_SHORTS and self._n * gain > _WORTH_A_TRIAL else 32

    def _rowwise_saving(self, k: int) -> float:
        """The cycles that the row-wise screen saves on a row, against the float32 one."""
        if self._d < 16 or not isinstance(self._rows, DenseRows) or len(self._rows.factors):
            return 0
        size = self._rows.values.itemsize
        gathered = _GATHER * self._d * (4 + size) / 8 + (k + -k % DEPTH) * self.score_costs[32]
        return gathered - 10 - (k + k % 2) * RowwiseScreen.cost(self._d, size)

    def _saving(self, bits: int, k: int) -> float:
        """The cycles that a screen saves on one score, against the next finer that would be used."""
        finer = self._without_bytes(k) if bits == 8 else 32
        return self.score_costs[finer] - self.score_costs[bits] - (finer == 32) * max(0, self._rowwise_saving(k)) / k

    def _bytes_pay_once(self, scores: int, k: int) -> bool:
        return self._n * (scores * self._saving(8, k) - 150 - 1.5 * self._d) > _WORTH_ENCODING
