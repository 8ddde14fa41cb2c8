"""Agglomerative clustering beside fastcluster and quitefastmst."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import pdist

from benchmarks.datasets import Array, blobs, fashion, fashion50, uniform, walks
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, bind, ours


def link(function: Any, problem: Problem) -> Call:
    return lambda: function(problem.X, **problem.options)


def spanning_tree(problem: Problem) -> Call:
    """quitefastmst is spared everything after the tree."""
    from quitefastmst import mst_euclid

    return lambda: mst_euclid(problem.X)[0]


def structured_ward(estimator: Any, problem: Problem) -> Call:
    from sklearn.neighbors import kneighbors_graph

    model = estimator(connectivity=kneighbors_graph(problem.X, 10), compute_distances=True)
    return lambda: model.fit(problem.X).distances_


OURS = ours(bind(link, "fastcluster_nb", "linkage"))
MATRIX = Contender("fastcluster", "fastcluster", bind(link, "fastcluster", "linkage"))
VECTOR = Contender("fastcluster vector", "fastcluster", bind(link, "fastcluster", "linkage_vector"))
QUITEFASTMST = Contender("quitefastmst", "quitefastmst", spanning_tree)
STRUCTURED = [
    Contender("scikit-learn", "sklearn", bind(structured_ward, "sklearn.cluster", "AgglomerativeClustering")),
    ours(bind(structured_ward, "fastcluster_nb", "AgglomerativeClustering")),
]


def heights(answer: Array) -> Array:
    """Of a linkage matrix, unless the answer is the heights alone."""
    return np.sort(answer[:, 2] if answer.ndim == 2 else answer)


def is_a_hierarchy(problem: Problem, answer: Array, accuracy: Accuracy) -> None:
    """Ward's squared heights also add up to twice the scatter of the rows."""
    X = problem.X
    assert len(answer) == (len(X) - 1 if X.ndim == 2 else int((2 * len(X)) ** 0.5))
    assert answer.ndim == 1 or is_valid_linkage(answer)
    if problem.options["method"] == "ward" and X.ndim == 2:
        scatter = len(X) * X.var(axis=0, dtype=np.float64).sum()
        np.testing.assert_allclose(np.square(heights(answer)).sum(), 2 * scatter, rtol=1e-9)


def same_heights(problem: Problem, answer: Array, peers: Array, accuracy: Accuracy) -> None:
    np.testing.assert_allclose(heights(answer), heights(peers), rtol=1e-8)


def row(
    method: str, name: str, data: Callable[[], Array], target: float, *peers: Contender, memory: float = 0, **more: str
) -> Workload:
    def problem() -> Problem:
        return Problem(data(), options={"method": method, **more})

    limit, agreement = (lambda _: int(memory)) if memory else None, None if name in TIED else same_heights
    return Workload(f"linkage-{method}-{name}", target, problem, [*peers, OURS], is_a_hierarchy, limit, agreement)


def chain() -> Array:
    """Each gap is longer than the last, so only one pair at a time are each other's nearest."""
    return np.arange(10_000.0)[:, None] ** 2


def lattice() -> Array:
    return np.indices((100, 100), np.float64).reshape(2, -1).T.copy()


TIED = {"chain-10k": chain, "equal-10k": partial(np.ones, (10_000, 3)), "lattice-10k": lattice}

WORKLOADS = [
    row("ward", "blobs4-40k", partial(blobs, 40_000, 4, 20), 30, VECTOR),
    row("ward", "fashion50-20k", lambda: fashion50()[:20_000].copy(), 10, MATRIX, memory=2e8),
    row("average", "fashion50-20k", lambda: fashion50()[:20_000].copy(), 5, MATRIX, memory=1.6e9),
    row("complete", "blobs4-20k", partial(blobs, 20_000, 4, 20), 8, MATRIX, memory=1.6e9),
    row("single", "walks-1M", partial(walks, 1_000_000), 2, QUITEFASTMST),
    row("ward", "walks-1M", partial(walks, 1_000_000), 0, memory=1e9),
    row("centroid", "blobs8-15k", partial(blobs, 15_000, 8, 20), 2, VECTOR),
    row("average", "cosine-fashion-3k", lambda: fashion()[:3000].copy(), 2, MATRIX, metric="cosine"),
    row("average", "condensed-8k", lambda: pdist(uniform(8000, 10)), 2, MATRIX),
    *(row("ward", name, data, 2, VECTOR) for name, data in TIED.items()),
    *(row("average", name, data, 2, MATRIX) for name, data in TIED.items()),
    Workload(
        "linkage-ward-connectivity-10k",
        2,
        lambda: Problem(uniform(10_000, 3), options={"method": "ward"}),
        STRUCTURED,
        is_a_hierarchy,
        agreement=same_heights,
    ),
]
