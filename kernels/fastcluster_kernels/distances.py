"""The public kernels: distances between two sets of rows, and the nearest of a set of centres."""

from typing import NamedTuple

import numpy as np

from . import inputs
from .arrays import Floats, Labels, Matrix
from .dispatch import Points, as_centres, backend, check_range, follows_data, prepare
from .metrics import Metric, resolve
from .placement import to_host


class Nearest(NamedTuple):
    """For each row, the index of its nearest centre and the distance to it."""

    labels: Labels
    distances: Floats


@follows_data
def pairwise_distances(X: Matrix, Y: Matrix | None = None, metric: str = "euclidean", *, p: float = 2.0) -> Floats:
    """The distance from each row of X to each row of Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        Sparse only with a dense Y, under euclidean, sqeuclidean or cosine.
    Y : array-like of shape (m, d), optional
        X by default.
    metric : str, default="euclidean"
        "euclidean" ("l2"), "sqeuclidean", "cosine", "manhattan" ("l1", "cityblock"), "chebyshev",
        "minkowski", "hamming" (the share of features that differ) or "haversine" (the angle between
        rows of latitude and longitude, all in radians). Under cosine, a zero row is at 1 from any other.
    p : float, default=2
        Minkowski's power.

    Returns
    -------
    ndarray of shape (n, m)
        float32, good to a relative 1e-5, if both inputs are float32. Otherwise float64, good to 1e-12.
        Cosine distances can also be off by what an error of 1e-16 in the angle makes.
    """
    chosen = resolve(metric, p)
    rows = prepare(X, chosen)
    dense = inputs.as_dense(X if Y is None else Y, "Y", rows.n_features)
    others = rows if Y is None or Y is X else prepare(dense, chosen, name="Y", beside=rows)
    check_range(rows, others, chosen)
    distances: Floats = backend("pairwise_distances", rows).pairwise(rows, others, chosen)
    return distances


@follows_data
def assign(X: Matrix, centres: Matrix, metric: str = "euclidean", *, p: float = 2.0) -> Nearest:
    """The nearest centre to each row, with no n × k matrix.

    The answer is the one that direct differences in float64 give; a tie goes to the lowest index.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    centres : array-like of shape (k, d)
    metric, p
        As in `pairwise_distances`.

    Returns
    -------
    labels : int32 ndarray of shape (n,)
    distances : ndarray of shape (n,)
        Of the type and accuracy that `pairwise_distances` gives.
    """
    chosen = resolve(metric, p)
    rows, dense, others = _checked(X, centres, chosen)
    if not chosen.is_euclidean:
        labels, distances = backend("assign", rows).least_distances(rows, others, chosen)
    elif rows.spherical:
        labels, distances = _nearest_direction(rows, dense)
    else:
        labels, distances = rows.assign(as_centres(dense, rows))
        if chosen.name == "euclidean":
            np.sqrt(distances, out=distances)
    return Nearest(labels, distances.astype(np.result_type(rows.dtype, others.dtype), copy=False))


@follows_data
def nearest_labels(X: Matrix, centres: Matrix, metric: Metric) -> Labels:
    """The labels of `assign`, for estimators. Under Euclidean metrics, they come sooner without the distances."""
    if metric.name not in ("euclidean", "sqeuclidean"):
        return assign(X, centres, metric.name, p=metric.p).labels
    rows, dense, _ = _checked(X, centres, metric)
    return rows.nearest(as_centres(dense, rows))


def _checked(X: Matrix, centres: Matrix, metric: Metric) -> tuple[Points, Floats, Points]:
    """The rows, the centres on the host, and the centres beside the rows."""
    rows = prepare(X, metric)
    dense = inputs.as_dense(to_host(centres), "centres", rows.n_features)
    others = prepare(dense, metric, name="centres", beside=rows)
    check_range(rows, others, metric)
    return rows, dense, others


def _nearest_direction(rows: Points, centres: Floats) -> Nearest:
    """Cosine is half the squared distance between unit rows, except that a zero centre is at 1 from all."""
    is_zero = ~centres.any(axis=1)
    labels, distances = np.zeros(len(rows), np.int32), np.full(len(rows), np.inf)
    if not is_zero.all():
        labels, distances = rows.assign(as_centres(centres[~is_zero], rows))
        distances /= 2
    if is_zero.any():
        labels, distances = to_host(labels), to_host(distances)
        zero, labels = is_zero.argmax(), np.argsort(is_zero, kind="stable").astype(np.int32)[labels]
        labels[(distances > 1) | ((distances == 1) & (labels > zero))] = zero
        distances = np.minimum(distances, 1)
    return Nearest(labels, distances)
