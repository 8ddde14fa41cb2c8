"""Clustering features: a count, a centroid and the scatter about it (Lang and Schubert, 2020).

The centroid is kept as an *anchor*, which is one of its rows, plus an *offset*. So only differences of rows are ever
rounded: no digit is lost far from the origin, and an exact shift of the data changes no decision.
"""

from typing import NamedTuple

from ...arrays import Array
from ..compiler import inline
from ..simd import Vector, at, fma, load, load_first, splat, store, total

STEP = 4
"""In a tree, coordinates are padded with zeros to a multiple of this."""

NONE = -1


class Entries(NamedTuple):
    """In float64. Outside a tree all but `anchors` may be empty, and each anchor is then a single row."""

    anchors: Array
    offsets: Array
    counts: Array
    scatters: Array
    children: Array


@inline
def copy_entry(source: Entries, i: int, entries: Entries, e: int, child: int) -> None:
    d, is_row = source.anchors.shape[1], not len(source.counts)
    for j in range(0, d, STEP):
        store(entries.anchors, (e, j), load_first(source.anchors, (i, j), STEP, d - j))
        store(entries.offsets, (e, j), splat(0.0, STEP) if is_row else load(source.offsets, (i, j), STEP))
    entries.counts[e] = 1.0 if is_row else at(source.counts, i)
    entries.scatters[e], entries.children[e] = 0.0 if is_row else at(source.scatters, i), child


@inline
def _gaps(entries: Entries, a: int, b: int, j: int) -> Vector:
    anchors, offsets = entries.anchors, entries.offsets
    between_anchors = load(anchors, (b, j), STEP) - load(anchors, (a, j), STEP)
    return between_anchors + (load(offsets, (b, j), STEP) - load(offsets, (a, j), STEP))


@inline
def squared_gap(entries: Entries, a: int, b: int) -> float:
    """Between two centroids."""
    squares = splat(0.0, STEP)
    for j in range(0, entries.anchors.shape[1], STEP):
        gaps = _gaps(entries, a, b, j)
        squares += gaps * gaps
    return float(total(squares))


@inline
def merged(entries: Entries, a: int, b: int, squared: float) -> tuple[float, float]:
    """The count and the scatter of two entries together, given their `squared_gap`."""
    m, n = at(entries.counts, a), at(entries.counts, b)
    return m + n, at(entries.scatters, a) + at(entries.scatters, b) + squared * (m * n / (m + n))


@inline
def absorb(entries: Entries, a: int, b: int, squared: float) -> None:
    """Add entry b to entry a."""
    entries.counts[a], entries.scatters[a] = merged(entries, a, b, squared)
    share = at(entries.counts, b) / at(entries.counts, a)
    for j in range(0, entries.anchors.shape[1], STEP):
        store(entries.offsets, (a, j), fma(_gaps(entries, a, b, j), share, load(entries.offsets, (a, j), STEP)))
