"""Rows drawn from parts by their chances. They are the rows that NumPy's `choice` would draw from the whole."""

from functools import partial

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.draws import drawn_rows
from fastcluster_kernels.placement import to_host

from .parts import Parts


def sample(chances: Parts, k: int, random: np.random.RandomState, *, distinct: bool = True) -> Array:
    """The numbers of k rows. For `distinct` ones, if enough have a chance, repeats are drawn again among the rest."""
    found, starts = np.empty(0, np.intp), chances.given(chances.starts.tolist())
    while len(found) < k:
        left = chances.mapped(partial(_without, found), starts)
        masses, counts = np.transpose(left.mapped(_mass).gathered())
        (rows,) = left.asked(_draw, *drawn_parts(masses, random.random_sample(k - len(found))), starts)
        if not distinct or len(found) + counts.sum() < k:
            return rows
        found = np.append(found, rows[np.sort(np.unique(rows, return_index=True)[1])])
    return found


def drawn_parts(masses: Array, uniforms: Array) -> tuple[Array, Array]:
    """The part that each number in [0, 1) draws by mass, and the number that goes on to draw within that part."""
    ends = masses.cumsum()
    targets = uniforms * ends[-1]
    owners = np.minimum(ends.searchsorted(targets, side="right"), np.flatnonzero(masses)[-1])
    before = np.append(0, ends)[owners]
    return owners, np.minimum((targets - before) / masses[owners], np.nextafter(1, 0))


def _without(found: Array, chances: Array, first_row: int) -> Array:
    left, rows = np.array(to_host(chances)), found - first_row
    left[rows[(rows >= 0) & (rows < len(left))]] = 0
    return left


def _mass(chances: Array) -> tuple[float, int]:
    return float(chances.sum()), int(np.count_nonzero(chances))


def _draw(chances: Array, first_row: int, uniforms: Array) -> tuple[Array]:
    return (first_row + drawn_rows(chances, uniforms),)
