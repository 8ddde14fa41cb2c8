"""All that a Gaussian mixture does once it has parameters."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels.arrays import Array, Floats, Matrix
from fastcluster_kernels.dispatch import Points, follows_data, prepare_dense
from fastcluster_kernels.gaussians import Gaussians, has_matrices, is_positive_definite
from fastcluster_kernels.metrics import Metric

from ..parts import dataset, row_by_row, rows_or_parts
from ..portable import Portable
from ..validation import Seed
from .em import Estimate


class FittedMixture(DensityMixin, Portable):  # type: ignore[misc]
    covariance_type: str
    random_state: Seed

    @row_by_row
    @follows_data
    def predict(self, X: Matrix) -> Array:
        """The likeliest component of each row, of shape (n_samples,). A tie goes to the lowest index."""
        return self._points(X).posterior(self._mixture()).labels

    @row_by_row
    @follows_data
    def predict_proba(self, X: Matrix) -> Floats:
        """The probability of each component, of shape (n_samples, n_components)."""
        points = self._points(X)
        return points.posterior(self._mixture(), self._result_type(points)).probabilities

    @row_by_row
    @follows_data
    def score_samples(self, X: Matrix) -> Floats:
        """The logarithm of the density at each row, of shape (n_samples,)."""
        points = self._points(X)
        return points.posterior(self._mixture()).log_densities.astype(self._result_type(points), copy=False)

    def score(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density of the rows."""
        log_likelihood, n = self._log_likelihood(X, sample_weight)
        return log_likelihood / n

    def bic(self, X: Matrix, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better. A weight counts as that many rows."""
        log_likelihood, n = self._log_likelihood(X, sample_weight)
        return -2 * log_likelihood + self._n_parameters() * math.log(n)

    def aic(self, X: Matrix, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        return -2 * self._log_likelihood(X, sample_weight)[0] + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[Floats, Array]:
        """Draw rows with `random_state`. Returns them, grouped by component, and their components."""
        check_is_fitted(self)
        if n_samples < 1:
            raise ValueError(f"Invalid value for 'n_samples': {n_samples}. The sampling requires at least one sample.")
        random, weights, means = check_random_state(self.random_state), self._exact("weights_"), self._exact("means_")
        counts, covariances = random.multinomial(n_samples, weights / weights.sum()), self._exact("covariances_")
        covariances = np.stack([covariances] * len(means)) if self.covariance_type == "tied" else covariances
        rows = [
            random.multivariate_normal(mean, covariance, count, check_valid="ignore")
            if has_matrices(self.covariance_type)
            else mean + random.standard_normal((count, len(mean))) * np.sqrt(covariance)
            for mean, covariance, count in zip(means, covariances, counts, strict=True)
        ]
        return np.vstack(rows), np.repeat(np.arange(len(means)), counts)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "means_")

    def _keep(self, estimate: Estimate, dtype: np.dtype[Any]) -> None:
        """Set the attributes, in the input's type if they fit it. Later calls use their float64 originals."""
        kind, weights, means, factors = estimate.mixture
        precisions = factors @ factors.mT if has_matrices(kind) else np.square(factors)
        if dtype == np.float32 and not (
            _survive_rounding(precisions, kind) and _survive_rounding(estimate.covariances, kind)
        ):
            dtype = np.dtype(np.float64)
        self.weights_, self.means_, self.covariances_, self.precisions_cholesky_, self.precisions_ = (
            values.astype(dtype, copy=False) for values in (weights, means, estimate.covariances, factors, precisions)
        )
        self._originals = {
            "weights_": weights,
            "means_": means,
            "covariances_": estimate.covariances,
            "precisions_cholesky_": factors,
        }

    def _exact(self, name: str) -> Array:
        """An attribute as it was before rounding, unless the user has changed it."""
        value, original = np.asarray(getattr(self, name)), getattr(self, "_originals", {}).get(name)
        unchanged = original is not None and value.dtype == np.float32 and np.array_equal(value, original.astype("f4"))
        return np.asarray(original if unchanged else value, np.float64)

    def _mixture(self) -> Gaussians:
        weights, means, factors = map(self._exact, ("weights_", "means_", "precisions_cholesky_"))
        return Gaussians.checked(self.covariance_type, weights, means, factors)

    def _points(self, X: Matrix) -> Points:
        return prepare_dense(self._rows(X), Metric("euclidean"))

    def _rows(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        X = rows_or_parts(X, self, reset=False, sparse=False)
        if X.shape[1] != np.shape(self.means_)[1]:
            raise ValueError(f"X has {X.shape[1]} features, but means_ has {np.shape(self.means_)[1]}.")
        return X

    def _result_type(self, points: Points) -> np.dtype[Any]:
        return np.result_type(points.dtype, np.asarray(self.means_))

    @follows_data
    def _log_likelihood(self, X: Matrix, sample_weight: ArrayLike | None) -> tuple[float, float]:
        """The weighted sum of the log densities, and of the weights."""
        data = dataset(self._rows(X), Metric("euclidean"), sample_weight)
        return data.fold(partial(_log_likelihood, self._mixture()), operator.add), data.total_weight()

    def _n_parameters(self) -> int:
        k, d = np.shape(self.means_)
        triangle = d * (d + 1) // 2
        spreads = {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}[self.covariance_type]
        return int(spreads + k * d + k - 1)


def _log_likelihood(mixture: Gaussians, points: Points) -> float:
    return points.weighted_sum(points.posterior(mixture).log_densities)


def _survive_rounding(spreads: Array, covariance_type: str) -> bool:
    if spreads.max() > float(np.finfo(np.float32).max):
        return False
    return not has_matrices(covariance_type) or is_positive_definite(spreads.astype(np.float32).astype(np.float64))
