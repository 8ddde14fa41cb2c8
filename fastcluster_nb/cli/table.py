"""The input's rows, held unaltered from reading to writing."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Table:
    """The rows are `array` if there is one, and otherwise `rows` in `db`.

    There the columns are called c0, c1, ..., so that no query depends on the user's names.
    """

    db: DuckDBPyConnection
    names: list[str]
    types: list[str]  # DuckDB's, in lower case
    n_rows: int
    array: Array | None = None
    delimiter: str = ","
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def label_name(self) -> str:
        """``cluster``, or the first of ``cluster_2``, ``cluster_3``, ... that is free."""
        taken = {name.strip().lower() for name in self.names}
        candidates = (f"cluster_{n}" if n > 1 else "cluster" for n in count(1))
        return next(name for name in candidates if name not in taken)

    def title(self, column: int) -> str:
        """What messages and options call a column."""
        return self.names[column].strip() or f"column{column + 1}"

    def cell(self, row: int, column: int) -> str:
        """One value as text; empty if it is null."""
        if self.array is not None:
            return str(self.array[row, column])
        query = f"SELECT coalesce(c{column}::VARCHAR, '') FROM rows LIMIT 1 OFFSET {row}"
        return str(self.db.sql(query).fetchall()[0][0])

    def as_number(self, column: int) -> str:
        """SQL for a column's values as floats, null where they are not numbers."""
        if self.types[column] == "varchar" and self.decimal_comma:
            # Swapped and not replaced: 1.234 must fail here, because its point separates thousands.
            return f"TRY_CAST(translate(c{column}, ',.', '.,') AS DOUBLE)"
        return f"c{column}" if self.types[column] == "float" else f"TRY_CAST(c{column} AS DOUBLE)"

    def numbers(self, columns: list[int]) -> dict[int, Array]:
        """Each of these columns as an array, with NaN where a value is not a number."""
        if self.array is not None:
            return {column: self.array[:, column] for column in columns}
        if not columns:
            return {}
        fields = ", ".join(f"coalesce({self.as_number(column)}, 'NaN') AS c{column}" for column in columns)
        arrays = self.db.execute(f"SELECT {fields} FROM rows").fetchnumpy()
        return {column: np.asarray(arrays[f"c{column}"]) for column in columns}
