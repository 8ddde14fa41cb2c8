"""From a file to a `Table`, parsing it once."""

import csv
import glob
import json
import re
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from fastcluster_kernels import get_config
from fastcluster_nb.cli.layout import find_layout
from fastcluster_nb.cli.options import Source
from fastcluster_nb.cli.table import NUMERIC, THOUSANDS, Table


def read(source: Source) -> Table:
    """Read a file in the format that its suffix names."""
    path, decimal_comma = source.path, source.decimal_comma or source.thousands == "."
    if source.thousands not in (None, *THOUSANDS) or (source.thousands == "," and decimal_comma):
        raise ValueError("--thousands takes a comma, a point, an apostrophe or a space, and not the decimal mark.")
    check_is_file(path)
    try:
        match path.suffix.lower():
            case ".csv" | ".tsv" | ".txt":
                table = _read_text(path, source.header, source.skip_lines)
            case ".parquet":
                table = _read_parquet(path)
            case ".jsonl" | ".ndjson":
                table = _read_json_lines(path)
            case ".npy":
                table = _read_npy(path)
            case _:
                raise ValueError(f"Cannot read {path.name}: expected a .csv, .tsv, .parquet, .jsonl or .npy file.")
    except (duckdb.Error, csv.Error, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot read {path.name}: {_cause(error)}") from error
    if table.n_rows == 0:
        raise ValueError(f"{path.name} has no rows.")
    table.decimal_comma, table.thousands = decimal_comma, source.thousands
    return table


def check_is_file(path: Path) -> None:
    if not path.is_file():
        raise ValueError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")


def _read_text(path: Path, header: bool | None, n_skipped: int) -> Table:
    layout = find_layout(path, header, n_skipped)
    columns = {f"c{column}": "varchar" for column in range(layout.width)}
    db = _connect()
    [(n_read,)] = db.execute(
        """CREATE TABLE rows AS FROM read_csv(
            ?, columns = ?, delim = ?, skip = ?, header = ?, quote = '"', escape = '"',
            auto_detect = false, allow_quoted_nulls = false, hive_partitioning = false)""",
        [_pattern(path), columns, layout.delimiter, layout.n_above, layout.header is not None],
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
    return Table(db, [field[0] for field in schema], [_kind(field[1]) for field in schema], n_rows)


def _kind(column_type: Any) -> str:
    if column_type.id in ("list", "array") and NUMERIC.fullmatch(element := column_type.children[0][1].id):
        return "float[]" if element == "float" else "double[]"
    return str(column_type.id)


def _read_json_lines(path: Path) -> Table:
    """A column for each key that any line has. Strings stay text, even where they look like dates."""
    db = _connect()
    query = "CREATE TABLE lines AS FROM read_ndjson_objects(?, ignore_errors = true, hive_partitioning = false)"
    [(n_rows,)] = db.execute(query, [_pattern(path)]).fetchall()
    [(bad,)] = db.execute("SELECT min(rowid) FROM lines WHERE json IS NULL OR NOT starts_with(json, '{')").fetchall()
    if bad is not None:
        raise ValueError(f"Row {bad + 1} of {path.name} is not a JSON object in UTF-8, on one line.")
    # One line of each structure stands for the rest: merging structures is slow.
    firsts = "SELECT min(rowid) FROM lines GROUP BY json_structure(json)"
    db.execute(f"CREATE TABLE shapes AS SELECT rowid AS place, json FROM lines WHERE rowid IN ({firsts})")
    orders = db.execute("SELECT json_keys(json) FROM shapes ORDER BY place").fetchall()
    names = list(dict.fromkeys(key for (keys,) in orders for key in keys))
    if not names:
        raise ValueError(f"{path.name} has no rows.")
    structure = json.loads(db.execute("SELECT json_group_structure(json) FROM shapes").fetchall()[0][0])
    types = [_json_kind(structure.get(name) if isinstance(structure, dict) else None) for name in names]
    fields = ", ".join(f"cells[{column + 1}]::{kind} AS c{column}" for column, kind in enumerate(types))
    pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
    cells = "SELECT json, json_extract_string(json, ?) AS cells FROM lines"
    db.execute(f"CREATE TABLE rows AS SELECT {fields}, json::VARCHAR AS line FROM ({cells})", [pointers])
    kinds = ["double[]" if _holds_lists(db, column, kind) else kind for column, kind in enumerate(types)]
    return Table(db.execute("DROP TABLE lines"), names, kinds, n_rows, has_lines=True)


def _json_kind(structure: Any) -> str:
    """The type that holds a key's values unaltered. Fractions and mixed values stay text, as in a CSV file."""
    if isinstance(structure, list) and structure[0] in ("DOUBLE", "UBIGINT", "BIGINT", "HUGEINT"):
        return f"{structure[0]}[]".lower()
    if isinstance(structure, list | dict):
        return "json"
    return str(structure).lower() if structure in ("UBIGINT", "BIGINT", "BOOLEAN") else "varchar"


def _holds_lists(db: duckdb.DuckDBPyConnection, column: int, kind: str) -> bool:
    """Whether a column is mostly lists of numbers, even if some are quoted or a word stands in for one."""
    if kind not in ("varchar", "json"):
        return kind.endswith("[]")
    head = f"SELECT c{column}::VARCHAR AS cell FROM rows WHERE c{column} IS NOT NULL LIMIT 1000"
    query = f"SELECT 2 * count(list_max(TRY_CAST(cell AS DOUBLE[]))) > count(*) FROM ({head})"
    return bool(db.execute(query).fetchall()[0][0])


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
    if (n_threads := get_config()["n_threads"]) > 0:
        db.execute(f"SET threads = {n_threads}")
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
