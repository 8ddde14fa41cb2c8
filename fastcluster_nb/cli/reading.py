"""From a file to a `Table`, parsing it once."""

import csv
import glob
import re
from pathlib import Path

import duckdb
import numpy as np

from fastcluster_nb.cli.layout import find_layout
from fastcluster_nb.cli.table import Table


def read(path: Path, *, header: bool | None, decimal_comma: bool) -> Table:
    """Read `path` in the format that its suffix names."""
    if not path.is_file():
        raise ValueError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    try:
        match path.suffix.lower():
            case ".csv" | ".tsv" | ".txt":
                table = _read_text(path, header)
            case ".parquet":
                table = _read_parquet(path)
            case ".npy":
                table = _read_npy(path)
            case _:
                raise ValueError(f"Cannot read {path.name}: expected a .csv, .tsv, .parquet or .npy file.")
    except (duckdb.Error, csv.Error, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot read {path.name}: {_cause(error)}") from error
    if table.n_rows == 0:
        raise ValueError(f"{path.name} has no rows.")
    table.decimal_comma = decimal_comma
    return table


def _read_text(path: Path, header: bool | None) -> Table:
    layout = find_layout(path, header)
    columns = {f"c{column}": "varchar" for column in range(layout.width)}
    db = _connect()
    [(n_read,)] = db.execute(
        """CREATE TABLE rows AS FROM read_csv(
            ?, columns = ?, delim = ?, skip = ?, header = ?, quote = '"', escape = '"',
            auto_detect = false, allow_quoted_nulls = false, hive_partitioning = false)""",
        [_pattern(path), columns, layout.delimiter, layout.n_blank, layout.header is not None],
    ).fetchall()
    [(n_empty,)] = db.execute(f"DELETE FROM rows WHERE coalesce({', '.join(columns)}) IS NULL").fetchall()
    names = layout.header or _numbered(layout.width)
    table = Table(db, names, list(columns.values()), n_read - n_empty, delimiter=layout.delimiter)
    if layout.header is None:
        table.notes.append("no header")
    if n_empty:
        table.notes.append(f"{n_empty:,} empty skipped")
    return table


def _read_parquet(path: Path) -> Table:
    db = _connect()
    source = "read_parquet(?, hive_partitioning = false)"
    schema = db.execute(f"FROM {source} LIMIT 0", [_pattern(path)]).description
    aliases = ", ".join(f"c{column}" for column in range(len(schema)))
    [(n_rows,)] = db.execute(f"CREATE TABLE rows ({aliases}) AS FROM {source}", [_pattern(path)]).fetchall()
    return Table(db, [field[0] for field in schema], [field[1].id for field in schema], n_rows)


def _read_npy(path: Path) -> Table:
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))  # Mapping never unpickles.
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name} as an array of numbers: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(f"{path.name} holds {array.dtype} of shape {array.shape}, not rows of numbers.")
    array = array[:, np.newaxis] if array.ndim == 1 else array
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    n_rows, width = array.shape
    return Table(_connect(), _numbered(width), ["double"] * width, n_rows, array)


def _connect() -> duckdb.DuckDBPyConnection:
    """A database that stays in memory, prints nothing and fetches no extension."""
    db = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": ""}
    )
    return db.execute("SET enable_progress_bar = false")


def _pattern(path: Path) -> str:
    """DuckDB takes globs and URLs; an escaped absolute path matches this one local file."""
    return glob.escape(str(path.absolute()))


def _numbered(width: int) -> list[str]:
    return [f"column{column + 1}" for column in range(width)]


def _cause(error: Exception) -> str:
    """A parser's complaint, without its advice about options that this command does not have."""
    text = str(error)
    if isinstance(error, UnicodeDecodeError) or "Invalid unicode" in text:
        return "it is not UTF-8 text. Save it as UTF-8."
    if ragged := re.search(r"Line: (\d+).*Expected Number of Columns: (\d+) Found: (\d+)", text, re.DOTALL):
        line, expected, found = map(int, ragged.groups())
        return f"line {line} has {'more' if found > expected else 'fewer'} fields than the first ({expected})."
    if unclosed := re.search(r"Line: (\d+).*unterminated quote", text, re.DOTALL):
        return f"line {unclosed[1]} has a quote that does not close at the end of its field."
    if "state machine" in text:
        return "it mixes kinds of line ending or has a stray quote."
    return text
