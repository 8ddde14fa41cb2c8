"""The distances that a party needs: each member's total, or a line for each point that is likely to move."""

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..medoids.sources import Computed, Stored
from ..pool import claimed
from ..screens.panel import CHUNK
from ..simd import Vector, allocate, at, load, lookup, minimum, store, where
from ..tile import WIDTH
from .party import TOTAL

BLOCK = 64
"""The members that a task takes."""


@kernel
def measure(
    tickets: Array,
    source: Computed | Stored,
    d: int,
    blanks: Array,
    members: Array,
    points: Array,
    lines: Array,
    table: Array,
) -> None:
    """Write the distances from points to the members in these lines of the table or, given no lines, their sums."""
    zero = source.zero()
    lanes = len(zero)
    vectors = allocate(np.uint32, (BLOCK // lanes, lanes))
    tiles = allocate(np.float32, (BLOCK // lanes, source.lines(), WIDTH))
    rows, found = allocate(np.float64, (CHUNK, d)), allocate(np.float64, (CHUNK, lanes))
    for block in claimed(tickets):
        begin = block * BLOCK
        n_vectors = (minimum(BLOCK, len(members) - begin) + lanes - 1) // lanes
        for v in range(n_vectors):
            for lane in range(lanes):
                vectors[v, lane] = at(members, minimum(begin + v * lanes + lane, len(members) - 1))
            source.admit(vectors[v], tiles[v])
        for first in range(0, len(points), CHUNK):
            some = points[first : first + CHUNK]
            source.fetch(some, rows)
            for v in range(n_vectors):
                source.distances_of(vectors[v], tiles[v], some, rows, found)
                sums, ids, p = zero, load(vectors, (v, 0), zero), begin + v * lanes
                for q in range(len(some)):
                    distances = _corrected(load(found, q * lanes, zero), at(some, q), ids, blanks)
                    sums += distances
                    if len(lines):
                        store(table, (at(lines, q), p), distances)
                if not len(lines):
                    store(table, (TOTAL, p), sums + load(table, (TOTAL, p), zero) if first else sums)


@inline
def _corrected(distances: Vector, point: int, others: Vector, blanks: Array) -> Vector:
    """Under cosine a zero row, which `blanks` marks with 1, is at 1 from all others. A stored diagonal is ignored."""
    if len(blanks):
        distances = where(lookup(blanks, 0, others) + at(blanks, point) > 0, 1, distances)
    return where(others == point, 0, distances)
