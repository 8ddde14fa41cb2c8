"""Which columns to cluster on, and why each of the others is left out."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fastcluster_nb.cli.algorithms import Reads
from fastcluster_nb.cli.layout import NUMBER_LIKE
from fastcluster_nb.cli.table import MISSING, NUMERIC, Array, Categories, Table

CLUSTERS = re.compile(r"cluster(_\d+)?", re.IGNORECASE)
INDEX = re.compile(r"(?i:|index|unnamed: 0|__index_level_0__|(.*[ _.-])?id)|.*[a-z]I[Dd]")

Values = Array | Categories
"""A column's numbers, its lists as a matrix, or its categories."""


class Choice(NamedTuple):
    values: dict[int, Values]  # by column, in the order of the features
    left_out: dict[int, str]  # column: why


def choose(
    table: Table,
    columns: list[str],
    exclude: list[str],
    reads: Reads = "numbers",
    categorical: Collection[int] = (),
    set_aside: dict[int, str] | None = None,
) -> Choice:
    """Take `columns`, or else every column that an algorithm `reads`, less `exclude` and those `set_aside`."""
    everything, wanted = range(len(table.names)), table.find(columns)
    left_out = {column: "not asked for" for column in everything if wanted and column not in wanted}
    left_out |= dict.fromkeys(table.find(exclude), "excluded") | (set_aside or {})
    candidates = [column for column in everything if column not in left_out]
    if wanted and reads == "numbers":
        return Choice(dict(numbers(table, candidates)), left_out)

    measured, reasons = _measurements(table, candidates)
    values: dict[int, Values] = {}
    for column in candidates:
        reason, is_named = reasons.get(column), bool(wanted) or column in categorical
        is_text = reason == "text" or table.types[column] in ("boolean", "enum")
        if not is_named and CLUSTERS.fullmatch(table.title(column)):
            left_out[column] = "earlier clusters"
        elif not is_named and column in measured and _numbers_the_rows(table.names[column], measured[column]):
            left_out[column] = "numbers the rows"
        elif reason and not is_named and (reads == "numbers" or not is_text):
            left_out[column] = reason
        elif reads == "categories" or column in categorical or reason:
            categories = table.categories(column)
            if not is_named and len(categories.names) == table.n_rows > 2:
                left_out[column] = "never repeats"
            else:
                values[column] = categories
        else:
            values[column] = measured[column]
    return Choice(values, left_out)


def numbers(table: Table, columns: list[int]) -> dict[int, Array]:
    """These columns as numbers, a column of lists as a matrix."""
    scalars = table.numbers([column for column in columns if not table.types[column].endswith("[]")])
    return {column: scalars[column] if column in scalars else table.vectors(column) for column in columns}


def _measurements(table: Table, columns: list[int]) -> tuple[dict[int, Array], dict[int, str]]:
    """The columns of numbers, and what each of the others is."""
    reasons = {column: "not numeric" for column in columns if not _may_hold_numbers(table, column)}
    # Failing to convert is slow, so a column that starts with text is judged before it is converted.
    heads = table.numbers([column for column in columns if table.types[column] == "varchar"], n_rows=100)
    judged = {column: _why_text(table, column) for column, head in heads.items() if np.isnan(head).any()}
    reasons |= {column: reason for column, reason in judged.items() if reason}
    measured = numbers(table, [column for column in columns if column not in reasons])
    for column, values in measured.items():
        if column in heads:
            if column not in judged and np.isnan(values).any() and (reason := _why_text(table, column)):
                reasons[column] = reason
        elif np.isnan(values[0]).all() and np.isnan(values).all():
            reasons[column] = "empty"
    return {column: values for column, values in measured.items() if column not in reasons}, reasons


def _may_hold_numbers(table: Table, column: int) -> bool:
    """Lists count if they are vectors: all of one length, or else most of the rows are."""
    kind = table.types[column]
    if not kind.endswith("[]"):
        return kind == "varchar" or bool(NUMERIC.fullmatch(kind))
    n_null, _, *of_length = np.bincount(table.lengths(column) + 1, minlength=3)
    return bool(2 * max(of_length) > table.n_rows or 0 < max(of_length) == table.n_rows - n_null)


def _why_text(table: Table, column: int) -> str | None:
    """Why a column of strings is no measurement. One that is mostly numbers stays, so its other values get reported."""
    filled = f"FROM rows WHERE NOT list_contains(?, lower(trim(c{column})))"
    if not table.db.execute(f"SELECT 1 {filled} LIMIT 1", [MISSING]).fetchall():
        return "empty"
    query = f"SELECT count(*) FROM rows WHERE regexp_full_match(c{column}, ?)"
    [(n_numbers,)] = table.db.execute(query, [NUMBER_LIKE]).fetchall()
    if n_numbers == 0 or 2 * n_numbers < table.db.execute(f"SELECT count(*) {filled}", [MISSING]).fetchall()[0][0]:
        return "text"
    return None


def _numbers_the_rows(name: str, values: Array) -> bool:
    if is_index := bool(INDEX.fullmatch(name.strip())):
        values = values[~np.isnan(values)] if values.ndim == 1 else values
    head = values[:1000]
    if values.ndim > 1 or len(values) <= 2 or (head != np.trunc(head)).any():
        return False
    if not (is_index or float(values.max()) - float(values.min()) == len(values) - 1):
        return False
    return bool((values[1:] > values[:-1]).all()) or len(np.unique(values)) == len(values)
