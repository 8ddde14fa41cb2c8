"""The user's table, read by column."""

from collections.abc import Iterator
from numbers import Number
from typing import Any, Protocol

import numpy as np

from fastcluster_kernels.arrays import Array

from ..keys import is_missing, keys_of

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


def holds_numbers(column: Array) -> bool:
    if column.dtype != object:
        return column.dtype.kind in "iuf"
    kinds = set(map(type, column))
    others = {kind for kind in kinds if kind is bool or not issubclass(kind, Number)}
    return others != kinds and all(is_missing(value) for value in column if others and type(value) in others)


def listed(values: Array) -> list[Any]:
    """`tolist` would turn nanoseconds into integers."""
    items: list[Any] = list(values) if values.dtype.kind in "mM" else values.tolist()
    return items


class ArrayTable:
    def __init__(self, array: Array) -> None:
        self.array, self.shape, self.dtype = array, (len(array), array.shape[1]), array.dtype

    def keys(self, columns: Array) -> Iterator[Array]:
        for run in np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1) if len(columns) else []:
            values = self.array[:, run[0] : run[-1] + 1]
            values = keys_of(values) if self.dtype == object else values  # Objects are read in one sweep.
            step = self._columns_at_once(values.dtype)
            yield from (keys_of(values[:, first : first + step]) for first in range(0, len(run), step))

    def _columns_at_once(self, dtype: np.dtype[Any]) -> int:
        """Threads share the columns in hand. Each takes bytes in every row, out of those that narrow codes save."""
        (n, d), size = self.shape, dtype.itemsize
        spare, needed = 40 + d * max(size - 3, 0), 4 + 16 * (size > 2) + size * (dtype.kind == "f")
        return max(spare // needed, _FEW_CELLS // n)

    def values(self, column: int, rows: Array) -> list[Any]:
        return listed(self.array[rows, column])

    def numbers(self, column: int) -> Array:
        return self.array[:, column]

    def is_numeric(self, column: int) -> bool:
        return holds_numbers(self.array[:, column])
