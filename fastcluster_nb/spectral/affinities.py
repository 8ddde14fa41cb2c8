"""From an estimator's input to a matrix of affinities, and from that to a graph."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.metrics import pairwise_kernels

from fastcluster_kernels import pairwise_distances
from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import kth_least
from fastcluster_kernels.graphs import Graph, decay, symmetrised
from fastcluster_kernels.inputs import as_matrix, check_magnitude
from fastcluster_kernels.placement import to_host
from fastcluster_kernels.slices import each_slice

from ..memory import BLOCK_SIZE, check_room
from ..neighbourhoods import Measure
from ..warning import warn

DECAYING = {"rbf": "sqeuclidean", "laplacian": "manhattan"}
"""The kernels that are exp(−gamma × distance), and their metrics."""

_WAY_OUT = "Use affinity='nearest_neighbors', or a sparse precomputed affinity."


def neighbour_affinities(X: Matrix, n_neighbors: int, *, precomputed: bool) -> Matrix:
    """1 between rows that are among each other's nearest, and ½ where that holds one way. A row counts itself."""
    n = X.shape[0]
    if n_neighbors > n:
        raise ValueError(f"n_neighbors={n_neighbors} must be at most n_samples={n}.")
    check_room(80 * n * n_neighbors, f"A graph of {n:,} × {n_neighbors:,} neighbours", "Lower n_neighbors.")
    measure = Measure("precomputed" if precomputed else "euclidean", {})
    # As queries, the rows of a sparse matrix of distances have just the neighbours that it stores.
    nearest, distances = map(to_host, measure.neighbourhoods(X, X if precomputed else None).nearest(n_neighbors))
    if np.isinf(distances[:, -1]).any():
        raise ValueError(f"Row {distances[:, -1].argmax()} has fewer than n_neighbors={n_neighbors} finite distances.")
    each_slice(np.ndarray.sort, nearest, cycles=10 * n_neighbors)
    one_way = csr_matrix((np.full(nearest.size, 0.5), nearest.ravel(), np.arange(n + 1) * n_neighbors), (n, n))
    both_ways = one_way + one_way.T
    return csr_array(both_ways) if get_config().get("sparse_interface") == "sparray" else both_ways


def decaying_affinities(X: Matrix, kernel: str, gamma: float | None) -> tuple[Array, float]:
    """The matrix of one of `DECAYING`, and its gamma."""
    check_room(8 * X.shape[0] ** 2, f"The affinities of all pairs of {X.shape[0]:,} rows", _WAY_OUT)
    if issparse(X):
        matrix = Measure(DECAYING[kernel], {}).matrix(X, X)
    else:
        matrix = pairwise_distances(X.astype(np.float64, copy=False), metric=DECAYING[kernel])
    rate = _rate_from_neighbours(matrix) if gamma is None else float(gamma)
    decay(matrix, rate)
    return matrix, rate


def _rate_from_neighbours(distances: Array) -> float:
    """A gamma that ties all rows but outliers to their ⌈ln n⌉ nearest others, as von Luxburg (2007) suggests.

    Nine rows in ten get affinities of at least 1 / e with those, or 99 in 100 get 1 / e⁴: whichever is narrower.
    Copies of a row are not among its neighbours.
    """
    n = len(distances)
    k = math.ceil(math.log(n))
    reaches = kth_least(distances, k + 1)
    crowded = np.flatnonzero(reaches == 0)
    for some in np.array_split(crowded, len(crowded) * n // BLOCK_SIZE + 1) if len(crowded) else ():
        block = distances[some]
        reaches[some] = kth_least(np.where(block > 0, block, block.max(axis=1, keepdims=True)), k)
    reach = float(min(np.quantile(reaches, [0.9, 0.99], method="lower") / [1, 4]))
    return 1 / max(reach, 1e-308) if reach else 1.0


def kernel_affinities(X: Matrix, kernel: str | Callable[..., float], options: dict[str, Any]) -> Array:
    """Any other kernel of `sklearn.metrics.pairwise_kernels`."""
    check_room(16 * X.shape[0] ** 2, f"The affinities of all pairs of {X.shape[0]:,} rows", _WAY_OUT)
    return np.asarray(pairwise_kernels(X.astype(np.float64), metric=kernel, filter_params=True, **options))


@contextmanager
def borrowed_graph(matrix: Array) -> Iterator[Graph]:
    """The graph of `decaying_affinities`, without a copy: the diagonal is cleared for as long as it is in use."""
    np.fill_diagonal(matrix, 0)
    try:
        yield Graph.of(matrix)
    finally:
        np.fill_diagonal(matrix, 1)


def sparse_graph(matrix: Matrix) -> Graph:
    """The graph of a symmetric CSR matrix."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype).repeat(np.diff(matrix.indptr))
    return Graph.of(type(matrix)((matrix.data * (matrix.indices != rows), matrix.indices, matrix.indptr), matrix.shape))


def checked_graph(matrix: Matrix, *, clip: bool) -> Graph:
    """The graph of any square matrix, in a copy. Negative affinities are refused, or with `clip` count as 0."""
    as_matrix(matrix, "The affinity matrix")  # Only to check sparse indices.
    values = matrix.data if issparse(matrix) else matrix
    least, greatest = float(values.min(initial=0)), float(values.max(initial=0))
    check_magnitude(np.maximum(-least, greatest), "The affinity matrix", np.inf)
    if least < 0 and not clip:
        raise ValueError("Negative values in data passed as affinities: clip or shift them to be at least 0.")
    if least < 0:
        warn("The kernel gives negative affinities, which count as 0.")
    unit = math.ldexp(0.5, math.frexp(max(greatest, 1e-300))[1])  # So that no sum overflows, and no digit changes.
    if issparse(matrix):
        scaled = csr_array(matrix, dtype=np.float64) / unit
        graph, skew = sparse_graph((scaled + scaled.T) / 2), np.abs((scaled - scaled.T).data).max(initial=0)
    else:
        check_room(8 * matrix.size * (1 + (matrix.dtype != np.float64)), "A copy of the affinity matrix", _WAY_OUT)
        weights, skew = symmetrised(np.ascontiguousarray(matrix, np.float64), unit)
        np.fill_diagonal(weights, 0)
        graph = Graph.of(np.maximum(weights, 0, out=weights) if least < 0 else weights)
    if skew > 1e-5:
        warn("The affinity matrix is not symmetric, so it is averaged with its transpose.")
    return graph
