"""The contingency table of two labellings, from which every external index follows."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.inputs import is_lazy

from ..memory import check_room
from ..validation import check_same_length
from .labels import LabelCodes, as_labelling, codes_of, named
from .lazy import label_parts, labels_beside, united

MOST_FOR_PRODUCTS = 3 * 10**9
"""With more items, the product of two counts might not fit 64 bits."""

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


def table_of(labels_true: ArrayLike, labels_pred: ArrayLike, code: Callable[[Array], LabelCodes] = codes_of) -> Table:
    """`code` numbers the rows and the columns."""
    if not (is_lazy(labels_true) or is_lazy(labels_pred)):
        return _tabulate(*map(code, _both(labels_true, labels_pred)))
    true, predicted, (rows, columns, counts, _, _) = _on_dask(labels_true, labels_pred)
    a, b = code(true), code(predicted)
    return _with_margins(a.from_zero()[rows], b.from_zero()[columns], counts, a.span, b.span)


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
    table = table_of(labels_true, labels_pred, _in_order)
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


class _Named(NamedTuple):
    """The table of some of the items, and the labels that its rows and columns stand for."""

    true: Array
    predicted: Array
    table: Table

    @classmethod
    def of(cls, labels_true: Array, labels_pred: Array) -> _Named:
        (true, rows), (predicted, columns) = map(named, _both(labels_true, labels_pred))
        return cls(true, predicted, _tabulate(LabelCodes(rows, 0, len(true)), LabelCodes(columns, 0, len(predicted))))

    def merged(self, other: _Named) -> _Named:
        (true, *rows), (predicted, *columns) = united(self.true, other.true), united(self.predicted, other.predicted)
        ours, theirs = (
            csr_array((table.counts, (down[table.rows], across[table.columns])), (len(true), len(predicted)))
            for table, down, across in zip((self.table, other.table), rows, columns, strict=True)
        )
        cells = (ours + theirs).tocoo()
        return _Named(true, predicted, _with_margins(cells.row, cells.col, cells.data, *cells.shape))


def _on_dask(labels_true: Any, labels_pred: Any) -> _Named:
    if is_lazy(labels_true):
        true = label_parts(labels_true, "labels_true")
        predicted = labels_beside(true, labels_pred, "labels_pred")
    else:
        predicted = label_parts(labels_pred, "labels_pred")
        true = labels_beside(predicted, labels_true, "labels_true")
    found: _Named = true.mapped(_Named.of, predicted).reduced(_Named.merged)
    return found


def _both(labels_true: ArrayLike, labels_pred: ArrayLike) -> tuple[Array, Array]:
    true, predicted = as_labelling(labels_true, "labels_true"), as_labelling(labels_pred, "labels_pred")
    check_same_length(len(true), len(predicted))
    return true, predicted


def _in_order(labels: Array) -> LabelCodes:
    """Codes that rise with the labels."""
    codes = codes_of(labels)
    if codes.values is not labels:
        witnesses = codes.witnesses()
        used, ranks = np.flatnonzero(witnesses >= 0), np.empty(codes.span, np.int64)
        with suppress(TypeError):
            ranks[used[np.argsort(labels[witnesses[used]])]] = np.arange(len(used))
            return LabelCodes(ranks[codes.from_zero()], 0, len(used))
    return codes


def _tabulate(a: LabelCodes, b: LabelCodes) -> Table:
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
    return _with_margins(rows, cells - rows * b.span, counts, a.span, b.span)


def _with_margins(rows: Array, columns: Array, counts: Array, height: int, width: int) -> Table:
    return Table(rows, columns, counts, _margin(rows, counts, height), _margin(columns, counts, width))


def _margin(codes: Array, counts: Array, span: int) -> Array:
    sizes = np.zeros(span, np.int64)
    np.add.at(sizes, codes, counts)
    return sizes
