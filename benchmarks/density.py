"""DBSCAN, HDBSCAN, OPTICS and mean shift in each library."""

from typing import Any, NamedTuple

import numpy as np

from benchmarks.datasets import Array, Indices
from benchmarks.hardware import THREADS
from benchmarks.workload import Accuracy, Call, Contender, Problem, bind, ours


class Clusters(NamedTuple):
    """`cores` picks the core rows, by index or by mask."""

    labels: Indices
    cores: Indices


class Tree(NamedTuple):
    """A spanning tree's edges, or a dendrogram's merges: in both, `ends` below n are rows."""

    ends: Indices | Array
    weights: Array


class Ordering(NamedTuple):
    rows: Indices
    reachability: Array
    core_distances: Array


class Modes(NamedTuple):
    centres: Array
    labels: Indices


def dbscan(estimator: Any, problem: Problem) -> Call:
    def fit() -> Clusters:
        model = estimator(**problem.options).fit(problem.X, sample_weight=problem.weights)
        return Clusters(model.labels_, model.core_sample_indices_)

    return fit


def grid_dbscan(problem: Problem) -> Call:
    from dbscan import DBSCAN

    return lambda: Clusters(*DBSCAN(problem.X, **problem.options))


def hdbscan(estimator: Any, problem: Problem) -> Call:
    def fit() -> Tree:
        linkage = estimator(**problem.options).fit(problem.X).single_linkage_tree_
        return Tree(linkage[:, :2], linkage[:, 2])

    return fit


def spanning_tree(problem: Problem) -> Call:
    """quitefastmst is spared everything after the tree. Its `M` does not count the row itself."""
    from quitefastmst import mst_euclid

    def fit() -> Tree:
        weights, ends, *_ = mst_euclid(problem.X, M=problem.options["min_samples"] - 1)
        return Tree(ends, weights)

    return fit


def optics(estimator: Any, problem: Problem) -> Call:
    def fit() -> Ordering:
        model = estimator(**problem.options).fit(problem.X)
        return Ordering(model.ordering_, model.reachability_, model.core_distances_)

    return fit


def mean_shift(estimator: Any, problem: Problem) -> Call:
    def fit() -> Modes:
        model = estimator(**problem.options).fit(problem.X)
        return Modes(model.cluster_centers_, model.labels_)

    return fit


def mlpack_mean_shift(problem: Problem) -> Call:
    """mlpack always seeds from bins, and is spared the conversion to float64."""
    import mlpack

    X, bandwidth = problem.X.astype(np.float64), problem.options["bandwidth"]

    def fit() -> Modes:
        result = mlpack.mean_shift(input_=X, radius=bandwidth, max_iterations=300, labels_only=True)
        return Modes(result["centroid"], result["output"].ravel().astype(np.intp))

    return fit


DBSCAN = ours(bind(dbscan, "fastcluster_nb", "DBSCAN"))
# From three dimensions up, version 1.0.0 misses some core rows, and some links between them.
GRID_DBSCAN = Contender("dbscan", "dbscan", grid_dbscan, Accuracy.APPROXIMATE)
SKLEARN_DBSCAN = Contender("scikit-learn", "sklearn", bind(dbscan, "sklearn.cluster", "DBSCAN", n_jobs=THREADS))
SKLEARNEX_DBSCAN = Contender("sklearnex", "sklearnex", bind(dbscan, "sklearnex.cluster", "DBSCAN", n_jobs=THREADS))

HDBSCAN = ours(bind(hdbscan, "fastcluster_nb", "HDBSCAN"))
QUITEFASTMST = Contender("quitefastmst", "quitefastmst", spanning_tree)

OPTICS = ours(bind(optics, "fastcluster_nb", "OPTICS"))
# It queries one row at a time, so `n_jobs` would only slow it.
SKLEARN_OPTICS = Contender("scikit-learn", "sklearn", bind(optics, "sklearn.cluster", "OPTICS"))

MEAN_SHIFT = ours(bind(mean_shift, "fastcluster_nb", "MeanShift"))
MLPACK_MEAN_SHIFT = Contender("mlpack", "mlpack", mlpack_mean_shift, Accuracy.APPROXIMATE)
SKLEARN_MEAN_SHIFT = Contender(
    "scikit-learn", "sklearn", bind(mean_shift, "sklearn.cluster", "MeanShift", n_jobs=THREADS)
)
