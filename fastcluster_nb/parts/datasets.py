"""Rows in parts as a `Dataset`, so that the algorithms run on them unchanged."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import issparse

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Dataset, Points, check_extremes, extremes_of, following, prepare
from fastcluster_kernels.gaussians import Gaussians, Moments
from fastcluster_kernels.inputs import as_weights, check_some_weight, is_lazy, refuse_lazy
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.points import Extremes, Statistic

from ..validation import float_rows
from .assignment import PartedAssignment
from .parts import Parts
from .sampling import sample
from .seeding import PartedSeeding
from .sources import parts_of
from .tasks import Part, beside_rows, on_points


def rows_or_parts(
    X: Matrix, estimator: Any = None, *, reset: bool = True, sparse: bool = True, on_dask: bool = True
) -> Matrix | Parts:
    """As `float_rows`, but an X that comes in parts stays in them, and none is empty."""
    if not on_dask:
        refuse_lazy(X, "X")
    if (parts := parts_of(X)) is None:
        return float_rows(X, estimator, reset=reset, sparse=sparse)
    for name, dtype in getattr(parts.example, "dtypes", {}).items():
        if dtype.kind not in "biuf":
            raise ValueError(f"Column {name!r} of X holds {dtype}, not numbers: convert it, or leave it out.")
    example = float_rows(parts.example, estimator, reset=reset, sparse=sparse)
    # Dask would count rows that it holds already twice against the workers' memory.
    if not (getattr(parts, "is_settled", False) and parts.mapped(partial(_is_ready, example.dtype)).reduced(min)):
        parts = parts.mapped(partial(_as_floats, example.dtype, sparse)).settled()
    parts = parts.without_empty().balanced()
    parts.example = example
    return parts


def dataset(
    X: Matrix | Parts, metric: Metric, sample_weight: ArrayLike | None = None, *, mean_weight_of_1: bool = False
) -> Dataset:
    """Check and prepare what `rows_or_parts` gave."""
    if isinstance(X, Parts):
        return Parted(X, metric, sample_weight, mean_weight_of_1=mean_weight_of_1)
    if mean_weight_of_1 and sample_weight is not None:
        weights = as_weights(sample_weight, X.shape[0])
        sample_weight = weights / weights.mean()
    return prepare(X, metric, sample_weight)


def weights_beside(parts: Parts, sample_weight: Any, *, signed: bool = False) -> Parts:
    """Checked weights for each part. Whether Dask's are all zero is left to the caller."""
    if parts.is_local or not is_lazy(sample_weight):
        return parts.beside(as_weights(sample_weight, parts.shape[0], signed=signed))
    return parts.beside(sample_weight).mapped(partial(_as_weights, signed), parts.given(parts.starts.tolist()))


class Parted(Dataset):
    """Each pass prepares each part anew, so nothing pins rows in memory. Per-row results are NumPy or Dask arrays."""

    def __init__(self, rows: Parts, metric: Metric, sample_weight: Any, *, mean_weight_of_1: bool = False) -> None:
        (n, d), self.dtype, self.spherical = rows.shape, rows.dtype, metric.name == "cosine"
        self._rows, self._weights, total = rows, None, float(n)
        if sample_weight is not None:
            weights = weights_beside(rows, sample_weight).settled()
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

    def fold(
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


def _is_ready(dtype: np.dtype[Any], rows: Any) -> bool:
    return hasattr(rows, "flags") and rows.dtype == dtype and bool(rows.flags.c_contiguous)


def _as_floats(dtype: np.dtype[Any], sparse: bool, rows: Any) -> Matrix:
    if not rows.shape[0]:
        return rows
    rows = float_rows(rows, sparse=sparse)
    return rows.astype(dtype, copy=False) if issparse(rows) else rows.astype(dtype, order="C", copy=False)


def _as_weights(signed: bool, weights: Any, first_row: int) -> Array:
    return as_weights(weights, len(weights), signed=signed, first_row=first_row)


def _divided(divisor: float, weights: Array) -> Array:
    return weights / divisor


def _extremes(rows: Matrix) -> Extremes:
    with following(rows, "a part") as placed:
        return extremes_of(placed)
