"""Whatever the user passes, as a table: an array, a list of rows, or a pandas or polars frame."""

import sys
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.inputs import refuse_lazy

from .frames import PandasTable, PolarsTable
from .tables import ArrayTable, Table


def read(X: Any, name: str = "X", *, keep_types: bool = True) -> Table:
    """Without `keep_types`, only the values matter, and a table may forget which columns are numeric."""
    refuse_lazy(X, name)
    if issparse(X):
        raise TypeError(f"{name} is sparse, but dense data is required: convert it with `.toarray()`.")
    if _is_frame(X, "pandas") or _is_frame(X, "polars"):
        if 0 in X.shape:
            raise ValueError(f"{name} needs at least one row and one column, got shape {X.shape}.")
        if _is_frame(X, "polars"):
            return PolarsTable(X)
        return PandasTable(X) if keep_types else PandasTable(X).flattened()
    array = _as_array(X, name)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind == "c":  # For scikit-learn's messages.
        check_array(array, dtype=None, ensure_all_finite=False, input_name=name)
    return ArrayTable(array)


def _is_frame(X: Any, library: str) -> bool:
    """The library is not imported: a frame can only come from one that already is."""
    return isinstance(X, getattr(sys.modules.get(library), "DataFrame", ()))


def _as_array(X: Any, name: str) -> Array:
    if isinstance(X, np.ma.MaskedArray) and X.mask.any():
        return np.where(X.mask, np.array(None), X.data.astype(object))
    if isinstance(X, str | bytes) or not isinstance(X, Sequence):
        return np.asarray(X)
    array = np.array(X, object)  # Left to itself, NumPy would turn numbers and NaN among strings into strings.
    if array.ndim == 1 and any(isinstance(row, list | tuple | np.ndarray) for row in array):
        raise ValueError(f"The rows of {name} differ in length.")
    if not all(isinstance(value, Number) for value in array[:1].flat) or len(set(map(type, array.flat))) != 1:
        return array
    numbers = np.asarray(X)
    return array if numbers.dtype.kind == "f" and isinstance(array.flat[0], int) else numbers  # Past 2⁶³, ints round.
