"""The nearest of many centres: whether a tree or cells would beat the sieve, which scores every one."""

import math
from typing import cast

import numpy as np

from ...arrays import Array, Labels
from ...metrics import Metric
from .. import sieve
from ..neighbours.geometry import SKETCH
from ..pairwise import pairwise
from ..points import Points
from ..screens import FloatScreen
from ..selection import k_least
from ..tile import WIDTH
from .by_cells import Cells
from .by_tree import TIED, nearest_by_tree

_ROWS_FOR_A_TREE = 4096
_ROWS_PER_CELL = 300  # Fewer would not repay the tables.
_WORTH_A_TRIAL = 1e8  # Cycles in the sieve.
_TRIAL_ROWS = 64
_COMPANY = math.log2(WIDTH)  # A vector of rows scores what any of them needs: about so many times what one does.


def nearest_of_many(points: Points, centres: Array) -> Labels | None:
    """For dense rows. None if the sieve is best."""
    n, (k, d), cycles = len(points), centres.shape, points.screens.score_costs
    takes_tree = n >= _ROWS_FOR_A_TREE and k > 400 * min(d, 5) and not points.spherical
    if takes_tree and ((points.is_narrow and k > 300 * 1.6**d) or (d <= SKETCH and points.screens.clamps)):
        return nearest_by_tree(points, centres)

    # Costs are in float32 scores a row. Each pivot is scored twice, and at least one cell.
    n_cells = max(1, int(min(2.5 * math.sqrt(k), n / _ROWS_PER_CELL)))
    least = 2 * n_cells + _COMPANY * k / n_cells
    if n * k * cycles[32] < _WORTH_A_TRIAL or 2 * least > k or points.screens.clamps:
        return None
    sample = points.take(np.arange(_TRIAL_ROWS) * n // _TRIAL_ROWS)
    screen = cast(FloatScreen, points.screens.get(centres, in_bytes=False))
    if takes_tree and 2 * k * _share_crowded(sample, centres, screen) > least:
        return nearest_by_tree(points, centres)
    cells = Cells.of(centres, n_cells, screen)
    labels, n_scored = cells.label(sample)
    in_sieve = k * cycles[sieve.bits_for(points, centres, 1)] / cycles[32]
    pays = 2 * n_cells + _COMPANY * n_scored < in_sieve * np.mean(labels >= 0)
    return cells.nearest(points, centres) if pays else None


def _share_crowded(sample: Points, centres: Array, screen: FloatScreen) -> float:
    """Of rows whose two nearest centres do not tie, yet are too alike for the screen.

    Such centres fill few dimensions or tight clumps, which a tree prunes well.
    """
    first, second = k_least(pairwise(sample, Points.of_centres(centres), Metric("sqeuclidean")), 2)[1].T
    blur = 7 * screen.gamma * sample.squared_distances(sample.origin[None], np.zeros(len(sample), np.int32))
    return float(np.mean((first * TIED < second) & (second < first + blur)))
