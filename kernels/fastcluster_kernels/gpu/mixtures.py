"""Passes of a mixture over all rows, by the fused kernel of mixtures.cu."""

from typing import TYPE_CHECKING, Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array
from ..gaussians import Gaussians, Moments, Posterior, check_log_likelihood, has_matrices, mirrored
from .device import THREADS, Kernel, free_bytes
from .rows import cut, int32s, output

if TYPE_CHECKING:
    from .points import Points

_PANEL, _SIDE = 8, 4
_MOST_BLOCKS, _MOST_BYTES = 1024, 1 << 30

_expect_and_sum = Kernel("mixtures.cu", "expect_and_sum")


def moments(points: Points, source: Gaussians | Array, anchors: Array, covariance_type: str) -> Moments:
    k, d = anchors.shape
    given: list[Array | None] = [None, None]
    if isinstance(source, Gaussians):
        components = _components(source)
    else:
        components = None, None, None, None, k, 0
        given[source.ndim - 1] = int32s(source) if source.ndim == 1 else cupy.asarray(source, order="C")
    width = (d + _SIDE) // _SIDE * _SIDE if has_matrices(covariance_type) else 0
    shape, n_tasks = ((width, width), k * (width // _SIDE) ** 2) if width else ((3, d), k * d)
    n_groups = max(1, THREADS // n_tasks)
    n_blocks = _blocks_for(points, k, n_groups * k * shape[0] * shape[1])
    sums = cupy.zeros((n_blocks * n_groups, k, *shape))
    struct = cupy.asarray(anchors, order="C"), sums, width, n_groups
    logs = _run(points, components, k, (*given, None, None, None), struct, n_blocks)

    both = cupy.concatenate([sums.sum(axis=0).ravel(), logs]).get()
    found, log_likelihood = both[:-1].reshape(k, *shape), check_log_likelihood(both[-1])
    if not width:
        return Moments(found[:, 0, 0], found[:, 1], found[:, 2], log_likelihood)
    seconds = mirrored(found[:, :d, :d])
    seconds = seconds.sum(axis=0) if covariance_type == "tied" else seconds
    return Moments(found[:, d, d], found[:, :d, d], seconds, log_likelihood)


def posterior(points: Points, mixture: Gaussians, probabilities: DTypeLike | None) -> Posterior:
    n, k = len(points), len(mixture.means)
    found = Posterior(
        cupy.empty(n, np.int64), cupy.empty(n), cupy.empty((n if probabilities else 0, k), probabilities or float)
    )
    per_row = None, None, found.labels, found.log_densities, found.probabilities if probabilities else None
    logs = _run(points, _components(mixture), k, per_row, (None, None, 0, 0), _blocks_for(points, k, 0))
    check_log_likelihood(logs.get()[0])
    return found


def _components(mixture: Gaussians) -> tuple[Any, ...]:
    (k, d), scales, factors, stride = mixture.means.shape, None, None, 0
    if has_matrices(mixture.covariance_type):
        factors = cupy.asarray(np.pad(mixture.factors.reshape(-1, d, d), [(0, 0), (0, 0), (0, -d % _PANEL)]), order="C")
        stride = factors[0].size if mixture.covariance_type == "full" else 0
    else:
        scales = cupy.asarray(mixture.factors.reshape(k, -1) * np.ones(d))
    return cupy.asarray(mixture.log_peaks()), cupy.asarray(mixture.means, order="C"), scales, factors, k, stride


def _blocks_for(points: Points, k: int, n_sums: int) -> int:
    """Each block has its own room and sums. Shapes alone decide how many, unless memory is short."""
    each = 8 * (n_sums + THREADS * (points.n_features + k + 1))
    n_blocks = min(-(-len(points) // THREADS), _MOST_BLOCKS, _MOST_BYTES // each)
    return max(1, min(n_blocks, free_bytes() // (2 * each)))


def _run(
    points: Points, components: tuple[Any, ...], k: int, per_row: tuple[Any, ...], sums: tuple[Any, ...], n_blocks: int
) -> Any:
    """`per_row` is the struct `PerRow` without its weights. Returns the log-likelihood, in an array on the device."""
    room, logs = cupy.empty((n_blocks, points.n_features + k, THREADS)), cupy.zeros(n_blocks * THREADS)
    for span, rows in points.blocks():
        *arrays, probabilities = (cut(each, span) for each in (points.device_weights, *per_row))
        _expect_and_sum(len(logs), rows, components, (*arrays, output(probabilities)), sums, room, logs)
    return logs.sum().reshape(1)
