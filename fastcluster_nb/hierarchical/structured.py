"""Linkage in which only clusters that an edge joins may merge, as scikit-learn defines it."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_array, csr_array, triu
from scipy.sparse.csgraph import connected_components
from sklearn.utils.validation import check_array

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.hierarchies import Journal, Merges, merge_along_edges, single_linkage

from ..memory import BLOCK_SIZE, check_room
from ..progress import Report
from ..warning import warn
from .distances import Rows, Stored


def structured(rows: Rows | Stored, connectivity: Matrix, method: str, report: Report) -> tuple[Merges, int]:
    """The merges, and how many components the graph had.

    Ward's cost is the usual one. The other methods combine only the lengths of edges.
    """
    n, matrix = len(rows), check_array(connectivity, accept_sparse=True, input_name="connectivity")
    if matrix.shape != (n, n):
        raise ValueError(f"Wrong shape for connectivity matrix: {matrix.shape} when X is {rows.X.shape}.")
    links = csr_array(matrix, copy=True) != 0
    pairs = np.column_stack(coo_array(triu(links + links.T, k=1, format="csr")).coords)
    n_components, labels = connected_components(links, directed=False)
    if n_components > 1:
        message = f"the number of connected components of the connectivity matrix is {n_components} > 1."
        warn(f"{message} Completing it to avoid stopping the tree early.")
        pairs = np.vstack([pairs, _bridges(rows.to, labels, n_components)])

    lengths = np.empty(0) if method == "ward" else rows.between(pairs)
    if method == "single":
        return single_linkage(n, pairs, lengths), n_components
    journal = Journal.of(n)
    for _ in merge_along_edges(rows.X if method == "ward" else np.empty((n, 0)), pairs, lengths, method, journal):
        report("merging", journal.n_merges, n - 1)
    return journal.as_found(), n_components


def _bridges(to: Callable[[Array], Callable[[Array], Array]], labels: Array, n_components: int) -> Array:
    """The closest pair of rows between every two components."""
    check_room(50 * n_components**2, f"Joining {n_components:,} components", "Give a graph that is better connected.")
    order, sizes, bridges = np.argsort(labels, kind="stable"), np.bincount(labels), []
    begins = np.append(0, sizes.cumsum())
    for component in range(1, n_components):
        earlier, own = order[: begins[component]], order[begins[component] : begins[component + 1]]
        distances, step = to(own), 1 + BLOCK_SIZE // len(own)
        targets, lengths = np.empty_like(earlier), np.empty(len(earlier))
        for first in range(0, len(earlier), step):
            block = distances(earlier[first : first + step])
            targets[first : first + step], lengths[first : first + step] = own[block.argmin(axis=1)], block.min(axis=1)
        is_least = lengths == np.minimum.reduceat(lengths, begins[:component]).repeat(sizes[:component])
        places = np.flatnonzero(is_least)
        places = places[places.searchsorted(begins[:component])]
        bridges.append(np.column_stack([earlier[places], targets[places]]))
    return np.vstack(bridges)
