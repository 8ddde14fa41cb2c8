"""pandas and polars frames as tables. Each column is read in its own type, by its own library."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.categories import number

from ..keys import CHUNK, keys_of
from .tables import ArrayTable, Table, holds_numbers, listed

_SHORT = 512


class PandasTable:
    def __init__(self, frame: Any) -> None:
        self.frame, self.shape, self.dtypes = frame, frame.shape, frame.dtypes.tolist()
        is_uniform = isinstance(self.dtypes[0], np.dtype) and len(set(self.dtypes)) == 1
        self.dtype = self.dtypes[0] if is_uniform else np.dtype(object)

    @cached_property
    def columns(self) -> list[Any]:
        return [series.array for _, series in self.frame.items()]

    def flattened(self) -> Table:
        """The same values as one array, if the frame is so short that pandas' cost per column would dominate."""
        # pandas would change the type of times, and make floats of a lone column of integers with gaps.
        if len(self.frame) > _SHORT or len(self.dtypes) == 1 or any(dtype.kind in "mM" for dtype in self.dtypes):
            return self
        return ArrayTable(self.frame.to_numpy(self.dtype))

    def keys(self, columns: Array) -> Iterator[Array]:
        for j in columns:
            column, dtype = self.columns[j], self.dtypes[j]
            if isinstance(dtype, np.dtype) or dtype.kind == "f":  # Floats can hold both NaN and NA.
                yield keys_of(self.numbers(j))[:, None]
            else:
                yield _factorized(column)[:, None]

    def values(self, column: int, rows: Array) -> list[Any]:
        if isinstance(self.dtypes[column], np.dtype):
            return listed(np.asarray(self.columns[column])[rows])
        return listed(np.asarray(self.columns[column].take(rows).astype(object)))

    def numbers(self, column: int) -> Array:
        is_nullable = not isinstance(self.dtypes[column], np.dtype) and self.dtypes[column].kind in "biuf"
        values = self.columns[column]
        return np.asarray(values.to_numpy(np.float64, na_value=np.nan) if is_nullable else values)

    def is_numeric(self, column: int) -> bool:
        dtype = self.dtypes[column]
        return holds_numbers(self.numbers(column)) if dtype == np.dtype(object) else dtype.kind in "iuf"


class PolarsTable:
    def __init__(self, frame: Any) -> None:
        self.columns, self.shape = frame.get_columns(), frame.shape
        if nested := [series.name for series in self.columns if series.dtype.is_nested()]:
            raise TypeError(f"Column {nested[0]!r} is nested, but each value must be a category or a number.")
        is_uniform = len(set(frame.dtypes)) == 1 and self.is_numeric(0) and not any(frame.null_count().row(0))
        self.dtype = self.columns[0][:1].to_numpy().dtype if is_uniform else np.dtype(object)

    def keys(self, columns: Array) -> Iterator[Array]:
        for j in columns:
            series = self.columns[j].to_physical()
            is_plain = series.dtype.is_integer() and not series.has_nulls() and "128" not in str(series.dtype)
            if is_plain or series.dtype.is_float() or series.dtype.is_object():
                yield keys_of(series.to_numpy())[:, None]
            else:
                yield _hashed(series)[:, None]

    def values(self, column: int, rows: Array) -> list[Any]:
        series = self.columns[column].gather(rows)
        in_nanoseconds = getattr(series.dtype, "time_unit", None) == "ns"  # `to_list` would drop them.
        return listed(series.to_numpy()) if in_nanoseconds else list(series.to_list())

    def numbers(self, column: int) -> Array:
        return np.asarray(self.columns[column].to_numpy())

    def is_numeric(self, column: int) -> bool:
        return bool(self.columns[column].dtype.is_numeric())


def _factorized(column: Any) -> Array:
    """Keys for a pandas extension array. Arrow's hash table is large, so strings that rarely repeat are ranked."""
    if column.dtype.name == "category":
        return np.asarray(column.codes)
    if getattr(column.dtype, "storage", None) == "python":
        return keys_of(np.asarray(column))
    if column.dtype.type is str and len(column) > 32 * CHUNK:
        sample = column[:: len(column) // CHUNK]
        if len(sample.unique()) > 0.9 * len(sample):
            ranks = sys.modules["pandas"].Series(column, copy=False).rank(method="dense")
            return np.asarray(ranks.to_numpy(np.float64, na_value=0), np.int32)
    return np.asarray(column.factorize()[0])


def _hashed(series: Any) -> Array:
    """Keys for a polars series, from its hashes. Should two values share one, from their ranks."""
    codes, (size,) = number(series.hash().to_numpy()[:, None])
    keys: Array = codes[0]
    witnesses = np.empty(size, np.uint32)
    witnesses[keys] = np.arange(len(keys), dtype=np.uint32)
    parts = (slice(first, first + 16 * CHUNK) for first in range(0, len(keys), 16 * CHUNK))
    if all(series.gather(witnesses[keys[rows]]).eq_missing(series[rows]).all() for rows in parts):
        return keys
    return np.asarray(series.rank("dense").fill_null(0).to_numpy())
