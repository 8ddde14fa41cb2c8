"""A Gaussian mixture as the kernels take it, and the statistics that they return."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .inputs import as_floats, check_magnitude
from .placement import to_host

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")


class Gaussians(NamedTuple):
    """A mixture in float64. `factors` whiten: (x − mean) @ factor, or × factor, has unit covariance.

    They have the shape of the covariances, and are upper triangular if they are matrices.
    """

    covariance_type: str
    weights: Array
    means: Array
    factors: Array

    @classmethod
    def checked(cls, covariance_type: str, weights: Array, means: Array, factors: Array) -> Gaussians:
        k, d = means.shape
        factors = as_parameter(factors, "precisions_cholesky", covariance_shape(covariance_type, k, d), copy=False)
        # Any other root has a triangular twin.
        if has_matrices(covariance_type) and ((factors != 0) & np.tri(d, k=-1, dtype=bool)).any():
            factors = factors_of_precisions(factors @ factors.mT, covariance_type)
        return cls(
            covariance_type, as_parameter(weights, "weights", (k,)), as_parameter(means, "means", (k, d)), factors
        )

    def log_peaks(self) -> Array:
        """The logarithm of each component's weighted density at its mean."""
        k, d = self.means.shape
        scales = self.factors.diagonal(0, -2, -1) if has_matrices(self.covariance_type) else self.factors.reshape(k, -1)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.weights) + d * (np.log(scales).mean(axis=-1) - math.log(2 * math.pi) / 2))


class Moments(NamedTuple):
    """Weighted sums over rows, per component, of 1, of g = x − the component's anchor, and of g gᵀ.

    `seconds` is (k, d, d) for "full", one matrix of all components for "tied", and otherwise the (k, d) diagonals.
    """

    counts: Array
    firsts: Array
    seconds: Array
    log_likelihood: float

    def merged(self, other: Moments) -> Moments:
        """With those of other rows, about the same anchors."""
        return Moments._make(map(operator.add, self, other, strict=True))


class Posterior(NamedTuple):
    """Per row: its likeliest component, its log density, and the probability of each component if that was asked."""

    labels: Array
    log_densities: Array
    probabilities: Array


def has_matrices(covariance_type: str) -> bool:
    return covariance_type in ("full", "tied")


def mirrored(upper: Array) -> Array:
    """The symmetric matrices that have these upper triangles."""
    places = np.arange(upper.shape[-1])
    return np.where(places[:, None] <= places, upper, upper.mT)


def check_log_likelihood(total: float) -> float:
    """Kernels cap a squared distance at 1e290."""
    if total < -1e270:
        raise ValueError("A row is so far from every component that its log density overflows: rescale the data.")
    return float(total)


def covariance_shape(covariance_type: str, k: int, d: int) -> tuple[int, ...]:
    if covariance_type not in COVARIANCE_TYPES:
        raise ValueError(f"covariance_type must be one of {', '.join(COVARIANCE_TYPES)}; got {covariance_type!r}.")
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[covariance_type]


def factors_of(covariances: Array, covariance_type: str) -> Array:
    """The whitening factors of covariances. Raises `LinAlgError` unless all are positive definite."""
    if has_matrices(covariance_type):
        return _triangular_inverse(np.linalg.cholesky(covariances).mT)
    if not covariances.min() > 0:
        raise np.linalg.LinAlgError("A variance is not positive.")
    return np.asarray(1 / np.sqrt(covariances))


def _triangular_inverse(upper: Array) -> Array:
    """By halves, which takes a quarter of the work of a general inverse."""
    if (half := upper.shape[-1] // 2) < 16:
        return np.linalg.inv(upper)
    inverse = np.zeros(upper.shape)
    inverse[..., :half, :half] = left = _triangular_inverse(upper[..., :half, :half])
    inverse[..., half:, half:] = right = _triangular_inverse(upper[..., half:, half:])
    inverse[..., :half, half:] = -(left @ upper[..., :half, half:]) @ right
    return inverse


def factors_of_precisions(precisions: Array, covariance_type: str) -> Array:
    if has_matrices(covariance_type):  # Reversing both axes makes a lower triangle an upper one.
        return np.linalg.cholesky(precisions[..., ::-1, ::-1])[..., ::-1, ::-1].copy()
    return np.asarray(np.sqrt(precisions))


def as_parameter(values: Any, name: str, shape: tuple[int, ...], *, copy: bool = True) -> Array:
    """A finite float64 array of this shape: a copy, unless that is needless."""
    array = as_floats(to_host(values), name).astype(np.float64, copy=copy)
    if array.shape != shape:
        raise ValueError(f"The parameter {name!r} should have the shape of {shape}, but got {array.shape}")
    check_magnitude(np.maximum(array.max(initial=0), -array.min(initial=0)), name, np.inf)
    return array


def as_proportions(values: Any, k: int) -> Array:
    """The weights of k components."""
    weights = as_parameter(values, "weights", (k,))
    if not ((weights >= 0) & (weights <= 1)).all():
        raise ValueError(
            "The parameter 'weights' should be in the range [0, 1], "
            f"but got max value {weights.max():.5f}, min value {weights.min():.5f}"
        )
    if abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"The parameter 'weights' should be normalized, but got sum(weights) = {weights.sum():.5f}")
    return weights


def as_positive_definite(values: Any, what: str, covariance_type: str, k: int, d: int) -> Array:
    """Covariances or precisions, as `what` says."""
    name = f"{covariance_type} {what}"
    array = as_parameter(values, name, covariance_shape(covariance_type, k, d))
    holds = is_positive_definite(array) if has_matrices(covariance_type) else array.min() > 0
    if not holds:
        wanted = "symmetric, positive-definite" if has_matrices(covariance_type) else "positive"
        raise ValueError(f"{name!r} should be {wanted}")
    return array


def is_positive_definite(matrices: Array) -> bool:
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return False
    roots = np.sqrt(matrices.diagonal(0, -2, -1))
    return bool((np.abs(matrices - matrices.mT) <= 1e-5 * roots[..., None] * roots[..., None, :]).all())
