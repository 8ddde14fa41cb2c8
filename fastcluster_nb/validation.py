"""Checks of parameters and input that the estimators share."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.inputs import as_dense, refuse_lazy
from fastcluster_kernels.placement import on_device

type Seed = int | np.random.RandomState | None

# Finiteness is left to the engine, which checks it in a pass that it makes anyway.
_FLOAT_ROWS = {"dtype": [np.float64, np.float32], "order": "C", "ensure_all_finite": False}
_INTEGER, _REAL = (int, Integral), (float, Real)  # The abstract classes are slow to ask.


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. scikit-learn's is both kinds of error too."""


def float_rows(X: Matrix, estimator: Any = None, *, reset: bool = True, sparse: bool = True) -> Matrix:
    """X as a float array or CSR matrix. An estimator records its features, or with `reset=False` compares them."""
    refuse_lazy(X, "X")
    if is_ready := on_device(X):
        X = as_dense(X, "X")
    is_plain = type(X) is np.ndarray or (sparse and issparse(X) and X.format == "csr")
    is_ready |= is_plain and X.ndim == 2 and 0 not in X.shape and X.dtype in (np.float64, np.float32)
    options = _FLOAT_ROWS | {"accept_sparse": sparse and "csr"}
    if estimator is None:
        return X if is_ready else check_array(X, **options)
    # For a plain array, scikit-learn's look for column names would cost more than a small kernel.
    if (
        is_ready
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == getattr(estimator, "n_features_in_", X.shape[1]))
    ):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        return X
    return validate_data(estimator, X, reset=reset, skip_check_array=is_ready, **options)


def check_enough_rows(n: int, n_clusters: int) -> None:
    if n < n_clusters:
        raise ValueError(f"n_samples={n} should be >= n_clusters={n_clusters}.")


def check_same_length(n: int, other: int) -> None:
    """Of two inputs that should have an entry for each row."""
    if n != other:
        raise ValueError(f"Found input variables with inconsistent numbers of samples: {[n, other]}")


def densified(rows: Matrix) -> Array:
    dense: Array = rows.toarray() if issparse(rows) else rows
    return dense


def check_square(matrix: Matrix, kind: str = "distance") -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"The precomputed {kind} matrix must be square, but it has shape {matrix.shape}.")


def require(name: str, value: Any, holds: bool, expected: str) -> None:
    if not holds:
        raise ParameterError(f"The {name!r} parameter must be {expected}. Got {value!r} instead.")


def check_integer(name: str, value: Any, least: int, *, also: Collection[str | None] = ()) -> None:
    holds = int(value) >= least if isinstance(value, _INTEGER) else isinstance(value, str | None) and value in also
    require(name, value, holds, "" if holds else " or ".join([f"an integer of at least {least}", *map(repr, also)]))


def check_non_negative(name: str, value: Any) -> None:
    require(name, value, isinstance(value, _REAL) and 0 <= float(value) < np.inf, "a finite number of at least 0")


def check_number(name: str, value: Any, least: float, most: float = np.inf, *, above: bool = False) -> None:
    """A number from `least`, or `above` it, to `most`."""
    holds = isinstance(value, Real) and least <= float(value) <= most and not (above and value == least)
    require(name, value, holds, f"a number in {'(' if above else '['}{least}, {most}]")


def check_jobs(n_jobs: Any) -> None:
    require(
        "n_jobs", n_jobs, n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0), "a non-zero integer or None"
    )


def check_option(name: str, value: Any, options: Collection[str]) -> None:
    holds = isinstance(value, str) and value in options
    require(name, value, holds, "" if holds else f"one of {', '.join(map(repr, options))}")


def check_verbose(verbose: Any) -> None:
    check_integer("verbose", int(verbose) if isinstance(verbose, np.bool_) else verbose, 0)


def check_flag(name: str, value: Any) -> None:
    require(name, value, isinstance(value, bool | np.bool_), "True or False")
