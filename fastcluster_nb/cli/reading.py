"""From a file to a `Table`. A text file is parsed once, and held."""

import csv
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from fastcluster_nb.cli import sizes
from fastcluster_nb.cli.database import connect, pattern
from fastcluster_nb.cli.layout import find_layout
from fastcluster_nb.cli.npy import read_npy
from fastcluster_nb.cli.options import Source
from fastcluster_nb.cli.parquet import read_parquet
from fastcluster_nb.cli.table import THOUSANDS, Stretch, Table, numbered


def read(source: Source, *, for_workers: bool = False) -> Table:
    """Read a file in the format that its suffix names, or a folder of Parquet."""
    path, decimal_comma = source.path, source.decimal_comma or source.thousands == "."
    if source.thousands not in (None, *THOUSANDS) or (source.thousands == "," and decimal_comma):
        raise ValueError("--thousands takes a comma, a point, an apostrophe or a space, and not the decimal mark.")
    if not path.is_dir():
        check_is_file(path)
    cut = sizes.ON_A_CLUSTER if for_workers else sizes.ON_ONE_MACHINE
    try:
        match ".parquet" if path.is_dir() else path.suffix.lower():
            case ".csv" | ".tsv" | ".txt":
                table = _read_text(path, source.header, source.skip_lines)
            case ".parquet":
                table = read_parquet(path, cut)
            case ".jsonl" | ".ndjson":
                table = _read_json_lines(path)
            case ".npy":
                table = read_npy(path, cut)
            case _:
                raise ValueError(f"Cannot read {path.name}: expected a .csv, .tsv, .parquet, .jsonl or .npy file.")
    except (duckdb.Error, csv.Error, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot read {path.name}: {_cause(error)}") from error
    if table.n_rows == 0:
        raise ValueError(f"{path.name} has no rows.")
    table.decimal_comma, table.thousands = decimal_comma, source.thousands
    table.stretches = [partial(_with_marks, each, decimal_comma, source.thousands) for each in table.stretches]
    return table


def _with_marks(stretch: Stretch, decimal_comma: bool, thousands: str | None, db: duckdb.DuckDBPyConnection) -> Table:
    part = stretch(db)
    part.decimal_comma, part.thousands = decimal_comma, thousands
    return part


def check_is_file(path: Path) -> None:
    if not path.is_file():
        raise ValueError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")


def _read_text(path: Path, header: bool | None, n_skipped: int) -> Table:
    layout = find_layout(path, header, n_skipped)
    columns = {f"c{column}": "varchar" for column in range(layout.width)}
    db = connect()
    [(n_read,)] = db.execute(
        """CREATE TABLE rows AS FROM read_csv(
            ?, columns = ?, delim = ?, skip = ?, header = ?, quote = '"', escape = '"',
            auto_detect = false, allow_quoted_nulls = false, hive_partitioning = false)""",
        [pattern(path), columns, layout.delimiter, layout.n_above, layout.header is not None],
    ).fetchall()
    [(n_empty,)] = db.execute(f"DELETE FROM rows WHERE coalesce({', '.join(columns)}) IS NULL").fetchall()
    names = layout.header or numbered(layout.width)
    table = Table(db, names, list(columns.values()), n_read - n_empty, delimiter=layout.delimiter)
    if layout.header is None:
        table.notes.append("no header")
    if n_empty:
        table.notes.append(f"{n_empty:,} empty skipped")
    return table


def _read_json_lines(path: Path) -> Table:
    """A column for each key that any line has. Strings stay text, even where they look like dates."""
    db = connect()
    query = "CREATE TABLE lines AS FROM read_ndjson_objects(?, ignore_errors = true, hive_partitioning = false)"
    [(n_rows,)] = db.execute(query, [pattern(path)]).fetchall()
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
