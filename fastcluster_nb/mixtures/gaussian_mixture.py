"""The `GaussianMixture` estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Dataset, follows_data
from fastcluster_kernels.gaussians import (
    COVARIANCE_TYPES,
    Gaussians,
    as_parameter,
    as_positive_definite,
    as_proportions,
    factors_of_precisions,
    has_matrices,
)
from fastcluster_kernels.inputs import check_resolution, is_lazy
from fastcluster_kernels.metrics import Metric

from ..parts import dataset, rows_or_parts
from ..progress import Report, progress
from ..validation import Seed, check_flag, check_integer, check_non_negative, check_option, check_verbose
from ..warning import warn
from .em import Estimate, Family, default_floor, em
from .fitted import FittedMixture
from .starts import METHODS, start


class GaussianMixture(FittedMixture):
    """A mixture of Gaussians, fitted by expectation-maximisation in float64, with no n × k matrix.

    Parameters
    ----------
    n_components : int, default=1
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix per component, one matrix for all, a variance per component and feature, or one per component.
    tol : float, default=1e-3
        Stop once the mean log-likelihood changes by less than this.
    reg_covar : float, optional
        What every variance gains. By default 1e-6 × min(1, the feature's variance), and 1e-6 for a constant feature.
    max_iter : int, default=100
    n_init : int, default=1
        The number of starts; the likeliest result is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Start from the clusters of k-means, from its seeds, from random responsibilities, or from random rows.
    weights_init, means_init, precisions_init : array-like, optional
        Replace that part of the start. They have the shapes of the attributes.
    random_state : int, RandomState or None, default=None
        For the starts and for `sample`. An int gives the same bits with any number of threads.
    warm_start : bool, default=False
        Whether `fit` goes on from the last fit.
    verbose : int, default=0
        1 shows a progress bar on standard error.
    verbose_interval : int, default=10
        Has no effect.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        By `covariance_type`, of shape (k, d, d), (d, d), (k, d) or (k,). All five are float32 for float32 input,
        unless it cannot hold them.
    labels_ : ndarray of shape (n_samples,)
        Always equal to `predict(X)`, and lazy for a Dask collection.
    converged_ : bool
    n_iter_ : int
    lower_bound_ : float
        The mean log-likelihood before the last update; `lower_bounds_` lists it for each.
    n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> GaussianMixture(2, random_state=0).fit([[0.0], [1.0], [10.0], [11.0]]).means_.round(6).tolist()
    [[10.5], [0.5]]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Seed = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    @follows_data
    def fit(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a dense X of shape (n_samples, n_features): in memory, on disk or on Dask. `y` is ignored."""
        self._check_parameters()
        resumes = self.warm_start and hasattr(self, "converged_")
        data = self._prepare_fit(rows_or_parts(X, self, reset=not resumes, sparse=False), sample_weight)
        kind, given = self.covariance_type, self.reg_covar
        floor = default_floor(data, kind) if given is None else np.full(data.n_features, float(given))
        family, random, best = Family(kind, floor), check_random_state(self.random_state), None
        with progress("GaussianMixture", self.verbose) as report:
            for _ in range(1 if resumes else self.n_init):
                estimate = self._last_estimate() if resumes else self._start(data, family, random, report)
                bound = self.lower_bound_ if resumes else -np.inf
                run = em(data, estimate, family, max_iter=self.max_iter, tol=self.tol, bound=bound, report=report)
                if best is None or not run.bounds or run.bounds[-1] > best.bounds[-1]:
                    best = run
        assert best is not None
        mixture = best.estimate.mixture
        labels = data.per_row(lambda points: points.posterior(mixture).labels, np.intp)
        self._keep(best.estimate, data.dtype)
        # On Dask, the labels of the fit would keep its rows in the workers' memory.
        self.labels_ = self.predict(X) if is_lazy(X) else labels
        self.converged_, self.n_iter_, self.lower_bounds_ = best.converged, len(best.bounds), best.bounds
        self.lower_bound_: float = best.bounds[-1] if best.bounds else -np.inf

        if self.max_iter and not self.converged_:
            warn(
                "Best performing initialization did not converge. Try different init parameters, or increase "
                "max_iter, tol, or check for degenerate data.",
                ConvergenceWarning,
            )
        return self

    def fit_predict(self, X: Matrix, y: Any = None, sample_weight: ArrayLike | None = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def _check_parameters(self) -> None:
        for name, least in [("n_components", 1), ("max_iter", 0), ("n_init", 1), ("verbose_interval", 1)]:
            check_integer(name, getattr(self, name), least)
        check_option("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        check_option("init_params", self.init_params, METHODS)
        check_non_negative("tol", self.tol)
        check_non_negative("reg_covar", 0 if self.reg_covar is None else self.reg_covar)
        check_flag("warm_start", self.warm_start)
        check_verbose(self.verbose)

    def _prepare_fit(self, X: Matrix, sample_weight: ArrayLike | None) -> Dataset:
        n = X.shape[0]
        if n < max(2, self.n_components):
            raise ValueError(
                f"Expected n_samples >= n_components but got n_components = {self.n_components}, n_samples = {n}"
                + (": a mixture needs more than 1 sample." if n == 1 else "")
            )
        data = dataset(X, Metric("euclidean"), sample_weight, mean_weight_of_1=True)
        check_resolution(data.extremes.greatest)
        return data

    def _start(self, data: Dataset, family: Family, random: np.random.RandomState, report: Report) -> Estimate:
        k, d, kind = int(self.n_components), data.n_features, self.covariance_type
        given: dict[str, Any] = {}
        if self.weights_init is not None:
            given["weights"] = as_proportions(self.weights_init, k)
        if self.means_init is not None:
            given["means"] = as_parameter(self.means_init, "means", (k, d))
        if self.precisions_init is not None:
            precisions = as_positive_definite(self.precisions_init, "precision", kind, k, d)
            given["factors"] = factors_of_precisions(precisions, kind)
            covariances = np.linalg.inv(precisions) if has_matrices(kind) else 1 / precisions
        if len(given) == 3:
            return Estimate(Gaussians(kind, **given), covariances)
        found = start(data, k, self.init_params, family, random, report)
        return Estimate(found.mixture._replace(**given), covariances if "factors" in given else found.covariances)

    def _last_estimate(self) -> Estimate:
        if len(self.means_) != self.n_components:
            raise ValueError(f"warm_start cannot go from {len(self.means_)} components to {self.n_components}.")
        return Estimate(self._mixture(), self._exact("covariances_"))
