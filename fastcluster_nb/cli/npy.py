"""A .npy file as a `Table`."""

from functools import partial
from pathlib import Path

import numpy as np
from duckdb import DuckDBPyConnection

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.database import connect
from fastcluster_nb.cli.sizes import Sizes
from fastcluster_nb.cli.table import Table, numbered


def read_npy(path: Path, sizes: Sizes) -> Table:
    array = _mapped(path)
    n_rows, width = array.shape
    if array.size <= sizes.whole:
        return _stretch(path, 0, n_rows, connect())
    step = max(1, sizes.part // width)
    table = Table(connect(), numbered(width), ["double"] * width, n_rows, array, files=[path.absolute()])
    table.stretches = [partial(_stretch, path.absolute(), first, step) for first in range(0, n_rows, step)]
    return table


def _stretch(path: Path, first_row: int, n_rows: int, db: DuckDBPyConnection) -> Table:
    """Each has a map of its own, so that its pages leave memory when it does."""
    array = np.asarray(_mapped(path)[first_row : first_row + n_rows])
    array, width = array.astype(array.dtype.newbyteorder("="), copy=False), array.shape[1]
    return Table(db, numbered(width), ["double"] * width, len(array), array, first_row=first_row)


def _mapped(path: Path) -> Array:
    try:
        array: Array = np.lib.format.open_memmap(path, mode="r")  # Mapping never unpickles.
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name} as an array of numbers: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(f"{path.name} holds {array.dtype} of shape {array.shape}, not rows of numbers.")
    return array[:, np.newaxis] if array.ndim == 1 else array
