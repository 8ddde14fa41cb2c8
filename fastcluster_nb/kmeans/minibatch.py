"""Mini-batch k-means."""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.dispatch import Dataset, Points
from fastcluster_kernels.placement import to_host

from ..progress import Report, silent
from .batches import batches
from .partition import Partition, as_inertia, inertia, outcasts, rounded


class Stream(NamedTuple):
    """What mini-batch k-means carries from one batch to the next."""

    centres: Array
    weights: Array
    rows_since_reassignment: int = 0
    n_steps: int = 0


class Learner:
    """Sculley (2010): each centre is the mean of all the rows that have ever been assigned to it."""

    def __init__(
        self, points: Points, stream: Stream, reassignment_ratio: float, random: np.random.RandomState
    ) -> None:
        self.stream, self._ratio, self._random = stream, reassignment_ratio, random
        self._totals = points.totals(len(stream.centres))
        self._totals.restart(np.arange(len(stream.centres)), stream.centres, stream.weights)

    def learn(self, batch: Points, nominal_size: int) -> tuple[float, float]:
        """Take one step. Returns the batch's inertia before it, and the summed squared shift."""
        before, weights, waited, n_steps = self.stream
        labels, squared = batch.assign(before)
        loss = as_inertia(batch, self._totals.add(batch, labels, squared))
        waited += nominal_size
        if not weights.all() or waited >= 10 * len(before):
            self._reassign(batch, squared)
            waited = 0
        centres, shift, _ = self._totals.means(before, on_sphere=batch.spherical)
        self.stream = Stream(centres, self._totals.weights, waited, n_steps + 1)
        return loss, shift

    def _reassign(self, batch: Points, squared: Array) -> None:
        """Move starved centres to random rows of the batch, using half of those at most.

        A move onto a row that already has a centre is dropped: it would only lose a cluster.
        """
        weights = self._totals.weights
        starved = weights < self._ratio * weights.max()
        if starved.any():
            eligible = np.flatnonzero(batch.eligibility)
            starved[np.argsort(weights, kind="stable")[min(len(eligible) // 2, len(weights) - 1) :]] = False
            clusters = np.flatnonzero(starved)
            if len(clusters):
                rows = eligible[self._random.choice(len(eligible), len(clusters), replace=False)]
                apart = to_host(squared)[rows] > 0
                clusters, rows = clusters[apart], rows[apart]
                self._totals.restart(clusters, batch.dense(rows), np.full(len(rows), weights[~starved].min()))


def minibatch(
    data: Dataset,
    learner: Learner,
    random: np.random.RandomState,
    *,
    batch_size: int,
    max_steps: int,
    tolerance: float,
    patience: float,
    report: Report = silent,
) -> float:
    """Learn from batches drawn by weight until the smoothed loss stalls. Returns that loss, per unit of weight."""
    smoothing = min(1.0, 2 * batch_size / (len(data) + 1))
    smoothed, best, stalled = 0.0, np.inf, 0
    for step, batch in zip(range(1, max_steps + 1), batches(data, batch_size, random), strict=False):
        loss, shift = learner.learn(batch, batch_size)
        report("batches", step, max_steps)
        smoothed = loss / batch_size if step <= 2 else smoothed * (1 - smoothing) + loss / batch_size * smoothing
        if step > 1:  # The first loss judges the seeds, not the learning.
            best, stalled = (smoothed, 0) if smoothed < best else (best, stalled + 1)
            if stalled >= patience or (tolerance > 0 and shift <= tolerance):
                break
    return smoothed


def label_batch(batch: Points, centres: Array) -> Partition:
    stored, centres = rounded(batch, centres)
    labels, squared = batch.assign(centres)
    return Partition(stored, labels, as_inertia(batch, batch.weighted_sum(squared)))


def label_all(data: Dataset, centres: Array) -> Partition:
    """Label every row. A centre that wins no row first moves to one that is badly served."""
    for _ in range(len(centres) + 1):  # A revived centre keeps its row, so each round revives one for good.
        stored, centres = rounded(data, centres)
        labels = data.per_row(operator.methodcaller("nearest", centres), np.int32)
        if (counts := data.fold(partial(_counts, len(centres)), operator.add, labels)).all():
            break
        rows, clusters = outcasts(data, centres, labels, counts)
        if not len(rows):
            break
        centres[clusters] = data.dense(rows)
    return Partition(stored, labels, inertia(data, centres, labels))


def _counts(k: int, points: Points, labels: Labels) -> Array:
    return np.bincount(to_host(labels), points.weights > 0, k)
