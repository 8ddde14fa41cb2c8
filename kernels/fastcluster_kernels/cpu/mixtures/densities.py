"""The E-step on a block of rows, a point per lane. `shares` has a line per component and a column per row."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...gaussians import Gaussians
from .. import pool
from ..compiler import inline, kernel
from ..formulas import Squares
from ..pool import claimed
from ..rows import read_only
from ..simd import LANES, Vector, allocate, at, bits, fma, load, maximum, minimum, on_stack, splat, store, where
from ..simd.functions import exponential
from ..tile import DEPTH, Product, fold

FULL, TIED, DIAG, SPHERICAL = range(4)
_KINDS = {"full": FULL, "tied": TIED, "diag": DIAG, "spherical": SPHERICAL}

BATCH = 12
"""Components are measured four or six at a time, so their number is padded to a multiple of this."""

FARTHEST = 1e290
"""A squared distance that overflows counts as this."""

_WIDE = 2 * LANES  # Enough lanes to hide the latency of the exponential's series.
_FARTHEST_MEAN = 1e4  # Standard deviations.


class Densities(NamedTuple):
    """Gaussians, laid out for the tile.

    `panels[c, p, j]` holds row j of six columns of a triangular factor. The first panel takes the remainder,
    since its columns are the shortest. Tied means are whitened once, about `origin`, unless that would cost digits.
    """

    kind: int
    log_peaks: Array
    means: Array
    scales: Array
    panels: Array
    origin: Array

    @classmethod
    def of(cls, mixture: Gaussians) -> Densities:
        (k, d), kind, means = mixture.means.shape, _KINDS[mixture.covariance_type], mixture.means
        padded, scales, panels = np.arange(k + -k % BATCH) % k, np.empty((0, d)), np.empty((0, 0, d, DEPTH))
        if kind in (DIAG, SPHERICAL):
            scales = mixture.factors.reshape(k, -1)[padded]
        else:
            factors = mixture.factors.reshape(-1, d, d)
            panels = np.empty((len(factors), pool.blocks(d, DEPTH), d, DEPTH))
            pool.run(_fill_panels, len(factors), 2 * factors.size, read_only(np.ascontiguousarray(factors)), panels)
        origin = means[mixture.weights.argmax()]
        if kind == TIED:
            whitened = np.einsum("ci,ij->cj", means - origin, mixture.factors)
            kind, means = (TIED, whitened) if np.abs(whitened).max() < _FARTHEST_MEAN else (FULL, means)
        return cls(kind, mixture.log_peaks(), means[padded], scales, panels, origin[None])

    @classmethod
    def none(cls) -> Densities:
        return cls(FULL, np.empty(0), np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0, 0, 0)), np.empty((0, 0)))

    @property
    def pair_cost(self) -> float:
        d: int = self.means.shape[1]
        return 6 + 2 * d * (1 + d / 4 * len(self.panels) / max(1, len(self.log_peaks))) / LANES


@kernel
def _fill_panels(tickets: Array, factors: Array, panels: Array) -> None:
    """The rows of a panel that lie wholly below the diagonal are never read, and are left unset."""
    d = factors.shape[1]
    for c in claimed(tickets):
        for panel in range(panels.shape[1]):
            left = panel * DEPTH - -d % DEPTH
            for j in range(left + DEPTH):
                for q in range(DEPTH):
                    panels[c, panel, j, q] = at(factors, (c, j, left + q)) if left + q >= 0 else 0


@inline
def squared_distances(components: Densities, tiles: Array, shares: Array) -> None:
    """Mahalanobis distances. `tiles[t, j]` has coordinate j of a vector of rows, and may be overwritten."""
    k, zero, d = len(components.log_peaks), splat(0.0, LANES), tiles.shape[1]
    gaps, found = allocate(np.float64, (d, LANES)), on_stack(np.float64, DEPTH, LANES)
    for c in range(k if components.kind == FULL else 0):
        for t in range(len(tiles)):
            _subtract(tiles[t], components.means, c, gaps)
            squares = zero
            for panel in range(components.panels.shape[1]):
                a, b, e, f, g, h = _whitened(gaps, components.panels, c % len(components.panels), panel)
                squares += fma(a, a, fma(b, b, e * e)) + fma(f, f, fma(g, g, h * h))
            store(shares, (c, t * LANES), squares)

    for t in range(len(tiles) if components.kind == TIED else 0):
        _subtract(tiles[t], components.origin, 0, gaps)
        for panel in range(components.panels.shape[1]):
            whitened = _whitened(gaps, components.panels, 0, panel)
            for q in range(DEPTH):
                store(tiles, (t, maximum(panel * DEPTH + q - -d % DEPTH, 0), 0), whitened[q])

    for c in range(0, k if components.kind == TIED or components.kind == SPHERICAL else 0, DEPTH):
        for t in range(len(tiles)):
            Squares(False, 1.0).distances(tiles[t], components.means, c, found, zero)
            for q in range(DEPTH):
                scale = at(components.scales, c + q) if len(components.scales) else 1.0
                store(shares, (c + q, t * LANES), load(found, (q, 0), zero) * scale * scale)

    for c in range(0, k if components.kind == DIAG else 0, 4):
        for t in range(len(tiles)):
            s0 = s1 = s2 = s3 = zero
            for j in range(d):
                x, place = load(tiles, (t, j, 0), zero), c * d + j
                s0, s1 = _add_scaled(s0, x, components, place), _add_scaled(s1, x, components, place + d)
                s2, s3 = _add_scaled(s2, x, components, place + 2 * d), _add_scaled(s3, x, components, place + 3 * d)
            for q in range(4):
                store(shares, (c + q, t * LANES), (s0, s1, s2, s3)[q])


@inline
def _subtract(tile: Array, means: Array, c: int, gaps: Array) -> None:
    for j in range(len(gaps)):
        store(gaps, j * LANES, load(tile, j * LANES, LANES) - at(means, (c, j)))


@inline
def _whitened(gaps: Array, panels: Array, c: int, panel: int) -> Vector:
    d = len(gaps)
    first, end = (c * panels.shape[1] + panel) * d * DEPTH, (panel + 1) * DEPTH - -d % DEPTH
    return fold(Product(DEPTH), splat(0.0, LANES), gaps, panels, first, 1, DEPTH, 0, end)


@inline
def _add_scaled(sums: Vector, x: Vector, components: Densities, place: int) -> Vector:
    z = (x - at(components.means, place)) * at(components.scales, place)
    return fma(z, z, sums)


@inline
def exponentiate(log_peaks: Array, shares: Array, count: int, floor: float, notes: Array) -> None:
    """Turn squared distances into densities relative to each row's greatest. One under e^`floor` becomes 0.

    The three lines of `notes` get each row's likeliest component, its log density, and the sum of its column.
    """
    zero = splat(0.0, _WIDE)
    for i in range(0, count, _WIDE):
        best, label, sums = zero - np.inf, zero, zero
        for c in range(len(log_peaks)):
            logs = fma(minimum(load(shares, (c, i), zero), FARTHEST), -0.5, at(log_peaks, c))
            best, label = maximum(logs, best), where(logs > best, c, label)
            store(shares, (c, i), logs)
        for c in range(len(log_peaks)):
            logs, relative = load(shares, (c, i), zero) - best, zero
            if bits(logs > floor):
                relative = where(logs > floor, exponential(maximum(logs, floor)), 0)
            store(shares, (c, i), relative)
            sums += relative
        store(notes, (0, i), label)
        store(notes, (1, i), best)
        store(notes, (2, i), sums)
    for i in range(count):
        notes[1, i] += math.log(notes[2, i])
