"""The input's rows and their clusters, in the format that a file's suffix names."""

import csv
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.database import frugal, pattern
from fastcluster_nb.cli.features import Features
from fastcluster_nb.cli.table import NUMERIC, Table

SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".npy")
GROUP_VALUES = 2**22  # DuckDB holds a row group until it is full, so those of a large table are kept to this many.


class Labels(NamedTuple):
    """The cluster of each point, -1 for noise; or the position of its class in `names`."""

    codes: Array
    names: list[Any] | None = None


def writer(table: Table, features: Features, path: Path) -> Callable[[Labels], None]:
    """A function that writes the table with labels. What the format cannot hold is refused now."""
    if path.suffix == ".npy":
        return partial(_write_npy, table, _as_arrays(table, features), features, path)
    forms = {".parquet": _as_parquet, ".jsonl": _as_json, ".ndjson": _as_json, ".csv": _as_csv, ".tsv": _as_tsv}
    return partial(_copy, table, features, path, *forms[path.suffix](table, features))


Query = tuple[str, str, dict[str, Any]]
"""What to select from the rows and their `label`, the options of COPY, and the parameters of both."""


def _as_csv(table: Table, features: Features, delimiter: str | None = None) -> Query:
    delimiter = delimiter or table.delimiter.replace("\t", ",")
    header = io.StringIO()  # DuckDB's own header would rename empty and repeated names.
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow([*table.names, table.label_name])
    select = ", ".join([*(f"c{column}" for column in range(len(table.names))), "label"])
    options = "FORMAT csv, HEADER false, DELIMITER $delimiter, PREFIX $header, SUFFIX E'\\n'"
    return select, options, {"delimiter": delimiter, "header": header.getvalue()}


def _as_tsv(table: Table, features: Features) -> Query:
    return _as_csv(table, features, "\t")


def _as_parquet(table: Table, features: Features) -> Query:
    names = [(name or table.title(column)).replace('"', '""') for column, name in enumerate(table.names)]
    select = ", ".join(f'{field} AS "{name}"' for field, name in zip(_typed(table, features), names, strict=True))
    height = f", ROW_GROUP_SIZE {min(max(GROUP_VALUES // len(features.names), 2048), 122_880)}" * bool(table.stretches)
    return f"{select}, label AS {table.label_name}", "FORMAT parquet" + height, {}


def _as_json(table: Table, features: Features) -> Query:
    verbatim = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
    if table.has_lines:  # The new key goes before the closing brace, and the rest stays as typed.
        comma = r"if(regexp_matches(line, '^\{\s*\}$'), '', ',')"
        new = f"""'"{table.label_name}":' || coalesce(to_json(label)::VARCHAR, 'null')"""
        return f"left(line, -1) || {comma} || {new} || '}}'", verbatim, {}
    keys = {f"key{column}": name or table.title(column) for column, name in enumerate(table.names)}
    if len(set(keys.values())) < len(keys):
        raise ValueError("JSON cannot hold two columns of one name. Write .csv or .parquet.")
    pairs = ", ".join(f"${key}, {field}" for key, field in zip(keys, _typed(table, features), strict=True))
    return f"json_object({pairs}, '{table.label_name}', label)", verbatim, keys


def _typed(table: Table, features: Features) -> list[str]:
    """Each column for a format with types: text that was clustered as numbers becomes numbers, if none is altered."""
    fields = [f"c{column}" for column in range(len(table.names))]
    for column in {column for feature, column in enumerate(features.columns) if feature not in features.categories}:
        if table.types[column] == "varchar" and not _holds_codes(table, column):
            fields[column] = table.as_number(column)
    return fields


def _holds_codes(table: Table, column: int) -> bool:
    """Whether a float would alter a value: leading zeros, or more digits than it keeps."""
    query = rf"SELECT 1 FROM rows WHERE regexp_matches(c{column}, '^[-+ ]*(0\d|\d{{16}})') LIMIT 1"
    return bool(table.db.sql(query).fetchall())


def _copy(
    table: Table, features: Features, path: Path, select: str, options: str, parameters: dict[str, Any], labels: Labels
) -> None:
    if table.array is not None:
        _expose_array(table, path.parent)
    none = np.iinfo(np.int32).min
    table.db.register("codes", {"code": _for_every_row(labels.codes.astype(np.int32, copy=False), features, none)})
    label, parameters = f"nullif(code, {none})", parameters | {"path": str(path)}
    if labels.names:
        label, parameters["names"] = f"list_extract($names, {label} + 1)", labels.names
    rows = f"SELECT *, {label} AS label FROM rows POSITIONAL JOIN codes"
    table.db.execute(f"COPY (SELECT {select} FROM ({rows})) TO $path ({options})", parameters)


def _expose_array(table: Table, scratch: Path) -> None:
    """Make an array the view `rows`. A large one goes by way of Parquet files, since a map's pages would all stay."""
    pieces = []
    for part in table.parts():
        assert part.array is not None
        array = part.array.astype(np.float32) if part.array.dtype == np.float16 else part.array
        part.db.register("rows", {f"c{column}": values for column, values in enumerate(array.T)})
        if part is not table:
            pieces.append(scratch / f"{part.first_row}.parquet")
            options = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0"
            part.db.execute(f"COPY rows TO ? ({options})", [str(pieces[-1])])
    if pieces:
        frugal(table.db).execute("SET VARIABLE paths = ?", [list(map(pattern, pieces))])
        table.db.execute("CREATE TEMP VIEW rows AS FROM read_parquet(getvariable('paths'), hive_partitioning = false)")


def _for_every_row(labels: Array, features: Features, none: float) -> Array:
    if features.rows is None:
        return labels
    spread = np.full(len(features.rows), none, np.result_type(labels, none))
    spread[features.rows] = labels
    return spread


def _as_arrays(table: Table, features: Features) -> Callable[[Table], Array]:
    """A function that gives a part as one array, once all of them are known to fit in one."""
    if table.array is not None:
        return lambda part: np.asarray(part.array)
    kinds = [kind == "varchar" or kind.endswith("[]") or NUMERIC.fullmatch(kind) for kind in table.types]
    forms = {column: table.as_numbers(column) for column, is_possible in enumerate(kinds) if is_possible}
    for part in table.parts():
        values, rows = part.values(forms), slice(None) if features.rows is None else features.rows[part.span]
        for column in range(len(table.names)):
            # float64 rounds beyond 2⁵³. NaN stands for a missing value only in a row that is skipped.
            which = rows if column in features.columns else slice(None)
            if column not in values or not (abs(values[column][which]) < 2**53).all():
                raise ValueError(f"A .npy file cannot hold column {table.title(column)!r}. Write .csv or .parquet.")
    return lambda part: np.column_stack(list(part.values(forms).values()))


def _write_npy(
    table: Table, as_array: Callable[[Table], Array], features: Features, path: Path, labels: Labels
) -> None:
    last = labels.codes
    if labels.names:
        last = np.array(labels.names, np.float64)[last]
    else:
        is_signed = (table.array is not None and table.array.dtype.kind == "i") or last.min() < 0
        last = last.astype(np.min_scalar_type(-max(int(last.max()), 0) - 1 if is_signed else last.max()))
    last = _for_every_row(last, features, np.nan)
    with path.open("wb") as file:
        for part in table.parts():
            block = np.ascontiguousarray(np.column_stack([as_array(part), last[part.span]]))
            if not part.first_row:
                header = np.lib.format.header_data_from_array_1_0(block) | {"shape": (table.n_rows, block.shape[1])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.data)
