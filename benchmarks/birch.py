"""BIRCH beside betula-cluster, which builds a tree of its own, and scikit-learn, which builds the same tree.

betula-cluster is given our number of subclusters as its limit. It labels a row by descending its tree; ours and
scikit-learn's labels come from the nearest subcluster of all.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from benchmarks.datasets import Array, blobs, cities, fashion50
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, bind, ours

Answer = tuple[Array, Array | None, Array | None]  # The labels, the subclusters' centres, and their labels.


def fit(estimator: Any, problem: Problem) -> Call:
    options = {name: value for name, value in problem.options.items() if name != "about"}

    def call() -> Answer:
        model = estimator(**options).fit(problem.X)
        return model.labels_, model.subcluster_centers_, model.subcluster_labels_

    return call


def betula(problem: Problem) -> Call:
    from betula_cluster import Betula

    k, most = problem.options["n_clusters"], problem.options["about"]
    return lambda: (Betula(k, feature="spherical", method="ward", max_leaves=most).fit_predict(problem.X), None, None)


def check(problem: Problem, answer: Answer, accuracy: Accuracy) -> None:
    labels, centres, centre_labels = answer
    assert len(np.unique(labels)) == problem.options["n_clusters"]
    if accuracy is Accuracy.EXACT:
        assert 0.7 < len(centres) / problem.options["about"] < 1.1  # A rebuild merges about a quarter.
        some = slice(None, None, len(labels) // 1000)
        assert (labels[some] == centre_labels[cdist(problem.X[some], centres).argmin(axis=1)]).all()


def agreement(problem: Problem, answer: Answer, peers: Answer, accuracy: Accuracy) -> None:
    if accuracy is not Accuracy.APPROXIMATE:
        np.testing.assert_allclose(np.sort(answer[1], axis=0), np.sort(peers[1], axis=0), atol=1e-9)
        assert adjusted_rand_score(answer[0], peers[0]) > 0.9999


BETULA = Contender("betula-cluster", "betula_cluster", betula, Accuracy.APPROXIMATE)
SKLEARN = Contender("scikit-learn", "sklearn", bind(fit, "sklearn.cluster", "Birch"))


def row(name: str, data: Callable[[], Array], about: int, peers: list[Contender], **options: float) -> Workload:
    """`about` is the number of subclusters that the options lead to."""

    def problem() -> Problem:
        return Problem(data(), options={"n_clusters": 30, "about": about, **options})

    contenders = [*peers, ours(bind(fit, "fastcluster_nb.birch", "Birch"))]
    return Workload(f"birch-{name}", 2, problem, contenders, check, agreement=agreement)


WORKLOADS = [
    row("blobs8-300k", partial(blobs, 300_000, 8, 30), 8000, [BETULA, SKLEARN], threshold=2.25),
    row("bounded-blobs8-300k", partial(blobs, 300_000, 8, 30), 8000, [BETULA], max_subclusters=8000),
    row("bounded-cities", cities, 8000, [BETULA], threshold=0.01, max_subclusters=8000),
    row("bounded-fashion50", fashion50, 5000, [BETULA], max_subclusters=5000),
]
