"""From an estimator's X and weights, in memory or in parts, to a checked `Dataset`."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Dataset, prepare
from fastcluster_kernels.inputs import as_weights, is_lazy, refuse_lazy
from fastcluster_kernels.metrics import Metric

from ..validation import float_rows
from .parts import Parts
from .points import PartedPoints
from .sources import parts_of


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
        in_parts = None if sample_weight is None else weights_beside(X, sample_weight).settled()
        return PartedPoints(X, metric, in_parts, mean_weight_of_1=mean_weight_of_1)
    if mean_weight_of_1 and sample_weight is not None:
        weights = as_weights(sample_weight, X.shape[0])
        sample_weight = weights / weights.mean()
    return prepare(X, metric, sample_weight)


def weights_beside(parts: Parts, sample_weight: Any, *, signed: bool = False) -> Parts:
    """Checked weights for each part. Whether Dask's are all zero is left to the caller."""
    if parts.is_local or not is_lazy(sample_weight):
        return parts.beside(as_weights(sample_weight, parts.shape[0], signed=signed))
    return parts.beside(sample_weight).mapped(partial(_as_weights, signed), parts.given(parts.starts.tolist()))


def _is_ready(dtype: np.dtype[Any], rows: Any) -> bool:
    return hasattr(rows, "flags") and rows.dtype == dtype and bool(rows.flags.c_contiguous)


def _as_floats(dtype: np.dtype[Any], sparse: bool, rows: Any) -> Matrix:
    if not rows.shape[0]:
        return rows
    rows = float_rows(rows, sparse=sparse)
    return rows.astype(dtype, copy=False) if issparse(rows) else rows.astype(dtype, order="C", copy=False)


def _as_weights(signed: bool, weights: Any, first_row: int) -> Array:
    return as_weights(weights, len(weights), signed=signed, first_row=first_row)
