"""The contingency table of two labellings, from which every external index follows."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from fastcluster_kernels.arrays import Array, Matrix

from ..memory import check_room
from .labels import Codes, as_labels, codes_of

_CHUNK = 1 << 15  # Labels whose cells stay in the cache until they are counted.


class Table(NamedTuple):
    """The cells that are not empty, and the margins, in which a code that no label has counts 0."""

    rows: Array
    columns: Array
    counts: Array
    row_sizes: Array
    column_sizes: Array

    @property
    def n(self) -> int:
        return int(self.row_sizes.sum())

    @property
    def is_matching(self) -> bool:
        """Whether the two labellings differ only in their names."""
        return bool(len(self.counts) == np.count_nonzero(self.row_sizes) == np.count_nonzero(self.column_sizes))


def table_of(labels_true: ArrayLike, labels_pred: ArrayLike) -> Table:
    return _tabulate(*map(codes_of, _both(labels_true, labels_pred)))


def contingency_matrix(
    labels_true: ArrayLike,
    labels_pred: ArrayLike,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: DTypeLike = np.int64,
) -> Matrix:
    """How many items have each true label (a row) together with each predicted one (a column).

    Labels are in sorted order or, if they cannot be compared, in the order in which they first appear.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n,)
    eps : float, optional
        Added to every cell of a dense matrix.
    sparse : bool, default=False
        Return CSR, which takes linear memory however many labels there are.
    dtype : numeric type, default=numpy.int64
    """
    if eps is not None and sparse:
        raise ValueError("Cannot set 'eps' when sparse=True")
    table = _tabulate(*map(_in_order, _both(labels_true, labels_pred)))
    used_rows, used_columns = table.row_sizes > 0, table.column_sizes > 0
    cells = (np.cumsum(used_rows) - 1)[table.rows], (np.cumsum(used_columns) - 1)[table.columns]
    shape = int(used_rows.sum()), int(used_columns.sum())
    if sparse:
        container = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        return container((table.counts, cells), shape, dtype)
    check_room(shape[0] * shape[1] * np.dtype(dtype).itemsize, "A dense contingency matrix", "Use sparse=True.")
    matrix = np.zeros(shape, dtype)
    matrix[cells] = table.counts
    return matrix if eps is None else matrix + eps


def _both(labels_true: ArrayLike, labels_pred: ArrayLike) -> tuple[Array, Array]:
    true, predicted = as_labels(labels_true, "labels_true"), as_labels(labels_pred, "labels_pred")
    if len(true) != len(predicted):
        raise ValueError(f"Found input variables with inconsistent numbers of samples: {[len(true), len(predicted)]}")
    return true, predicted


def _in_order(labels: Array) -> Codes:
    """Codes that rise with the labels."""
    codes = codes_of(labels)
    if codes.values is not labels:
        values, witnesses = codes.from_zero(), np.full(codes.span, -1)
        witnesses[values] = np.arange(len(labels))
        used, ranks = np.flatnonzero(witnesses >= 0), np.empty(codes.span, np.int64)
        with suppress(TypeError):
            ranks[used[np.argsort(labels[witnesses[used]])]] = np.arange(len(used))
            return Codes(ranks[values], 0, len(used))
    return codes


def _tabulate(a: Codes, b: Codes) -> Table:
    """Count in a dense table if that is no larger than the labels, and otherwise sort the cells."""
    n, n_cells = len(a.values), a.span * b.span

    def cells_of(rows: slice) -> Array:
        cells = a.from_zero(rows)
        cells *= b.span
        cells += b.values[rows]
        cells -= b.least
        return cells

    if n_cells <= n:
        dense, step = np.zeros(n_cells, np.int64), max(_CHUNK, 8 * n_cells)
        for first in range(0, n, step):
            dense += np.bincount(cells_of(slice(first, first + step)), minlength=n_cells)
        cells = np.flatnonzero(dense)
        counts = dense[cells]
    else:
        cells, counts = np.unique(cells_of(slice(None)), return_counts=True)
    rows = cells // max(b.span, 1)
    columns = cells - rows * b.span
    return Table(rows, columns, counts, _margin(rows, counts, a.span), _margin(columns, counts, b.span))


def _margin(codes: Array, counts: Array, span: int) -> Array:
    sizes = np.zeros(span, np.int64)
    np.add.at(sizes, codes, counts)
    return sizes
