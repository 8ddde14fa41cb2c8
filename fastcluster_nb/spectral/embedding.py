"""The spectral embedding: vertices as rows of the Laplacian's least eigenvectors."""

import numpy as np
from scipy.linalg import eigh
from sklearn.exceptions import ConvergenceWarning

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.graphs import STRIP, Graph, Groups
from fastcluster_kernels.slices import gathered

from ..memory import check_room
from ..progress import Report
from ..warning import warn
from .components import Components
from .lobpcg import Eigenpairs, Goal, lobpcg

_MENDING_STEPS = 4  # The longest chain of outliers that is followed.
_FEW = 200  # Vertices. Up to here, a whole decomposition is quicker than iterating.
_DECOMPOSABLE = 3000  # And up to here it takes only seconds, so it can stand in for iterations that stall.
MAX_ITER = 500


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
    is_small = n <= max(_FEW, 14 * width)
    check_room(8 * n * (5 * n if is_small else 9 * width), f"{count} eigenvectors", "Ask for fewer.")
    goal = Goal(count, tolerance, MAX_ITER // 5 if n <= _DECOMPOSABLE else MAX_ITER)
    found = None if is_small else _iterated(graph, masses, components, goal, width, seed, report)
    if found is None or (not found.converged and n <= _DECOMPOSABLE):
        found = _decomposed(graph, masses, width)
    if not found.converged:
        warn(
            f"The eigenvectors did not converge in {goal.max_iter} iterations, so the clusters may be wrong. "
            "Raise eigen_tol, or try another gamma or n_neighbors.",
            ConvergenceWarning,
        )
    return _mended(graph, masses, found.values, found.vectors)[:, :count]


def _decomposed(graph: Graph, masses: Array, width: int) -> Eigenpairs:
    roots, spare = np.sqrt(masses)[:, None], (0, max(width - len(graph), 0))
    values, scaled = eigh((np.diag(graph.degrees) - graph.to_array()) / roots / roots.T, driver="evd")
    return Eigenpairs(np.pad(values[:width], spare), np.pad(scaled[:, :width] / roots, ((0, 0), spare)), True)


def _iterated(
    graph: Graph, masses: Array, components: Components, goal: Goal, width: int, seed: int, report: Report
) -> Eigenpairs:
    order = places = np.arange(len(graph))
    if graph.is_sparse:  # In breadth-first order, neighbours are near in memory.
        order, places = components.order, np.empty(len(graph), np.intp)
        places[order] = np.arange(len(graph))
        graph, masses = graph.contracted(Groups.of(places)), masses[order]
    start = np.random.default_rng(seed).uniform(-1, 1, (len(graph), width))
    start /= np.sqrt(masses)[:, None] * len(graph)
    start[:, : components.number] = components.labels[order, None] == np.arange(components.number)  # Null vectors.
    found = lobpcg(graph, masses, start, goal, report)
    return found._replace(vectors=gathered(found.vectors, places))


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
    return np.where(is_noise, vectors / np.maximum(1 - values, 0.1), vectors)
