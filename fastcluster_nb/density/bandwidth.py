"""Where mean shift starts: a bandwidth, and seeds on a grid."""

import numpy as np
from sklearn.utils import check_random_state

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.density import serial
from fastcluster_kernels.dispatch import at_most_threads, follows_data, on_cpu, resident
from fastcluster_kernels.placement import take_rows, to_host
from fastcluster_kernels.slices import in_slices

from ..neighbourhoods import Measure
from ..validation import check_integer, check_jobs, check_non_negative, check_number, float_rows
from ..warning import warn


@follows_data
def estimate_bandwidth(
    X: Matrix,
    *,
    quantile: float = 0.3,
    n_samples: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
) -> float:
    """The mean distance from a row to its neighbour number ⌊`quantile` × n⌋, counting itself.

    This takes time in n², unless `quantile` is small; `n_samples` uses a random sample of the rows instead.
    """
    check_number("quantile", quantile, 0, 1)
    check_integer("n_samples", n_samples, 1, also=[None])
    check_jobs(n_jobs)
    X = float_rows(X, sparse=False)
    if n_samples is not None:
        X = take_rows(X, check_random_state(random_state).permutation(len(X))[:n_samples])
    with at_most_threads(n_jobs):
        around = Measure("euclidean", {}).neighbourhoods(resident(X))
        return np.float64(to_host(around.kth_distances(max(1, int(len(X) * quantile))).mean()))


@on_cpu
def get_bin_seeds(X: Matrix, bin_size: float, min_bin_freq: int = 1) -> Array:
    """The points of a grid that are the nearest one to at least `min_bin_freq` rows.

    In many dimensions such a point can be more than `bin_size` from all of its rows. Its first row then stands in.
    """
    check_non_negative("bin_size", bin_size)
    rows: Array = float_rows(X, sparse=False)
    if bin_size == 0:
        return rows
    cells = in_slices(lambda some: np.round(some / bin_size) + 0.0, rows)  # The sum turns -0 into 0.
    firsts, bins = serial.distinct_rows(cells)
    seeds, full = cells[firsts].astype(np.float64) * bin_size, np.bincount(bins) >= min_bin_freq
    if np.count_nonzero(full) == len(rows):
        warn(f"Binning data failed with provided bin_size={bin_size:f}, using data points as seeds.")
        return rows
    if rows.shape[1] >= 4:
        missed = np.bincount(bins, np.linalg.norm(rows - seeds[bins], axis=1) < bin_size) == 0
        seeds[missed] = rows[firsts[missed]]
    return np.asarray(seeds[full])
