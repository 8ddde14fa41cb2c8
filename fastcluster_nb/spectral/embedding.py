"""The spectral embedding: vertices as rows of the Laplacian's least eigenvectors."""

import warnings

import numpy as np
from scipy.linalg import eigh
from sklearn.exceptions import ConvergenceWarning

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.graphs import STRIP, Graph, Groups

from ..memory import check_room
from ..progress import Report
from .components import Components
from .lobpcg import lobpcg

_MENDING_STEPS = 4  # The longest chain of outliers that is followed.
_FEW = 200  # Vertices. Up to here, a whole decomposition is quicker than iterating.


def masses_for(cut: str, graph: Graph) -> Array:
    """What a cut is weighed against: degrees for ncut (Shi and Malik 2000), counts for ratiocut (Hagen and Kahng 1992).

    A count is in units of the mean degree, which gives eigenvalues one scale. An isolated vertex weighs that too.
    """
    degrees = graph.degrees
    mean = max(degrees.mean(), np.finfo(np.float64).tiny)
    return np.where((degrees >= np.finfo(np.float64).tiny) & (cut == "ncut"), degrees, mean)


def embedding(
    graph: Graph, masses: Array, components: Components, count: int, tolerance: float, seed: int, report: Report
) -> Array:
    """The `count` least eigenvectors of L x = λ M x, with xᵀ M x = 1. There are no more components than that."""
    n, width = len(graph), -(-(count + max(3, count // 5)) // STRIP) * STRIP
    is_small = n <= max(_FEW, 8 * width)
    check_room(8 * n * (3 * n if is_small else 9 * width), f"{count} eigenvectors", "Ask for fewer.")
    if is_small:
        values, vectors = _decomposed(graph, masses, width)
    else:
        values, vectors = _iterated(graph, masses, components, count, width, tolerance, seed, report)
    return _mended(graph, masses, values, vectors)[:, :count]


def _decomposed(graph: Graph, masses: Array, width: int) -> tuple[Array, Array]:
    roots, spare = np.sqrt(masses)[:, None], max(width - len(graph), 0)
    values, scaled = eigh((np.diag(graph.degrees) - graph.to_array()) / roots / roots.T, driver="evd")
    return np.pad(values[:width], (0, spare)), np.pad(scaled[:, :width] / roots, ((0, 0), (0, spare)))


def _iterated(
    graph: Graph, masses: Array, components: Components, count: int, width: int, tolerance: float, seed: int, report: Report
) -> tuple[Array, Array]:
    order = places = np.arange(len(graph))
    if graph.is_sparse:  # In breadth-first order, neighbours are near in memory.
        order, places = components.order, np.empty(len(graph), np.intp)
        places[order] = np.arange(len(graph))
        graph, masses = graph.contracted(Groups.of(places)), masses[order]
    start = np.random.default_rng(seed).uniform(-1, 1, (len(graph), width))
    start /= np.sqrt(masses)[:, None] * len(graph)
    start[:, : components.number] = components.labels[order, None] == np.arange(components.number)  # Null vectors.
    found = lobpcg(graph, masses, start, count, tolerance, report)
    if not found.converged:
        warnings.warn(
            f"The eigenvectors did not converge in {found.n_iter} iterations, so the clusters may be wrong. "
            "Raise eigen_tol, or try a graph with more or heavier edges.",
            ConvergenceWarning,
            stacklevel=5,
        )
    return found.values, found.vectors.take(places, axis=0)


def _mended(graph: Graph, masses: Array, values: Array, vectors: Array) -> Array:
    """An entry is only good to some error / √mass, which for an outlier is no use. Its neighbours' entries are."""
    light = masses < 1e-10 * masses.max()
    if not light.any():
        return vectors
    is_noise = light[:, None] & (np.abs(vectors) * np.sqrt(masses)[:, None] < 1e-6)
    vectors, pulls = np.ascontiguousarray(np.where(is_noise, 0.0, vectors)), np.empty(vectors.shape)
    for _ in range(_MENDING_STEPS):
        graph.times(np.zeros(len(graph)), vectors, pulls)
        np.divide(pulls, -masses[:, None], out=vectors, where=is_noise)
    return np.divide(vectors, np.maximum(1 - values, 0.1), out=vectors, where=is_noise)
