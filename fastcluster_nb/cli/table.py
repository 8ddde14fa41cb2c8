"""The input's rows, unaltered from reading to writing: held in memory, or read a part at a time."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.database import session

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


class Form(NamedTuple):
    """What a column is read as, the same in every part: a number, unless one of these is set."""

    width: int | None = None  # of its lists
    names: Array | None = None  # its categories, sorted


Stretch = Callable[[DuckDBPyConnection], "Table"]
"""Opens a part of a large table. It can be sent to another machine."""


def numbered(width: int) -> list[str]:
    return [f"column{column + 1}" for column in range(width)]


@dataclass
class Table:
    """The rows are `array` if there is one, and otherwise `rows` in `db`.

    There the columns are called c0, c1, ..., so that no query depends on the user's names. A large table stays
    in its `files`, of which `array` is a map and `rows` a view. A method that gives a value per row is then for its
    `parts`, which are tables too.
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
    files: list[Path] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    first_row: int = 0  # of a part, in the whole
    _known: dict[tuple[str, int], Any] = field(default_factory=dict, init=False)  # what was converted or counted
    _head: Table | None = field(default=None, init=False)

    @property
    def head(self) -> Table:
        """The first part, which settles most questions about a column."""
        if self.stretches and self._head is None:
            self._head = self.stretches[0](session(self.db))
        return self._head or self

    @property
    def span(self) -> slice:
        """Where a part's rows are in the whole."""
        return slice(self.first_row, self.first_row + self.n_rows)

    def part(self, number: int) -> Table:
        return self.stretches[number](session(self.db)) if number else self.head

    def parts(self) -> Iterator[Table]:
        """A table that is held is its own only part."""
        return map(self.part, range(len(self.stretches) or 1))

    def forget(self) -> None:
        """Free the columns that were converted."""
        self._head, self._known = None, {key: value for key, value in self._known.items() if key[0] == "lengths"}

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

    def values(self, forms: dict[int, Form]) -> dict[int, Array]:
        """These columns as arrays: lists as a matrix, and categories as places in their form's names."""
        values = self.numbers([column for column, form in forms.items() if not form.width and form.names is None])
        for column, (width, names) in forms.items():
            if width:
                values[column] = self._vectors(column, width)
            elif names is not None:
                codes, own = self.categories(column)
                values[column] = codes if len(own) == len(names) else names.searchsorted(own)[codes]
        return {column: values[column] for column in forms}

    def by_part(self, column: int, form: Form) -> Iterator[Array]:
        return (part.values({column: form})[column] for part in self.parts())

    def numbers(self, columns: list[int], n_rows: int | None = None) -> dict[int, Array]:
        """Each of these columns, or its first rows, as an array, with NaN where a value is not a number."""
        if self.array is not None:
            return {column: self.array[:n_rows, column] for column in columns}
        known = {} if n_rows else self._known
        if new := [column for column in columns if ("numbers", column) not in known]:
            fields = ", ".join(f"coalesce({self.as_number(column)}, 'NaN') AS c{column}" for column in new)
            arrays = self.db.execute(f"SELECT {fields} FROM rows" + (f" LIMIT {n_rows}" if n_rows else "")).fetchnumpy()
            known |= {("numbers", column): np.asarray(arrays[f"c{column}"]) for column in new}
        return {column: known["numbers", column] for column in columns}

    def lengths(self, column: int) -> dict[int, int]:
        """How many of a column's lists have each length, from the least; -1 is a null."""
        if (key := ("lengths", column)) not in self._known:
            query = f"SELECT {self._length(column)}, count(*) FROM rows GROUP BY 1 ORDER BY 1"
            self._known[key] = dict(self.db.execute(query).fetchall())
        return dict(self._known[key])

    def as_numbers(self, column: int) -> Form:
        """The form of a column of numbers or of lists, which must all be as long unless they are null or empty."""
        if not self.types[column].endswith("[]"):
            return Form()
        counts = {length: n_lists for length, n_lists in self.lengths(column).items() if length > 0}
        width = max(counts, key=counts.__getitem__, default=1)
        for part in self.parts() if len(counts) > 1 else ():
            lengths = part._fetch(self._length(column))
            if (is_odd := (lengths > 0) & (lengths != width)).any():
                row = int(is_odd.argmax())
                raise ValueError(
                    f"Row {part.first_row + row + 1} of column {self.title(column)!r} holds {lengths[row]} numbers, "
                    f"but most hold {width}. Correct it, or leave the column out with --exclude."
                )
        return Form(width=width)

    def as_categories(self, column: int) -> Form:
        if not self.stretches:
            return Form(names=self.categories(column).names)
        if self.array is None:
            return Form(names=self._fetch(f"DISTINCT {_as_text(column)}", order="ORDER BY 1"))
        return Form(names=reduce(np.union1d, (part.categories(column).names for part in self.parts())))

    def categories(self, column: int) -> Categories:
        """Any column as text, less the spaces around it."""
        if (key := ("categories", column)) not in self._known:
            self._known[key] = self._coded(column)
        return Categories(*self._known[key])

    def is_missing(self, column: int) -> Array:
        """Which values are null, blank or a word such as ``n/a``."""
        if self.array is not None:
            return np.asarray(np.isnan(self.array[:, column]))
        return self._fetch(f"list_contains(?, lower(trim(coalesce(c{column}::VARCHAR, ''))))", MISSING)

    def _coded(self, column: int) -> Categories:
        if self.array is not None:
            values, codes = np.unique(self.array[:, column], return_inverse=True)
            names, places = np.unique(np.where(values == values, values.astype(str), ""), return_inverse=True)
            return Categories(places[codes], names.astype(object))
        text = _as_text(column)
        self.db.execute(f"CREATE OR REPLACE TEMP TYPE category AS ENUM (SELECT DISTINCT {text} FROM rows ORDER BY 1)")
        [(sorted_names,)] = self.db.execute("SELECT enum_range(NULL::category)").fetchall()
        return Categories(self._fetch(f"enum_code({text}::category)::INTEGER"), np.array(sorted_names, object))

    def _length(self, column: int) -> str:
        return f"coalesce(len(TRY_CAST(c{column} AS {self.types[column]})), -1)"

    def _vectors(self, column: int, width: int) -> Array:
        """A column of lists as a matrix, with NaN for what is null or empty."""
        if (key := ("vectors", column)) not in self._known:
            lists = f"TRY_CAST(c{column} AS {self.types[column]})"
            if len(values := self._fetch(f"coalesce(unnest({lists}), 'NaN')")) != self.n_rows * width:
                values = self._fetch(f"coalesce(unnest(list_resize(coalesce({lists}, []), {width})), 'NaN')")
            self._known[key] = values.reshape(-1, width)
        return np.asarray(self._known[key])

    def _fetch(self, expression: str, *parameters: Any, order: str = "") -> Array:
        return np.asarray(self.db.execute(f"SELECT {expression} AS v FROM rows {order}", parameters).fetchnumpy()["v"])


def _as_text(column: int) -> str:
    return f"coalesce(trim(c{column}::VARCHAR), '')"
