"""Rows drawn from parts by their chances. They are the rows that NumPy's `choice` would draw from the whole."""

from functools import partial

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.placement import to_host

from .parts import Parts, drawn_parts, drawn_rows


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


def _without(found: Array, chances: Array, first_row: int) -> Array:
    left, rows = np.array(to_host(chances)), found - first_row
    left[rows[(rows >= 0) & (rows < len(left))]] = 0
    return left


def _mass(chances: Array) -> tuple[float, int]:
    return float(chances.sum()), int(np.count_nonzero(chances))


def _draw(chances: Array, first_row: int, uniforms: Array) -> tuple[Array]:
    return (first_row + drawn_rows(chances, uniforms),)
