"""Which columns to cluster on, and why each of the others is left out."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.algorithms import Reads
from fastcluster_nb.cli.keeping import joined
from fastcluster_nb.cli.layout import NUMBER_LIKE
from fastcluster_nb.cli.table import MISSING, NUMERIC, Form, Table

CLUSTERS = re.compile(r"cluster(_\d+)?", re.IGNORECASE)
INDEX = re.compile(r"(?i:|index|unnamed: 0|(.*[ _.-])?id)|.*[a-z]I[Dd]")
FRAME_INDEX = re.compile(r"__index_level_0__|__null_dask_index__")  # It may start again in each file of a folder.


class Choice(NamedTuple):
    forms: dict[int, Form]  # by column, in the order of the features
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
        return Choice({column: table.as_numbers(column) for column in candidates}, left_out)

    measured, reasons = _measurements(table, candidates)
    forms: dict[int, Form] = {}
    for column in candidates:
        reason, is_named = reasons.get(column), bool(wanted) or column in categorical
        is_text = reason == "text" or table.types[column] in ("boolean", "enum")
        if not is_named and CLUSTERS.fullmatch(table.title(column)):
            left_out[column] = "earlier clusters"
        elif not is_named and column in measured and _numbers_the_rows(table, column):
            left_out[column] = "numbers the rows"
        elif reason and not is_named and (reads == "numbers" or not is_text):
            left_out[column] = reason
        elif reads == "categories" or column in categorical or reason:
            if not is_named and _never_repeats(table, column):
                left_out[column] = "never repeats"
            else:
                forms[column] = table.as_categories(column)
        else:
            forms[column] = measured[column]
    return Choice(forms, left_out)


def _measurements(table: Table, columns: list[int]) -> tuple[dict[int, Form], dict[int, str]]:
    """The columns of numbers, and what each of the others is."""
    reasons = {column: "not numeric" for column in columns if not _may_hold_numbers(table, column)}
    # Failing to convert is slow, so a column that starts with text is judged before it is converted.
    heads = table.numbers([column for column in columns if table.types[column] == "varchar"], n_rows=100)
    judged = {column: _why_text(table, column) for column, head in heads.items() if np.isnan(head).any()}
    reasons |= {column: reason for column, reason in judged.items() if reason}
    forms = {column: table.as_numbers(column) for column in columns if column not in reasons}
    for column, first in table.head.values(forms).items():
        gaps = map(np.isnan, table.by_part(column, forms[column]))
        if column in heads:
            if column not in judged and any(map(np.any, gaps)) and (reason := _why_text(table, column)):
                reasons[column] = reason
        elif np.isnan(first[0]).all() and all(map(np.all, gaps)):
            reasons[column] = "empty"
    return {column: form for column, form in forms.items() if column not in reasons}, reasons


def _may_hold_numbers(table: Table, column: int) -> bool:
    """Lists count if they are vectors: all of one length, or else most of the rows are."""
    kind = table.types[column]
    if not kind.endswith("[]"):
        return kind == "varchar" or bool(NUMERIC.fullmatch(kind))
    counts = table.lengths(column)
    most = max((n_lists for length, n_lists in counts.items() if length > 0), default=0)
    return 2 * most > table.n_rows or 0 < most == table.n_rows - counts.get(-1, 0)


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


def _numbers_the_rows(table: Table, column: int) -> bool:
    if table.types[column].endswith("[]"):
        return False
    name = table.names[column].strip()
    is_index = bool(INDEX.fullmatch(name) or FRAME_INDEX.fullmatch(name))
    first = table.head.numbers([column])[column]
    head = (first[~np.isnan(first)] if is_index else first)[:1000]
    if (head != np.trunc(head)).any():
        return False
    if FRAME_INDEX.fullmatch(name):
        return True
    if _repeats(np.sort(head)):
        return False
    parts = (values[~np.isnan(values)] if is_index else values for values in table.by_part(column, Form()))
    values = joined(parts, table.n_rows)
    if len(values) <= 2 or (values[:1000] != np.trunc(values[:1000])).any():
        return False
    if not (is_index or float(values.max()) - float(values.min()) == len(values) - 1):
        return False
    if not (values[1:] > values[:-1]).all():
        values.sort()
    return not _repeats(values)


def _never_repeats(table: Table, column: int) -> bool:
    """Only hashes are held, unless two of them are equal though no part repeats a value."""

    def hashes() -> Iterable[Array]:
        for part in table.parts():
            if len(names := part.categories(column).names) < part.n_rows:
                return
            yield np.fromiter(map(hash, names), np.int64, len(names))

    if table.n_rows <= 2 or len(found := joined(hashes(), table.n_rows)) < table.n_rows:
        return False
    found.sort()
    return not _repeats(found) or np.size(table.as_categories(column).names) == table.n_rows  # type: ignore[arg-type]


def _repeats(ordered: Array) -> bool:
    return bool((ordered[1:] == ordered[:-1]).any())
