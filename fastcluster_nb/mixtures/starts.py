"""Where EM starts. Random numbers are used as scikit-learn uses them."""

from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Dataset, Points
from fastcluster_kernels.gaussians import Moments

from ..kmeans.lloyd import lloyd
from ..kmeans.scalable import drawn_seeds
from ..parts import PartedPoints
from ..progress import Report
from .em import Estimate, Family, refitted

METHODS = ("kmeans", "k-means++", "random", "random_from_data")
_DRAWN_AT_ONCE = 1 << 18
_SHUFFLED_AT_MOST = 1 << 22  # Rows on Dask.


def start(
    data: Dataset, k: int, method: str, family: Family, random: np.random.RandomState, report: Report
) -> Estimate:
    """A mixture fitted to the clusters of k-means, to random shares, or to one row per component."""
    if method == "kmeans":
        centres, tolerance = data.dense(drawn_seeds(data, k, random, report)(data)), 1e-4 * data.mean_variance()
        partition, _ = lloyd(data, centres, max_iter=300, tolerance=tolerance, report=report)
        return refitted(partial(data.moments, partition.labels), partition.centres.astype(np.float64), family)[0]
    if method == "random":
        origin = data.fold(attrgetter("origin"), lambda first, _: first)
        measure = partial(_random_moments, data, random, random.get_state(legacy=False))
        return refitted(measure, np.tile(origin, (k, 1)), family)[0]

    rows = drawn_seeds(data, k, random, report)(data) if method == "k-means++" else _random_rows(data, k, random)
    chosen, everyone = data.take(rows, weighted=False), np.arange(k)
    return refitted(partial(chosen.moments, everyone), chosen.dense(everyone), family)[0]


def _random_rows(data: Dataset, k: int, random: np.random.RandomState) -> Array:
    if isinstance(data, PartedPoints) and not data.parts.is_local and len(data) > _SHUFFLED_AT_MOST:
        return data.sample(k, random)
    weights = data.per_row(attrgetter("weights"), np.float64) if data.is_weighted else np.ones(1)
    return random.choice(len(data), k, replace=False) if weights.min() == weights.max() else data.sample(k, random)


def _random_moments(data: Dataset, random: np.random.RandomState, state: Any, anchors: Array, kind: str) -> Moments:
    """From `state` on, so that a second call draws the same shares. On Dask, each part has its own generator."""
    random.set_state(state)
    is_scattered = isinstance(data, PartedPoints) and not data.parts.is_local
    source = int(random.randint(2**31)) if is_scattered else random
    return data.fold(partial(_drawn_moments, source, anchors, kind), Moments.merged)


def _drawn_moments(source: np.random.RandomState | int, anchors: Array, kind: str, points: Points) -> Moments:
    random = np.random.RandomState([source, *divmod(points.first_row, 2**32)]) if isinstance(source, int) else source
    step, totals = _DRAWN_AT_ONCE // len(anchors) + 1, None
    for first in range(0, len(points), step):
        block = points.take(np.arange(first, min(first + step, len(points))))
        shares = random.uniform(size=(len(block), len(anchors)))
        moments = block.moments(shares / shares.sum(axis=1, keepdims=True), anchors, kind)
        totals = moments if totals is None else totals.merged(moments)
    assert totals is not None
    return totals
