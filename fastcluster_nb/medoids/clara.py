"""CLARA: medoids of samples, judged on all the rows."""

import math
from collections.abc import Callable

import numpy as np
from sklearn.utils.random import sample_without_replacement

from fastcluster_kernels.arrays import Array

from ..progress import Report
from .dissimilarities import Dissimilarities, Solution


def clara(
    data: Dissimilarities,
    solve: Callable[[Dissimilarities, Array], Solution],
    kept: Array,
    n_samples: int,
    size: int,
    random: np.random.RandomState,
    report: Report,
) -> Solution:
    """Kaufman and Rousseeuw (1986). Each sample holds the best medoids so far, which at first are `kept`.

    `solve` takes a sample, and the places of those medoids in it.
    """
    best = None
    for done in range(n_samples):
        report("sampling", done, n_samples)
        drawn = random.permutation(sample_without_replacement(len(data), size, random_state=random))
        rows: Array = np.sort(np.concatenate([kept, drawn[~np.isin(drawn, kept)]])[:size])
        found = solve(data.among(rows), rows.searchsorted(kept))
        found = found._replace(rows=rows[found.rows], cost=float(data.nearest(data.take(rows[found.rows]))[1].sum()))
        if best is None or found.cost < best.cost:
            best, kept = found, found.rows
    assert best is not None
    return best


def default_size(n: int, k: int) -> int:
    """Schubert and Rousseeuw's 80 + 4k, or more while solving a sample costs less than judging it."""
    return max(80 + 4 * k, math.isqrt(n * k) // 3)
