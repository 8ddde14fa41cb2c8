"""Merging in a matrix of distances, by Müllner's generic algorithm (2011).

Each row keeps its least entry right of the diagonal, so searches read memory in order. It also keeps a floor under
its other entries, which spares most searches when its partner merges. A union takes the lower of the two rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..crew import lead_compiled, share
from ..pool import claimed
from ..simd import at, bits, least, load, load_first, lowest_bit, maximum, minimum, prefetch, splat, store_first, where
from .centroids import UNKNOWN
from .journal import Journal
from .rules import METHODS, WARD, WORK_PER_CALL, lance_williams
from .triangle import Triangle

_LANES, _WIDE = 8, 32
_AHEAD = 24  # The entries of a column that are being fetched at a time.
_ENTRY, _PART = 40, 10_000  # The cycles to wait for one of those, and of a thread's turn at a merge.


def merge_in_matrix(triangle: Triangle, names: Array, sizes: Array, method: str, journal: Journal) -> Iterator[None]:
    """Merge all these clusters, pausing now and then. The triangle is overwritten."""
    m = len(names)
    sizes, costs = np.append(sizes, np.zeros(_LANES)), np.full(m + _WIDE, np.inf)
    alive = np.arange(m + _AHEAD).clip(max=m - 1)
    matrix = _Matrix(METHODS.index(method), *triangle, sizes, np.empty(m, np.int64), costs, np.empty(m), alive)
    pool.run(_survey, m, m * m, matrix)
    while journal.n_clusters > 1:
        n_merges = 1 + WORK_PER_CALL // (10 * m)
        lead_compiled(_merge, _ENTRY * journal.n_clusters, n_merges, matrix, names, journal, n_merges)
        yield


class _Matrix(NamedTuple):
    """Where a partner is UNKNOWN, its cost is a lower bound. `alive` begins with the rows that remain."""

    method: int
    values: Array
    starts: Array
    sizes: Array
    partners: Array
    costs: Array
    floors: Array
    alive: Array

    @inline
    def search_row(self, a: int) -> None:
        m, start = len(self.starts), at(self.starts, a)
        best, second, places = splat(np.inf, _LANES), splat(np.inf, _LANES), splat(0.0, _LANES)
        for j in range(a + 1, m, _LANES):
            x = where(load(self.sizes, j, _LANES) > 0, load_first(self.values, start + j, _LANES, m - j), np.inf)
            places, second, best = where(x < best, j, places), minimum(second, maximum(x, best)), minimum(x, best)
        cost, places = least(best), places + load(_LANE_NUMBERS, 0, _LANES)
        partner = least(where(best == cost, places, np.inf))
        self.partners[a], self.costs[a] = int(partner) if cost < np.inf else UNKNOWN, cost
        self.floors[a] = least(where(places == partner, second, best))

    @inline
    def cheapest_row(self) -> int:
        lows = splat(np.inf, _WIDE)
        for j in range(0, len(self.starts), _WIDE):
            lows = minimum(lows, load(self.costs, j, lows))
        low, j = least(lows), 0
        while not bits(load(self.costs, j, lows) == low):
            j += _WIDE
        return int(j + lowest_bit(bits(load(self.costs, j, lows) == low)))

    @inline
    def place_of(self, a: int, n_alive: int) -> int:
        """Of a row among those alive."""
        low, high = 0, n_alive
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if at(self.alive, middle) < a else (low, middle)
        return low


_LANE_NUMBERS = np.arange(_LANES, dtype=np.float64)


@kernel
def _survey(tickets: Array, matrix: _Matrix) -> None:
    m = len(matrix.starts)
    for a in claimed(tickets):
        row = matrix.values[at(matrix.starts, a) + a + 1 :]
        for j in range(m - a - 1 if matrix.method >= WARD else 0):
            row[j] *= row[j]
        matrix.search_row(a)


@kernel
def _merge(crew: Array, matrix: _Matrix, names: Array, journal: Journal, n_merges: int) -> None:
    sizes, alive = matrix.sizes, matrix.alive
    for _ in range(n_merges):
        n_alive = len(journal.heights) + 1 - at(journal.tally, 0)
        if n_alive == 1:
            return
        a = matrix.cheapest_row()
        b = at(matrix.partners, a)
        if b != UNKNOWN:
            journal.enter_merge(matrix.method, at(names, a), at(names, b), at(matrix.costs, a))
            place = matrix.place_of(b, n_alive)
            cost = _ENTRY * place + len(names) - b
            n_parts = 1 + cost // _PART
            share(crew, _join_rows, n_parts, cost, matrix, a, b, place, n_parts)
            for j in range(place, n_alive - 1, _LANES):
                store_first(alive, j, load(alive, j + 1, _LANES), n_alive - 1 - j)
            sizes[a], sizes[b], matrix.costs[b] = sizes[a] + sizes[b], 0, np.inf
        matrix.search_row(a)


@kernel
def _join_rows(tickets: Array, matrix: _Matrix, a: int, b: int, n_before: int, n_parts: int) -> None:
    """Give row a the costs of its union with row b. A part has its share of the rows before b, and of those after."""
    method, values, starts, sizes, partners, costs, floors, alive = matrix
    m, p, q, between = len(starts), at(sizes, a), at(sizes, b), at(costs, a)
    ours, theirs, n_after = at(starts, a), at(starts, b), (m - b - 2) // _LANES + 1
    for part in claimed(tickets):
        i, end = part * n_before // n_parts, (part + 1) * n_before // n_parts
        while (i < end) & (at(alive, i) < a):  # Both entries are in columns.
            k, ahead = at(alive, i), at(starts, at(alive, i + _AHEAD))
            prefetch(values, ahead + a)
            prefetch(values, ahead + b)
            start, partner, i = at(starts, k), at(partners, k), i + 1
            cost = lance_williams(method, at(values, start + a), at(values, start + b), at(sizes, k), p, q, between)
            values[start + a] = cost
            if (partner == a) | (partner == b):
                partners[k], costs[k] = a if cost <= at(floors, k) else UNKNOWN, minimum(cost, at(floors, k))
            elif cost < at(floors, k):
                floors[k] = maximum(cost, at(costs, k))
                if cost < at(costs, k):
                    partners[k], costs[k] = a, cost
        i += at(alive, i) == a  # Row a itself is skipped.
        while i < end:  # One is in a row, and one in a column.
            prefetch(values, at(starts, at(alive, i + _AHEAD)) + b)
            k, i = at(alive, i), i + 1
            x, y = at(values, ours + k), at(values, at(starts, k) + b)
            values[ours + k] = lance_williams(method, x, y, at(sizes, k), p, q, between)
            if at(partners, k) == b:
                partners[k], costs[k] = UNKNOWN, at(floors, k)
        for step in range(part * n_after // n_parts, (part + 1) * n_after // n_parts):  # Both are in rows.
            j = b + 1 + step * _LANES
            xs, ys = load_first(values, ours + j, _LANES, m - j), load_first(values, theirs + j, _LANES, m - j)
            store_first(values, ours + j, lance_williams(method, xs, ys, load(sizes, j, _LANES), p, q, between), m - j)
