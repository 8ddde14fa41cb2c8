"""Passes of a mixture over all rows, by the fused kernel of mixtures.cu."""

import math
from typing import TYPE_CHECKING, Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array
from ..gaussians import Gaussians, Moments, Posterior, check_log_likelihood, has_matrices, mirrored
from .device import THREADS, Kernel, free_bytes, padded
from .rows import cut, int32s, output

if TYPE_CHECKING:
    from .points import Points

_PANEL = 16
_MOST_BLOCKS, _MOST_BYTES = 512, 1 << 30

_expect_and_sum = Kernel("mixtures.cu", "expect_and_sum")


def moments(points: Points, source: Gaussians | Array, anchors: Array, covariance_type: str) -> Moments:
    k, d = anchors.shape
    given: list[Array | None] = [None, None]
    if isinstance(source, Gaussians):
        components = _components(source)
    else:
        components = None, None, None, None, k, 0
        given[source.ndim - 1] = int32s(source) if source.ndim == 1 else cupy.asarray(source, order="C")
    anchors = padded(anchors, _PANEL)
    shape = k, 2 + (anchors.shape[1] if has_matrices(covariance_type) else 1), anchors.shape[1]
    n_blocks = _blocks_for(points, k, math.prod(shape))
    sums = cupy.zeros((n_blocks, *shape))
    logs = _run(points, components, k, (*given, None, None, None), (cupy.asarray(anchors), sums, shape[1]), n_blocks)

    both = cupy.concatenate([sums.sum(axis=0).ravel(), logs]).get()
    found, log_likelihood = both[:-1].reshape(shape)[:, : 2 + d, :d], check_log_likelihood(both[-1])
    seconds = mirrored(found[:, 2:]) if has_matrices(covariance_type) else found[:, 2]
    seconds = seconds.sum(axis=0) if covariance_type == "tied" else seconds
    return Moments(found[:, 0, 0], found[:, 1], seconds, log_likelihood)


def posterior(points: Points, mixture: Gaussians, probabilities: DTypeLike | None) -> Posterior:
    n, k = len(points), len(mixture.means)
    found = Posterior(
        cupy.empty(n, np.int64), cupy.empty(n), cupy.empty((n if probabilities else 0, k), probabilities or float)
    )
    per_row = None, None, found.labels, found.log_densities, found.probabilities if probabilities else None
    logs = _run(points, _components(mixture), k, per_row, (None, None, 0), _blocks_for(points, k, 0))
    check_log_likelihood(logs.get()[0])
    return found


def _components(mixture: Gaussians) -> tuple[Any, ...]:
    (k, d), scales, factors, stride = mixture.means.shape, None, None, 0
    if has_matrices(mixture.covariance_type):
        factors = cupy.asarray(padded(mixture.factors.reshape(-1, d, d), _PANEL, 2))
        stride = factors[0].size if mixture.covariance_type == "full" else 0
    else:
        scales = cupy.asarray(padded(mixture.factors.reshape(k, -1) * np.ones(d), _PANEL))
    return cupy.asarray(mixture.log_peaks()), cupy.asarray(padded(mixture.means, _PANEL)), scales, factors, k, stride


def _lines_of_room(points: Points, k: int) -> int:
    return points.n_features + -points.n_features % _PANEL + k


def _blocks_for(points: Points, k: int, n_sums: int) -> int:
    """Each block has its own room and sums. Shapes alone decide how many, unless memory is short."""
    each = 8 * (n_sums + THREADS * (_lines_of_room(points, k) + 1))
    n_blocks = min(-(-len(points) // THREADS), _MOST_BLOCKS, _MOST_BYTES // each)
    return max(1, min(n_blocks, free_bytes() // (2 * each)))


def _run(
    points: Points, components: tuple[Any, ...], k: int, per_row: tuple[Any, ...], sums: tuple[Any, ...], n_blocks: int
) -> Any:
    """`per_row` is the struct `PerRow` without its weights. Returns the log-likelihood, in an array on the device."""
    room, logs = cupy.empty((n_blocks, _lines_of_room(points, k), THREADS)), cupy.zeros(n_blocks * THREADS)
    for span, rows in points.blocks():
        *arrays, probabilities = (cut(each, span) for each in (points.device_weights, *per_row))
        _expect_and_sum(len(logs), rows, components, (*arrays, output(probabilities)), sums, room, logs)
    return logs.sum().reshape(1)
