"""All distances between two sets of rows, and the least per row, by direct differences."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array, Labels
from ..metrics import Metric
from . import pool
from .compiler import kernel
from .formulas import Formula, Squares, formula_for
from .host import VECTOR_BYTES
from .points import Points
from .pool import claimed, items_of
from .rows import Centres, DenseRows, SparseRows, as_exact, read_only, transpose
from .simd import (
    LANES,
    allocate,
    bits,
    convert,
    load,
    lowest_bit,
    maximum,
    minimum,
    on_stack,
    prefetch,
    splat,
    store,
    store_first,
    store_transposed,
    where,
    zeros,
)
from .tile import DEPTH, fold_rowwise

TILE_BYTES = 2 * VECTOR_BYTES  # Half the widest tile: a difference needs registers of its own.
_DOUBLES = TILE_BYTES // 8
_PANEL_BYTES, _TURNED_PANEL_BYTES = 1 << 21, 1 << 13
_LINE = 16
_BAND = 32
_WORTH_MIRRORING = 0.5  # Cycles to measure a byte of the result.

# In float32, 1e-5 is 167 roundings. Summing 3,072 terms takes 115 of them. Rounding unit rows takes
# 4 / ‖u − v‖, which fits in the rest down to this cosine distance; nearer pairs are redone in float64.
_FLOAT32_FEATURES = 3072
_FLOAT32_COSINE = 0.003
_FLOAT32_ROWWISE = 150 * LANES  # That tile sums in one run.


class _Tiling(NamedTuple):
    """A task measures `height` rows against `width`. By halves, it leaves the tiles below the diagonal to `_mirror`."""

    height: int
    width: int
    by_halves: bool
    turned: bool  # The operands come swapped, so `out` has a line per row of Y.


def pairwise(X: Points, Y: Points, metric: Metric, *, wide: bool = False) -> Array:
    """The matrix of distances, in the rows' type or, if `wide`, in float64. Y is dense."""
    out = np.empty((len(X), len(Y)), np.float64 if wide else np.result_type(X.dtype, Y.dtype))
    formula = formula_for(metric, X.n_features)
    if isinstance(X.rows, SparseRows):
        centres = Y.dense(np.arange(len(Y)))
        lines = np.zeros((pool.blocks(len(Y), _LINE), X.n_features, _LINE))
        for line, first in zip(lines, range(0, len(Y), _LINE), strict=True):
            line[:, : len(Y) - first] = centres[first : first + _LINE].T
        cost = out.size * (3 + X.entries_per_row)
        pool.run(_fill_sparse, pool.blocks(len(X), 256), cost, X.rows, as_exact(X.rows, centres), lines, formula, out)
    elif (layout := _cheapest_layout(Y, metric, out.itemsize)) == "rowwise":
        single = not wide and float32_will_do(X, Y, metric) and X.n_features <= _FLOAT32_ROWWISE
        work, row_cost = np.empty(0, np.float32 if single else np.float64), len(Y) * pair_cost(metric, X.n_features)
        size, cost = 4 * pool.blocks(int(1e5 / row_cost) + 1, 4), len(X) * row_cost
        pool.run(_fill_rowwise, pool.blocks(len(X), size), cost, X.rows.values, Y.rows.values, formula, work, size, out)
    else:
        _fill_in_tiles(X, Y, metric, out, turned=layout == "turned" and len(X) > len(Y))
    if X.spherical:
        out[X.rows.factors == 0], out[:, Y.rows.factors == 0] = 1, 1
        if X is Y:
            np.fill_diagonal(out, 0)
    return out


def _fill_in_tiles(X: Points, Y: Points, metric: Metric, out: Array, *, turned: bool) -> None:
    """The rows of Y go across the lanes or, if `turned`, those of X."""
    work = np.empty(0, np.float32 if out.dtype == np.float32 and float32_will_do(X, Y, metric) else np.float64)
    floor = _FLOAT32_COSINE if X.spherical and work.dtype == np.float32 else 0.0
    (X, Y), panel_bytes = ((Y, X), _TURNED_PANEL_BYTES) if turned else ((X, Y), _PANEL_BYTES)
    lanes, each = TILE_BYTES // work.itemsize, pair_cost(metric, X.n_features)
    width = lanes * max(1, min(pool.blocks(len(Y), lanes), panel_bytes // (TILE_BYTES * (X.n_features + 2))))
    n_panels, cost = pool.blocks(len(Y), width), out.size * each
    n_stripes = max(int(cost / n_panels / 2e7), pool.blocks(4 * pool.threads_for(cost), n_panels))
    height = DEPTH * pool.blocks(len(X), DEPTH * n_stripes)
    by_halves = X is Y and each * _DOUBLES / lanes > _WORTH_MIRRORING * out.itemsize
    job = operand(X, metric), operand(Y, metric), formula_for(metric, X.n_features), work, floor
    pool.run(_fill, pool.blocks(len(X), height) * n_panels, cost, *job, _Tiling(height, width, by_halves, turned), out)
    if by_halves:
        pool.run(_mirror, pool.blocks(len(X), _BAND), 2 * out.size, out)


def least_distances(X: Points, centres: Points, metric: Metric) -> tuple[Labels, Array]:
    """The nearest centre to each dense row, and the distance to it. Where float32 will do, it is a screen."""
    rows, exact, formula = operand(X, metric), operand(centres, metric).values, formula_for(metric, X.n_features)
    k = len(centres)
    exact = exact[np.arange(pool.blocks(k, DEPTH) * DEPTH) % k]  # Whole tiles.

    def search(rows: DenseRows, dtype: DTypeLike) -> tuple[Labels, Array, Array]:
        n, lanes = len(rows.values), TILE_BYTES // np.dtype(dtype).itemsize
        labels, least, others = np.empty(n, np.int32), np.empty((2, n), dtype), exact.astype(dtype)
        row_cost = k * pair_cost(metric, X.n_features) * _DOUBLES / lanes + 2 * X.n_features
        size = lanes * max(1, min(64, int(1e6 / row_cost)))
        pool.run(_least, pool.blocks(n, size), n * row_cost, rows, others, k, formula, size, labels, least)
        return labels, least[0], least[1]

    if not (DEPTH < k < 2**24 and float32_will_do(X, centres, metric)):  # Labels are kept in the same type.
        return search(rows, np.float64)[:2]
    labels, distances, runners_up = search(rows, np.float32)
    if metric.name != "hamming":  # Counts are exact.
        close = np.flatnonzero(runners_up * np.float32(1 - 2e-5) <= distances)
        if len(close):
            labels[close], distances[close], _ = search(rows.take(close), np.float64)
    return labels, distances


def pair_cost(metric: Metric, d: int) -> float:
    """The rough cycles of one distance."""
    return {"minkowski": 50 + 10 * d, "haversine": 30}.get(metric.name, 2 + d / _DOUBLES)


def _cheapest_layout(Y: Points, metric: Metric, itemsize: int) -> str:
    """A few columns would leave most lanes empty. Features can fill them instead, or the rows of X.

    Features in lanes round differently, so the number of rows, which batching changes, has no say here.
    """
    m, d, lanes = len(Y), Y.n_features, TILE_BYTES // itemsize
    each = pair_cost(metric, d) * _DOUBLES / lanes if metric.name in ("minkowski", "haversine") else 0.7 + d / lanes
    cycles = {"columns": 15 + d / 10 + (m + -m % lanes) * each, "turned": 1.5 * d + (m + -m % DEPTH) * each + m / 2}
    if metric.name not in ("cosine", "minkowski", "haversine"):
        cycles["rowwise"] = (m + m % 2) * (3.5 + 1.15 * d / lanes)
    return min(cycles, key=cycles.__getitem__)


def operand(points: Points, metric: Metric) -> DenseRows:
    """The rows as the metric's formula takes them."""
    assert isinstance(points.rows, DenseRows)
    if metric.name != "haversine":
        return points.rows
    angles = points.rows.values.astype(np.float64)
    return points.rows._replace(values=read_only(np.column_stack([angles, np.cos(angles[:, 0])])))


def float32_will_do(X: Points, Y: Points, metric: Metric) -> bool:
    if not X.dtype == Y.dtype == np.float32 or X.n_features > _FLOAT32_FEATURES:
        return False
    if metric.name == "cosine":  # Unless a sample shows that many pairs would be redone.
        u, v = (P.dense(np.arange(0, len(P), len(P) // 16 + 1)) for P in (X, Y))
        return bool(
            np.sum(np.einsum("ij,kj->ik", u, v) > 1 - _FLOAT32_COSINE) <= len(u) * (X is Y) + len(u) * len(v) / 32
        )
    if metric.is_euclidean:  # No square of a difference may overflow or lose digits to underflow.
        return all(P.extremes.least >= 2.0**-39 and P.extremes.greatest <= 2.0**56 for P in (X, Y))
    return metric.name in ("manhattan", "chebyshev", "hamming")


@kernel
def _fill(
    tickets: Array, X: DenseRows, Y: DenseRows, formula: Formula, work: Array, floor: float, tiling: _Tiling, out: Array
) -> None:
    """Each task fills a block of `out`, in the type of `work`, with the rows of Y across the lanes."""
    (n, d), m, (height, width, by_halves, turned) = X.values.shape, len(Y.values), tiling
    zero, (down, across) = zeros(work.dtype, TILE_BYTES), (1, n) if turned else (m, 1)
    lanes, n_stripes = TILE_BYTES // work.itemsize, (n + height - 1) // height
    panel, rows = allocate(work.dtype, (width // lanes, d, lanes)), allocate(work.dtype, (DEPTH, d))
    found, exact = (
        allocate(work.dtype, (DEPTH, lanes)),
        Centres(allocate(np.float64, (1, d)), allocate(np.float64, (0, 2))),
    )
    held = -1
    for task in claimed(tickets):
        top, left = task % n_stripes * height, task // n_stripes * width
        n_tiles = (minimum(width, m - left) + lanes - 1) // lanes
        for tile in range(n_tiles if left != held else 0):
            transpose(Y, left + tile * lanes, panel[tile])
        held = left
        for i in range(top, minimum(top + height, minimum(left + width, n) if by_halves else n), DEPTH):
            count = minimum(DEPTH, n - i)
            for q in range(DEPTH):
                X.copy_to(minimum(i + q, n - 1), rows, q)
            for tile in range(maximum(i - left, 0) // lanes if by_halves else 0, n_tiles):
                formula.distances(panel[tile], rows, 0, found, zero)
                j = left + tile * lanes
                for lane in range(minimum(lanes, m - j) if turned else 0):
                    for q in range(count):
                        store(out, (j + lane) * n + i + q, convert(load(found, (q, lane), 1), out.dtype))
                for q in range(0 if turned else count):
                    store_first(out, (i + q, j), convert(load(found, (q, 0), zero), out.dtype), m - j)
                    prefetch(out, (i + q, j + 2 * lanes))
                for q in range(count if floor else 0):
                    near = bits(load(found, (q, 0), zero) < floor) & ~(-1 << minimum(m - j, lanes))
                    while near:
                        Y.copy_to(j + lowest_bit(near), exact.values, 0)
                        again = splat(X.squared_distance(i + q, exact, 0) / 2, 1)
                        store(out, (i + q) * down + (j + lowest_bit(near)) * across, convert(again, out.dtype))
                        near &= near - 1


@kernel
def _mirror(tickets: Array, out: Array) -> None:
    """Each task fills a band of the lower triangle's rows."""
    n, square = len(out), on_stack(out.dtype, 4, 4)
    for band in claimed(tickets):
        top, bottom = band * _BAND, minimum((band + 1) * _BAND, n)
        done = top if bottom - top == _BAND else 0
        for j in range(0, done, 4):
            for i in range(top, bottom, 4):
                for r in range(4):
                    store(square, 4 * r, load(out, (j + r, i), 4))
                    prefetch(out, (j + r + 8, i))
                store_transposed(out, (i, j), square, 4)
        for j in range(done, bottom):
            for i in range(maximum(j + 1, top), bottom):
                store(out, (i, j), load(out, (j, i), 1))


@kernel
def _fill_rowwise(tickets: Array, X: Array, Y: Array, formula: Any, work: Array, size: int, out: Array) -> None:
    (n, m), d, zero, found = out.shape, X.shape[1], zeros(work.dtype, VECTOR_BYTES), on_stack(out.dtype, 2, 4)
    for block in claimed(tickets):
        for i in items_of(block, size, n, 4):
            starts = i * d, minimum(i + 1, n - 1) * d, minimum(i + 2, n - 1) * d, minimum(i + 3, n - 1) * d
            for c in range(0, m, 2):
                other, ahead = minimum(c + 1, m - 1), (i + 4 + (c >> 1 & 3)) * d
                sums = fold_rowwise(formula, zero, X, starts, Y, c * d, other * d, d, ahead)
                store(found, 0, convert(formula.reduced(sums[0]), out.dtype))
                store(found, 4, convert(formula.reduced(sums[1]), out.dtype))
                for r in range(minimum(4, n - i)):
                    store(out, (i + r, c), load(found, r, 1))
                    store(out, (i + r, other), load(found, 4 + r, 1))


@kernel
def _least(
    tickets: Array, X: DenseRows, centres: Array, k: int, formula: Formula, size: int, labels: Array, least: Array
) -> None:
    """`least` has a line for each row's least distance, and one for the next."""
    d, n, zero, lanes = centres.shape[1], len(labels), zeros(centres.dtype, TILE_BYTES), TILE_BYTES // centres.itemsize
    columns, found = allocate(centres.dtype, (d, lanes)), allocate(centres.dtype, (DEPTH, lanes))
    for block in claimed(tickets):
        for i in items_of(block, size, n, lanes):
            transpose(X, i, columns)
            best, runner_up, label = zero + np.inf, zero + np.inf, zero
            for c in range(0, k, DEPTH):
                formula.distances(columns, centres, c, found, zero)
                for q in range(minimum(DEPTH, k - c)):
                    distances = load(found, q * len(zero), zero)
                    runner_up = minimum(runner_up, maximum(distances, best))
                    best, label = minimum(distances, best), where(distances < best, c + q, label)
            store_first(least, (0, i), best, n - i)
            store_first(least, (1, i), runner_up, n - i)
            store_first(labels, i, convert(label, np.int32), n - i)


@kernel
def _fill_sparse(tickets: Array, X: SparseRows, centres: Centres, lines: Array, formula: Squares, out: Array) -> None:
    """By dot products in float64. Where cancellation could cost the 12th digit, the pair is redone."""
    (n, m), found = out.shape, on_stack(np.float64, 1, _LINE)
    for block in claimed(tickets):
        for j in range(0, m, _LINE):
            for lane in range(_LINE):
                c = minimum(j + lane, m - 1)
                found[0, lane] = centres.squares[c, 0] + centres.squares[c, 1]
            centre_squares = load(found, 0, _LINE)
            for i in items_of(block, 256, n):
                squares = centre_squares + X.squared_length(i)
                store(found, 0, X.times(i, -2.0, lines[j // _LINE], 0, squares))
                floor = (3 * (X.starts[i + 1] - X.starts[i]) + 4) * 2.0**-53 / 1e-12
                near = bits(load(found, 0, _LINE) <= squares * floor) & ~(-1 << minimum(m - j, _LINE))
                while near:
                    found[0, lowest_bit(near)] = X.squared_distance(i, centres, j + lowest_bit(near))
                    near &= near - 1
                store_first(out, (i, j), convert(formula.finish(load(found, 0, _LINE)), out.dtype), m - j)
