"""The float32 screen for sparse rows: each stored value multiplies a row of the transposed centres."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..queues import Batch
from ..rows import SparseRows
from ..simd import LANES, Vector, at, load, lookup, on_stack, sqrt, store, store_transposed
from ..tile import WIDTH
from .panel import LENGTH, N_TERMS, SQUARE, TINY, Panel, Tile, rounding_bound, rounding_gap

_LINE = 16  # The centres in one cache line of a panel.
_PLACES = np.arange(_LINE, dtype=np.int32) * N_TERMS


class SparseScreen(NamedTuple):
    """Sees a row x as `x * scale`. A panel's codes have a row per feature for each line of centres."""

    rows: SparseRows
    n_features: int
    scale: float
    gamma: float

    @classmethod
    def of(cls, rows: SparseRows, n_features: int, scale: float) -> SparseScreen:
        return cls(rows, n_features, scale, rounding_bound(np.diff(rows.starts).max()))

    @property
    def stride(self) -> int:
        return _LINE

    @property
    def costs(self) -> tuple[float, float]:
        entries = len(self.rows.values) / (len(self.rows.starts) - 1)
        return 20 + 4 * entries, (20 + 8 * entries) / _LINE

    def panel(self, k: int) -> Panel:
        return Panel.blank(k, _LINE, self.n_features, np.float32)

    @inline
    def encode(self, centres: Array, c: int, panel: Panel, slot: int) -> None:
        square = 0.0
        for j in range(self.n_features):
            x = at(centres, (c, j)) * self.scale
            panel.codes[slot // _LINE, j, slot % _LINE] = -2 * x
            square += x * x
        panel.terms[slot, SQUARE] = square * (1 - self.gamma) - TINY

    @inline
    def height(self) -> int:
        return 0

    @inline
    def expect(self, i: int) -> None:
        self.rows.expect(i)

    @inline
    def gather(self, batch: Batch, tile: Tile) -> None:
        for lane in range(WIDTH):
            square = self.rows.squared_length(batch.row(lane)) * self.scale * self.scale
            tile.terms[SQUARE, lane], tile.terms[LENGTH, lane] = square * (1 - self.gamma), sqrt(square)

    @inline
    def score(self, batch: Batch, tile: Tile, panel: Panel, first: int, last: int) -> None:
        products, square = on_stack(np.float32, LANES, _LINE), on_stack(np.float32, LANES, LANES)
        for c in range(first, last, _LINE):
            line, centre_squares = (panel.codes[c // _LINE], lookup(panel.terms, (c, SQUARE), load(_PLACES, 0, _LINE)))
            for lane in range(0, WIDTH, LANES):
                for r in range(LANES):
                    squares = centre_squares + at(tile.terms, (SQUARE, lane + r))
                    store(products, (r, 0), self.rows.times(batch.row(lane + r), self.scale, line, 0, squares))
                for part in range(0, _LINE, LANES):
                    for r in range(LANES):
                        store(square, (r, 0), load(products, (r, part), LANES))
                    store_transposed(tile.scores, (c - first + part, lane), square, LANES)

    @inline
    def gap(self, tile: Tile, panel: Panel, slots: Vector, scores: Vector) -> Vector:
        return rounding_gap(self.gamma, tile, scores)
