"""pandas and polars frames as tables. Each column is read in its own type, by its own library."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fastcluster_kernels.arrays import Array

from .keys import keys_of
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
        if len(self.frame) > _SHORT or any(dtype.kind in "mM" for dtype in self.dtypes):  # Times would change type.
            return self
        return ArrayTable(self.frame.to_numpy(self.dtype))

    def keys(self, columns: Array) -> Iterator[Array]:
        for j in columns:
            column, dtype = self.columns[j], self.dtypes[j]
            if isinstance(dtype, np.dtype) or dtype.kind == "f":  # Floats can hold both NaN and NA.
                yield keys_of(self.numbers(j))[:, None]
            else:
                yield (column.codes if dtype.name == "category" else column.factorize()[0])[:, None]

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
