"""Where the distances from a chunk of points to a vector of candidates come from.

`admit(candidates, room)` takes a full vector of candidates into `lines()` lines of float32 room. `fetch(points, rows)`
readies up to CHUNK points for any number of such vectors. `distances_of` then writes a line of `found` per point.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..formulas import Formula, Squares
from ..queues import Batch
from ..rows import DenseRows, factor_of
from ..screens import ByteScreen, FloatScreen
from ..screens.panel import DOWN, TILE_LINES, Panel, tile_in
from ..simd import (
    LANES,
    Vector,
    at,
    convert,
    fma,
    load,
    load_first,
    lookup,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    recast,
    splat,
    sqrt,
    store,
    total,
)
from ..tile import DEPTH, WIDTH

STORED_LANES = 8
_AHEAD = 16  # Rows of a stored matrix are too far apart for the processor to see the next coming.


class Stored(NamedTuple):
    """`matrix[point, candidate]`. A symmetric one is read along the candidates' rows, and has under 2³² entries."""

    matrix: Array
    is_symmetric: bool

    @inline
    def zero(self) -> Vector:
        return splat(0.0, STORED_LANES)

    @inline
    def lines(self) -> int:
        return 0

    @inline
    def admit(self, candidates: Array, room: Array) -> None:
        pass

    @inline
    def fetch(self, points: Array, rows: Array) -> None:
        pass

    @inline
    def distances_of(self, candidates: Array, room: Array, points: Array, rows: Array, found: Array) -> None:
        n = len(self.matrix)
        step, offsets = (
            1 if self.is_symmetric else n,
            load(candidates, 0, STORED_LANES) * (n if self.is_symmetric else 1),
        )
        for i in range(len(points)):
            if not self.is_symmetric:
                prefetch(self.matrix, (at(points, i) + _AHEAD, at(candidates, 0)))
                prefetch(self.matrix, (at(points, i) + _AHEAD, at(candidates, STORED_LANES - 1)))
            store(found, (i, 0), convert(lookup(self.matrix, at(points, i) * step, offsets), np.float64))


class Computed(NamedTuple):
    """By a metric's formula, in float64."""

    rows: DenseRows
    formula: Formula

    @inline
    def zero(self) -> Vector:
        return splat(0.0, LANES)

    @inline
    def lines(self) -> int:
        return int(self.rows.values.shape[1])

    @inline
    def admit(self, candidates: Array, room: Array) -> None:
        columns = recast(room, np.float64)
        for lane in range(LANES):
            factor = factor_of(self.rows.factors, at(candidates, lane))
            for j in range(self.rows.values.shape[1]):
                columns[j * LANES + lane] = at(self.rows.values, (at(candidates, lane), j)) * factor

    @inline
    def fetch(self, points: Array, rows: Array) -> None:
        for i in range(len(points) + -len(points) % DEPTH):
            self.rows.copy_to(at(points, minimum(i, len(points) - 1)), rows, i)

    @inline
    def distances_of(self, candidates: Array, room: Array, points: Array, rows: Array, found: Array) -> None:
        for i in range(0, len(points), DEPTH):
            self.formula.distances(recast(room, np.float64), rows, i, found[i:], self.zero())


class Direct(NamedTuple):
    """Euclidean or cosine, in float64, for one candidate: its features go across the lanes.

    If there is a word of `near` per point, one that lacks the bit `lane` is too far to matter, and is skipped.
    """

    rows: DenseRows
    formula: Squares
    near: Array
    lane: int

    @inline
    def zero(self) -> Vector:
        return splat(0.0, 1)

    @inline
    def lines(self) -> int:
        return 2 * int(self.rows.values.shape[1]) // WIDTH + 1

    @inline
    def admit(self, candidates: Array, room: Array) -> None:
        row, factor = recast(room, np.float64), factor_of(self.rows.factors, at(candidates, 0))
        for j in range(self.rows.values.shape[1]):
            row[j] = at(self.rows.values, (at(candidates, 0), j)) * factor

    @inline
    def fetch(self, points: Array, rows: Array) -> None:
        pass

    @inline
    def distances_of(self, candidates: Array, room: Array, points: Array, rows: Array, found: Array) -> None:
        (values, factors), row, wanted = self.rows, recast(room, np.float64), 0
        for i in range(len(points)):
            found[i, 0] = np.inf
            wanted |= (at(self.near, at(points, i)) >> self.lane & 1 if len(self.near) else 1) << i
        while wanted:
            i, wanted, d, squares = lowest_bit(wanted), wanted & wanted - 1, values.shape[1], splat(0.0, 16)
            for j in range(0, d, 16):
                x = convert(load_first(values, (at(points, i), j), 16, d - j), np.float64)
                x = x * at(factors, at(points, i)) if len(factors) else x
                gaps = x - load_first(row, j, 16, d - j)
                squares = fma(gaps, gaps, squares)
            found[i, 0] = self.formula.finish(total(squares))


class Screened(NamedTuple):
    """Lower bounds on what `Direct` gives. Chunks must be the runs of rows that start at multiples of CHUNK."""

    screen: FloatScreen | ByteScreen
    panel: Panel
    formula: Squares

    @inline
    def zero(self) -> Vector:
        return splat(0.0, WIDTH)

    @inline
    def lines(self) -> int:
        return TILE_LINES + self.screen.height()

    @inline
    def admit(self, candidates: Array, room: Array) -> None:
        self.screen.gather(Batch(candidates, 0, WIDTH, 0), tile_in(room))

    @inline
    def fetch(self, points: Array, rows: Array) -> None:
        pass

    @inline
    def distances_of(self, candidates: Array, room: Array, points: Array, rows: Array, found: Array) -> None:
        tile, first, root = tile_in(room), at(points, 0), self.formula.root
        self.screen.score(Batch(candidates, 0, WIDTH, 0), tile, self.panel, first, first + len(points))
        unit = DOWN / self.screen.scale * (1 if root else self.formula.multiple / self.screen.scale)
        for i in range(len(points)):
            squares = maximum(load(tile.scores, (i, 0), WIDTH), 0)
            store(found, (i, 0), convert(sqrt(squares) if root else squares, np.float64) * unit)


Source = Stored | Computed | Direct | Screened
