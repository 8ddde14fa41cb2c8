"""The door to the kernels, which check no bounds: inputs are checked here, and given one layout."""

import math
import sys
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Matrix
from .placement import on_device, to_device, to_host


class Csr(NamedTuple):
    """A sparse matrix whose indices are in range."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]


def is_lazy(values: Any) -> bool:
    """Whether this is a Dask collection. One can only come from a Dask that is imported already."""
    dask = hasattr(type(values), "__dask_graph__") and sys.modules.get("dask")
    return bool(dask and dask.is_dask_collection(values))


def refuse_lazy(values: Any, name: str) -> None:
    """NumPy would quietly bring all of a Dask collection into this process."""
    if is_lazy(values):
        raise TypeError(
            f"{name} is a Dask collection, but this needs it in memory. If it fits, pass {name}.compute(). Otherwise "
            "fit on a sample and pass the collection to `predict`, or use KMeans, GaussianMixture, KModes or DBSCAN, "
            "which fit on Dask."
        )


def as_floats(values: Any, name: str) -> Array:
    """A C-contiguous array of float32, if that is what came in, or of float64. One on a device stays there."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise ValueError(f"{name} has masked values.")
    refuse_lazy(values, name)
    array = to_device(values) if (is_device := on_device(values)) else np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, got {array.dtype}.")
    array = array.astype(np.float32 if array.dtype.type is np.float32 else np.float64, order="C", copy=False)
    return array if is_device or array.flags.aligned else array.copy()


def as_matrix(X: Matrix, name: str) -> Array | Csr:
    """Rows as a dense array, or as CSR if they came as a SciPy sparse matrix."""
    is_sparse = hasattr(X, "tocsr")
    X = X if is_sparse else as_floats(X, name)
    if len(X.shape) != 2:
        raise ValueError(f"{name} must have 2 dimensions (rows, features), got shape {X.shape}.")
    if 0 in X.shape:
        raise ValueError(f"{name} needs at least one row and one feature, got shape {X.shape}.")
    if not is_sparse:
        return cast(Array, X)

    X = X.tocsr()
    X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)  # Ours to check: SciPy may tidy what it checks.
    X.check_format(full_check=True)
    return Csr(as_floats(X.data, name), np.ascontiguousarray(X.indices), X.indptr.astype(np.int64), X.shape)


def as_dense(X: Matrix, name: str, n_features: int | None = None) -> Array:
    """A dense matrix, which must have `n_features` columns if that is given."""
    matrix = as_matrix(X, name)
    if isinstance(matrix, Csr):
        raise ValueError(f"{name} must be dense here: only the X of `pairwise_distances` and `assign` may be sparse.")
    if n_features not in (None, matrix.shape[1]):
        raise ValueError(f"X has {n_features} features, but {name} has {matrix.shape[1]}.")
    return matrix


def as_weights(sample_weight: ArrayLike | None, n: int, *, signed: bool = False, first_row: int | None = None) -> Array:
    """One finite float64 weight per row: not all zero, and none negative unless `signed`.

    With `first_row` they are those of a part that starts there, and may all be zero.
    """
    if sample_weight is None:
        return np.ones(n)
    given = as_floats(to_host(sample_weight), "sample_weight")
    if given.shape not in ((), (n,)):
        raise ValueError(f"sample_weight.shape == {given.shape}, expected {(n,)}: one weight per row.")
    weights = np.full(n, given, np.float64)
    check_magnitude(np.abs(weights).max(), "sample_weight", 1e100)
    if weights.min() < 0 and not signed:
        row = (first_row or 0) + weights.argmin()
        raise ValueError(f"sample_weight must not be negative, but row {row} has {weights.min()}.")
    check_some_weight(first_row is not None or weights.any())
    return weights if signed else np.where(weights > 0, np.maximum(weights, 1e-300), 0)  # So that 1 / weight is finite.


def check_some_weight(has_any: Any) -> None:
    if not has_any:
        raise ValueError("sample_weight is all zero: at least one weight must be a non-zero number.")


def check_magnitude(greatest: float, name: str, limit: float) -> None:
    """Refuse an input by its greatest absolute value."""
    if greatest != greatest:
        raise ValueError(f"{name} contains NaN.")
    if greatest == np.inf:
        raise ValueError(f"{name} contains infinity.")
    if greatest > limit:
        raise ValueError(
            f"{name} has a value of {greatest:.3g}, and results could overflow above {limit:.3g}: rescale it."
        )


def squarable(n_terms: float) -> float:
    """The greatest magnitude whose squared differences can be summed this many times in float64."""
    return math.sqrt(sys.float_info.max / 8 / n_terms)


def check_resolution(greatest: float) -> None:
    """Refuse an input whose squared differences would all underflow."""
    if 0 < greatest < 1e-150:
        raise ValueError(f"The input's values are at most {greatest:.3g}, so their squares underflow: rescale it.")


def check_weighted_resolution(heaviest: float, greatest: float) -> None:
    """Refuse weights under which the squared differences of such values would all underflow."""
    if greatest and heaviest * min(1, greatest) ** 2 < 1e-280:
        raise ValueError("sample_weight is so small that weighted distances underflow: rescale it.")


def check_coordinates(X: Array, name: str) -> None:
    """Refuse what the haversine metric cannot take."""
    if X.shape[1] != 2:
        raise ValueError(f"haversine takes 2 features, latitude and longitude, but {name} has {X.shape[1]}.")
    latitude, longitude = to_host(np.abs(X[:, 0]).max()), to_host(np.abs(X[:, 1]).max())
    if latitude > X.dtype.type(np.pi / 2) or longitude > 4 * np.pi:
        raise ValueError(
            f"haversine takes (latitude, longitude) in radians, within ±π/2 and ±4π, but {name} reaches "
            f"({latitude:.6g}, {longitude:.6g}). Convert degrees with numpy.radians."
        )
