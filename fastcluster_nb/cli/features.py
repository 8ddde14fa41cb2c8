"""The chosen columns as one matrix, or the first value that keeps them from being one."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli import keeping, workers
from fastcluster_nb.cli.choosing import Choice
from fastcluster_nb.cli.layout import NUMBER_LIKE
from fastcluster_nb.cli.table import MISSING, Categories, Form, Table
from fastcluster_nb.parts import Local, Parts, parts_of


class Place(NamedTuple):
    """Where the points of a large table go: to the workers of a client, or to disk, or else into memory."""

    client: Any = None
    on_disk: bool = False


IN_MEMORY = Place()


class Rules(NamedTuple):
    """What to do about gaps, and what to advise."""

    skip_missing: bool
    keep_missing: bool = False  # A blank is a category.
    among: Array | None = None  # The only rows to take, as a mask.
    can_exclude: bool = True


class Features(NamedTuple):
    points: Array  # in the file's units; a category is its code. It may be a memory map, or a Dask array.
    rows: Array | None  # which of the table's rows these are, as a mask; None for all
    names: list[str]  # of each feature; those of a list are name[0], name[1], ...
    columns: list[int]  # where each feature comes from
    categories: dict[int, Array]  # for a feature that is a category: the text of each code
    left_out: dict[int, str]  # column: why

    @property
    def parts(self) -> Parts:
        """The points. Those in memory are one part."""
        whole = self.points
        return (parts_of(whole) or Local(lambda _: np.asarray(whole), [len(whole)], whole[:1])).without_empty()

    @property
    def used(self) -> list[int]:
        return list(dict.fromkeys(self.columns))

    def of(self, per_row: Array) -> Array:
        """Of something for each of the table's rows, the part for these."""
        return per_row if self.rows is None else per_row[self.rows]

    def row_number(self, point: int) -> int:
        return 1 + (point if self.rows is None else int(np.flatnonzero(self.rows)[point]))


def gather(table: Table, choice: Choice, rules: Rules, place: Place = IN_MEMORY) -> Features:
    """Read and check the chosen columns, a part at a time."""
    if not choice.forms:
        found = ", ".join(f"{table.title(column)!r} ({why})" for column, why in list(choice.left_out.items())[:8])
        raise ValueError(
            f"There is no numeric column to cluster on. Left out: {found or 'nothing'}. Use --columns to name them."
        )
    names: list[str] = []
    columns: list[int] = []
    categories = {}
    for column, form in choice.forms.items():
        if form.names is not None:
            categories[len(names)] = form.names
        title = table.title(column)
        names += [f"{title}[{index}]" for index in range(form.width)] if form.width else [title]
        columns += [column] * (len(names) - len(columns))

    read = partial(_points, choice.forms, columns, rules)
    if place.client:
        points, masks = workers.read_on(place.client, table, read)
        _check_some(len(points))
    else:
        masks = []
        points = _kept(
            table, _blocks(_read_ahead(table, choice.forms), read, masks), place, _lies_ready(table, choice, rules)
        )
    table.forget()
    rows = np.concatenate(masks) if len(points) < table.n_rows else None
    return Features(points, rows, names, columns, categories, choice.left_out)


def _read_ahead(table: Table, forms: dict[int, Form]) -> Iterable[Table]:
    """The parts, each decoded while the one before it is checked."""

    def decoded(number: int) -> Table:
        (part := table.part(number)).values(forms)  # It remembers them.
        return part

    return Local(decoded, np.zeros(len(table.stretches)), None) if table.stretches else [table]


def _blocks(parts: Iterable[Table], read: workers.Read, masks: list[Array]) -> Iterator[Array]:
    """Each part's points. Its mask of rows goes to `masks`."""
    for part in parts:
        points, rows = read(part)
        masks.append(rows)
        yield points
    _check_some(sum(map(np.count_nonzero, masks)))


def _check_some(n_points: int) -> None:
    if not n_points:
        raise ValueError("Every row has a missing value in one of the columns that are used.")


def _kept(table: Table, blocks: Iterator[Array], place: Place, lies_ready: bool) -> Array:
    if not table.stretches:
        [points] = blocks
        return points
    if lies_ready and table.array is not None:
        deque(blocks, maxlen=0)  # They are only checked.
        return table.array if place.on_disk else np.asarray(table.array)
    return keeping.spilled(blocks) if place.on_disk else keeping.joined(blocks, table.n_rows)


def _lies_ready(table: Table, choice: Choice, rules: Rules) -> bool:
    """Whether the file is the very matrix."""
    if table.array is None or rules.skip_missing or rules.among is not None:
        return False
    as_numbers = [column for column, form in choice.forms.items() if form.names is None]
    is_plain = table.array.dtype in (np.float32, np.float64) and table.array.flags.c_contiguous
    return is_plain and as_numbers == list(range(len(table.names)))


def _points(forms: dict[int, Form], columns: list[int], rules: Rules, part: Table) -> tuple[Array, Array]:
    """A part's points, and which of its rows they are."""
    arrays = part.values(forms)
    rows = np.ones(part.n_rows, bool) if rules.among is None else rules.among[part.span].copy()
    coded = {column: Categories(arrays[column], names) for column, (_, names) in forms.items() if names is not None}
    for column, values in () if rules.keep_missing else coded.items():
        rows &= filled(part, column, values, rules.skip_missing, "--keep-missing to count it as a category or ")

    points = _matrix(part, arrays, len(columns), is_coded=bool(coded))
    if not (is_finite := np.isfinite(points)).all():
        is_bad = ~is_finite & rows[:, np.newaxis]
        rows &= ~is_bad.any(axis=1)
        for feature in np.flatnonzero(is_bad.any(axis=0)).tolist() if rules.skip_missing else ():
            is_list = forms[columns[feature]].width
            is_bad[:, feature] &= np.isinf(points[:, feature]) if is_list else ~part.is_missing(columns[feature])
        if is_bad.any():
            row, feature = divmod(int(is_bad.argmax()), len(columns))
            column = columns[feature]
            value = str(points[row, feature]).replace("nan", "") if forms[column].width else part.cell(row, column)
            complaint = _complaint(part, value) + ", or leave the column out with --exclude" * rules.can_exclude
            raise ValueError(f"Row {part.first_row + row + 1} of column {part.title(column)!r} {complaint}.")
    return points if rows.all() else points[rows], rows


def filled(table: Table, column: int, values: Categories, skip_missing: bool, other_way: str = "") -> Array:
    """Which rows of a column of text are not blank. Without `skip_missing`, all must be."""
    if (is_blank := values.is_blank).any() and not skip_missing:
        raise ValueError(
            f"Row {table.first_row + is_blank.argmax() + 1} of column {table.title(column)!r} is missing. "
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
