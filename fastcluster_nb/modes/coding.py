"""Between the user's values and the engine's records and prototypes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.categories import Prototypes, Records, check_numbers, records

from ..keys import CHUNK, is_missing
from .passes import CodedDataset
from .tables import Table


class Coding(ABC):
    """Rows as records. A code means something only within its table, so centres are kept as values."""

    records: CodedDataset

    def __init__(self, is_categorical: Array, dtype: np.dtype[Any]) -> None:
        self.dtype, self.categorical, self.numeric = dtype, *map(np.flatnonzero, (is_categorical, ~is_categorical))

    @abstractmethod
    def codes(self, j: int, values: list[Any]) -> list[int]:
        """Of some values in the j-th categorical column."""

    @abstractmethod
    def values(self, j: int, codes: Array) -> list[Any]:
        """What some codes of the j-th categorical column stand for."""

    def encode(self, centres: Table, name: str) -> Prototypes:
        """A value that the table lacks becomes −1, which matches nothing."""
        everyone = np.arange(centres.shape[0])
        modes = [self.codes(j, centres.values(column, everyone)) for j, column in enumerate(self.categorical.tolist())]
        means = _numbers(centres, self.numeric, name)
        check_numbers(means, name)
        return Prototypes(
            np.array(modes, np.int32).reshape(len(modes), len(everyone)).T.copy(), means.T.astype(np.float64, "C")
        )

    def decode(self, prototypes: Prototypes) -> Array:
        """Centres in the table's own type where that can hold them, and otherwise as objects."""
        centres, dtype = np.empty((len(prototypes.modes), self.records.n_columns), object), self.dtype
        centres[:, self.numeric] = prototypes.means
        for j, column in enumerate(self.categorical.tolist()):
            values = self.values(j, prototypes.modes[:, j])
            centres[:, column] = np.fromiter(map(_plain, values), object, len(values))
        if len(self.numeric) == 0 or dtype in (np.float32, np.float64):
            return centres.astype(dtype)
        fits_floats = dtype.kind in "biuf" and np.array_equal(centres.astype(np.float64).astype(object), centres)
        return centres.astype(np.float64) if fits_floats else centres


class TableCoding(Coding):
    """Of a table in memory, which is its own dictionary: a code's value is in the row where it first appears."""

    records: Records

    def __init__(self, table: Table, is_categorical: Array, sample_weight: ArrayLike | None = None) -> None:
        if len(is_categorical) != table.shape[1]:
            raise ValueError(f"X has {table.shape[1]} features, but the centres have {len(is_categorical)}.")
        super().__init__(is_categorical, table.dtype)
        self._table, numbers = table, _numbers(table, self.numeric, "X")
        self.records = records(table.keys(self.categorical), len(self.categorical), numbers, sample_weight)

    def values(self, j: int, codes: Array) -> list[Any]:
        return self._table.values(int(self.categorical[j]), self.records.codes.first_rows(j)[codes])

    def codes(self, j: int, values: list[Any]) -> list[int]:
        """The table's distinct values are looked at in chunks, since there may be millions."""
        wanted = [None if is_missing(value) else value for value in values]
        codes, rows = dict.fromkeys(wanted, -1), self.records.codes.first_rows(j)
        for first in range(0, len(rows), CHUNK):
            values = self._table.values(self.categorical[j], rows[first : first + CHUNK])
            if None in codes:
                values = [None if is_missing(value) else value for value in values]
            codes.update({value: code for code, value in enumerate(values, first) if value in codes})
        return [codes[value] for value in wanted]


def _plain(value: Any) -> Any:
    """pandas' own missing values become None, so that a model loads without it."""
    return None if is_missing(value) and not isinstance(value, float) else value


def _numbers(table: Table, columns: Array, name: str) -> Array:
    """The numeric columns as rows of floats: float32 if that holds them exactly."""
    is_narrow = len(columns) > 0 and all(np.can_cast(table.numbers(j).dtype, np.float32) for j in columns.tolist())
    numbers = np.empty((len(columns), table.shape[0]), np.float32 if is_narrow else np.float64)
    for row, j in zip(numbers, columns.tolist(), strict=True):
        values = table.numbers(j)
        try:
            if values.dtype.kind in "cmM":
                raise ValueError(f"its type is {values.dtype}")
            row[:] = values
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) and not any(map(is_missing, values)) else ValueError
            raise kind(f"Column {j} of {name} is not among `categorical`, so it must hold numbers: {error}.") from error
        if np.isnan(row.min()):
            raise ValueError(f"Column {j} of {name} contains NaN: only a categorical column may have missing values.")
    return numbers
