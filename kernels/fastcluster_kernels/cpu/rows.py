"""Dense and sparse rows, and their arithmetic in float64: the judge of every close call.

Under the cosine metric each row carries a factor, one over its length, and the squared distance
between the scaled rows is twice their cosine distance. Otherwise `factors` is empty.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from . import pool
from .compiler import inline, kernel
from .pool import claimed
from .simd import (
    Vector,
    absolute,
    at,
    convert,
    fma,
    load,
    load_first,
    minimum,
    on_stack,
    prefetch,
    splat,
    store,
    store_first,
    store_transposed,
    total,
    total_in_pairs,
    zeros,
)


class Centres(NamedTuple):
    """float64 centres. For sparse rows, `squares` holds each squared norm as (value, rounding error)."""

    values: Array
    squares: Array


@inline
def add_exactly(value: Vector, error: Vector, term: Vector) -> tuple[Vector, Vector]:
    """Add to a sum kept as value + error, which has twice the digits of float64 (Knuth's two-sum)."""
    new = value + term
    taken = new - value
    return new, error + ((value - (new - taken)) + (term - taken))


@inline
def factor_of(factors: Array, i: int) -> float:
    return at(factors, i) if len(factors) else 1.0


@inline
def prefetch_row(array: Array, offset: int, length: int) -> None:
    """Start fetching the beginning of a row. The processor follows a longer one by itself."""
    line = len(zeros(array.dtype, 64))  # A constant, which `itemsize` is not.
    prefetch(array, offset)
    prefetch(array, offset + minimum(length - 1, line))
    if length > 2 * line:
        for j in range(2, 6):
            prefetch(array, offset + minimum(length - 1, j * line))
    elif length > line:
        prefetch(array, offset + length - 1)


@inline
def _settled(squared: float, factors: Array, i: int) -> float:
    """Under cosine, zero rows, right angles and parallel rows are exact ties, which rounding must not break."""
    if not len(factors):
        return squared
    if at(factors, i) == 0 or absolute(squared - 2) < 4e-15:
        return 2.0
    return squared if squared > 5e-31 else 0.0


@inline
def _long_squared_gap(X: Array, x_start: int, Y: Array, y_start: int, d: int) -> float:
    """Whole vectors have a loop of their own: it runs twice as fast with loads that it can convert in one step."""
    squares, whole = splat(0.0, 16), d & ~15
    for j in range(0, whole, 16):
        gaps = convert(load(X, x_start + j, 16), np.float64) - convert(load(Y, y_start + j, 16), np.float64)
        squares = fma(gaps, gaps, squares)
    x, y = load_first(X, x_start + whole, 16, d - whole), load_first(Y, y_start + whole, 16, d - whole)
    gaps = convert(x, np.float64) - convert(y, np.float64)
    return float(total(fma(gaps, gaps, squares)))


@inline
def _squared_gap(X: Array, i: int, x_factor: float, Y: Array, c: int, y_factor: float) -> float:
    """Up to 128 features this rounds as NumPy's ((x - y) ** 2).sum() does, so even near ties agree."""
    d, squared = X.shape[1], 0.0
    if d > 128 and (x_factor == 1) & (y_factor == 1):
        return _long_squared_gap(X, i * d, Y, c * d, d)
    if d >= 8:
        squares = splat(0.0, 8)
        for j in range(0, d - 7, 8):
            x, y = convert(load(X, i * d + j, 8), np.float64), convert(load(Y, c * d + j, 8), np.float64)
            gaps = x * x_factor - y * y_factor
            squares += gaps * gaps
        squared = total_in_pairs(squares)
    for j in range(d & ~7, d):
        gap = at(X, i * d + j) * x_factor - at(Y, c * d + j) * y_factor
        squared += gap * gap
    return squared


class DenseRows(NamedTuple):
    values: Array
    factors: Array

    @inline
    def expect(self, i: int) -> None:
        prefetch_row(self.values, i * self.values.shape[1], self.values.shape[1])

    @inline
    def squared_distance(self, i: int, centres: Centres, c: int) -> float:
        squared = _squared_gap(self.values, i, factor_of(self.factors, i), centres.values, c, 1.0)
        return _settled(squared, self.factors, i)

    @inline
    def squared_distance_to_row(self, i: int, others: DenseRows, c: int) -> float:
        factor = factor_of(others.factors, c)
        squared = _squared_gap(self.values, i, factor_of(self.factors, i), others.values, c, factor)
        return _settled(squared, self.factors, i) if factor else 2.0

    @inline
    def add_to(self, i: int, weight: float, sums: Array, c: int) -> None:
        """Add `weight` × row i to the exact sum in `sums[c]`."""
        values, factor = self.values, weight * factor_of(self.factors, i)
        d = values.shape[1]
        for j in range(0, d, 4):
            terms = convert(load_first(values, (i, j), 4, d - j), np.float64) * factor
            value, error = add_exactly(load(sums, (c, 0, j), 4), load(sums, (c, 1, j), 4), terms)
            store(sums, (c, 0, j), value)
            store(sums, (c, 1, j), error)

    @inline
    def add_offset(self, i: int, origin: Array, sums: Array) -> None:
        """Add row i less the origin to plain sums, which have a vector's room to spare."""
        d, factor = len(origin), factor_of(self.factors, i)
        for j in range(0, d, 4):
            x = convert(load_first(self.values, (i, j), 4, d - j), np.float64) * factor
            store(sums, j, load(sums, j, 4) + (x - load_first(origin, j, 4, d - j)))

    @inline
    def copy_to(self, i: int, out: Array, c: int) -> None:
        factor = factor_of(self.factors, i)
        for j in range(out.shape[1]):
            out[c, j] = at(self.values, (i, j)) * factor

    @inline
    def squared_length(self, i: int) -> float:
        d, factor, squares = self.values.shape[1], factor_of(self.factors, i), splat(0.0, 8)
        for j in range(0, d, 8):
            x = convert(load_first(self.values, (i, j), 8, d - j), np.float64) * factor
            squares += x * x
        return float(total(squares))

    @inline
    def square_up(self, centres: Centres, c: int) -> None:
        """Fill in what `squared_distance` needs to know of a centre besides its values."""

    def take(self, indices: Array) -> DenseRows:
        return DenseRows(read_only(self.values.take(indices, axis=0)), _take(self.factors, indices))


class SparseRows(NamedTuple):
    """CSR with no repeated column in a row."""

    values: Array
    columns: Array
    starts: Array
    factors: Array

    @inline
    def expect(self, i: int) -> None:
        prefetch(self.values, at(self.starts, i))
        prefetch(self.columns, at(self.starts, i))

    @inline
    def squared_distance(self, i: int, centres: Centres, c: int) -> float:
        # The centre's norm outside the row's columns is a difference, so it is taken in double length.
        factor, inside = factor_of(self.factors, i), 0.0
        outside, error = at(centres.squares, (c, 0)), at(centres.squares, (c, 1))
        for entry in range(at(self.starts, i), at(self.starts, i + 1)):
            coordinate = at(centres.values, (c, at(self.columns, entry)))
            gap = at(self.values, entry) * factor - coordinate
            inside += gap * gap
            outside, error = add_exactly(outside, error, -coordinate * coordinate)
        outside += error
        noise = 1e-29 * at(centres.squares, (c, 0))
        return _settled(inside + outside if outside > noise else inside, self.factors, i)

    @inline
    def add_to(self, i: int, weight: float, sums: Array, c: int) -> None:
        factor = weight * factor_of(self.factors, i)
        for entry in range(at(self.starts, i), at(self.starts, i + 1)):
            j, term = at(self.columns, entry), at(self.values, entry) * factor
            sums[c, 0, j], sums[c, 1, j] = add_exactly(sums[c, 0, j], sums[c, 1, j], term)

    @inline
    def add_offset(self, i: int, origin: Array, sums: Array) -> None:
        for entry in range(at(self.starts, i), at(self.starts, i + 1)):  # Sparse rows have their origin at zero.
            sums[at(self.columns, entry)] += at(self.values, entry) * factor_of(self.factors, i)

    @inline
    def copy_to(self, i: int, out: Array, c: int) -> None:
        factor = factor_of(self.factors, i)
        for j in range(out.shape[1]):
            out[c, j] = 0
        for entry in range(at(self.starts, i), at(self.starts, i + 1)):
            out[c, at(self.columns, entry)] = at(self.values, entry) * factor

    @inline
    def times(self, i: int, scale: float, matrix: Array, first: int, zero: Vector) -> Vector:
        """`scale` × row i × the columns of `matrix` from `first` on, as many as `zero` has lanes."""
        product, factor = zero, scale * factor_of(self.factors, i)
        for entry in range(at(self.starts, i), at(self.starts, i + 1)):
            coordinates = load(matrix, (at(self.columns, entry), first), zero)
            product = fma(coordinates, at(self.values, entry) * factor, product)
        return product

    @inline
    def squared_length(self, i: int) -> float:
        squared, factor = 0.0, factor_of(self.factors, i)
        for entry in range(at(self.starts, i), at(self.starts, i + 1)):
            value = at(self.values, entry) * factor
            squared += value * value
        return squared

    @inline
    def square_up(self, centres: Centres, c: int) -> None:
        d, lanes = centres.values.shape[1], on_stack(np.float64, 1, 16)
        sums = errors = splat(0.0, 16)
        for j in range(0, d, 16):
            coordinates = load_first(centres.values, (c, j), 16, d - j)
            sums, errors = add_exactly(sums, errors, coordinates * coordinates)
        store(lanes, 0, sums)
        value, error = 0.0, total(errors)
        for lane in range(16):
            value, error = add_exactly(value, error, lanes[0, lane])
        centres.squares[c, 0], centres.squares[c, 1] = value, error

    def take(self, indices: Array) -> SparseRows:
        starts = np.concatenate(([0], np.cumsum(self.starts[indices + 1] - self.starts[indices])))
        values, columns = np.empty(starts[-1], self.values.dtype), np.empty(starts[-1], self.columns.dtype)
        _copy_entries(self, self.starts[indices], starts, values, columns)
        return SparseRows(read_only(values), read_only(columns), read_only(starts), _take(self.factors, indices))


Rows = DenseRows | SparseRows


@inline
def transpose(rows: DenseRows, first: int, columns: Array) -> None:
    """Put the rows from `first` on in the lanes of `columns`. Past the last row, that row repeats."""
    (d, lanes), square = columns.shape, on_stack(columns.dtype, 4, 4)
    for lane in range(0, lanes, 4):
        for j in range(0, d - 3, 4):
            for r in range(4):
                i = minimum(first + lane + r, len(rows.values) - 1)
                x = convert(load(rows.values, i * d + j, 4), np.float64) * factor_of(rows.factors, i)
                store(square, 4 * r, convert(x, columns.dtype))
            store_transposed(columns, (j, lane), square, 4)
    for j in range(d & ~3, d):
        for lane in range(lanes):
            i = minimum(first + lane, len(rows.values) - 1)
            columns[j, lane] = at(rows.values, i * d + j) * factor_of(rows.factors, i)


def read_only(array: Array) -> Array:
    """A read-only view. Kernels see every input this way, so that one compiled variant serves all."""
    view = array.view()
    view.flags.writeable = False
    return view


def _take(factors: Array, indices: Array) -> Array:
    return factors[indices] if len(factors) else factors


def as_exact(rows: Rows, values: Array) -> Centres:
    """Centres that these rows can be measured against."""
    centres = Centres(values, np.empty((len(values), 2)))
    if isinstance(rows, SparseRows):
        pool.run(_square_up, len(values), values.size, rows, centres)
    return centres


@kernel
def _square_up(tickets: Array, rows: Rows, centres: Centres) -> None:
    for c in claimed(tickets):
        rows.square_up(centres, c)


@kernel
def _copy_entries(rows: SparseRows, sources: Array, starts: Array, values: Array, columns: Array) -> None:
    for i in range(len(sources)):
        source, target = at(sources, i), at(starts, i)
        for entry in range(0, at(starts, i + 1) - target, 8):  # What runs over, the next row writes again.
            room = minimum(len(values) - target, len(rows.values) - source) - entry
            store_first(values, target + entry, load_first(rows.values, source + entry, 8, room), room)
            store_first(columns, target + entry, load_first(rows.columns, source + entry, 8, room), room)
