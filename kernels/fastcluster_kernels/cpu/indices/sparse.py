"""Mean Euclidean or Manhattan distances among sparse rows.

Before any root is taken, the distance is the sum of two norms less a term for each column that the rows share.
An inverted index finds those.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...clusters import Clusters, MeanDistances
from ...metrics import Metric
from .. import pool
from ..compiler import inline, kernel
from ..points import Points
from ..pool import claimed
from ..rows import SparseRows
from ..simd import absolute, allocate, at, bits, load, lowest_bit, maximum, minimum, splat, sqrt, total, where

_LINE = 8
_LANE_NUMBERS = np.arange(float(_LINE))


class Lists(NamedTuple):
    """List i has the `values` and the rising `keys` from `starts[i]` to `starts[i + 1]`."""

    values: Array
    keys: Array
    starts: Array

    def transposed(self, n_keys: int) -> Lists:
        """A list per key. Those are in order even if these are not."""
        starts = np.concatenate(([0], np.cumsum(np.bincount(self.keys, minlength=n_keys))))
        found = Lists(np.empty(len(self.keys)), np.empty(len(self.keys), np.int64), starts)
        _transpose(self, starts.copy(), found)
        return found


def sparse_means(points: Points, metric: Metric, clusters: Clusters, queries: Array) -> MeanDistances:
    assert isinstance(points.rows, SparseRows)
    (order, starts, places), n = clusters.sorted(), len(points)
    values, keys, row_starts, _ = points.rows.take(order)
    if points.n_features > len(keys):  # Most columns are empty.
        keys = np.unique(keys, return_inverse=True)[1]
    columns = Lists(values.astype(np.float64), keys.astype(np.int64), row_starts.copy()).transposed(0)
    rows, squared = columns.transposed(n), metric.name == "euclidean"
    norms = np.bincount(columns.keys, np.abs(columns.values) ** (1 + squared), n + _LINE).astype(np.float64)
    found = MeanDistances(np.empty(len(queries)), np.empty(len(queries)))
    cost = len(queries) * (3 * n + 2 * np.square(np.diff(columns.starts), dtype=float).sum() / n)
    pool.run(_measure, len(queries), cost, rows, columns, squared, norms, starts, places[queries], found)
    return found


@kernel
def _transpose(lists: Lists, ends: Array, found: Lists) -> None:
    for i in range(len(lists.starts) - 1):
        for entry in range(lists.starts[i], lists.starts[i + 1]):
            key = lists.keys[entry]
            found.values[ends[key]], found.keys[ends[key]] = lists.values[entry], i
            ends[key] += 1


@inline
def _directly(rows: Lists, squared: bool, i: int, j: int) -> float:
    (values, keys, starts), summed = rows, 0.0
    a, b = at(starts, i), at(starts, j)
    while a < at(starts, i + 1) or b < at(starts, j + 1):
        key_a = at(keys, a) if a < at(starts, i + 1) else 1 << 62
        key_b = at(keys, b) if b < at(starts, j + 1) else 1 << 62
        gap = (at(values, a) if key_a <= key_b else 0.0) - (at(values, b) if key_b <= key_a else 0.0)
        summed += gap * gap if squared else absolute(gap)
        a, b = a + (key_a <= key_b), b + (key_b <= key_a)
    return summed


@kernel
def _measure(
    tickets: Array,
    rows: Lists,
    columns: Lists,
    squared: bool,
    norms: Array,
    starts: Array,
    places: Array,
    found: MeanDistances,
) -> None:
    """Where cancellation could cost the 12th digit, the pair is redone by direct differences."""
    n, line = len(rows.starts) - 1, allocate(np.float64, (len(norms),))
    for q in claimed(tickets):
        i = places[q]
        for j in range(len(line)):
            line[j] = at(norms, j) + at(norms, i)
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            column, x = at(rows.keys, entry), at(rows.values, entry)
            for other in range(at(columns.starts, column), at(columns.starts, column + 1)):
                y = at(columns.values, other)
                overlap = 2 * x * y if squared else absolute(x) + absolute(y) - absolute(x - y)
                line[np.uint64(at(columns.keys, other))] -= overlap
        floor = (3 * (rows.starts[i + 1] - rows.starts[i]) + 4) * 2.0**-53 / 1e-12
        for j in range(0, n, _LINE):
            near = bits(load(line, j, _LINE) < (load(norms, j, _LINE) + at(norms, i)) * floor)
            while near and j + lowest_bit(near) < n:
                line[j + lowest_bit(near)] = _directly(rows, squared, i, j + lowest_bit(near))
                near &= near - 1
        nearest = np.inf
        for c in range(len(starts) - 1):
            begin, end, sums = at(starts, c), at(starts, c + 1), splat(0.0, _LINE)
            for j in range(begin, end, _LINE):
                terms = where(load(_LANE_NUMBERS, 0, _LINE) < end - j, load(line, j, _LINE), 0.0)
                sums += sqrt(terms) if squared else terms
            if begin <= i < end:
                found.own[q] = total(sums) / maximum(end - begin - 1, 1)
            else:
                nearest = minimum(nearest, total(sums) / (end - begin))
        found.other[q] = nearest
