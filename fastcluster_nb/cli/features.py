"""Which columns to cluster on, and their values as one matrix."""

import re
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from fastcluster_nb.cli.layout import NUMBER_LIKE
from fastcluster_nb.cli.table import Array, Table

NUMBERS_OR_TEXT = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal|varchar")
MISSING = ["", "-", "?", "#n/a", "n/a", "na", "nan", "none", "null"]
INDEX_NAMES = {"", "id", "index", "unnamed: 0", "__index_level_0__"}


class Features(NamedTuple):
    points: Array
    used: list[int]
    left_out: dict[int, str]  # column: why


def choose(table: Table, columns: list[str], exclude: list[str]) -> Features:
    """Take `columns`, or else every column of measurements, less `exclude`."""
    everything = range(len(table.names))
    wanted, excluded = _find(table, columns), _find(table, exclude)
    left_out = {column: "not asked for" for column in everything if wanted and column not in wanted}
    left_out |= dict.fromkeys(excluded, "excluded")
    candidates = [column for column in wanted or everything if column not in left_out]
    values = table.numbers([c for c in candidates if wanted or NUMBERS_OR_TEXT.fullmatch(table.types[c])])
    if not wanted:
        for column in candidates:
            reason = _why_not(table, column, values[column]) if column in values else "not numeric"
            if reason:
                left_out[column] = reason

    used = [column for column in candidates if column not in left_out]
    if not used:
        found = ", ".join(f"{table.title(column)!r} ({why})" for column, why in list(left_out.items())[:8])
        raise ValueError(
            f"There is no numeric column to cluster on. Left out: {found or 'nothing'}. Use --columns to name them."
        )
    points = _matrix(table, used, values)
    if not (finite := np.isfinite(points)).all():
        row, position = divmod(int(finite.argmin()), len(used))
        raise ValueError(_complaint(table, row, used[position]))
    return Features(points, used, left_out)


def _find(table: Table, options: list[str]) -> list[int]:
    """The columns that options name. Each is one whole name, or names with commas between."""
    titles = [table.title(column) for column in range(len(table.names))]
    names = [name.strip() for text in options for name in ([text] if text in titles else text.split(","))]
    for name in names:
        if name not in titles:
            nearest = ", ".join(map(repr, get_close_matches(name, titles, cutoff=0)))
            raise ValueError(f"There is no column {name!r}. The nearest names are {nearest}.")
    return [column for column, title in enumerate(titles) if title in names]


def _why_not(table: Table, column: int, values: Array) -> str | None:
    """Why a column is no measurement. One that is mostly numbers stays, so its other values get reported."""
    name, head = table.names[column].strip().lower(), values[:1000]
    is_text = table.types[column] == "varchar"
    if re.fullmatch(r"cluster(_\d+)?", name):
        return "earlier clusters"
    if is_text and np.isnan(values).any():
        [(n_filled, n_numbers)] = table.db.execute(
            f"""SELECT count(*), count(*) FILTER (regexp_full_match(c{column}, ?))
            FROM rows WHERE NOT list_contains(?, lower(trim(c{column})))""",
            [NUMBER_LIKE, MISSING],
        ).fetchall()
        if n_filled == 0 or 2 * n_numbers < n_filled:
            return "text" if n_filled else "empty"
    if not is_text and np.isnan(head[0]) and np.isnan(values).all():
        return "empty"
    if len(values) > 2 and (head == np.trunc(head)).all():
        consecutive = float(values.max()) - float(values.min()) == len(values) - 1
        if (consecutive or name in INDEX_NAMES) and len(np.unique(values)) == len(values):
            return "numbers the rows"
    return None


def _matrix(table: Table, used: list[int], values: dict[int, Array]) -> Array:
    """The used columns side by side: float32 if they all are, and otherwise float64."""
    dtype = np.float32 if all(values[column].dtype == np.float32 for column in used) else np.float64
    if table.array is not None:
        whole = len(used) == len(table.names)
        return np.asarray(table.array if whole else table.array.take(used, axis=1), dtype)
    points = np.empty((table.n_rows, len(used)), dtype)
    for start in range(0, table.n_rows, 4096):  # A block at a time stays in cache.
        block = slice(start, start + 4096)
        np.stack([values[column][block] for column in used], axis=1, out=points[block])
    return points


def _complaint(table: Table, row: int, column: int) -> str:
    value, title = table.cell(row, column), table.title(column)
    if value.strip().lower() in MISSING:
        problem = f"is missing ({value!r}). Fill it in" if value else "is missing. Fill it in"
    elif not re.fullmatch(NUMBER_LIKE, value):
        problem = f"holds {value!r}, which is not a finite number. Correct it"
    elif table.decimal_comma:
        problem = f"holds {value!r}. With --decimal-comma, write it in the form 1234,5"
    elif re.fullmatch(r"\s*[-+]?\d*,\d+\s*", value):
        problem = f"holds {value!r}. Pass --decimal-comma if the comma marks decimals, remove it if thousands"
    else:
        problem = f"holds {value!r}. Write it in the form 1234.5, with no separators or symbols"
    return f"Row {row + 1} of column {title!r} {problem}, or leave the column out with --exclude."
