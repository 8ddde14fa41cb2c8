"""Gaussian mixtures in each library: ten iterations from one start, and what a fitted model is asked."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture

from benchmarks.datasets import Array, blobs, fashion50
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, bind, ours

FITTED = ("weights_", "means_", "covariances_", "precisions_cholesky_")


def fit(estimator: Any, problem: Problem) -> Call:
    """`Y` holds the first means. Every component starts with the variance of all the values."""
    (k, d), kind = problem.Y.shape, problem.options["covariance_type"]
    unit = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d)), "spherical": np.ones(k)}
    precisions = unit[kind] / problem.X.var()
    start = {"weights_init": np.full(k, 1 / k), "means_init": problem.Y, "precisions_init": precisions}

    def call() -> dict[str, Array]:
        with warnings.catch_warnings(action="ignore"):
            model = estimator(k, covariance_type=kind, tol=0, max_iter=10, reg_covar=1e-6, **start).fit(problem.X)
        return {name: getattr(model, name) for name in FITTED}

    return call


def ask(estimator: Any, problem: Problem) -> Call:
    model = estimator(len(problem.Y), covariance_type=problem.options["covariance_type"])
    vars(model).update(problem.options["fitted"])
    return partial(getattr(model, problem.options["method"]), problem.X)


def is_a_mixture(problem: Problem, answer: dict[str, Array], accuracy: Accuracy) -> None:
    """After an M-step, the mixture's mean is the data's."""
    assert_allclose(answer["weights_"] @ answer["means_"], problem.X.mean(axis=0), atol=1e-9)


def same_parameters(problem: Problem, answer: dict[str, Array], peers: dict[str, Array], accuracy: Accuracy) -> None:
    for name in FITTED:
        assert_allclose(answer[name], peers[name], rtol=1e-6, atol=1e-8)


def same_values(problem: Problem, answer: Array, accuracy: Accuracy) -> None:
    sample = Problem(problem.X[::100], problem.Y, problem.options)
    assert_allclose(answer[::100], ask(GaussianMixture, sample)(), rtol=1e-8, atol=1e-200)


def contenders(task: Callable[[Any, Problem], Call]) -> list[Contender]:
    """mlpack is slower than scikit-learn, and sits out."""
    peer = Contender("scikit-learn", "sklearn", bind(task, "sklearn.mixture", "GaussianMixture"))
    return [peer, ours(bind(task, "fastcluster_nb", "GaussianMixture"))]


def lean(problem: Problem) -> int:
    """The input's size, 64 bytes a row, and the three matrices of each component."""
    (k, d), is_full = problem.Y.shape, problem.options["covariance_type"] == "full"
    return problem.X.nbytes + 64 * len(problem.X) + 24 * k * d * (d if is_full else 1)


def rows(name: str, data: Callable[[], Array], k: int, kind: str, target: float, *methods: str) -> list[Workload]:
    def problem() -> Problem:
        X = data()
        return Problem(X, X[:k].copy(), {"covariance_type": kind})

    def question(method: str) -> Problem:
        whole = problem()
        fitted = fit(GaussianMixture, Problem(whole.X[:10_000], whole.Y, whole.options))()
        return Problem(whole.X, whole.Y, whole.options | {"fitted": fitted, "method": method})

    label = f"{kind}-{name}-k{k}"
    return [
        Workload(f"mixture-{label}", target, problem, contenders(fit), is_a_mixture, lean, same_parameters),
        *(Workload(f"mixture-{m}-{label}", 2, partial(question, m), contenders(ask), same_values) for m in methods),
    ]


WORKLOADS = [
    *rows("blobs8", partial(blobs, 300_000, 8, 16), 16, "full", 25, "predict_proba"),
    *rows("fashion50", fashion50, 20, "full", 12, "score_samples"),
    *rows("blobs64", partial(blobs, 200_000, 64, 64), 64, "diag", 10, "predict_proba", "score_samples"),
    *rows("fashion50", fashion50, 20, "tied", 2),
    *rows("blobs64", partial(blobs, 200_000, 64, 64), 64, "spherical", 2),
]
