"""The public neighbourhood kernels."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .arrays import Array, Floats, Matrix
from .dispatch import check_range, follows_data, prepare_dense
from .metrics import Metric, resolve
from .placement import like

if TYPE_CHECKING:
    from .density import Index
    from .dispatch import Points


class KNeighbours(NamedTuple):
    """Per query, the rows of its nearest points and the distances to them."""

    indices: Array
    distances: Floats


class RadiusNeighbours(NamedTuple):
    """Query q's neighbours are `indices[indptr[q] : indptr[q + 1]]`, as in a CSR matrix."""

    indptr: Array
    indices: Array
    distances: Floats


@follows_data
def knn(X: Matrix, k: int, queries: Matrix | None = None, metric: str = "euclidean", *, p: float = 2.0) -> KNeighbours:
    """The k rows of X that are nearest to each query, exactly.

    Parameters
    ----------
    X : array-like of shape (n, d)
    k : int
        From 1 to n.
    queries : array-like of shape (m, d), optional
        X by default; each row then counts as its own neighbour.
    metric, p
        As in `pairwise_distances`.

    Returns
    -------
    indices : int64 ndarray of shape (m, k)
        Nearest first; of equally near rows, the lowest index first.
    distances : ndarray of shape (m, k)
        Of the type and accuracy that `pairwise_distances` gives.
    """
    chosen, points, asked = _prepared(X, queries, metric, p)
    if not (isinstance(k, Integral) and 1 <= int(k) <= len(points)):
        raise ValueError(f"k must be an integer from 1 to the {len(points)} rows of X, got {k!r}.")
    indices, distances = _index(points, asked, chosen).nearest(int(k))
    if chosen.name == "haversine":
        _sharpen_arcs(points, asked, np.arange(0, indices.size + 1, k), indices.ravel(), distances.ravel())
    return KNeighbours(indices, distances.astype(np.result_type(points.dtype, asked.dtype), copy=False))


@follows_data
def radius_neighbors(
    X: Matrix,
    radius: float,
    queries: Matrix | None = None,
    metric: str = "euclidean",
    *,
    p: float = 2.0,
    sort: bool = False,
) -> RadiusNeighbours:
    """The rows of X at a distance of at most `radius` from each query, exactly.

    Parameters
    ----------
    X, queries, metric, p
        As in `knn`.
    radius : float
    sort : bool, default=False
        Whether to order each query's neighbours as `knn` does. Otherwise their order is arbitrary, but repeatable.

    Returns
    -------
    indptr : int64 ndarray of shape (m + 1,)
    indices, distances : ndarrays of shape (indptr[-1],)
        `scipy.sparse.csr_array((distances, indices, indptr), shape=(m, n))` is the neighbour graph.
    """
    chosen, points, asked = _prepared(X, queries, metric, p)
    if not (isinstance(radius, Real) and radius >= 0):
        raise ValueError(f"radius must be a number of at least 0, got {radius!r}.")
    indptr, indices, distances = _index(points, asked, chosen).neighbours(radius, sort=sort)
    if chosen.name == "haversine":
        _sharpen_arcs(points, asked, indptr, indices, distances)
    return RadiusNeighbours(indptr, indices, distances.astype(np.result_type(points.dtype, asked.dtype), copy=False))


def _prepared(X: Matrix, queries: Matrix | None, metric: str, p: float) -> tuple[Metric, Points, Points]:
    chosen = resolve(metric, p)
    points = prepare_dense(X, chosen, "X")
    asked = points if queries is None else prepare_dense(queries, chosen, "queries", points.n_features)
    check_range(points, asked, chosen)
    return chosen, points, asked


def _index(points: Points, asked: Points, metric: Metric) -> Index:
    from .density import index

    return index(points, metric, None if asked is points else asked)


def _sharpen_arcs(points: Points, asked: Points, indptr: Array, indices: Array, distances: Array) -> None:
    """Chords between unit vectors err by 1e-16, too much for a short arc: redo those from their angles."""
    short = np.flatnonzero(distances < 1e-3)
    a, b = asked.dense(like(short, indptr).searchsorted(short, side="right") - 1), points.dense(indices[short])
    north, east = np.square(np.sin((a - b) / 2)).T
    distances[short] = like(short, 2 * np.arcsin(np.sqrt(np.abs(north + np.cos(a[:, 0]) * np.cos(b[:, 0]) * east))))
