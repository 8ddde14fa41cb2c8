"""DIANA beside R's `cluster::diana`, and alone on sizes and shapes that R's cubic time rules out."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.datasets import Array, blobs, fashion50
from benchmarks.r import R
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, ours


def in_r(problem: Problem) -> Call:
    setup = f'X <- matrix(read("X"), {len(problem.X)})'
    return R(setup, f'sort(cluster::diana(X, metric = "{problem.metric}")$height)', X=problem.X)


def fit(problem: Problem) -> Call:
    from fastcluster_nb.divisive import DIANA

    return lambda: DIANA(**problem.options).fit(problem.X).linkage_matrix_[:, 2]


def ends_at_the_diameter(problem: Problem, heights: Array, accuracy: Accuracy) -> None:
    X, metric = problem.X, problem.metric.replace("manhattan", "cityblock")
    diameter = max(cdist(X[i : i + 500], X[i:], metric).max() for i in range(0, len(X), 500))
    assert len(heights) == len(X) - 1
    np.testing.assert_allclose(heights[-1], diameter, rtol=1e-12)


def same_heights(problem: Problem, heights: Array, peers: Array, accuracy: Accuracy) -> None:
    np.testing.assert_allclose(heights, peers, rtol=1e-12)


def row(name: str, data: Callable[[], Array], target: float = 0, **options: str) -> Workload:
    """With no target, ours runs alone."""
    contenders = [Contender("R", "Rscript", in_r)] * bool(target) + [ours(fit)]

    def problem() -> Problem:
        return Problem(data(), options=options)

    limit = None if target else lambda posed: posed.X.nbytes + 1000 * len(posed.X)
    return Workload(f"diana-{name}", target, problem, contenders, ends_at_the_diameter, limit, same_heights)


WORKLOADS = [
    row("blobs8-2k", partial(blobs, 2000, 8, 20), 200),
    row("manhattan-fashion50-2k", lambda: fashion50()[:2000].copy(), 2, metric="manhattan"),
    row("blobs8-50k", partial(blobs, 50_000, 8, 20)),
    row("chain-10k", lambda: np.cumsum(np.arange(10_000.0))[:, None]),
    row("equal-10k", lambda: np.ones((10_000, 8))),
    row("lattice-10k", lambda: np.indices((100, 100)).reshape(2, -1).T.astype(np.float64, order="C")),
]
