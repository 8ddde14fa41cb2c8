"""Weighted sums of the rows in each cluster.

Sums carry their own rounding error, so a row that leaves takes away what it brought, to 32 digits. The rows are
cut into stripes by the input's shape alone, and a cluster's sum in a stripe grows in row order, so the bits do not
depend on how clusters and stripes are shared among threads.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Array, Labels
from ..points import Means
from . import pool
from .compiler import inline, kernel
from .crew import ALONE, seats_for, share
from .pool import claimed, items_of
from .queues import STEP, enqueue, pad
from .rows import Rows, add_exactly, factor_of, read_only
from .simd import (
    Vector,
    allocate,
    at,
    exact_fma,
    fma,
    load,
    load_first,
    mask_of,
    minimum,
    on_stack,
    splat,
    sqrt,
    store,
    store_first,
    total,
    where,
)
from .tile import WIDTH

if TYPE_CHECKING:
    from .points import Points

_WEIGHT, _COUNT = -2, -1  # The last two places of a cluster's sum.
_IS_WEIGHT = np.array([1.0, 0.0])
_STRIPE_ROWS = 16384
_BLOCK = 4096


class Sums(NamedTuple):
    """Rows, the sums that they move among, and how that work is shared.

    `values[stripe, cluster]` holds a value and an error for each feature, then for the weight and the count.
    """

    rows: Rows
    weights: Array
    values: Array
    shares: int
    cost: float


class Totals:
    def __init__(self, n: int, d: int, k: int) -> None:
        width = pool.blocks(d, 4) * 4 + 2
        # Merging the stripes costs less than a look at each row's label.
        self._sums = np.zeros((max(1, min(n // _STRIPE_ROWS, n // (32 * k * width), 256)), k, 2, width))

    @property
    def weights(self) -> Array:
        return np.asarray(self._sums[..., _WEIGHT].sum(axis=(0, 2)))

    @property
    def counts(self) -> Array:
        return np.asarray(self._sums[:, :, 0, _COUNT].sum(axis=0))

    def sums_for(self, points: Points, n_moving: int, *, for_crew: bool = False) -> Sums:
        """The sums, set up for about this many of the rows to move."""
        (n_stripes, k), cost = self._sums.shape[:2], float(len(points) + 2 * n_moving * points.direct_cost)
        shares = min(k, pool.blocks((seats_for if for_crew else pool.threads_for)(cost), n_stripes))
        return Sums(points.rows, points.given_weights, self._sums, shares, cost)

    def add(self, points: Points, labels: Labels, losses: Array) -> float:
        transfer(ALONE, self.sums_for(points, len(labels) // 2), np.zeros(len(labels), np.int32), labels)
        return points.weighted_sum(losses)

    def clear(self) -> None:
        self._sums[...] = 0

    def restart(self, clusters: Array, centres: Array, weights: Array, counts: Array | int = 1) -> None:
        _restart(self._sums, clusters, read_only(centres), read_only(weights), (weights > 0) * np.float64(counts))

    def means(self, previous: Array, *, on_sphere: bool) -> Means:
        centres = np.empty_like(previous)
        return Means(centres, *average(ALONE, self._sums, on_sphere, previous, centres, np.empty(len(centres))))

    def portable(self) -> Totals:
        return self._in_one_stripe(self._sums)

    def merged(self, other: Totals) -> Totals:
        return self._in_one_stripe(np.concatenate([self._sums, other._sums]))

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes

    def _in_one_stripe(self, sums: Array) -> Totals:
        totals = Totals(0, sums.shape[3] - 2, sums.shape[1])
        _merge_stripes(np.require(sums, requirements=["A", "W"]), totals._sums[0])
        return totals


@inline
def transfer(crew: Array, sums: Sums, old: Array, new: Array) -> int:
    """Move the rows whose label has changed, count them, and bring `old` up to date.

    `old` counts clusters from 1, so that untouched zeros say that a row is in none.
    """
    n_moved = 0
    for moved in share(crew, _transfer, len(sums.values) * sums.shares, sums.cost, sums, old, new):
        n_moved += moved
    if sums.shares > 1:  # A stripe's only task does this itself.
        share(crew, _follow, (len(new) + _BLOCK - 1) // _BLOCK, len(new), old, new)
    return n_moved


@inline
def average(
    crew: Array, sums: Array, on_sphere: bool, previous: Array, centres: Array, shifts: Array
) -> tuple[float, int]:
    """Write the means to `centres`, and return (the summed squared shift, the number of empty clusters)."""
    n_empty = 0
    for empty in share(crew, _means, len(centres), 2 * sums.size, sums, on_sphere, previous, centres, shifts):
        n_empty += empty
    return _sum(shifts), n_empty


@kernel
def _transfer(tickets: Array, work: Sums, old: Array, new: Array) -> int:
    """Each task takes one stripe of the rows and one share of the clusters."""
    rows, weights, sums, shares, _ = work
    n, (n_stripes, k), n_moved = len(new), sums.shape[:2], 0
    queue = allocate(np.uint32, (_BLOCK + 2 * WIDTH,))
    for task in claimed(tickets):
        stripe, part = task // shares, task % shares
        low, high, end = part * k // shares, (part + 1) * k // shares, (stripe + 1) * n // n_stripes
        own = sums[stripe]
        for begin in range(stripe * n // n_stripes, end, _BLOCK):
            length = 0
            for i in range(begin, minimum(begin + _BLOCK, end), STEP):
                moved = load_first(old, i, STEP, end - i) != load_first(new, i, STEP, end - i) + 1
                if end - i < STEP:
                    moved &= mask_of(~(-1 << end - i), STEP)
                length = enqueue(queue, length, moved, i - begin)
            pad(queue, length)
            n_moved += length * (part == 0)
            for entry in range(length):
                i = begin + at(queue, entry)
                rows.expect(begin + at(queue, entry + 8))
                weight, source, target = factor_of(weights, i), at(old, i) - 1, at(new, i)
                if weight > 0 and low <= source < high:
                    _add(rows, i, -weight, own, source)
                if weight > 0 and low <= target < high:
                    _add(rows, i, weight, own, target)
            for entry in range(length if shares == 1 else 0):
                i = begin + at(queue, entry)
                old[i] = at(new, i) + 1
    return n_moved


@inline
def _add(rows: Rows, i: int, weight: float, sums: Array, c: int) -> None:
    rows.add_to(i, weight, sums, c)
    place = sums.shape[2] + _WEIGHT
    terms = where(load(_IS_WEIGHT, 0, 2) > 0, weight, splat(1.0 if weight > 0 else -1.0, 2))
    value, error = add_exactly(load(sums, (c, 0, place), 2), load(sums, (c, 1, place), 2), terms)
    store(sums, (c, 0, place), value)
    store(sums, (c, 1, place), error)


@kernel
def _means(tickets: Array, sums: Array, on_sphere: bool, previous: Array, centres: Array, shifts: Array) -> int:
    width, d, n_empty, tally = sums.shape[3], centres.shape[1], 0, on_stack(np.float64, 1, 8)
    for c in claimed(tickets):
        value, error = _merged(sums, c, width + _WEIGHT, 2)
        store(tally, 0, value + error)
        weight, count = tally[0, 0], tally[0, 1]
        length, squares = 0.0, splat(0.0, 8)
        if count > 0 and weight > 0:
            for j in range(0, d, 8):
                # One step of refinement rounds the quotient correctly: the mean of equal rows is that row.
                value, error = _merged(sums, c, j, d - j)
                mean = (value + error) * (1 / weight)
                mean += (exact_fma(mean, -weight, value) + error) * (1 / weight)
                store_first(centres, (c, j), mean, d - j)
                squares = fma(mean, mean, squares)
            length = sqrt(total(squares)) if on_sphere else 1.0
        else:
            n_empty += 1
        squares = splat(0.0, 8)
        for j in range(0, d, 8):
            centre = before = load_first(previous, (c, j), 8, d - j)
            if length > 0:
                centre = load_first(centres, (c, j), 8, d - j)
            if length != 1:
                centre = centre / length if length > 0 else centre
                store_first(centres, (c, j), centre, d - j)
            squares = fma(centre - before, centre - before, squares)
        shifts[c] = total(squares)
    return n_empty


@inline
def _merged(sums: Array, c: int, j: int, count: int) -> tuple[Vector, Vector]:
    """`count` places of a cluster's sum from j on, over all stripes, as (value, error)."""
    value, error = load_first(sums, (0, c, 0, j), 8, count), load_first(sums, (0, c, 1, j), 8, count)
    for stripe in range(1, len(sums)):
        error += load_first(sums, (stripe, c, 1, j), 8, count)
        value, error = add_exactly(value, error, load_first(sums, (stripe, c, 0, j), 8, count))
    return value, error


@kernel
def _restart(sums: Array, clusters: Array, centres: Array, weights: Array, counts: Array) -> None:
    for i, c in enumerate(clusters):
        sums[:, c] = 0
        for j in range(centres.shape[1]):
            sums[0, c, 0, j] = centres[i, j] * weights[i]
        sums[0, c, 0, _WEIGHT], sums[0, c, 0, _COUNT] = weights[i], counts[i]


@kernel
def _merge_stripes(sums: Array, out: Array) -> None:
    width = sums.shape[3]
    for c in range(len(out)):
        for j in range(0, width, 8):
            value, error = _merged(sums, c, j, width - j)
            store_first(out, (c, 0, j), value, width - j)
            store_first(out, (c, 1, j), error, width - j)


@kernel
def _follow(tickets: Array, old: Array, new: Array) -> None:
    for block in claimed(tickets):
        for i in items_of(block, _BLOCK, len(new), STEP):
            store_first(old, i, load_first(new, i, STEP, len(new) - i) + 1, len(new) - i)


@kernel
def _sum(values: Array) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result
