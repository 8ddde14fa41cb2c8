"""What can be asked of a hierarchy in SciPy's form, however it was built."""

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import on_cpu
from fastcluster_kernels.hierarchies import number_by_first_row, subtrees
from fastcluster_kernels.inputs import as_floats

from ..validation import check_integer, check_number, require


@on_cpu
def cut_tree(Z: ArrayLike, n_clusters: ArrayLike | None = None, height: ArrayLike | None = None) -> Array:
    """The clusters of a hierarchy at a number of clusters, or at a height.

    Parameters
    ----------
    Z : array-like of shape (n - 1, 4)
        A linkage matrix.
    n_clusters : int or sequence of int, optional
        The last `n_clusters - 1` merges are undone, so the count is right even where heights tie or invert.
    height : float or sequence of float, optional
        Merges at or above this height are undone, and so are those that build on them.

    Returns
    -------
    ndarray of shape (n,), or (n, cuts) for a sequence
        Labels from 0, in the order of each cluster's first row.
    """
    if (n_clusters is None) == (height is None):
        raise ValueError("Exactly one of n_clusters and height must be given.")
    children, heights = _read(Z)
    n, asked = len(heights) + 1, np.asarray(height if n_clusters is None else n_clusters)
    labels = np.empty((n, asked.size), np.intp)
    for column, level in enumerate(asked.ravel().tolist()):
        if n_clusters is None:
            check_number("height", level, -np.inf)
        else:
            check_integer("n_clusters", level, 1)
            require("n_clusters", level, level <= n, f"at most the number of rows, {n}")
        made = heights < level if n_clusters is None else np.arange(n - 1) < n - level
        labels[:, column] = number_by_first_row(subtrees(children, made))
    return labels if asked.ndim else labels[:, 0]


def check_cut(n_clusters: int | None, distance_threshold: float | None) -> None:
    """The parameters that say where an estimator cuts its hierarchy."""
    check_integer("n_clusters", n_clusters, 1, also=[None])
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError(
            "Exactly one of n_clusters and distance_threshold has to be set, and the other needs to be None."
        )
    if distance_threshold is not None:
        check_number("distance_threshold", distance_threshold, 0)


def coefficient(Z: ArrayLike) -> float:
    """Kaufman and Rousseeuw's agglomerative or divisive coefficient (1990).

    It is the mean over the rows of 1 − (the height of the row's first merge / the greatest height), and 0
    where all heights are.
    """
    children, heights = _read(Z)
    n, top = len(heights) + 1, heights.max(initial=0)
    if top == 0:
        return 0.0
    shares = np.divide(heights, top, out=np.ones(n - 1), where=heights < top)
    return float(1 - (shares[children[:, 0] < n].sum() + shares[children[:, 1] < n].sum()) / n)


def _read(Z: ArrayLike) -> tuple[Array, Array]:
    """The children and the height of each merge, checked to form one tree."""
    matrix = as_floats(Z, "Z")
    if matrix.ndim != 2 or matrix.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, of shape (n - 1, 4); got shape {matrix.shape}.")
    n, (left, right, heights, _) = len(matrix) + 1, matrix.T
    if not ((np.minimum(left, right) >= 0) & (np.maximum(left, right) < np.arange(n, 2 * n - 1))).all():
        raise ValueError("Z is not a linkage matrix: a merge joins a cluster that does not exist yet.")
    children = matrix[:, :2].astype(np.int64)
    if (children != matrix[:, :2]).any() or np.bincount(children.ravel()).max(initial=0) > 1:
        raise ValueError("Z is not a linkage matrix: each cluster must be a whole number, and be merged once.")
    if not (heights >= 0).all():
        raise ValueError("Z has a height that is NaN or negative.")
    return children, heights.astype(np.float64)
