"""The user's table, read by column: an array, a list of rows, or a pandas or polars frame."""

import sys
from collections.abc import Iterator, Sequence
from numbers import Number
from typing import Any, Protocol

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from fastcluster_kernels.arrays import Array

from .keys import is_missing, keys_of

_FEW_CELLS = 1 << 16


class Table(Protocol):
    """`dtype` is one that holds the values of every column."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]

    def keys(self, columns: Array) -> Iterator[Array]:
        """Keys for these columns, as matrices of a few at a time."""

    def values(self, column: int, rows: Array) -> list[Any]:
        """Some of a column's values."""

    def numbers(self, column: int) -> Array:
        """A column as an array, to be converted to floats."""

    def is_numeric(self, column: int) -> bool:
        """Whether a column holds quantities. Booleans are not."""


def read(X: Any, name: str = "X") -> Table:
    """Neither frame library is imported: a frame can only come from one that already is."""
    if issparse(X):
        raise TypeError(f"{name} is sparse, but dense data is required: convert it with `.toarray()`.")
    for library in ("pandas", "polars"):
        if library in sys.modules and isinstance(X, sys.modules[library].DataFrame):
            if 0 in X.shape:
                raise ValueError(f"{name} needs at least one row and one column, got shape {X.shape}.")
            return PandasTable(X) if library == "pandas" else PolarsTable(X)
    array = _as_array(X, name)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind == "c":  # For scikit-learn's messages.
        check_array(array, dtype=None, ensure_all_finite=False, input_name=name)
    return ArrayTable(array)


def _as_array(X: Any, name: str) -> Array:
    if isinstance(X, np.ma.MaskedArray) and X.mask.any():
        return np.where(X.mask, np.array(None), X.data.astype(object))
    if not isinstance(X, Sequence):
        return np.asarray(X)
    array = np.array(X, object)  # Left to itself, NumPy would turn numbers and NaN among strings into strings.
    if array.ndim == 1 and any(isinstance(row, list | tuple | np.ndarray) for row in array):
        raise ValueError(f"The rows of {name} differ in length.")
    kinds = set(map(type, array.ravel().tolist()))
    is_uniform = len(kinds) == 1 and issubclass(kinds.pop(), Number)
    return uniform if is_uniform and np.array_equal(uniform := np.asarray(X), array) else array


def _holds_numbers(column: Array) -> bool:
    if column.dtype != object:
        return column.dtype.kind in "iuf"
    kinds = set(map(type, column))
    others = {kind for kind in kinds if kind is bool or not issubclass(kind, Number)}
    return others != kinds and all(is_missing(value) for value in column if others and type(value) in others)


def _listed(values: Array) -> list[Any]:
    """`tolist` would turn nanoseconds into integers."""
    listed: list[Any] = list(values) if values.dtype.kind in "mM" else values.tolist()
    return listed


class ArrayTable:
    def __init__(self, array: Array) -> None:
        self.array, self.shape, self.dtype = array, (len(array), array.shape[1]), array.dtype

    def keys(self, columns: Array) -> Iterator[Array]:
        # Coding takes up to 24 bytes a row for each column in hand, and threads share those columns.
        n, row_bytes = len(self.array), self.shape[1] * (self.dtype.itemsize - 1)
        step = max(1 if self.dtype == object else row_bytes // 64 + 1 + (row_bytes > 16), _FEW_CELLS // n)
        for run in np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1):
            for first in run[::step]:
                yield keys_of(self.array[:, first : min(first + step, run[-1] + 1)])

    def values(self, column: int, rows: Array) -> list[Any]:
        return _listed(self.array[rows, column])

    def numbers(self, column: int) -> Array:
        return self.array[:, column]

    def is_numeric(self, column: int) -> bool:
        return _holds_numbers(self.array[:, column])


class PandasTable:
    def __init__(self, frame: Any) -> None:
        self.columns, self.shape = [series.array for _, series in frame.items()], frame.shape
        self.dtypes = frame.dtypes.tolist()
        is_uniform = isinstance(self.dtypes[0], np.dtype) and len(set(self.dtypes)) == 1
        self.dtype = self.dtypes[0] if is_uniform else np.dtype(object)

    def keys(self, columns: Array) -> Iterator[Array]:
        for j in columns:
            column, dtype = self.columns[j], self.dtypes[j]
            if isinstance(dtype, np.dtype) or dtype.kind == "f":  # Floats can hold both NaN and NA.
                yield keys_of(self.numbers(j))[:, None]
            else:
                yield (column.codes if dtype.name == "category" else column.factorize()[0])[:, None]

    def values(self, column: int, rows: Array) -> list[Any]:
        if isinstance(self.dtypes[column], np.dtype):
            return _listed(np.asarray(self.columns[column])[rows])
        return _listed(np.asarray(self.columns[column].take(rows).astype(object)))

    def numbers(self, column: int) -> Array:
        is_nullable = not isinstance(self.dtypes[column], np.dtype) and self.dtypes[column].kind in "biuf"
        values = self.columns[column]
        return np.asarray(values.to_numpy(np.float64, na_value=np.nan) if is_nullable else values)

    def is_numeric(self, column: int) -> bool:
        dtype = self.dtypes[column]
        return _holds_numbers(self.numbers(column)) if dtype == np.dtype(object) else dtype.kind in "iuf"


class PolarsTable:
    def __init__(self, frame: Any) -> None:
        self.columns, self.shape = frame.get_columns(), frame.shape
        is_uniform = len(set(frame.dtypes)) == 1 and self.is_numeric(0) and not any(frame.null_count().row(0))
        self.dtype = self.columns[0][:1].to_numpy().dtype if is_uniform else np.dtype(object)

    def keys(self, columns: Array) -> Iterator[Array]:
        polars = sys.modules["polars"]
        for j in columns:
            series = self.columns[j]
            series = (series.cast(polars.Categorical) if series.dtype == polars.String else series).to_physical()
            if series.dtype.is_float():
                keys = keys_of(series.to_numpy())
            elif series.dtype.is_integer() and not series.has_nulls() and "128" not in str(series.dtype):
                keys = series.to_numpy()
            elif series.dtype.is_integer():
                keys = (series if series.dtype == polars.UInt32 else series.rank("dense")).cast(int).fill_null(-1)
            else:
                keys = keys_of(series.to_numpy())
            yield np.asarray(keys)[:, None]

    def values(self, column: int, rows: Array) -> list[Any]:
        return list(self.columns[column].gather(rows).to_list())

    def numbers(self, column: int) -> Array:
        return np.asarray(self.columns[column].to_numpy())

    def is_numeric(self, column: int) -> bool:
        return bool(self.columns[column].dtype.is_numeric())
