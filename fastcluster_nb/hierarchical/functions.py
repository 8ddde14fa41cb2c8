"""Agglomerative clustering as functions: SciPy's `linkage` and scikit-learn's `ward_tree`."""

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import following, on_cpu
from fastcluster_kernels.hierarchies import Merges, Triangle, check_lengths
from fastcluster_kernels.inputs import as_floats
from fastcluster_kernels.placement import to_host

from ..memory import check_room
from ..neighbourhoods import Measure, MetricName
from ..progress import Report, progress, silent
from ..validation import check_flag, check_integer, check_option, check_verbose, float_rows
from ..warning import warn
from .distances import Rows, Stored
from .matrices import OF_CENTROIDS, from_matrix
from .methods import METHODS, hierarchy, rows_for
from .structured import structured


def linkage(
    y: Matrix = None,
    method: str = "single",
    metric: MetricName = "euclidean",
    optimal_ordering: bool = False,
    *,
    preserve_input: bool = True,
    verbose: int = 0,
    X: Matrix = None,
) -> Array:
    """Merge the two closest clusters until one is left, and return SciPy's linkage matrix.

    Parameters
    ----------
    y : array-like or sparse matrix of shape (n, d), or array-like of shape (n (n - 1) / 2,)
        Rows, or their condensed distances as `scipy.spatial.distance.pdist` gives them.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}, default="single"
        The last three take Euclidean distances only.
    metric : str or callable, default="euclidean"
        One of the engine's or of SciPy's, a function of two rows, or "precomputed" for a square matrix.
        Condensed distances ignore it.
    optimal_ordering : bool, default=False
        Whether to flip branches so that successive leaves are nearest. SciPy does that, from all the distances.
    preserve_input : bool, default=True
        If False, condensed float64 distances may be overwritten, which spares a copy.
    verbose : int, default=0
        Whether to show a progress bar.
    X : optional
        fastcluster's name for `y`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        Row i joins two clusters into cluster n + i, and has their numbers, the height and the new size.
    """
    if (y is None) == (X is None):
        raise TypeError("linkage takes its rows or distances once: as y, or as X.")
    check_option("method", method, METHODS)
    check_verbose(verbose)
    with progress("linkage", verbose) as report, following(X if y is None else y, "linkage") as data:
        given = to_host(data)
        if not issparse(given) and np.ndim(given) == 1:
            distances = as_floats(given, "y").astype(np.float64, copy=False)
            may_overwrite = not preserve_input and distances.flags.writeable and not optimal_ordering
            Z = _of_condensed(distances, method, report, overwrite=may_overwrite).as_linkage_matrix()
            return _in_optimal_order(Z, distances) if optimal_ordering else Z
        data = float_rows(given)
        rows = rows_for(data, method, Measure.of(metric, None, None, data))
        Z = hierarchy(rows, method, report).as_linkage_matrix()
        return _in_optimal_order(Z, rows) if optimal_ordering else Z


def _of_condensed(distances: Array, method: str, report: Report, *, overwrite: bool) -> Merges:
    n = (1 + math.isqrt(1 + 8 * len(distances))) // 2
    if n < 2 or n * (n - 1) != 2 * len(distances):
        raise ValueError(f"Condensed distances among n ≥ 2 rows have n (n - 1) / 2 entries; got {len(distances)}.")
    check_lengths(distances, n, "condensed distances", squared=method in OF_CENTROIDS)
    return from_matrix(Triangle.of(distances, n), method, report, overwrite=overwrite)


def _in_optimal_order(Z: Array, source: Array | Rows | Stored) -> Array:
    from scipy.cluster.hierarchy import optimal_leaf_ordering

    n = len(Z) + 1
    check_room(32 * n * n, "The optimal ordering", "Leave optimal_ordering=False.")
    if not isinstance(source, np.ndarray):
        source = source.to(np.arange(n))(np.arange(n))[np.triu(np.ones((n, n), bool), 1)]
    return np.asarray(optimal_leaf_ordering(Z, source))


@on_cpu
def ward_tree(
    X: Matrix, *, connectivity: Matrix = None, n_clusters: int | None = None, return_distance: bool = False
) -> tuple[Any, ...]:
    """Ward's hierarchy in scikit-learn's form.

    Parameters
    ----------
    X : array-like of shape (n, d)
    connectivity : array-like or sparse matrix of shape (n, n), optional
        Only clusters that a non-zero entry joins may merge.
    n_clusters : int, optional
        With a connectivity, only the merges down to so many clusters are returned.
    return_distance : bool, default=False

    Returns
    -------
    children : ndarray of shape (merges, 2)
    n_connected_components : int
    n_leaves : int
    parents : ndarray of shape (n + merges,), or None without a connectivity
    distances : ndarray of shape (merges,)
        Only if `return_distance`.
    """
    check_integer("n_clusters", n_clusters, 1, also=[None])
    check_flag("return_distance", return_distance)
    data = float_rows(np.reshape(X, (-1, 1)) if not issparse(X) and np.ndim(X) == 1 else X)
    rows, n, parents = rows_for(data, "ward", Measure("euclidean", {})), data.shape[0], None
    if connectivity is None:
        if n_clusters is not None:
            warn("n_clusters applies only with a connectivity: the full tree is built.")
        (children, heights, _), n_components = hierarchy(rows, "ward", silent), 1
    else:
        if (n_clusters or 1) > n:
            raise ValueError(f"Cannot provide more clusters than samples: {n_clusters} for {n} samples.")
        merges, n_components = structured(rows, connectivity, "ward", silent)
        n_merges = n - int(n_clusters or 1)
        children, heights, parents = merges.children[:n_merges], merges.heights[:n_merges], np.arange(n + n_merges)
        parents[children] = np.arange(n, n + n_merges)[:, None]
    return (children, n_components, n, parents, *([heights] if return_distance else []))
