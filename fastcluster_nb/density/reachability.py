"""The reachability plot of OPTICS (Ankerst, Breunig, Kriegel and Sander 1999), and clusters read from it."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import serial
from fastcluster_kernels.dispatch import at_most_threads, on_cpu

from ..neighbourhoods import Measure, MetricName
from ..validation import check_flag, check_jobs, check_number, float_rows, require
from ..warning import warn


@on_cpu
def compute_optics_graph(
    X: Matrix,
    *,
    min_samples: float,
    max_eps: float = np.inf,
    metric: MetricName = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    n_jobs: int | None = None,
) -> tuple[Array, Array, Array, Array]:
    """The `ordering_`, `core_distances_`, `reachability_` and `predecessor_` of `OPTICS` with these parameters."""
    check_number("max_eps", max_eps, 0)
    check_jobs(n_jobs)
    X = float_rows(X)
    count = row_count("min_samples", min_samples, X.shape[0])
    with at_most_threads(n_jobs):
        measure = Measure.of(metric, metric_params, p, X)
        graph = measure.neighbourhoods(X).reachability(count, max_eps) or measure.listed(X).reachability(count, max_eps)
    if np.isinf(graph[2]).all():
        message = "All reachability values are inf. Set a larger max_eps or all data will be considered outliers."
        warn(message)
    return graph


def cluster_optics_dbscan(
    *, reachability: ArrayLike, core_distances: ArrayLike, ordering: ArrayLike, eps: float
) -> Array:
    """The labels that DBSCAN gives at `eps`, except that some border points count as noise."""
    check_number("eps", eps, 0)
    order, apart, core = (
        _as_ordering(ordering, reachability, core_distances),
        np.greater(reachability, eps),
        np.less_equal(core_distances, eps),
    )
    labels = np.empty(len(order), np.intp)
    labels[order] = np.cumsum((apart & core)[order]) - 1
    return np.where(apart & ~core, -1, labels)


def cluster_optics_xi(
    *,
    reachability: ArrayLike,
    predecessor: ArrayLike,
    ordering: ArrayLike,
    min_samples: float,
    min_cluster_size: float | None = None,
    xi: float = 0.05,
    predecessor_correction: bool = True,
) -> tuple[Array, Array]:
    """The labels of the innermost valleys whose walls change by a share `xi` a step, and all such valleys.

    A valley is its first and last place in the ordering. The parameters are those of `OPTICS`.
    """
    check_number("xi", xi, 0, 1)
    check_flag("predecessor_correction", predecessor_correction)
    order = _as_ordering(ordering, reachability, predecessor)
    n, places = len(order), np.append(np.argsort(order), -1)
    count = row_count("min_samples", min_samples, n)
    size = count if min_cluster_size is None else row_count("min_cluster_size", min_cluster_size, n)
    sources = places[np.asarray(predecessor)[order]] if predecessor_correction else None
    valleys = serial.xi_clusters(np.asarray(reachability)[order], sources, xi, count, size)

    labels, label, taken = np.full(n, -1, np.intp), 0, -1
    for first, last in valleys.tolist():
        if first > taken:
            labels[first : last + 1], label, taken = label, label + 1, last
    return labels[places[:n]], valleys


def row_count(name: str, size: Any, n: int) -> int:
    """A number of rows that was given as such, or as a share of them."""
    holds = int(size) >= 2 if isinstance(size, Integral) else isinstance(size, Real) and 0 <= float(size) <= 1
    require(name, size, holds, "an integer of at least 2, or a float from 0 to 1")
    count = int(size) if size > 1 else max(2, int(size * n))
    if count > n:
        raise ValueError(f"{name} must be no greater than the number of samples ({n}). Got {count}: n_samples={n}.")
    return count


def _as_ordering(ordering: ArrayLike, *per_row: ArrayLike) -> Array:
    order = np.asarray(ordering)
    if order.ndim != 1 or order.dtype.kind not in "iu" or any(np.shape(values) != order.shape for values in per_row):
        raise ValueError("ordering must hold integers, and the other arrays one value for each of them.")
    if order.min(initial=0) < 0 or not np.bincount(order, minlength=len(order))[: len(order)].all():
        raise ValueError("ordering must hold each row number once.")
    return order
