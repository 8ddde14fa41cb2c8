"""Crowds that no cut can separate are thinned before they travel, to rows that give every row the same label."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array

from .regions import Space

if TYPE_CHECKING:
    from ..parts.scattered import Scattered

_MANY_DUPLICATES = 0.1  # Of a sample. Fewer would not pay for sorting every chunk.
_MOST_CLUMPS = 64
_MOST_AROUND = 1 << 18  # Coordinates of the rows around a clump. They go to the client, and to every chunk.
_MOST_LISTED = 1 << 23  # Entries in those rows' lists of neighbours.


class Chunk(NamedTuple):
    """The rows that stand for a chunk, with their numbers in the whole data set, in ascending order."""

    rows: Array
    numbers: Array
    weights: Array | None
    stand_ins: Array | None = None
    """For each original row, which of these has its label and is core if it is. None if they are all here."""

    def only(self, kept: Array, stand_ins: Array, weights: Array) -> Chunk:
        stand_ins = stand_ins if self.stand_ins is None else stand_ins[self.stand_ins]
        return Chunk(self.rows[kept], self.numbers[kept], weights, stand_ins)


def thinned(chunks: Scattered, space: Space, sample: Array, share: float, min_samples: int | None) -> Scattered:
    """Merge duplicates, and thin clumps that hold over `share` rows of the sample.

    `min_samples` is None if some weight is negative. A clump is then not sure to be core, and is left as it is.
    """
    sample = sample[space.is_placed(sample)]
    counts = np.unique(sample, axis=0, return_counts=True)[1]
    if len(counts) < (1 - _MANY_DUPLICATES) * len(sample) or counts.max(initial=0) > share:
        chunks = chunks.mapped(partial(_distinct, space)).settled()
    if min_samples is None or not (centres := _clumps(space, sample, share)):
        return chunks
    around = chunks.mapped(partial(_surroundings, space, centres)).reduced(_merged)
    clumps = [(centre, rows) for centre, rows in zip(centres, around, strict=True) if rows is not None]
    return chunks.mapped(partial(_hollowed, space, clumps, min_samples)).settled() if clumps else chunks


def _distinct(space: Space, chunk: Chunk) -> Chunk:
    """The first of equal rows takes the weight of them all."""
    order = np.lexsort(chunk.rows.T)
    ordered, firsts = chunk.rows[order], np.empty_like(order)
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)) | ~space.is_placed(ordered)
    firsts[order] = order[is_new][is_new.cumsum() - 1]
    kept, stand_ins = _renumbered(firsts)
    return chunk.only(kept, stand_ins, np.bincount(stand_ins, chunk.weights).astype(np.float64))


def _renumbered(stand_ins: Array) -> tuple[Array, Array]:
    """The rows that stand for themselves, and the place among those of each row's stand-in."""
    is_kept = stand_ins == np.arange(len(stand_ins))
    return np.flatnonzero(is_kept), (is_kept.cumsum() - 1)[stand_ins]


def _clumps(space: Space, sample: Array, share: float) -> list[Array]:
    """The centres of crowded boxes that do not meet, and within each of which all rows are neighbours."""
    coordinates, centres = space.coordinates(sample), list[Array]()
    if not len(sample) or not 0 < (snug := space.snug(len(coordinates))) < np.inf:
        return centres
    with np.errstate(over="ignore"):
        _, cells, counts = np.unique(np.floor(coordinates / snug), axis=1, return_inverse=True, return_counts=True)
    for cell in np.argsort(-counts, kind="stable")[:_MOST_CLUMPS]:
        centre = np.median(coordinates[:, cells.ravel() == cell], axis=1, keepdims=True)
        is_apart = all(_gaps(other, centre) > 2.01 * snug for other in centres)
        if is_apart and np.count_nonzero(_gaps(coordinates, centre) <= snug) > share:
            centres.append(centre)
    return centres


def _gaps(coordinates: Array, centre: Array) -> Array:
    return np.asarray(np.abs(coordinates - centre).max(axis=0))


def _surroundings(space: Space, centres: list[Array], chunk: Chunk) -> list[Array | None]:
    """For each clump, the rows outside it that may reach into it. None where they are too many."""
    coordinates, is_placed, found = space.coordinates(chunk.rows), space.is_placed(chunk.rows), []
    snug = space.snug(len(coordinates))
    for gaps in (_gaps(coordinates, centre) for centre in centres):
        found.append(_if_few(chunk.rows[((gaps > snug) | ~is_placed) & (gaps <= snug + space.reach)]))
    return found


def _merged(ours: list[Array | None], theirs: list[Array | None]) -> list[Array | None]:
    pairs = zip(ours, theirs, strict=True)
    return [None if a is None or b is None else _if_few(np.unique(np.vstack([a, b]), axis=0)) for a, b in pairs]


def _if_few(rows: Array) -> Array | None:
    return rows if rows.size <= _MOST_AROUND else None


def _hollowed(space: Space, clumps: list[tuple[Array, Array]], min_samples: int, chunk: Chunk) -> Chunk:
    """Keep of each clump its first row, and the nearest to that and to each row around, enough to make a core.

    All of the clump is then core and one cluster, as before. A row around it reaches either all the rows that it
    did, or enough of them to be core.
    """
    coordinates, is_placed, n = space.coordinates(chunk.rows), space.is_placed(chunk.rows), len(chunk.rows)
    weights, stand_ins = np.ones(n) if chunk.weights is None else chunk.weights, np.arange(n)
    for centre, around in clumps:
        inside, k = np.flatnonzero((_gaps(coordinates, centre) <= space.snug(len(centre))) & is_placed), min_samples + 1
        queries = np.vstack([chunk.rows[inside[:1]], around])
        while k < len(inside) and k * len(queries) <= _MOST_LISTED:
            nearest = inside[space.indexed(chunk.rows[inside], queries).nearest(k)[0]]
            if weights[nearest].sum(axis=1).min() > min_samples + 0.5:
                stand_ins[inside] = inside[0]
                stand_ins[nearest] = nearest
                break
            k *= 4
    kept, stand_ins = _renumbered(stand_ins)
    return chunk.only(kept, stand_ins, weights[kept])
