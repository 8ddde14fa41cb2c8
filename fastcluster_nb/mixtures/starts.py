"""Where EM starts. Random numbers are used as scikit-learn uses them."""

from functools import partial
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Points
from fastcluster_kernels.gaussians import Moments

from ..kmeans.lloyd import lloyd
from ..kmeans.plusplus import plusplus
from ..progress import Report
from .em import Family, Model, refitted

METHODS = ("kmeans", "k-means++", "random", "random_from_data")
_DRAWN_AT_ONCE = 1 << 18


def start(points: Points, k: int, method: str, family: Family, random: np.random.RandomState, report: Report) -> Model:
    """A mixture fitted to the clusters of k-means, to random shares, or to one row per component."""
    if method == "kmeans":
        seeds, tolerance = points.dense(plusplus(points, k, random, report=report)), 1e-4 * points.mean_variance()
        partition, _ = lloyd(points, seeds, max_iter=300, tolerance=tolerance, report=report)
        return refitted(partial(points.moments, partition.labels), partition.centres.astype(np.float64), family)[0]
    if method == "random":
        measure = partial(_random_moments, points, random, random.get_state(legacy=False))
        return refitted(measure, np.tile(points.origin, (k, 1)), family)[0]

    rows = plusplus(points, k, random, report=report) if method == "k-means++" else _random_rows(points, k, random)
    chosen = points.take(rows, weighted=False)
    model, _ = refitted(partial(chosen.moments, np.arange(k)), points.dense(rows), family)
    return model


def _random_rows(points: Points, k: int, random: np.random.RandomState) -> Array:
    weights = points.given_weights
    if not len(weights) or weights.min() == weights.max():
        return random.choice(len(points), k, replace=False)
    return random.choice(len(points), k, replace=bool(np.count_nonzero(weights) < k), p=weights / weights.sum())


def _random_moments(points: Points, random: np.random.RandomState, state: Any, anchors: Array, kind: str) -> Moments:
    """From `state` on, so that a second call draws the same shares."""
    random.set_state(state)
    step, totals = _DRAWN_AT_ONCE // len(anchors) + 1, None
    for first in range(0, len(points), step):
        block = points.take(np.arange(first, min(first + step, len(points))))
        shares = random.uniform(size=(len(block), len(anchors)))
        moments = block.moments(shares / shares.sum(axis=1, keepdims=True), anchors, kind)
        totals = moments if totals is None else totals.merged(moments)
    assert totals is not None
    return totals
