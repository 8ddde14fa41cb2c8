"""Distances between wide sparse rows, from the columns that they share."""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import absolute, at, minimum


class Compressed(NamedTuple):
    """The lines of a float64 CSR or CSC matrix that has sorted indices and no repeats."""

    values: Array
    indices: Array
    starts: Array

    @classmethod
    def of(cls, matrix: Any) -> Compressed:
        return cls(matrix.data, matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64))


@kernel
def sparse_gaps(
    queries: Compressed,
    query_sizes: Array,
    rows: Compressed,
    columns: Compressed,
    sizes: Array,
    squared: bool,
    out: Array,
) -> None:
    """Add up the squared or absolute differences of each query and row, into zeros. A size is that sum from the origin.

    Two sizes overstate it by twice their overlap. Pairs that lose digits to that cancellation are taken directly.
    """
    for query in range(len(out)):
        line = out[query]
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            x, j = at(queries.values, entry), at(queries.indices, entry)
            for other in range(at(columns.starts, j), at(columns.starts, j + 1)):
                y, place = at(columns.values, other), np.uint64(at(columns.indices, other))
                line[place] += x * y if squared else minimum(absolute(x), absolute(y)) * ((x < 0) == (y < 0))
        for row in range(len(line)):
            both = at(query_sizes, query) + at(sizes, row)
            line[row] = gap = both - 2 * at(line, row)
            if gap < 0.01 * both:
                line[row] = _direct(queries, query, rows, row, squared)


@inline
def _direct(queries: Compressed, query: int, rows: Compressed, row: int, squared: bool) -> float:
    a, a_end, b, b_end = queries.starts[query], queries.starts[query + 1], rows.starts[row], rows.starts[row + 1]
    total = 0.0
    while a < a_end or b < b_end:
        i, j = at(queries.indices, a) if a < a_end else 1 << 62, at(rows.indices, b) if b < b_end else 1 << 62
        gap = (at(queries.values, a) if i <= j else 0) - (at(rows.values, b) if j <= i else 0)
        total, a, b = total + (gap * gap if squared else absolute(gap)), a + (i <= j), b + (j <= i)
    return total
