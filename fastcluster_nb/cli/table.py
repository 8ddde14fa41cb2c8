"""The input's rows, held unaltered from reading to writing."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

Array = NDArray[Any]

NUMERIC = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
MISSING = ["", "-", "?", "#n/a", "n/a", "na", "nan", "none", "null"]
THOUSANDS = {",": ",", ".": r"\.", "'": "['\u2019]", " ": "[ \xa0\u202f]"}  # each mark, and its pattern


class Categories(NamedTuple):
    """A column of text, as positions in its sorted values. A blank is the value "", and so comes first."""

    codes: Array
    names: Array

    @property
    def is_blank(self) -> Array:
        return np.asarray((self.codes == 0) & (self.names[0] == ""))


@dataclass
class Table:
    """The rows are `array` if there is one, and otherwise `rows` in `db`.

    There the columns are called c0, c1, ..., so that no query depends on the user's names.
    """

    db: DuckDBPyConnection
    names: list[str]
    types: list[str]  # DuckDB's, in lower case. A list of numbers is "float[]" or "double[]".
    n_rows: int
    array: Array | None = None
    has_lines: bool = False  # Whether the column `line` holds each row's JSON, as it was typed.
    delimiter: str = ","
    decimal_comma: bool = False
    thousands: str | None = None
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

    def find(self, options: list[str]) -> list[int]:
        """The columns that options name, in their order. Each is one whole name, or names with commas between."""
        titles = [self.title(column) for column in range(len(self.names))]
        names = [name.strip() for text in options for name in ([text] if text in titles else text.split(","))]
        for name in names:
            if name not in titles:
                nearest = ", ".join(map(repr, get_close_matches(name, titles, cutoff=0)))
                raise ValueError(f"There is no column {name!r}. The nearest names are {nearest}.")
        return [column for name in dict.fromkeys(names) for column, title in enumerate(titles) if title == name]

    def find_one(self, name: str) -> int:
        column, *others = self.find([name])
        if others:
            raise ValueError(f"{name!r} names {len(others) + 1} columns, but one is needed.")
        return column

    def cell(self, row: int, column: int) -> str:
        """One value as text; empty if it is null."""
        if self.array is not None:
            return str(self.array[row, column])
        query = f"SELECT coalesce(c{column}::VARCHAR, '') FROM rows LIMIT 1 OFFSET {row}"
        return str(self.db.sql(query).fetchall()[0][0])

    def as_number(self, column: int) -> str:
        """SQL for a column's values as floats, null where they are not numbers."""
        value = f"c{column}"
        if self.types[column] == "varchar" and self.thousands:
            # Only between groups of three, so that 1,5 is never read as 15.
            mark, point = THOUSANDS[self.thousands].replace("'", "''"), "," if self.decimal_comma else "."
            is_grouped = rf"regexp_full_match({value}, '\s*[-+]?[1-9]\d?\d?({mark}\d\d\d)+([{point}]\d*)?\s*')"
            value = f"if({is_grouped}, regexp_replace({value}, '{mark}', '', 'g'), {value})"
        if self.types[column] == "varchar" and self.decimal_comma:
            # Swapped and not replaced: 1.234 must fail here, because its point separates thousands.
            value = f"translate({value}, ',.', '.,')"
        return value if self.types[column] == "float" else f"TRY_CAST({value} AS DOUBLE)"

    def numbers(self, columns: list[int], n_rows: int | None = None) -> dict[int, Array]:
        """Each of these columns, or its first rows, as an array, with NaN where a value is not a number."""
        if self.array is not None:
            return {column: self.array[:n_rows, column] for column in columns}
        if not columns:
            return {}
        fields = ", ".join(f"coalesce({self.as_number(column)}, 'NaN') AS c{column}" for column in columns)
        arrays = self.db.execute(f"SELECT {fields} FROM rows" + (f" LIMIT {n_rows}" if n_rows else "")).fetchnumpy()
        return {column: np.asarray(arrays[f"c{column}"]) for column in columns}

    def lengths(self, column: int) -> Array:
        """The length of each list in a column; -1 for a null."""
        return self._fetch(f"coalesce(len(TRY_CAST(c{column} AS {self.types[column]})), -1)")

    def vectors(self, column: int) -> Array:
        """A column of lists as a matrix, with NaN for what is null or empty."""
        lengths = self.lengths(column)
        width = int(np.bincount(lengths[lengths > 0], minlength=2)[1:].argmax()) + 1
        if (is_odd := (lengths > 0) & (lengths != width)).any():
            row = int(is_odd.argmax())
            raise ValueError(
                f"Row {row + 1} of column {self.title(column)!r} holds {lengths[row]} numbers, but most hold {width}. "
                "Correct it, or leave the column out with --exclude."
            )
        lists = f"TRY_CAST(c{column} AS {self.types[column]})"
        if (lengths != width).any():
            lists = f"list_resize(coalesce({lists}, []), {width})"
        return self._fetch(f"coalesce(unnest({lists}), 'NaN')").reshape(-1, width)

    def categories(self, column: int) -> Categories:
        """Any column as text, less the spaces around it."""
        if self.array is not None:
            values, codes = np.unique(self.array[:, column], return_inverse=True)
            names, places = np.unique(np.where(values == values, values.astype(str), ""), return_inverse=True)
            return Categories(places[codes], names.astype(object))
        text = f"coalesce(trim(c{column}::VARCHAR), '')"
        self.db.execute(f"CREATE OR REPLACE TYPE category AS ENUM (SELECT DISTINCT {text} FROM rows ORDER BY 1)")
        [(sorted_names,)] = self.db.execute("SELECT enum_range(NULL::category)").fetchall()
        return Categories(self._fetch(f"enum_code({text}::category)::INTEGER"), np.array(sorted_names, object))

    def is_missing(self, column: int) -> Array:
        """Which values are null, blank or a word such as ``n/a``."""
        if self.array is not None:
            return np.asarray(np.isnan(self.array[:, column]))
        return self._fetch(f"list_contains(?, lower(trim(coalesce(c{column}::VARCHAR, ''))))", MISSING)

    def _fetch(self, expression: str, *parameters: Any) -> Array:
        return np.asarray(self.db.execute(f"SELECT {expression} AS v FROM rows", parameters).fetchnumpy()["v"])
