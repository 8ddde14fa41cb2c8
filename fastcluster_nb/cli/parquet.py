"""A Parquet file, or a folder of them, as a `Table`."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from fastcluster_nb.cli import folders
from fastcluster_nb.cli.database import connect, frugal, pattern
from fastcluster_nb.cli.sizes import Sizes
from fastcluster_nb.cli.table import NUMERIC, Table

MOST_CUTS = 16  # of a row group: to reach a list in its middle, DuckDB decodes all those before it.
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class File(NamedTuple):
    path: Path
    name: str  # for messages
    columns: dict[str, Any]  # name: DuckDB's type
    groups: list[tuple[int, int]]  # the rows and the values of each row group
    keys: tuple[str | None, ...] = ()  # the values of its key=value subfolders


class Schema(NamedTuple):
    """The columns of all the files together, and then the keys."""

    names: list[str]
    types: list[str]
    n_keys: int
    examples: list[Path]  # If the files' columns differ, a file of each kind.


def read_parquet(path: Path, sizes: Sizes) -> Table:
    """`rows` is a table if the files are small, and otherwise a view of them."""
    db, (paths, n_others) = connect(), folders.files_in(path) if path.is_dir() else ([path], 0)
    if not (files := [file for file in (_described(db, each, path) for each in paths) if file.groups]):
        raise ValueError(f"{path.name} has no rows.")
    schema = _merged(db, files)
    if path.is_dir():
        schema, files = _with_keys(schema, files, folders.keys_of(path.absolute(), [file.path for file in files]))
    groups = [group for file in files for group in file.groups]
    table = Table(db, schema.names, schema.types, sum(n_rows for n_rows, _ in groups))
    table.notes += [f"{len(files):,} files"] * (len(files) > 1) + [f"{n_others:,} not Parquet, ignored"] * (
        n_others > 0
    )
    rows = _query(db, schema, [(file.path, file.keys) for file in files])
    if sum(n_values for _, n_values in groups) <= sizes.whole:
        db.execute(f"CREATE TABLE rows AS {rows}")
    else:
        frugal(db).execute(f"CREATE TEMP VIEW rows AS {rows}")
        table.files = [file.path for file in files]
        table.stretches = [partial(_stretch, schema, *cut) for cut in _cuts(files, sizes.part)]
    return table


def _described(db: DuckDBPyConnection, path: Path, within: Path) -> File:
    name = path.name if path == within else str(path.relative_to(within))
    groups = """SELECT any_value(row_group_num_rows), sum(greatest(num_values, total_uncompressed_size // 8))
        FROM parquet_metadata(?) WHERE row_group_num_rows > 0 GROUP BY row_group_id ORDER BY row_group_id"""
    try:
        fields = db.execute("FROM read_parquet(?, hive_partitioning = false) LIMIT 0", [pattern(path)]).description
        columns = {field[0]: field[1] for field in fields}
        return File(path.absolute(), name, columns, db.execute(groups, [pattern(path)]).fetchall())
    except duckdb.Error as error:
        raise ValueError(f"Cannot read {name}: {error}") from error


def _merged(db: DuckDBPyConnection, files: list[File]) -> Schema:
    """Columns are matched by name. Their types may differ where one of them holds every value unaltered."""
    kinds: dict[str, File] = {}
    for file in files:
        kinds.setdefault(repr(file.columns), file)
    first, *others = examples = list(kinds.values())
    if not others:
        return Schema(list(first.columns), [_kind(each) for each in first.columns.values()], 0, [])
    for one, other in [pair for file in others for pair in ((first, file), (file, first))]:
        if absent := [name for name in one.columns if name not in other.columns]:
            raise ValueError(
                f"{one.name} has the column {absent[0]!r}, and {other.name} does not. They must all agree."
            )

    union = "read_parquet(?, hive_partitioning = false, union_by_name = true)"
    fields = db.execute(f"FROM {union} LIMIT 0", [[pattern(file.path) for file in examples]]).description
    for name, merged, *_ in fields:
        for file in files:
            if not _survives(db, file, name, str(merged)):
                rivals = (
                    each for each in examples if str(each.columns[name]) not in (str(file.columns[name]), '"NULL"')
                )
                rival = next(rivals)
                raise ValueError(
                    f"Column {name!r} is {file.columns[name]} in {file.name} but {rival.columns[name]} in "
                    f"{rival.name}, and would be altered. Save the files with one type."
                )
    return Schema([field[0] for field in fields], [_kind(field[1]) for field in fields], 0, [f.path for f in examples])


def _survives(db: DuckDBPyConnection, file: File, name: str, merged: str) -> bool:
    """Whether a file's column keeps its values under the type of all the files."""
    own, wide = str(file.columns[name]).lower(), merged.lower()
    if own.endswith("[]") and wide.endswith("[]"):
        own, wide = own[:-2], wide[:-2]
    if own in (wide, '"null"') or (own, wide) == ("float", "double"):
        return True
    if "int" not in own or not (NUMERIC.fullmatch(own) and NUMERIC.fullmatch(wide)):
        return False
    # pandas turns whole numbers into floats in a file where one of them is missing.
    column = f"c{list(file.columns).index(name)}"
    aliases = ", ".join(f"c{place}" for place in range(len(file.columns)))
    altered = f"{column} IS DISTINCT FROM TRY_CAST(TRY_CAST({column} AS {merged}) AS {file.columns[name]})"
    query = f"SELECT 1 FROM read_parquet(?, hive_partitioning = false) AS file({aliases}) WHERE {altered} LIMIT 1"
    return not db.execute(query, [pattern(file.path)]).fetchall()


def _kind(column_type: Any) -> str:
    if column_type.id in ("list", "array") and NUMERIC.fullmatch(element := column_type.children[0][1].id):
        return "float[]" if element == "float" else "double[]"
    return str(column_type.id)


def _with_keys(schema: Schema, files: list[File], keys: dict[str, list[str | None]]) -> tuple[Schema, list[File]]:
    """A key is a column, unless the files hold it too. It is text unless every value is plainly a whole number."""
    keys = {key: values for key, values in keys.items() if key not in schema.names}
    are_whole = [all(WHOLE_NUMBER.fullmatch(each) for each in values if each is not None) for values in keys.values()]
    types = ["bigint" if is_whole else "varchar" for is_whole in are_whole]
    files = [file._replace(keys=tuple(each[place] for each in keys.values())) for place, file in enumerate(files)]
    return Schema(schema.names + list(keys), schema.types + types, len(keys), schema.examples), files


Files = list[tuple[Path, tuple[str | None, ...]]]
"""Paths, and their keys' values."""


def _query(db: DuckDBPyConnection, schema: Schema, files: Files, rows: range | None = None) -> str:
    """SQL for the files, or some rows of one. A view takes no parameters, so paths and keys are variables of `db`."""
    paths = [*schema.examples, *(path for path, _ in files)]  # The examples only settle the columns' order and types.
    db.execute("SET VARIABLE paths = ?", [list(map(pattern, paths))])
    db.execute("SET VARIABLE keys = ?::VARCHAR[][]", [[list(keys) for _, keys in files]])
    n_own, n_examples = len(schema.names) - schema.n_keys, len(schema.examples)
    own = ", ".join(f"c{column}" for column in range(n_own))
    keys = "".join(
        f", getvariable('keys')[file_index::BIGINT - {n_examples - 1}][{key + 1}]::{kind} AS c{n_own + key}"
        for key, kind in enumerate(schema.types[n_own:])
    )
    source = f"read_parquet(getvariable('paths'), hive_partitioning = false, union_by_name = {n_examples > 0})"
    conditions = [f"file_index >= {n_examples}" if n_examples else "true"]
    conditions += [f"file_row_number BETWEEN {rows[0]} AND {rows[-1]}"] if rows else []
    return f"SELECT {own}{keys} FROM {source} AS files({own}) WHERE {' AND '.join(conditions)}"


def _stretch(
    schema: Schema, first_row: int, n_rows: int, files: Files, rows: range | None, db: DuckDBPyConnection
) -> Table:
    frugal(db).execute(f"CREATE TEMP VIEW rows AS {_query(db, schema, files, rows)}")
    return Table(db, schema.names, schema.types, n_rows, first_row=first_row)


def _cuts(files: list[File], size: int) -> Iterator[tuple[int, int, Files, range | None]]:
    """The first row and the number of rows of each stretch, which is some small files or some rows of a large one."""
    first_row = 0
    for run in _runs([sum(n_values for _, n_values in file.groups) for file in files], size):
        some: Files = [(file.path, file.keys) for file in files[run]]
        n_rows = sum(n for file in files[run] for n, _ in file.groups)
        if len(some) > 1:
            yield first_row, n_rows, some, None
        else:
            for start, stop in pairwise([0, *_ends(files[run.start].groups, size)]):
                yield first_row + start, stop - start, some, range(start, stop)
        first_row += n_rows


def _ends(groups: list[tuple[int, int]], size: int) -> Iterator[int]:
    """Where a file's stretches end: after some small row groups, or within a large one."""
    start = 0
    for run in _runs([n_values for _, n_values in groups], size):
        n_rows, n_values = map(sum, zip(*groups[run], strict=True))
        n_cuts = min(max(round(n_values / size), 1), MOST_CUTS, n_rows)
        yield from (start + n_rows * (cut + 1) // n_cuts for cut in range(n_cuts))
        start += n_rows


def _runs(amounts: list[int], size: int) -> Iterator[slice]:
    """Neighbours that come to at most `size`, or one alone."""
    start, total = 0, 0
    for place, amount in enumerate(amounts):
        if total + amount > size and place > start:
            yield slice(start, place)
            start, total = place, 0
        total += amount
    yield slice(start, len(amounts))
