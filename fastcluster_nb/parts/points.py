"""Rows in parts as a `Dataset`, so that the algorithms run on them unchanged."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Dataset, Points, check_extremes, extremes_of, following
from fastcluster_kernels.gaussians import Gaussians, Moments
from fastcluster_kernels.inputs import check_some_weight
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.points import Extremes

from .assignment import PartedAssignment
from .parts import Parts
from .sampling import sample
from .seeding import PartedSeeding
from .tasks import Part, beside_rows, on_points


class PartedPoints(Dataset):
    """Each pass prepares each part anew, so nothing pins rows in memory. Per-row results are NumPy or Dask arrays."""

    def __init__(self, rows: Parts, metric: Metric, weights: Parts | None, *, mean_weight_of_1: bool = False) -> None:
        (n, d), self.dtype, self.spherical = rows.shape, rows.dtype, metric.name == "cosine"
        self._rows, self._weights, total = rows, None, float(n)
        if weights is not None:
            check_some_weight(total := weights.mapped(np.sum).reduced(operator.add))
            if mean_weight_of_1:
                weights, total = weights.mapped(partial(_divided, total / n)), n
            self._weights = weights
        self._found: Extremes = rows.mapped(_extremes).reduced(Extremes.merged)
        check_extremes(self._found, metric, d * max(n, total))
        extremes = Extremes(0.0, 1.0) if self.spherical else self._found
        super().__init__((n, d), extremes, is_weighted=self._weights is not None)
        others = rows.given(rows.starts.tolist()), *([self._weights] if self._weights else [])
        self.parts = rows.mapped(partial(Part, self._found, self.spherical), *others)

    def each(self, function: Callable[..., Any], *others: Parts) -> Parts:
        """`function(points, *the others' values)` for each part."""
        return self.parts.mapped(partial(on_points, function), *others)

    def asked(self, function: Callable[..., Any], owners: Array, questions: Array, *others: Parts) -> tuple[Array, ...]:
        """As `Parts.asked`, with each part as points."""
        return self.parts.asked(partial(on_points, function), owners, questions, *others)

    def fold[Statistic](
        self, measure: Callable[..., Statistic], merge: Callable[[Statistic, Statistic], Statistic], *per_row: Array
    ) -> Statistic:
        result: Statistic = self.each(measure, *map(self.parts.beside, per_row)).reduced(merge)
        return result

    def per_row(self, function: Callable[..., Array], dtype: DTypeLike, *others: Parts) -> Array:
        return self.parts.mapped(partial(beside_rows, function), *others).joined(np.empty(0, dtype))

    def take(self, indices: Array, *, weighted: bool = True) -> Points:
        weights = self._weights.take(indices) if weighted and self._weights else None
        return Part(self._found, self.spherical, self._rows.take(indices), 0, weights).points()

    def dense(self, indices: Array) -> Array:
        return self.take(indices, weighted=False).dense(np.arange(len(indices)))

    def sample(self, k: int, random: np.random.RandomState) -> Array:
        return sample(self.each(operator.attrgetter("eligibility")), k, random)

    def assignment(self, centres: Array, *, passes: int) -> PartedAssignment:
        return PartedAssignment(self, centres, passes)

    def seeding(self, k: int, n_trials: int) -> PartedSeeding:
        return PartedSeeding(self)

    def moments(self, source: Gaussians | Array, anchors: Array, covariance_type: str) -> Moments:
        if isinstance(source, Gaussians):
            return self.fold(operator.methodcaller("moments", source, anchors, covariance_type), Moments.merged)
        return self.fold(
            lambda points, shares: points.moments(shares, anchors, covariance_type), Moments.merged, source
        )


def _divided(divisor: float, weights: Array) -> Array:
    return weights / divisor


def _extremes(rows: Matrix) -> Extremes:
    with following(rows, "a part") as placed:
        return extremes_of(placed)
