"""LVQ beside R's class package, sklvq and scikit-learn. Training has the same start, and in R the same order."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin

from benchmarks.datasets import Array, Indices, fashion, fashion50, fashion_labels
from benchmarks.hardware import THREADS
from benchmarks.r import R
from benchmarks.workload import Accuracy, Call, Contender, Problem, Workload, ours

Labelled = Callable[[], tuple[Array, Indices]]

# `sample` is replaced, so that the rows come in turn.
R_SETUP = """
X <- matrix(read("X"), ncol = {d}); y <- factor(read("y"))
book <- list(x = matrix(read("Y"), ncol = {d}), cl = factor(read("labels"), levels(y)))
f <- class::{function}
in_turn <- function(n, size, replace) rep_len(seq_len(n), size)
environment(f) <- list2env(list(sample = in_turn), parent = environment(f))
"""


def in_r(problem: Problem, function: str, call: str) -> Call:
    """A call of a function of R's class package, as `f`."""
    setup, y = R_SETUP.format(d=problem.X.shape[1], function=function), problem.options["y"][: len(problem.X)]
    return R(setup, call, X=problem.X, y=y, Y=problem.Y, labels=problem.options["labels"])


def r_fit(problem: Problem) -> Call:
    options = problem.options
    call = f"f(X, y, book, niter = {options['max_iter']} * nrow(X), alpha = {options['learning_rate']})$x"
    answer = in_r(problem, options["method"].removesuffix(".1"), call)
    return lambda: answer().reshape(problem.Y.shape, order="F")


def r_predict(problem: Problem) -> Call:
    return in_r(problem, "lvqtest", "as.integer(f(book, X)) - 1")


def our_fit(problem: Problem) -> Call:
    from fastcluster_nb import LVQ

    options = {name: problem.options[name] for name in ("method", "learning_rate", "max_iter")}
    shuffle = options["method"] == "glvq"  # As sklvq does.
    model = LVQ(init=(problem.Y, problem.options["labels"]), shuffle=shuffle, random_state=0, **options)
    return lambda: model.fit(problem.X, problem.options["y"]).prototypes_


def our_predict(problem: Problem) -> Call:
    from fastcluster_nb import LVQ

    start = problem.Y, problem.options["labels"]
    model = LVQ("lvq1", init=start, max_iter=1).fit(*start)  # Each prototype is drawn to itself, and stays.
    return partial(model.predict, problem.X)


def sklvq_fit(problem: Problem) -> Call:
    from sklvq import GLVQ

    class Adapted(GLVQ):
        """sklvq 0.1.2 takes no given start, and validates through a method that scikit-learn no longer has."""

        def _validate_data(self, X: Array, y: Indices, **_: object) -> tuple[Array, Indices]:
            self.n_features_in_ = X.shape[1]
            return X, y

        def _init_prototypes(self, X: Array, y: Indices) -> None:
            super()._init_prototypes(X, y)
            self.set_prototypes(problem.Y)

    options, y = problem.options, problem.options["y"][: len(problem.X)]
    model = Adapted(
        activation_params={"beta": 10},
        solver_params={"max_runs": options["max_iter"], "batch_size": 1, "step_size": 1.0},
        prototype_n_per_class=np.bincount(options["labels"]),
        random_state=0,
    )
    return lambda: model.fit(problem.X, y).prototypes_


def sklearn_predict(problem: Problem) -> Call:
    from sklearn.neighbors import KNeighborsClassifier

    return partial(KNeighborsClassifier(1, n_jobs=THREADS).fit(problem.Y, problem.options["labels"]).predict, problem.X)


def score(problem: Problem, prototypes: Array) -> float:
    nearest = pairwise_distances_argmin(problem.X[:10_000], prototypes)
    return np.mean(problem.options["labels"][nearest] == problem.options["y"][:10_000])


def has_learnt(problem: Problem, prototypes: Array, accuracy: Accuracy) -> None:
    assert score(problem, prototypes) > score(problem, problem.Y)


def agrees(problem: Problem, our_prototypes: Array, theirs: Array, accuracy: Accuracy) -> None:
    """R takes the same steps. sklvq has its own order and rates, so ours must only classify as well."""
    if accuracy is Accuracy.APPROXIMATE:
        assert score(problem, our_prototypes) > score(problem, theirs) - 0.01
    else:
        np.testing.assert_allclose(our_prototypes, theirs.astype(problem.X.dtype), rtol=1e-12)


def is_nearest(problem: Problem, predicted: Array, accuracy: Accuracy) -> None:
    """R draws lots among prototypes within a relative 1e-4 of the nearest."""
    true = problem.options["labels"][cdist(problem.X[:5000], problem.Y, "sqeuclidean").argmin(axis=1)]
    assert np.mean(predicted[:5000] != true) <= (0 if accuracy is Accuracy.EXACT else 0.002)


def posed(data: Labelled, k: int, **options: object) -> Problem:
    """The start is the first rows of each class."""
    X, y = data()
    rows = np.concatenate([np.flatnonzero(y == c)[: k // (y.max() + 1)] for c in range(y.max() + 1)])
    return Problem(X, X[rows], {"y": y, "labels": y[rows], **options})


def fit(method: str, name: str, data: Labelled, k: int, epochs: int, rate: float = 0.03, target: float = 2) -> Workload:
    problem = partial(posed, data, k, method=method, learning_rate=rate, max_iter=epochs)
    contenders = [SKLVQ if method == "glvq" else Contender("R", "Rscript", r_fit, Accuracy.EXACT), ours(our_fit)]
    return Workload(f"lvq-{method}-{name}-k{k}", target, problem, contenders, has_learnt, agreement=agrees)


def predict(name: str, data: Labelled, k: int) -> Workload:
    peers = [Contender("scikit-learn", "sklearn", sklearn_predict), Contender("R", "Rscript", r_predict)]
    return Workload(f"lvq-predict-{name}-k{k}", 2, partial(posed, data, k), [*peers, ours(our_predict)], is_nearest)


def clothes(
    data: Callable[[], Array],
    n: int | None = None,
    d: int | None = None,
    n_classes: int = 10,
    dtype: type | None = None,
) -> tuple[Array, Indices]:
    """The first n images of the first classes, in their first d features."""
    y = fashion_labels()
    rows = np.flatnonzero(y < n_classes)[:n]
    return np.ascontiguousarray(data()[rows, :d], dtype), y[rows]


SKLVQ = Contender("sklvq", "sklvq", sklvq_fit, Accuracy.APPROXIMATE)
FASHION50 = partial(clothes, fashion50)

WORKLOADS = [
    fit("lvq1", "fashion50", FASHION50, 200, 10, target=5),
    fit("olvq1", "fashion50", FASHION50, 200, 3, rate=0.3),
    fit("lvq2.1", "fashion50", FASHION50, 200, 3),
    fit("lvq3", "fashion50", FASHION50, 200, 3),
    fit("glvq", "fashion50-5k", partial(FASHION50, n=5000), 50, 2, rate=0.3),
    fit("lvq1", "fashion50-f32", partial(FASHION50, dtype=np.float32), 200, 3),
    fit("lvq1", "fashion50-20k", partial(FASHION50, n=20_000), 2000, 1),
    fit("lvq1", "fashion50-3-classes", partial(FASHION50, n_classes=3), 3, 20),
    fit("lvq1", "fashion2-3-classes", partial(FASHION50, d=2, n_classes=3), 3, 50),
    fit("lvq3", "fashion2-3-classes", partial(FASHION50, d=2, n_classes=3), 3, 50, rate=0.0001),
    fit("lvq1", "fashion2", partial(FASHION50, d=2), 2000, 2),
    fit("lvq1", "fashion-20k", partial(clothes, fashion, n=20_000), 100, 1),
    fit("lvq1", "fashion-3-classes", partial(clothes, fashion, n_classes=3), 3, 2),
    fit("lvq1", "fashion4-150", partial(FASHION50, n=150, d=4, n_classes=3), 6, 1000),
    predict("fashion50", FASHION50, 200),
    predict("fashion2", partial(FASHION50, d=2), 20),
]
