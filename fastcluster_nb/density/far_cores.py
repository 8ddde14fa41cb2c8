"""`predict` for a DBSCAN whose cores are on Dask's workers."""

from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from fastcluster_kernels import config_context
from fastcluster_kernels.arrays import Array
from fastcluster_kernels.placement import to_host

from ..neighbourhoods import Measure
from ..validation import float_rows

_NONE = np.iinfo(np.intp).max


class FarCores(NamedTuple):
    """Dask arrays of the core rows and their labels, with the same chunks."""

    rows: Any
    labels: Any

    def least_labels(self, measure: Measure, eps: float, queries: Any) -> Any:
        """Lazily. Each chunk of the queries meets each chunk of the cores."""
        queries = queries if isinstance(queries, da.Array) else da.from_array(queries, ("auto", -1), name=False)
        meet, none = partial(_least_labels, measure, eps), np.empty((0, 0), np.intp)
        operands = queries, "ia", self.rows, "jb", self.labels, "j"
        options = {"adjust_chunks": {"j": 1}, "concatenate": True, "align_arrays": False}
        each = da.blockwise(meet, "ij", *operands, meta=none, **options)
        least = da.reduction(each, np.min, np.min, axis=1, dtype=np.intp)  # Dask's own `min` fails on empty chunks.
        return least.map_blocks(lambda labels: np.where(labels == _NONE, -1, labels), meta=none.ravel())


def _least_labels(measure: Measure, eps: float, queries: Any, cores: Array, labels: Array) -> Array:
    if not len(queries):
        return np.empty((0, 1), np.intp)
    queries = float_rows(to_host(queries))
    with config_context(n_threads=1):
        if not len(cores):
            measure.listed(queries, queries)  # Only to check them.
            return np.full((len(queries), 1), _NONE)
        least = to_host(measure.neighbourhoods(cores, queries).least_labels(eps, labels))
    return np.where(least < 0, _NONE, least)[:, None]
