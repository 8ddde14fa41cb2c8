"""The ``warmup`` command: fill the compile cache by running each algorithm on made-up rows."""

import warnings
from itertools import product
from time import perf_counter

import numpy as np
from sklearn.base import is_classifier
from typer import BadParameter

from fastcluster_kernels.arrays import Array
from fastcluster_nb import metrics
from fastcluster_nb.cli.algorithms import ALGORITHMS, Algorithm
from fastcluster_nb.cli.parameters import count_of

# Rows, columns and clusters. Kernels are chosen by shape, so there is one of each kind: small, flat, middling, wide.
SHAPES = [(200, 4, 3), (5000, 2, 8), (5000, 12, 8), (3000, 128, 64)]


def warm_up(names: list[str]) -> None:
    """Compile for the named algorithms, or for "score", in both float types."""
    if unknown := [name for name in names if name not in (*ALGORITHMS, "score")]:
        raise BadParameter(f"{unknown[0]!r} is not one of {', '.join(ALGORITHMS)}, score.", param_hint="ALGORITHM")
    for name in names:
        start = perf_counter()
        for (n, d, k), dtype in product(SHAPES, (np.float64, np.float32)):
            random, labels = np.random.default_rng(0), np.arange(n) % k
            X = (random.normal(size=(k, d))[labels] * 4 + random.normal(size=(n, d))).astype(dtype) / d**0.5 / 4
            with warnings.catch_warnings(action="ignore"):
                if name in ALGORITHMS:
                    _fit(ALGORITHMS[name], X, labels, k)
                else:
                    _score(X, labels)
        print(f"{name:<18}{perf_counter() - start:5.1f} s", flush=True)


def _fit(algorithm: Algorithm, X: Array, labels: Array, k: int) -> None:
    model = algorithm.estimator()
    parameters = {count_of(type(model)) or "": k, "random_state": 0, "categorical": [0]}
    model.set_params(**{name: value for name, value in parameters.items() if name in model.get_params()})
    if algorithm.reads != "numbers":
        as_text = slice(None) if algorithm.reads == "categories" else 0
        X, categories = X.astype(object), np.sign(X[:, as_text]).astype(str)
        X[:, as_text] = categories
    model.fit(X, labels if is_classifier(model) else None)
    if hasattr(model, "predict"):
        model.predict(X)


def _score(X: Array, labels: Array) -> None:
    for index in (metrics.silhouette_score, metrics.dunn_score, metrics.davies_bouldin_score, metrics.sse):
        index(X, labels)
    metrics.calinski_harabasz_score(X, labels)
    metrics.silhouette_score(X, labels, sample_size=len(X) // 2, random_state=0)
    metrics.adjusted_rand_score(labels, np.sort(labels))
    metrics.adjusted_mutual_info_score(labels, np.sort(labels))
