"""Spectral clustering beside scikit-learn's eigensolvers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.datasets import Array, Indices, blobs, fashion50, uniform
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, bind, ours

NEIGHBOURS = {"affinity": "nearest_neighbors", "n_neighbors": 10}


def fit(estimator: Any, problem: Problem) -> Call:
    return lambda: estimator(random_state=0, **problem.options).fit(problem.X).labels_


def scikit_learn(solver: str) -> Contender:
    prepare = bind(fit, "sklearn.cluster", "SpectralClustering", eigen_solver=solver)
    accuracy = Accuracy.ROUNDED if solver == "arpack" else Accuracy.APPROXIMATE
    return Contender(f"scikit-learn {solver}", "pyamg" if solver == "amg" else "sklearn", prepare, accuracy)


def uses_every_label(problem: Problem, labels: Indices, accuracy: Accuracy) -> None:
    assert labels.shape == (len(problem.X),)
    assert len(np.unique(labels)) == problem.options["n_clusters"]


def same_clusters(problem: Problem, labels: Indices, peers: Indices, accuracy: Accuracy) -> None:
    """With ARPACK, one seed starts k-means alike. The other solvers draw differently, and may stop short."""
    assert adjusted_rand_score(labels, peers) > (0.4 if accuracy is Accuracy.APPROXIMATE else 0.98)


def row(name: str, data: Callable[[], Array], k: int, target: float, solvers: list[str], **options: Any) -> Workload:
    """With no solvers to compare, ours runs alone."""
    contenders = [*map(scikit_learn, solvers), ours(bind(fit, "fastcluster_nb", "SpectralClustering"))]

    def problem() -> Problem:
        return Problem(data(), options={"n_clusters": k, **options})

    limit = None if solvers else lambda _: 2 * 10**9
    return Workload(f"spectral-{name}-k{k}", target, problem, contenders, uses_every_label, limit, same_clusters)


WORKLOADS = [
    row("neighbours-fashion50-30k", lambda: fashion50()[:30_000].copy(), 10, 4, ["lobpcg", "amg"], **NEIGHBOURS),
    row("rbf-fashion50-6k", lambda: fashion50()[:6000].copy(), 10, 5, ["arpack", "lobpcg"], gamma=0.05),
    row("rbf-blobs8-4k", partial(blobs, 4000, 8, 6), 6, 2, ["arpack", "lobpcg"], gamma=0.2),
    row("neighbours-uniform2-100k", partial(uniform, 100_000, 2), 6, 2, ["arpack", "amg"], **NEIGHBOURS),
    row("neighbours-uniform2-1M", partial(uniform, 1_000_000, 2), 4, 0, [], **NEIGHBOURS),
]
