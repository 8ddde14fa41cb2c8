"""The public kernel of expectation-maximisation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Matrix
from .dispatch import follows_data, prepare_dense
from .gaussians import Gaussians, as_parameter, as_positive_definite, as_proportions, factors_of
from .metrics import Metric
from .placement import to_host


class Responsibilities(NamedTuple):
    """For each row, the probability that each component drew it, and the logarithm of the mixture's density there."""

    probabilities: Floats
    log_densities: Floats


@follows_data
def responsibilities(
    X: Matrix, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, covariance_type: str = "full"
) -> Responsibilities:
    """The E-step of a Gaussian mixture, from direct differences in float64.

    Parameters
    ----------
    X : array-like of shape (n, d)
    weights : array-like of shape (k,)
        They sum to 1.
    means : array-like of shape (k, d)
    covariances : array-like
        Of shape (k, d, d) if `covariance_type` is "full", (d, d) if "tied", (k, d) if "diag" and (k,) if "spherical".
    covariance_type : str, default="full"

    Returns
    -------
    probabilities : ndarray of shape (n, k)
        Of X's type. Each row sums to 1.
    log_densities : float64 ndarray of shape (n,)
    """
    points, k = prepare_dense(X, Metric("euclidean")), int(np.size(to_host(weights)))
    d = points.n_features
    factors = factors_of(as_positive_definite(covariances, "covariance", covariance_type, k, d), covariance_type)
    mixture = Gaussians(covariance_type, as_proportions(weights, k), as_parameter(means, "means", (k, d)), factors)
    posterior = points.posterior(mixture, points.dtype)
    return Responsibilities(posterior.probabilities, posterior.log_densities)
