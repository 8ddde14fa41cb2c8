"""Mixtures, k-medoids, k-modes, k-prototypes and LVQ."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg import solve_triangular
from sklearn.mixture import GaussianMixture

from benchmarks import lvq, medoids, mixtures, modes
from benchmarks.datasets import Array
from benchmarks.registry import FLOOR
from benchmarks.sweep.cases import METRICS, Case, Family
from benchmarks.sweep.centres import BOTH, one_pass, other_method
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, ours

COVARIANCES = ("full", "tied", "diag", "spherical")


def keeps_the_mean(problem: Problem, answer: dict[str, Array], accuracy: Accuracy) -> None:
    assert_allclose(answer["weights_"] @ answer["means_"], problem.X.mean(axis=0, dtype=np.float64), atol=1e-4)


def same_weights(problem: Problem, answer: dict[str, Array], peers: dict[str, Array], accuracy: Accuracy) -> None:
    """Ten iterations in float32 take scikit-learn some way off."""
    assert_allclose(answer["weights_"], peers["weights_"], atol=0.02 if problem.X.dtype == np.float32 else 1e-5)


def mixture_fit(case: Case) -> Workload:
    problem = partial(case.with_centres, covariance_type=case.variant)
    return Workload("", FLOOR, problem, mixtures.contenders(mixtures.fit), keeps_the_mean, None, same_weights)


def with_precisions(fitted: dict[str, Array], kind: str) -> dict[str, Array]:
    covariances = fitted["covariances_"]
    if kind in ("diag", "spherical"):
        return fitted | {"precisions_cholesky_": covariances**-0.5}
    unit = np.eye(covariances.shape[-1], dtype=covariances.dtype)
    inverses = solve_triangular(np.linalg.cholesky(covariances), unit, lower=True)
    return fitted | {"precisions_cholesky_": np.ascontiguousarray(np.swapaxes(inverses, -1, -2))}


def mixture_question(case: Case) -> Problem:
    """A mixture about the centres, of about half the data's variance."""
    (kind, method), k, d = case.variant.split(), case.k, case.d
    problem = case.with_centres()
    sizes = problem.X.var() * case.random.uniform(0.3, 0.7, k)
    if kind in ("full", "tied"):
        covariances = np.multiply.outer(sizes if kind == "full" else sizes[0], np.eye(d) + 0.5 / d)
    else:
        covariances = np.outer(sizes, np.ones(d)) if kind == "diag" else sizes
    fitted = {
        "weights_": np.full(k, 1 / k, case.dtype),
        "means_": problem.Y,
        "covariances_": covariances.astype(case.dtype),
    }
    return replace(
        problem, options={"covariance_type": kind, "method": method, "fitted": with_precisions(fitted, kind)}
    )


def as_in_float64(problem: Problem, answer: Array, accuracy: Accuracy) -> None:
    rows, options = slice(None, None, 1 + len(answer) // 50), problem.options
    fitted = {name: values.astype(np.float64) for name, values in options["fitted"].items()}
    part = Problem(problem.X[rows].astype(np.float64), problem.Y, options | {"fitted": fitted})
    assert_allclose(answer[rows], mixtures.ask(GaussianMixture, part)(), rtol=1e-4, atol=1e-3)


def mixture_method(case: Case) -> Workload:
    return Workload("", FLOOR, partial(mixture_question, case), mixtures.contenders(mixtures.ask), as_in_float64)


def our_responsibilities(problem: Problem) -> Call:
    from fastcluster_kernels import responsibilities

    parameters = [problem.options["fitted"][name] for name in mixtures.FITTED[:3]]
    return lambda: responsibilities(problem.X, *parameters, problem.options["covariance_type"])[0]


def sklearn_responsibilities(problem: Problem) -> Call:
    """The kernel starts from covariances, so the peer factors them too."""

    def call() -> Array:
        fitted = with_precisions(problem.options["fitted"], problem.options["covariance_type"])
        return mixtures.ask(GaussianMixture, replace(problem, options=problem.options | {"fitted": fitted}))()

    return call


def responsibilities(case: Case) -> Workload:
    contenders = [ours(our_responsibilities), Contender("scikit-learn", "sklearn", sklearn_responsibilities)]
    return Workload("", FLOOR, partial(mixture_question, case), contenders, as_in_float64)


def mixture_cost(count: int, case: Case) -> float:
    n, d, k = case.n, case.d, case.k
    if case.variant.startswith(("full", "tied")):
        return count * k * (5e-5 + n * (5e-8 + 4e-9 * d + 5e-11 * d * d) + d * d * (2e-8 + 3e-11 * d))
    return count * n * (k * (3e-8 + 1e-10 * d) + 5e-9 * d + 1e-7)


def medoids_fit(case: Case) -> Workload:
    """Searches from random starts end in different optima, and PAM's ties fall either way."""

    def as_good(problem: Problem, our: Any, peers: Any, accuracy: Accuracy) -> None:
        mine, theirs = (medoids.distances(problem, rows).min(axis=1).sum() for rows in (our, peers))
        assert mine <= theirs * (1.3 if case.variant == "alternate" else 1.1) + 1e-6, f"a cost of {mine}, not {theirs}"

    problem = partial(case.problem, n_clusters=case.k, method=case.variant, **case.measure_params)
    contenders = [Contender("kmedoids", "kmedoids", medoids.with_matrix), ours(medoids.fit)]
    return Workload("", FLOOR, problem, contenders, medoids.is_an_optimum, None, as_good)


def medoids_cost(case: Case) -> float:
    return case.n**2 * (2 * case.pair_seconds + 2e-8 + (case.variant == "pam") * 5e-9 * case.k)


def categorical(case: Case) -> Workload:
    """k-prototypes leaves half the columns as numbers."""
    n_numbers = (case.family == "kprototypes") * (case.d // 2)

    def table() -> Array:
        X = case.rows()
        X[:, n_numbers:] = np.floor(8 * X[:, n_numbers:] if case.kind == "uniform" else X[:, n_numbers:])
        return X if n_numbers else X.astype(np.int64)

    def as_good(problem: Problem, our: modes.Fit, peer: modes.Fit, accuracy: Accuracy) -> None:
        assert our.cost is None or our.cost <= 1.25 * peer.cost, f"a cost of {our.cost}, not {peer.cost}"

    options = {"categorical": list(range(n_numbers, case.d))} if n_numbers else {}
    return modes.workload(getattr(modes, case.variant), "", table, case.k, **options)._replace(agreement=as_good)


def categorical_cost(case: Case) -> float:
    """A prediction's model is fitted to 1,000 rows first. kmodes needs k distinct rows."""
    n, d, k, is_mixed = case.n, case.d, case.k, case.family == "kprototypes"
    if d < 1 + is_mixed or k > min(3 ** min(d, 9), 100 if case.variant == "predict" else k):
        return np.inf
    row = (1 + 2 * is_mixed) * (1.5e-5 + 3e-9 * k * d + 2e-7 * d)
    fit = 5 * row + 2e-6 * d + 2e-8 * k * k * (d + 10) / 2
    return n * fit if case.variant == "fit" else n * row + min(n, 1000) * fit / 2


def labelled(case: Case) -> tuple[Array, Array]:
    """Up to ten classes of one size, which overlap along the first feature."""
    X = case.rows()
    ranks = np.argsort(np.argsort(X[:, 0] + case.random.normal(0, 0.3, case.n)))
    return X, ranks * min(case.k, 10) // case.n


def is_finite(problem: Problem, prototypes: Array, accuracy: Accuracy) -> None:
    assert np.isfinite(prototypes).all()


def lvq_fit(case: Case) -> Workload:
    def agrees(problem: Problem, our: Array, theirs: Array, accuracy: Accuracy) -> None:
        """Where pushes compound, R's prototypes overflow and ours stop. sklvq has its own order and rates."""
        if case.variant == "glvq":
            rival = problem.Y if np.isnan(theirs).any() else theirs  # Where sklvq gives NaN, the start stands in.
            assert lvq.score(problem, our) > lvq.score(problem, rival) - 0.1
        elif np.abs(theirs).max() < 100 * np.abs(problem.X).max():
            lvq.agrees(problem, our, theirs, accuracy)

    rate = 0.3 if case.variant in ("olvq1", "glvq") else 0.03
    workload = lvq.fit(case.variant, "", partial(labelled, case), case.k, 3, rate)
    return workload._replace(check=is_finite, agreement=agrees)


def lvq_cost(case: Case) -> float:
    step = 4e-4 + 1e-8 * case.k * case.d if case.variant == "glvq" else 5e-8 + 1e-8 * case.d + 1e-9 * case.k * case.d
    return 3 * case.n * step


QUESTIONS = [f"{kind} {method}" for kind in COVARIANCES for method in ("predict", "predict_proba", "score_samples")]

FAMILIES = [
    Family("mixture-fit", mixture_fit, partial(mixture_cost, 20), COVARIANCES),
    Family("mixture-apply", mixture_method, partial(mixture_cost, 1), QUESTIONS),
    Family("responsibilities", responsibilities, partial(mixture_cost, 1), QUESTIONS[1::3]),
    Family("kmedoids-fit", medoids_fit, medoids_cost, ("fasterpam", "fasterpam", "pam", "alternate"), METRICS),
    Family("kmodes", categorical, categorical_cost, ("fit", "predict")),
    Family("kprototypes", categorical, categorical_cost, ("fit", "predict")),
    Family("lvq-fit", lvq_fit, lvq_cost, ("lvq1", "olvq1", "lvq2.1", "lvq3", "glvq")),
    Family("lvq-apply", other_method, one_pass, BOTH),
]
