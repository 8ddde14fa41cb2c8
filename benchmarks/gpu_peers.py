"""The GPU workloads as array operations, written once for PyTorch, CuPy and, to test them, NumPy."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, NamedTuple

BLOCK = 1 << 27  # Distances at a time.


class Library(NamedTuple):
    """An array library, with the operations whose names differ."""

    xp: Any
    add_at: Callable[[Any, Any, Any], Any]
    least_k: Callable[[Any, int], Any]


def library(name: str) -> Library:
    xp = import_module(name)
    if name == "torch":
        return Library(xp, lambda out, at, rows: out.index_add_(0, at, rows), lambda D, k: D.topk(k, largest=False)[1])
    return Library(xp, xp.add.at, lambda D, k: xp.argpartition(D, k, axis=1)[:, :k])


def scores(X: Any, Y: Any) -> Iterator[tuple[slice, Any]]:
    """Blocks of squared distances, each less its row's squared length."""
    squares, columns, step = (Y * Y).sum(1), -2 * Y.T, max(1, BLOCK // len(Y))
    for first in range(0, len(X), step):
        block = X[first : first + step] @ columns
        block += squares
        yield slice(first, first + step), block


def lloyd(lib: Library, X: Any, centres: Any, n_iter: int) -> Any:
    for _ in range(n_iter):
        labels, sums = lib.xp.concatenate([D.argmin(1) for _, D in scores(X, centres)]), lib.xp.zeros_like(centres)
        lib.add_at(sums, labels, X)
        centres = sums / lib.xp.bincount(labels, minlength=len(centres)).clip(1)[:, None]
        centres = lib.xp.asarray(centres, dtype=X.dtype)
    return centres


def em(lib: Library, X: Any, means: Any, factors: Any, n_iter: int) -> Any:
    """Full covariances, from equal weights."""
    xp, counts = lib.xp, lib.xp.ones_like(means[:, 0])
    for _ in range(n_iter):
        whitened = (X - means[:, None]) @ factors
        logs = (xp.log(counts) + xp.linalg.slogdet(factors)[1])[:, None] - (whitened * whitened).sum(2) / 2
        shares = xp.exp(logs - xp.amax(logs, 0))
        shares /= shares.sum(0)
        counts = shares.sum(1)
        means = shares @ X / counts[:, None]
        gaps = X - means[:, None]
        covariances = (gaps * shares[:, :, None]).swapaxes(1, 2) @ gaps / counts[:, None, None]
        factors = xp.linalg.inv(xp.linalg.cholesky(covariances)).swapaxes(1, 2)
    return means


def knn(lib: Library, X: Any, k: int) -> Any:
    return lib.xp.concatenate([lib.least_k(D, k) for _, D in scores(X, X)])


def core_rows(lib: Library, X: Any, eps: float, min_samples: int) -> Any:
    """Only DBSCAN's first step, which favours the peer."""
    limits = eps * eps - (X * X).sum(1)[:, None]
    return lib.xp.concatenate([(limits[rows] >= D).sum(1) for rows, D in scores(X, X)]) >= min_samples


def distance_sums(lib: Library, X: Any) -> Any:
    squares = (X * X).sum(1)[:, None]
    return lib.xp.concatenate([lib.xp.sqrt((D + squares[rows]).clip(0)).sum(1) for rows, D in scores(X, X)])
