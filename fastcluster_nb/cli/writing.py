"""The input's rows and their clusters, to a file that appears whole or not at all."""

import csv
import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fastcluster_nb.cli.features import NUMBERS_OR_TEXT, Features
from fastcluster_nb.cli.table import Array, Table


@contextmanager
def staged(output: Path) -> Iterator[Path]:
    """Check `output`, and give a draft beside it that takes its place if the block succeeds."""
    target = output.resolve()
    if output.suffix.lower() not in (".csv", ".tsv", ".parquet", ".npy"):
        raise ValueError(f"Cannot write {output}: the name must end in .csv, .tsv, .parquet or .npy.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {output}: it exists and is not a file.")
    try:
        folder = TemporaryDirectory(dir=target.parent, prefix=".fastcluster-nb-")
    except OSError as error:
        raise ValueError(f"Cannot write in the folder {target.parent}: {error.strerror}.") from error
    with folder:
        draft = Path(folder.name, "draft" + output.suffix.lower())
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def writer(table: Table, features: Features, path: Path) -> Callable[[Array], None]:
    """A function that writes the table with labels. What the format cannot hold is refused now."""
    if path.suffix == ".npy":
        return partial(_write_npy, _as_array(table), path)
    if path.suffix == ".parquet":
        return partial(_write_parquet, table, features, path)
    return partial(_write_text, table, path)


def _as_array(table: Table) -> Array:
    if table.array is not None:
        return table.array
    values = table.numbers([c for c, kind in enumerate(table.types) if NUMBERS_OR_TEXT.fullmatch(kind)])
    for column in range(len(table.names)):
        if column not in values or not (abs(values[column]) < 2**53).all():  # float64 rounds beyond it
            raise ValueError(f"A .npy file cannot hold column {table.title(column)!r}. Write .csv or .parquet.")
    return np.column_stack(list(values.values()))


def _write_npy(array: Array, path: Path, labels: Array) -> None:
    narrowest = np.min_scalar_type(-int(labels.max()) - 1 if array.dtype.kind == "i" else labels.max())
    np.save(path, np.column_stack([array, labels.astype(narrowest)]))


def _write_parquet(table: Table, features: Features, path: Path, labels: Array) -> None:
    fields = [f"c{column}" for column in range(len(table.names))]
    for column in features.used:
        if table.types[column] == "varchar" and not _holds_codes(table, column):
            fields[column] = table.as_number(column)
    names = [(name or table.title(column)).replace('"', '""') for column, name in enumerate(table.names)]
    select = ", ".join(f'{field} AS "{name}"' for field, name in zip(fields, names, strict=True))
    _copy(table, labels, f"{select}, label AS {table.label_name}", "FORMAT parquet", path=str(path))


def _holds_codes(table: Table, column: int) -> bool:
    """Whether a float would alter a value: leading zeros, or more digits than it keeps."""
    query = rf"SELECT 1 FROM rows WHERE regexp_matches(c{column}, '^[-+ ]*(0\d|\d{{16}})') LIMIT 1"
    return bool(table.db.sql(query).fetchall())


def _write_text(table: Table, path: Path, labels: Array) -> None:
    delimiter = "\t" if path.suffix == ".tsv" else table.delimiter.replace("\t", ",")
    header = io.StringIO()  # DuckDB's own header would rename empty and repeated names.
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow([*table.names, table.label_name])
    options = "FORMAT csv, HEADER false, DELIMITER $delimiter, PREFIX $header, SUFFIX E'\\n'"
    _copy(table, labels, "*", options, path=str(path), delimiter=delimiter, header=header.getvalue())


def _copy(table: Table, labels: Array, select: str, options: str, **parameters: str) -> None:
    if table.array is not None:
        array = table.array.astype(np.float32) if table.array.dtype == np.float16 else table.array
        table.db.register("rows", {f"c{column}": values for column, values in enumerate(array.T)})
    table.db.register("labels", {"label": labels})
    query = f"COPY (SELECT {select} FROM rows POSITIONAL JOIN labels) TO $path ({options})"
    table.db.execute(query, parameters)
