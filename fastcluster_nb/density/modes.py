"""Mean shift (Fukunaga and Hostetler 1975; Comaniciu and Meer 2002): climb from seeds to modes of the density."""

from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.density import index, serial
from fastcluster_kernels.dispatch import Points, on_cpu, prepare_dense
from fastcluster_kernels.metrics import Metric

from ..progress import Report

EUCLIDEAN = Metric("euclidean")

_MOST_MOVES = 8  # Between checks for windows that have met or stopped. Few windows move faster than they are checked.
_FEW_WINDOWS = 4096


class Step(NamedTuple):
    """An iteration's windows. One that `ends` is among the climb's ends, and one that `goes_on` has a successor."""

    windows: Array
    seeds: Array  # How many trajectories have met in each.
    ends: Array
    goes_on: Array
    successors: Array


class Climb(NamedTuple):
    """Where the trajectories ended, the weight of their last windows, and the steps there if they were kept."""

    ends: Array
    weights: Array
    n_iter: int
    steps: list[Step]


def climb(
    points: Points, seeds: Array, bandwidth: float, *, gaussian: bool, max_iter: int, keep_steps: bool, report: Report
) -> Climb:
    """Move each window to its mean until it all but stops. Windows that meet go on as one."""
    density, ends, weights, steps = index(points, EUCLIDEAN, direct=True), [], [], []
    firsts, sets = serial.distinct_rows(seeds)
    windows, counts, n_iter = seeds[firsts].astype(np.float64), np.bincount(sets), -1
    while m := len(windows):
        report("climbing", len(seeds) - int(counts.sum()), len(seeds))
        moves = 1 if keep_steps else min(_MOST_MOVES, 1 + _FEW_WINDOWS // m, max_iter - n_iter)
        means, weight, alive = density.window_means(
            prepare_dense(windows, EUCLIDEAN, "seeds"), bandwidth, gaussian=gaussian, moves=moves
        )
        goes_on = alive & (np.linalg.norm(means - np.concatenate([windows, means[:-m]]), axis=1) > 1e-3 * bandwidth)
        goes_on[(max_iter - n_iter - 1) * m :] = False
        last_moves = goes_on[:-m].reshape(-1, m).cumprod(axis=0).sum(axis=0)
        means, weight, alive, goes_on = (
            each[last_moves * m + np.arange(m)] for each in (means, weight, alive, goes_on)
        )
        ends.append(means[alive & ~goes_on])
        weights.append(weight[alive & ~goes_on])
        firsts, sets = serial.distinct_rows(means[goes_on])
        if keep_steps:
            steps.append(Step(windows, counts, alive & ~goes_on, goes_on, sets))
        windows, counts = means[goes_on][firsts], np.bincount(sets, counts[goes_on])
        n_iter += 1 + int(last_moves.max())
    return Climb(np.concatenate(ends), np.concatenate(weights), n_iter, steps)


@on_cpu
def strongest(ends: Array, weights: Array, bandwidth: float) -> Array:
    """The modes: in order of weight, each end that is not within the bandwidth of a mode before it."""
    ends = ends[np.lexsort((*ends.T[::-1], weights))[::-1]]
    ends = ends[serial.distinct_rows(ends)[0]]
    return np.asarray(ends[index(prepare_dense(ends, EUCLIDEAN), EUCLIDEAN, direct=True).kept_apart(bandwidth)])


def visited_windows(path: Climb, modes_of_ends: Array) -> tuple[Array, Array, Array]:
    """Every window of the climb that led to a mode, that mode, and how many trajectories passed through."""
    windows, labels, counts, later, last = [], [], [], np.empty(0, np.intp), len(modes_of_ends)
    for step in reversed(path.steps):
        modes, first = np.full(len(step.windows), -1), last - int(step.ends.sum())
        modes[step.ends], modes[step.goes_on] = modes_of_ends[first:last], later[step.successors]
        windows.append(step.windows[modes >= 0])
        labels.append(modes[modes >= 0])
        counts.append(step.seeds[modes >= 0])
        later, last = modes, first
    return np.concatenate(windows), np.concatenate(labels), np.concatenate(counts)
