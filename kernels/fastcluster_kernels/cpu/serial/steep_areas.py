"""The ξ-clusters of a reachability plot (Ankerst et al. 1999), with Schubert and Gertz's correction (2018).

A cluster opens in an area that falls steeply and closes in a later one that rises steeply.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..simd import allocate, maximum


class _Plot(NamedTuple):
    heights: Array  # With an infinite one added at the end.
    slopes: Array  # To the next height: ±2 if steep, else ±1 or 0. Rising is positive.
    sources: Array  # The place of each place's predecessor; empty if they are not to be checked.
    ratio: float
    min_samples: int
    min_size: int


def xi_clusters(heights: Array, sources: Array | None, xi: float, min_samples: int, min_size: int) -> Array:
    """The first and last place of each cluster, with nested ones before those that hold them."""
    heights, ratio = np.append(heights.astype(np.float64), np.inf), np.float64(1 - xi)
    with np.errstate(invalid="ignore", divide="ignore"):
        steps = heights[:-1] / heights[1:]
        slopes = np.select([steps >= 1 / ratio, steps <= ratio, steps > 1, steps < 1], [-2, 2, -1, 1])
    plot = _Plot(
        heights,
        slopes,
        np.empty(0, np.int64) if sources is None else sources.astype(np.int64),
        ratio,
        min_samples,
        min_size,
    )
    clusters = np.empty((_match_areas(plot, np.empty((0, 2), np.intp)), 2), np.intp)
    _match_areas(plot, clusters)
    return clusters


@kernel
def _match_areas(plot: _Plot, clusters: Array) -> int:
    """Count the clusters, and write as many as there is room for."""
    heights, n = plot.heights, len(plot.slopes)
    # The falls that are still open: their places, and the greatest height since each.
    falls, since = allocate(np.int64, (n, 2)), allocate(np.float64, (n,))
    place, n_open, count, highest = 0, 0, 0, 0.0
    while place < n:
        highest, slope = maximum(highest, heights[place]), plot.slopes[place]
        if -2 < slope < 2:
            place += 1
            continue
        kept = 0
        for f in range(n_open):
            if highest < np.inf and highest <= heights[falls[f, 0]] * plot.ratio:
                falls[kept, 0], falls[kept, 1], since[kept] = falls[f, 0], falls[f, 1], maximum(since[f], highest)
                kept += 1
        n_open, end = kept, _end_of_area(plot, place, slope // 2)
        if slope < 0:
            falls[n_open, 0], falls[n_open, 1], since[n_open] = place, end, 0
            n_open += 1
        for f in range(n_open - 1 if slope > 0 else -1, -1, -1):
            if not heights[end + 1] * plot.ratio < since[f]:
                first, last = _trimmed(plot, falls[f, 0], falls[f, 1], place, end)
                if last - first + 1 >= plot.min_size and last >= place:
                    if count < len(clusters):
                        clusters[count, 0], clusters[count, 1] = first, last
                    count += 1
        place, highest = end + 1, 0.0
    return count


@inline
def _end_of_area(plot: _Plot, start: int, direction: int) -> int:
    """The last steep place before the plot turns back, or stays gentle for more than `min_samples` places."""
    end = start
    for place in range(start, len(plot.slopes)):
        slope = plot.slopes[place] * direction
        # With ξ = 0 a level step is steep both ways.
        if slope == 2 or (plot.ratio == 1 and plot.heights[place] / plot.heights[place + 1] == 1):
            end = place
        elif slope < 0 or place - end > plot.min_samples:
            break
    return end


@inline
def _trimmed(plot: _Plot, first: int, fall_end: int, rise_start: int, last: int) -> tuple[int, int]:
    """Cut the higher side down to the level of the other, then drop ends that were reached from outside."""
    heights, left, right = plot.heights, plot.heights[first], plot.heights[last + 1]
    if left * plot.ratio >= right:
        while first < fall_end and heights[first + 1] > right:
            first += 1
    elif right * plot.ratio >= left:
        while last > rise_start and heights[last - 1] > left:
            last -= 1
    while (
        len(plot.sources)
        and last >= rise_start
        and heights[first] <= heights[last]
        and not first <= plot.sources[last] < last
    ):
        last -= 1
    return first, last
