"""The validity indices. Those that scikit-learn lacks are timed beside a few lines on its functions."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, issparse
from sklearn import metrics

from benchmarks import indices
from benchmarks.datasets import Array, Indices
from benchmarks.registry import FLOOR
from benchmarks.sweep.cases import METRICS, Case, Family
from benchmarks.workload import Accuracy, Contender, Problem, Workload, bind, ours


def dunn_score(X: Array, labels: Indices, **measure: Any) -> float:
    def extremes(block: Array, first: int) -> tuple[Array, Array]:
        is_inside = labels[first : first + len(block), None] == labels
        return block.min(axis=1, where=~is_inside, initial=np.inf), block.max(axis=1, where=is_inside, initial=0)

    blocks = metrics.pairwise_distances_chunked(X, reduce_func=extremes, working_memory=64, **measure)
    gaps, diameters = np.hstack(list(blocks))
    return gaps.min() / diameters.max()


def sse(X: Array, labels: Indices) -> float:
    members = csr_array((np.ones(len(X)), (labels, np.arange(len(X)))))
    residuals = X - (members @ X / members.sum(axis=1)[:, None]).astype(X.dtype)[labels]
    return np.einsum("ij,ij->i", residuals, residuals).sum(dtype=np.float64)


def pair_jaccard_score(labels: Indices, others: Indices) -> float:
    pairs = metrics.pair_confusion_matrix(labels, others)
    return pairs[1, 1] / (pairs.sum() - pairs[0, 0])


contingency_matrix = metrics.cluster.contingency_matrix


def is_a_number(problem: Problem, found: Any, accuracy: Accuracy) -> None:
    assert not np.isnan(found.data if issparse(found) else found).any()


def same_values(problem: Problem, our: Any, peers: Any, accuracy: Accuracy) -> None:
    if issparse(our):
        assert (our != peers).nnz == 0
    else:
        tolerance = 5e-3 if problem.X.dtype == np.float32 else 1e-6
        assert_allclose(our, peers, rtol=tolerance, atol=tolerance)


def index(case: Case, problem: Any) -> Workload:
    home = "sklearn.metrics" if hasattr(metrics, case.variant) else __name__
    peer = Contender("scikit-learn", "sklearn", bind(indices.call, home, case.variant))
    contenders = [peer, ours(bind(indices.call, "fastcluster_nb.metrics", case.variant))]
    return Workload("", FLOOR, problem, contenders, is_a_number, None, same_values)


def internal(case: Case) -> Workload:
    """A row's label is the nearest of k centres."""

    def problem() -> Problem:
        posed = case.with_centres(**(case.measure if case.family != "centroid-indices" else {}))
        labels = metrics.pairwise_distances_argmin(posed.X, posed.Y)
        labels[:2] = labels[0], labels[0] + 1  # At least two clusters.
        return replace(posed, Y=np.unique(labels, return_inverse=True)[1])

    return index(case, problem)


def external(case: Case) -> Workload:
    options = {"sparse": True} if case.variant == "contingency_matrix" else {}
    return index(case, lambda: replace(indices.labellings(case.n, case.k), options=options))


def pairs_cost(case: Case) -> float:
    return case.n**2 * (1e-8 + 1.5 * case.pair_seconds)


def centroids_cost(case: Case) -> float:
    return case.n * (1e-7 + 1e-8 * case.d + case.k * case.pair_seconds) + case.k * (3e-4 + 2e-8 * case.k)


def external_cost(case: Case) -> float:
    is_adjusted = case.variant == "adjusted_mutual_info_score"
    return np.inf if case.d > 1 else case.n * (1e-7 + is_adjusted * 1e-7 * case.k)


EXTERNAL = (
    "rand_score",
    "adjusted_rand_score",
    "fowlkes_mallows_score",
    "pair_jaccard_score",
    "pair_confusion_matrix",
    "contingency_matrix",
    "normalized_mutual_info_score",
    "adjusted_mutual_info_score",
)

FAMILIES = [
    Family("silhouette", internal, pairs_cost, ("silhouette_samples", "silhouette_score"), METRICS, takes_sparse=True),
    Family("dunn", internal, pairs_cost, ["dunn_score"], METRICS),
    Family("centroid-indices", internal, centroids_cost, ("davies_bouldin_score", "calinski_harabasz_score", "sse")),
    Family("external-indices", external, external_cost, EXTERNAL),
]
