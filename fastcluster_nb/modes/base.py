"""What `KModes` and `KPrototypes` share: their starts, their fit, and all that they do once fitted."""

import warnings
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.categories import Prototypes
from fastcluster_kernels.dispatch import at_most_threads, on_cpu

from ..progress import Report, progress
from ..validation import Seed, check_integer, check_jobs, check_verbose, require
from . import seeding
from .alternation import Partition, alternate
from .coding import Coding
from .reading import read
from .tables import Table

Data: TypeAlias = Any
"""An array, a list of rows, or a pandas or polars data frame."""


class BaseModes(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    n_clusters: int
    max_iter: int
    cat_dissim: Any
    init: str | Data
    n_init: int
    verbose: int
    random_state: Seed
    n_jobs: int | None
    cluster_centers_: Array
    labels_: Labels

    @on_cpu
    def score(self, X: Data, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the cost of X, so that higher is better."""
        return -self._assign(X, sample_weight)[1]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def _measure(self) -> tuple[Array, float]:
        """Which columns the fit took as categorical, and what a category that differs costs."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_integer("n_clusters", self.n_clusters, 1)
        check_integer("max_iter", self.max_iter, 1)
        check_integer("n_init", self.n_init, 1)
        check_verbose(self.verbose)
        check_jobs(self.n_jobs)
        check_dissimilarity("cat_dissim", self.cat_dissim, "matching_dissim")
        init = self.init
        is_array = hasattr(init, "__len__") or hasattr(init, "__array__")
        holds = init.lower() in ("cao", "huang", "random") if isinstance(init, str) else is_array
        require("init", init, holds, "'Cao', 'Huang', 'random' or an array")

    def _read(self, X: Data, *, reset: bool, keep_types: bool = False) -> Table:
        """A fit forgets the last one and records the features. Otherwise they are compared."""
        table, names = read(X, keep_types=keep_types), list(getattr(X, "columns", []))
        if reset:
            if self.__sklearn_is_fitted__():
                del self.cluster_centers_
            if table.shape[0] < self.n_clusters:
                raise ValueError(f"n_samples={table.shape[0]} should be >= n_clusters={self.n_clusters}.")
        elif table.shape[1] == self.n_features_in_ and names == list(getattr(self, "feature_names_in_", [])):
            return table  # scikit-learn's comparison would cost more than a small prediction.
        validate_data(self, X if names else np.empty((1, table.shape[1])), reset=reset, skip_check_array=True)
        return table

    def _fit(self, coding: Coding) -> None:
        records, best = coding.records, None
        with progress(type(self).__name__, self.verbose) as report:
            for start in self._starts(coding, report):
                partition = alternate(records, start, max_iter=int(self.max_iter), report=report)
                if best is None or partition.costs[-1] < best.costs[-1]:
                    best = partition
                del partition
        assert best is not None
        if coding.table.dtype == np.float32 and len(coding.numeric):  # The labels are those of the rounded centres.
            best.prototypes.means[:] = best.prototypes.means.astype(np.float32)
            best.costs[-1] = records.assign(best.prototypes, best.labels).cost
        prototypes, self.labels_, self.epoch_costs_ = _without_gaps(best)
        self.cluster_centers_, self.cost_, self.n_iter_ = coding.decode(prototypes), best.costs[-1], len(best.costs) - 1

    def _starts(self, coding: Coding, report: Report) -> Iterator[Prototypes]:
        records, k, random = coding.records, int(self.n_clusters), check_random_state(self.random_state)
        if not isinstance(self.init, str):
            centres = self._given_centres(coding)
            if centres.shape != (wanted := (k, coding.table.shape[1])):
                raise ValueError(f"init has shape {centres.shape}, but (n_clusters, n_features) is {wanted}.")
            yield coding.encode(centres, "init")
        elif self.init.lower() == "cao" and len(coding.numeric) == 0:
            yield records.at(seeding.cao(records, k, report))
        elif self.init.lower() == "cao":
            yield from (records.at(seeding.cao_by_lot(records, k, random, report)) for _ in range(self.n_init))
        elif self.init.lower() == "huang":
            yield from (records.at(seeding.huang(records, k, random, report)) for _ in range(self.n_init))
        else:
            yield from (records.at(seeding.at_random(records, k, random)) for _ in range(self.n_init))

    def _given_centres(self, coding: Coding) -> Table:
        return read(as_columns(self.init), "init")

    def _assign(self, X: Data, sample_weight: ArrayLike | None = None) -> tuple[Labels, float]:
        check_is_fitted(self, "cluster_centers_")
        with at_most_threads(self.n_jobs):
            is_categorical, gamma = self._measure()
            coding = Coding(self._read(X, reset=False), is_categorical, sample_weight)
            coding.records.gamma, labels = gamma, np.zeros(len(coding.records), np.int32)
            prototypes = coding.encode(read(self.cluster_centers_), "cluster_centers_")
            return labels, coding.records.assign(prototypes, labels).cost


def as_columns(centres: Data) -> Data:
    """A flat array of centres is one column."""
    return centres[:, None] if isinstance(centres, np.ndarray) and centres.ndim == 1 else centres


def check_dissimilarity(name: str, value: Any, usual: str) -> None:
    holds = value is None or getattr(value, "__name__", None) == usual
    require(name, value, holds, f"None or kmodes' {usual}, the only dissimilarity that is built in")


def _without_gaps(partition: Partition) -> Partition:
    """Number unused clusters last, and warn of them. No row is nearest to one, so no tie changes hands."""
    (modes, means), labels, costs = partition
    is_unused = np.ones(len(modes), bool)
    is_unused[labels] = False
    if not is_unused.any():
        return partition
    warnings.warn(
        f"Number of distinct clusters ({np.count_nonzero(~is_unused)}) found smaller than n_clusters ({len(modes)}). "
        "Possibly due to duplicate points in X.",
        ConvergenceWarning,
        stacklevel=5,
    )
    order = np.argsort(is_unused, kind="stable")
    return Partition(Prototypes(modes[order], means[order]), np.argsort(order).astype(np.int32)[labels], costs)
