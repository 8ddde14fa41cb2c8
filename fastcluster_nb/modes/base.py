"""What `KModes` and `KPrototypes` share: their starts, their fit, and all that they do once fitted."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.categories import Prototypes, Records
from fastcluster_kernels.dispatch import at_most_threads, on_cpu

from ..kmeans.partition import warn_if_fewer
from ..parts import parts_of
from ..parts.sources import for_workers
from ..portable import Portable
from ..progress import Report, progress
from ..validation import Seed, check_enough_rows, check_integer, check_jobs, check_verbose, require
from . import seeding
from .alternation import Partition, alternate
from .coding import Coding, TableCoding
from .reading import read
from .tables import Table
from .vocabulary import checked_weights

type Data = Any
"""An array, a list of rows, or a pandas or polars data frame. Some methods take one on disk or on Dask too."""


class BaseModes(ClusterMixin, Portable):  # type: ignore[misc]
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
        if (parts := parts_of(X)) is None:
            return -self._assign(X, sample_weight)[1]
        self._assign(parts.example)
        parts = parts.without_empty()
        others = [weights] if (weights := checked_weights(parts, sample_weight)) else []
        return float(parts.mapped(partial(_score_of_part, for_workers(self)), *others).reduced(operator.add))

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
        elif table.shape[1] == self.n_features_in_ and names == list(getattr(self, "feature_names_in_", [])):
            return table  # scikit-learn's comparison would cost more than a small prediction.
        validate_data(self, X if names else np.empty((1, table.shape[1])), reset=reset, skip_check_array=True)
        return table

    def _fit(self, coding: Coding) -> None:
        records, max_iter = coding.records, int(self.max_iter)
        check_enough_rows(len(records), self.n_clusters)
        with progress(type(self).__name__, self.verbose) as report:
            runs = (alternate(records, each, max_iter=max_iter, report=report) for each in self._starts(coding, report))
            best = min(runs, key=lambda partition: partition.costs[-1])
        if coding.dtype == np.float32 and len(coding.numeric):  # The labels are those of the rounded centres.
            best.prototypes.means[:] = best.prototypes.means.astype(np.float32)
            best.costs[-1] = best.assignment.update(best.prototypes).cost
        prototypes, self.labels_, self.epoch_costs_ = _without_gaps(best), best.assignment.labels, best.costs
        self.cluster_centers_, self.cost_, self.n_iter_ = coding.decode(prototypes), best.costs[-1], len(best.costs) - 1

    def _starts(self, coding: Coding, report: Report) -> Iterator[Prototypes]:
        records, k, random = coding.records, int(self.n_clusters), check_random_state(self.random_state)
        if not isinstance(self.init, str):
            centres = self._given_centres(coding)
            if centres.shape != (wanted := (k, records.n_columns)):
                raise ValueError(f"init has shape {centres.shape}, but (n_clusters, n_features) is {wanted}.")
            yield coding.encode(centres, "init")
        elif self.init.lower() == "cao" and len(coding.numeric) == 0:
            yield seeding.cao(records, k, report)
        elif self.init.lower() == "cao":
            assert isinstance(records, Records)  # Numbers are always in memory.
            yield from (seeding.cao_by_lot(records, k, random, report) for _ in range(self.n_init))
        elif self.init.lower() == "huang":
            yield from (seeding.huang(records, k, random, report) for _ in range(self.n_init))
        else:
            yield from (seeding.at_random(records, k, random) for _ in range(self.n_init))

    def _given_centres(self, coding: Coding) -> Table:
        return read(as_columns(self.init), "init")

    def _assign(self, X: Data, sample_weight: ArrayLike | None = None) -> tuple[Labels, float]:
        check_is_fitted(self, "cluster_centers_")
        with at_most_threads(self.n_jobs):
            is_categorical, gamma = self._measure()
            coding = TableCoding(self._read(X, reset=False), is_categorical, sample_weight)
            coding.records.gamma, labels = gamma, np.zeros(len(coding.records), np.int32)
            prototypes = coding.encode(read(self.cluster_centers_), "cluster_centers_")
            return labels, coding.records.assign(prototypes, labels).cost


def as_columns(centres: Data) -> Data:
    """A flat array of centres is one column."""
    return centres[:, None] if isinstance(centres, np.ndarray) and centres.ndim == 1 else centres


def check_dissimilarity(name: str, value: Any, usual: str) -> None:
    holds = value is None or getattr(value, "__name__", None) == usual
    require(name, value, holds, f"None or kmodes' {usual}, the only dissimilarity that is built in")


def _score_of_part(model: BaseModes, rows: Data, weights: Array | None = None) -> float:
    return model.score(rows, sample_weight=weights) if weights is None or weights.any() else 0.0


def _without_gaps(partition: Partition) -> Prototypes:
    """Number unused clusters last, and warn of them. No row is nearest to one, so no tie changes hands."""
    (modes, means), is_in_use = partition.prototypes, partition.assignment.in_use()
    if is_in_use.all():
        return partition.prototypes
    warn_if_fewer(is_in_use)
    order = np.argsort(~is_in_use, kind="stable")
    partition.assignment.update(prototypes := Prototypes(modes[order], means[order]))
    return prototypes
