"""The function forms of k-means."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Floats, Matrix
from fastcluster_kernels.dispatch import follows_data
from fastcluster_kernels.placement import take_rows

from ..validation import Seed, check_flag, check_integer, check_option, densified, float_rows
from .base import prepare_to_seed
from .kmeans import KMeans
from .plusplus import plusplus


@follows_data
def kmeans_plusplus(
    X: Matrix,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
    metric: str = "euclidean",
) -> tuple[Floats, Array]:
    """Choose initial centres among the rows, by greedy k-means++.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight 0 is never chosen.
    x_squared_norms : array-like of shape (n_samples,), optional
        Has no effect.
    random_state : int, RandomState or None, default=None
    n_local_trials : int, optional
        The rows tried for each centre: 2 + ⌊ln n_clusters⌋ by default. 1 is the original k-means++.
    metric : {"euclidean", "cosine"}, default="euclidean"

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
        `X[indices]`.
    indices : ndarray of shape (n_clusters,)
    """
    check_integer("n_clusters", n_clusters, 1)
    check_integer("n_local_trials", n_local_trials, 1, also=[None])
    check_option("metric", metric, ["euclidean", "cosine"])
    X = float_rows(X)
    points = prepare_to_seed(X, n_clusters, metric, sample_weight)
    if x_squared_norms is not None and (length := np.size(x_squared_norms)) != len(points):
        raise ValueError(
            f"The length of x_squared_norms {length} should be equal to the length of n_samples {len(points)}."
        )
    indices = plusplus(points, int(n_clusters), check_random_state(random_state), int(n_local_trials or 0))
    return densified(take_rows(X, indices)), indices


def k_means(
    X: Matrix,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    return_n_iter: bool = False,
    **parameters: Any,
) -> tuple[Any, ...]:
    """Fit `KMeans(n_clusters, **parameters)`, and return (centres, labels, inertia), then n_iter if asked."""
    check_flag("return_n_iter", return_n_iter)
    model = KMeans(n_clusters, **parameters).fit(X, sample_weight=sample_weight)
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result
