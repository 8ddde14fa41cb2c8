"""Single linkage, which is the minimum spanning tree with its edges sorted (Gower and Ross, 1969)."""

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.hierarchies import Merges, single_linkage

from ..progress import Report
from .distances import Rows


def single(rows: Rows, report: Report) -> Merges:
    report("spanning tree", 0, len(rows) - 1)
    if rows.metric:
        return rows.measure.neighbourhoods(rows.X).hierarchy(1, 1.0)[1]
    return single_linkage(len(rows), *_prim(rows, report))


def _prim(rows: Rows, report: Report) -> tuple[Array, Array]:
    """Prim's algorithm (1957) under any metric: it computes each distance about once, and keeps none."""
    n = len(rows)
    offers, sources, waiting = np.full(n, np.inf), np.zeros(n, np.intp), np.arange(1, n)
    newest = np.zeros(1, np.intp)
    while len(waiting):
        distances, is_outside = rows.to(waiting), np.ones(len(waiting), bool)
        for _ in range(1 + len(waiting) // 16):
            lengths = distances(newest)[0]
            better = is_outside & (lengths < offers[waiting])
            offers[waiting[better]], sources[waiting[better]] = lengths[better], newest
            nearest = np.where(is_outside, offers[waiting], np.inf).argmin(axis=0, keepdims=True)
            newest, is_outside[nearest] = waiting[nearest], False
        waiting = waiting[is_outside]
        report("spanning tree", n - 1 - len(waiting), n - 1)
    return np.column_stack([sources[1:], np.arange(1, n)]), offers[1:]
