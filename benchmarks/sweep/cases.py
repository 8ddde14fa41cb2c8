"""What a case is, how one is drawn, and its data."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from benchmarks import datasets
from benchmarks.datasets import Array
from benchmarks.registry import start
from benchmarks.workload import Problem, Workload

RANGES = {"n": (100, 10_000_000), "d": (1, 1536), "k": (2, 16_384)}
KINDS = ("clustered", "uniform", "heavy-tailed", "duplicates")
EUCLIDEAN = ("euclidean", "sqeuclidean", "cosine")
SCIPY_METRICS = (*EUCLIDEAN, "manhattan", "chebyshev", "minkowski", "hamming")
METRICS = (*SCIPY_METRICS, "haversine")
TREE_METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski")
POWER = 3  # Minkowski's.
SHARE_STORED = 0.05  # Of a sparse matrix.
SECONDS_A_VALUE = 2e-8  # To make the data, and hand it to the contenders.


class Case(NamedTuple):
    """`k` counts clusters, centres or neighbours. `variant` is a family's method, function or option."""

    seed: int
    number: int
    family: str
    variant: str
    metric: str
    kind: str
    dtype: str
    is_weighted: bool
    is_sparse: bool
    n: int
    d: int
    k: int

    def __str__(self) -> str:
        traits = [self.variant, self.metric, self.kind, self.dtype, "weighted" * self.is_weighted]
        traits += ["sparse" * self.is_sparse, f"n={self.n} d={self.d} k={self.k}"]
        return " ".join([self.family, *filter(None, traits)])

    @property
    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number, 1])

    @property
    def pair_seconds(self) -> float:
        """About what a peer takes for one distance."""
        feature = 3e-11 if self.metric in EUCLIDEAN else {"minkowski": 1e-8, "haversine": 2e-8}.get(self.metric, 5e-10)
        return 2e-9 + self.d * feature * (3 if self.is_sparse else 1)

    @property
    def measure(self) -> dict[str, Any]:
        return {"metric": self.metric} | ({"p": POWER} if self.metric == "minkowski" else {})

    @property
    def measure_params(self) -> dict[str, Any]:
        """The same, for estimators that take the power in `metric_params`."""
        return {"metric": self.metric} | ({"metric_params": {"p": POWER}} if self.metric == "minkowski" else {})

    def rows(self) -> Array | csr_array:
        n, d, seed, n_blobs = self.n, self.d, int(self.random.integers(2**31)), min(self.k, 100)
        X = {
            "clustered": lambda: datasets.blobs(n, d, n_blobs, self.dtype, seed),
            "uniform": lambda: datasets.uniform(n, d, self.dtype, seed),
            "heavy-tailed": lambda: datasets.heavy_tailed(n, d, self.dtype, seed),
            "duplicates": lambda: datasets.duplicated(n, d, n_blobs, max(2 * self.k, n // 10), self.dtype, seed),
        }[self.kind]()
        if self.metric == "hamming":
            return np.floor(4 * X if self.kind == "uniform" else X / 2)
        if self.metric == "haversine":
            return 0.99 * np.arctan(X) * np.array([1, 2], X.dtype)
        if self.is_sparse:  # Each row keeps its largest values, so rows that were alike still are.
            least = np.quantile(X, 1 - SHARE_STORED, axis=1, keepdims=True, method="lower")
            return csr_array(np.where(least <= X, X, 0))
        return X

    def problem(self, **options: Any) -> Problem:
        weights = self.random.uniform(0.5, 2, self.n).astype(self.dtype) if self.is_weighted else None
        return Problem(self.rows(), None, options, weights)

    def with_centres(self, **options: Any) -> Problem:
        """The same, with k centres near some of the rows."""
        problem = self.problem(**options)
        X = problem.X
        Y = X[self.random.choice(self.n, self.k)] if self.metric in ("hamming", "haversine") else start(X, self.k)
        return Problem(X, Y, options, problem.weights)


class Family(NamedTuple):
    """One kind of call. `cost` is a rough model of the fastest peer's seconds, and infinite where there is none."""

    name: str
    workload: Callable[[Case], Workload]
    cost: Callable[[Case], float]
    variants: Sequence[str] = ("",)
    metrics: Sequence[str] = ("euclidean",)
    takes_weights: bool = False
    takes_sparse: bool = False


def draw(families: Sequence[Family], seed: int, number: int, cap: float) -> Case:
    """Every family is as likely as another. Sizes are log-uniform among those that cost at most `cap` seconds.

    Half of the cases that have a choice are Euclidean. Of those that can be, a quarter are weighted and a fifth sparse.
    """
    rng = np.random.default_rng([seed, number])

    def one_of(choices: Sequence[Any]) -> Any:
        return choices[rng.integers(len(choices))]

    family = one_of(families)
    while True:
        metric = family.metrics[0] if rng.random() < 0.5 else one_of(family.metrics[1:] or family.metrics)
        is_weighted = family.takes_weights and rng.random() < 0.25
        is_sparse = family.takes_sparse and rng.random() < 0.2 and metric in EUCLIDEAN
        traits = one_of(family.variants), metric, one_of(KINDS), one_of(("float32", "float64")), is_weighted, is_sparse
        for _ in range(1000):
            n, d, k = (int(math.exp(rng.uniform(math.log(low), math.log(high + 1)))) for low, high in RANGES.values())
            case = Case(seed, number, family.name, *traits, n, 2 if metric == "haversine" else d, k)
            least_d = 1 / SHARE_STORED if is_sparse else 2 if metric == "cosine" else 1
            if 4 * k <= n and case.d >= least_d and max(family.cost(case), n * case.d * SECONDS_A_VALUE) <= cap:
                return case
