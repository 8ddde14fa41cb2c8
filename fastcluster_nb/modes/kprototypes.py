"""The `KPrototypes` estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from fastcluster_kernels.arrays import Array, Labels
from fastcluster_kernels.categories import Records
from fastcluster_kernels.dispatch import at_most_threads, on_cpu

from ..parts import row_by_row
from ..validation import Seed, check_number, require
from ..warning import warn
from .base import BaseModes, Data, as_columns, check_dissimilarity
from .coding import Coding, TableCoding
from .reading import read
from .tables import Table

type Columns = int | str | ArrayLike | None


class KPrototypes(BaseModes):
    """k-prototypes: k-means on the numeric columns and k-modes on the categorical ones, at once.

    A row's distance from a centre is its squared distance over the numbers, plus `gamma` for each category
    that differs. A missing category is one of its own; a missing number is an error.

    Parameters
    ----------
    n_clusters : int, default=8
    max_iter : int, default=100
        The most iterations from one start.
    num_dissim, cat_dissim : None, default=None
        The dissimilarities are fixed. kmodes' `euclidean_dissim` and `matching_dissim` are accepted as their names.
    init : {"Cao", "Huang", "random"} or array-like of shape (n_clusters, n_features), default="Cao"
        How to start. "Cao" draws rows in proportion to their density × distance. An array holds values like
        those of X, or is a pair: `[numeric part, categorical part]`.
    n_init : int, default=10
        The number of starts; the one that ends with the least cost is kept. An array makes one.
    gamma : float or None, default=None
        None is half the mean standard deviation of the numeric columns, or 1 if that is zero.
    verbose : int, default=0
        1 shows a progress bar on standard error.
    random_state : int, RandomState or None, default=None
        An int gives the same bits on every run, with any number of threads.
    n_jobs : int or None, default=None
        A cap on the threads. None and -1 are all that are allowed.
    categorical : int, str, list of those, boolean mask or None, default=None
        The categorical columns, by position or name. None takes those that do not hold numbers.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Means and modes, in the columns' order. Floats if X was an array of numbers, else objects.
    cluster_centroids_ : ndarray of shape (n_clusters, n_features)
        The same in kmodes' order: the numeric columns, and then the categorical ones as they were listed.
    labels_ : int32 ndarray of shape (n_samples,)
        Always equal to `predict(X)`.
    cost_ : float
        The weighted sum of the rows' distances from their centres.
    epoch_costs_ : list of float
        The cost of the seeds, and then after each iteration.
    categorical_ : ndarray of shape (n_categorical,)
        The positions of the categorical columns.
    gamma_ : float
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X was a data frame with string column names.

    Examples
    --------
    >>> model = KPrototypes(2, random_state=0).fit([["tea", 1], ["tea", 2], ["wine", 8], ["wine", 9]])
    >>> sorted(model.cluster_centers_.tolist())
    [['tea', 1.5], ['wine', 8.5]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        max_iter: int = 100,
        num_dissim: Any = None,
        cat_dissim: Any = None,
        init: str | Data = "Cao",
        n_init: int = 10,
        gamma: float | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        n_jobs: int | None = None,
        categorical: Columns = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.num_dissim = num_dissim
        self.cat_dissim = cat_dissim
        self.init = init
        self.n_init = n_init
        self.gamma = gamma
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.categorical = categorical

    @on_cpu
    def fit(self, X: Data, y: Any = None, categorical: Columns = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, an array, list or data frame. `categorical` overrides the constructor's, and `y` is ignored."""
        self._check_parameters()
        table = self._read(X, reset=True, keep_types=True)
        given = self.categorical if categorical is None else categorical
        self.categorical_ = _not_numeric(table) if given is None else _positions(given, X, table.shape[1])
        with at_most_threads(self.n_jobs):
            coding = TableCoding(table, np.isin(np.arange(table.shape[1]), self.categorical_), sample_weight)
            self.gamma_ = _usual_gamma(coding.records) if self.gamma is None else float(self.gamma)
            coding.records.gamma = self.gamma_
            self._fit(coding)
        return self

    def fit_predict(
        self, X: Data, y: Any = None, categorical: Columns = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return the cluster of each row, of shape (n_samples,)."""
        return self.fit(X, categorical=categorical, sample_weight=sample_weight).labels_

    @row_by_row
    @on_cpu
    def predict(self, X: Data, categorical: Columns = None) -> Labels:
        """The nearest centre to each row, the lowest on ties. `categorical`, if given, must be that of the fit."""
        check_is_fitted(self, "cluster_centers_")
        if categorical is not None and set(_positions(categorical, X, self.n_features_in_)) != set(self.categorical_):
            raise ValueError(f"categorical is {categorical!r}, but the fit took columns {self.categorical_.tolist()}.")
        return self._assign(X)[0]

    @property
    def cluster_centroids_(self) -> Array:
        check_is_fitted(self, "cluster_centers_")
        return self.cluster_centers_[:, self._numeric_first()]

    def _numeric_first(self) -> Array:
        return np.append(np.delete(np.arange(self.n_features_in_), self.categorical_), self.categorical_)

    def _measure(self) -> tuple[Array, float]:
        is_categorical = np.zeros(self.cluster_centers_.shape[1], bool)
        is_categorical[self.categorical_] = True
        return is_categorical, self.gamma_

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_dissimilarity("num_dissim", self.num_dissim, "euclidean_dissim")
        if self.gamma is not None:
            check_number("gamma", self.gamma, 0, 1e150)

    def _given_centres(self, coding: Coding) -> Table:
        """Two rows are told from a pair of parts by their shapes."""
        if not isinstance(self.init, list | tuple) or len(self.init) != 2:
            return super()._given_centres(coding)
        parts, k = [as_columns(np.array(part, object)) for part in self.init], self.n_clusters
        if [part.shape for part in parts] == [(k, len(coding.numeric)), (k, len(coding.categorical))]:
            is_ambiguous = (k, self.n_features_in_) == (2, 2) and all(np.ndim(part) == 1 for part in self.init)
            if not is_ambiguous or all(isinstance(part, np.ndarray) for part in self.init):
                return read(np.hstack(parts)[:, np.argsort(self._numeric_first())], "init")
        return super()._given_centres(coding)


def _not_numeric(table: Table) -> Array:
    columns = np.flatnonzero([not table.is_numeric(j) for j in range(table.shape[1])])
    if len(columns) == 0:
        warn("Every column holds numbers, so this is k-means: pass `categorical`.")
    return columns


def _positions(given: Any, X: Data, d: int) -> Array:
    """The columns that positions, names or a mask pick, in the order given."""
    picks = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if picks and all(isinstance(pick, bool | np.bool_) for pick in picks):
        require("categorical", given, len(picks) == d, f"a mask with an entry for each of the {d} columns")
        return np.flatnonzero(picks)
    names = list(getattr(X, "columns", []))
    positions = [names.index(pick) if isinstance(pick, str) and pick in names else pick for pick in picks]
    holds = all(isinstance(position, Integral) and -d <= int(position) < d for position in positions)
    require("categorical", given, holds, f"positions among {d} columns, names of a data frame's columns, or a mask")
    return np.array(list(dict.fromkeys(int(position) % d for position in positions)), np.intp)


def _usual_gamma(records: Records) -> float:
    """Huang (1997) suggests a fraction of the numbers' mean standard deviation."""
    shares, deviations = records.weights / records.weights.sum(), []
    for column in records.numbers:
        centred = np.subtract(column, column[shares.argmax()], dtype=np.float64)  # A constant column gives exactly 0.
        centred -= np.einsum("i,i", centred, shares)
        deviations.append(np.sqrt(np.einsum("i,i,i", centred, centred, shares)))
    return float(np.mean(deviations)) / 2 if any(deviations) else 1.0
