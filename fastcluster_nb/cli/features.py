"""The chosen columns as one matrix, or the first value that keeps them from being one."""

import re
from typing import NamedTuple

import numpy as np

from fastcluster_nb.cli.choosing import Choice
from fastcluster_nb.cli.layout import NUMBER_LIKE
from fastcluster_nb.cli.table import MISSING, Array, Categories, Table


class Features(NamedTuple):
    points: Array  # in the file's units; a category is its code
    rows: Array | None  # which of the table's rows these are, as a mask; None for all
    names: list[str]  # of each feature; those of a list are name[0], name[1], ...
    columns: list[int]  # where each feature comes from
    categories: dict[int, Array]  # for a feature that is a category: the text of each code
    left_out: dict[int, str]  # column: why

    @property
    def used(self) -> list[int]:
        return list(dict.fromkeys(self.columns))

    def of(self, per_row: Array) -> Array:
        """Of something for each of the table's rows, the part for these."""
        return per_row if self.rows is None else per_row[self.rows]

    def row_number(self, point: int) -> int:
        return 1 + (point if self.rows is None else int(np.flatnonzero(self.rows)[point]))


def gather(
    table: Table,
    choice: Choice,
    *,
    skip_missing: bool,
    keep_missing: bool = False,
    among: Array | None = None,
    can_exclude: bool = True,
) -> Features:
    """The features of the rows `among` a mask. `keep_missing` lets a blank be a category."""
    if not choice.values:
        found = ", ".join(f"{table.title(column)!r} ({why})" for column, why in list(choice.left_out.items())[:8])
        raise ValueError(
            f"There is no numeric column to cluster on. Left out: {found or 'nothing'}. Use --columns to name them."
        )
    names: list[str] = []
    columns: list[int] = []
    categories, arrays, rows = {}, {}, np.ones(table.n_rows, bool) if among is None else among.copy()
    for column, values in choice.values.items():
        if isinstance(values, Categories):
            if not keep_missing:
                rows &= filled(table, column, values, skip_missing, "--keep-missing to count it as a category or ")
            categories[len(names)], values = values.names, values.codes
        arrays[column], title = values, table.title(column)
        names += [title] if values.ndim == 1 else [f"{title}[{place}]" for place in range(values.shape[1])]
        columns += [column] * (len(names) - len(columns))

    points = _matrix(table, arrays, len(names), is_coded=bool(categories))
    if not (is_finite := np.isfinite(points)).all():
        is_bad = ~is_finite & rows[:, np.newaxis]
        rows &= ~is_bad.any(axis=1)
        for feature in np.flatnonzero(is_bad.any(axis=0)).tolist() if skip_missing else ():
            is_list = arrays[columns[feature]].ndim == 2
            is_bad[:, feature] &= np.isinf(points[:, feature]) if is_list else ~table.is_missing(columns[feature])
        if is_bad.any():
            row, feature = divmod(int(is_bad.argmax()), len(names))
            is_list = arrays[columns[feature]].ndim == 2
            value = str(points[row, feature]).replace("nan", "") if is_list else table.cell(row, columns[feature])
            complaint = _complaint(table, value) + ", or leave the column out with --exclude" * can_exclude
            raise ValueError(f"Row {row + 1} of column {table.title(columns[feature])!r} {complaint}.")
    if not rows.any():
        raise ValueError("Every row has a missing value in one of the columns that are used.")
    if rows.all():
        return Features(points, None, names, columns, categories, choice.left_out)
    return Features(points[rows], rows, names, columns, categories, choice.left_out)


def filled(table: Table, column: int, values: Categories, skip_missing: bool, other_way: str = "") -> Array:
    """Which rows of a column of text are not blank. Without `skip_missing`, all must be."""
    if (is_blank := values.is_blank).any() and not skip_missing:
        raise ValueError(
            f"Row {is_blank.argmax() + 1} of column {table.title(column)!r} is missing. "
            f"Fill it in, or pass {other_way}--skip-missing to give such rows no cluster."
        )
    return ~is_blank


def _matrix(table: Table, arrays: dict[int, Array], width: int, *, is_coded: bool) -> Array:
    """The columns side by side: float32 if they all are, and otherwise float64."""
    dtype = np.float32 if all(values.dtype == np.float32 for values in arrays.values()) else np.float64
    if table.array is not None and not is_coded:
        whole = list(arrays) == list(range(len(table.names)))
        return np.asarray(table.array if whole else table.array.take(list(arrays), axis=1), dtype)
    parts = [values.reshape(table.n_rows, -1) for values in arrays.values()]
    if len(parts) == 1:
        return np.asarray(parts[0], dtype)
    points = np.empty((table.n_rows, width), dtype)
    for start in range(0, table.n_rows, 4096):  # A block at a time stays in cache.
        block = slice(start, start + 4096)
        np.concatenate([part[block] for part in parts], axis=1, out=points[block])
    return points


def _complaint(table: Table, value: str) -> str:
    """What is wrong with a value, and the ways out."""
    if value.strip().lower() in MISSING:
        shown = f" ({value!r})" if value else ""
        return f"is missing{shown}. Fill it in or pass --skip-missing to give such rows no cluster"
    if not re.fullmatch(NUMBER_LIKE, value):
        return f"holds {value!r}, which is not a finite number. Correct it"

    text = re.sub("[\xa0\u202f]", " ", value.strip().replace("\u2019", "'"))
    grouped = re.fullmatch(r"[-+]?[1-9]\d?\d?([,.' ])\d{3}(?:\1\d{3})*(?:(?!\1)([,.])\d*)?", text)
    if not table.decimal_comma and re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", text):
        if_thousands = ', --thousands "," if thousands' if grouped else ""
        return f"holds {value!r}. Pass --decimal-comma if the comma marks decimals{if_thousands}"
    form = "With --decimal-comma, write it in the form 1234,5" if table.decimal_comma else "Write it in the form 1234.5"
    if grouped and grouped[1] != table.thousands:
        with_comma = " --decimal-comma" if grouped[2] == "," and not table.decimal_comma else ""
        return f'holds {value!r}. {form}, or pass --thousands "{grouped[1]}"{with_comma}'
    return f"holds {value!r}. {form}, with no separators or symbols"
