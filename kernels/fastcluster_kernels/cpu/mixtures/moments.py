"""The sums of the M-step on a block of rows, a feature per lane, from only the rows that count for a component."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...gaussians import Moments, has_matrices, mirrored
from ..compiler import inline
from ..queues import STEP, enqueue
from ..simd import allocate, at, fma, greatest, load, maximum, splat, store, total
from ..tile import DEPTH, Product, fold

RUN = 8
"""The features in a vector. Rows are padded to a multiple of it."""

_PANEL = 4  # Of a tile's six sums, four fit the triangle best. The compiler drops the others.
_ROUNDING = 2.0**-54  # A share this far below another of its component's would not change their sum.
_NOTHING = 1e-35  # Counts gain 2e-15, next to which even very many of these are nothing.


class MomentSums(NamedTuple):
    """Partial moments about `anchors`, per stripe of rows.

    `firsts[stripe, c]` has a line each for the first moments and, if there are no `products`, the squares.
    `products[stripe, c, i, j]` is complete for i ≤ j. Densities share it if it has room for only one.
    """

    anchors: Array
    counts: Array
    firsts: Array
    products: Array

    @classmethod
    def blank(cls, anchors: Array, covariance_type: str, n_stripes: int) -> MomentSums:
        k, d = anchors.shape
        padded, n_matrices = np.zeros((k, d + -d % RUN)), {"full": k, "tied": 1}.get(covariance_type, 0)
        padded[:, :d], width = anchors, padded.shape[1]
        products = np.zeros((n_stripes, n_matrices, d + -d % _PANEL, width))
        return cls(padded, np.zeros((n_stripes, k)), np.zeros((n_stripes, k, 2, width)), products)

    def merged(self, covariance_type: str, d: int, log_likelihood: float) -> Moments:
        firsts, seconds = self.firsts.sum(axis=0)[..., :d].swapaxes(0, 1)
        if has_matrices(covariance_type):
            seconds = mirrored(self.products.sum(axis=0)[:, :d, :d])
        seconds = seconds[0] if covariance_type == "tied" else seconds
        return Moments(self.counts.sum(axis=0), firsts, seconds, log_likelihood)


@inline
def add_moments(rows: Array, shares: Array, scales: Array, sums: MomentSums, stripe: int) -> None:
    """Row i counts `shares[c, i] * scales[i]` for component c. The rows are a multiple of STEP."""
    (count, width), n_matrices = rows.shape, sums.products.shape[1]
    queue, room = allocate(np.uint32, (count + STEP,)), count if n_matrices else 0
    gaps, weighted = allocate(np.float64, (width // RUN, room, RUN)), allocate(np.float64, (room, width + RUN))

    for c in range(len(sums.anchors)):
        line, peaks, counts, length = shares[c], splat(0.0, RUN), splat(0.0, RUN), 0
        for i in range(0, count, RUN):
            share = load(line, i, RUN) * load(scales, i, RUN)
            store(line, i, share)
            peaks, counts = maximum(share, peaks), counts + share
        least = maximum(greatest(peaks) * _ROUNDING, _NOTHING)
        for i in range(0, count, STEP):
            length = enqueue(queue, length, load(line, i, STEP) > least, i)
        sums.counts[stripe, c] += total(counts)
        if length:
            _add_firsts(rows, line, queue[:length], sums.anchors[c], sums.firsts[stripe, c], gaps, weighted)
        if length and n_matrices:
            _add_products(gaps, weighted, length, sums.products[stripe, c % n_matrices])


@inline
def _add_firsts(
    rows: Array, shares: Array, queue: Array, anchor: Array, out: Array, gaps: Array, weighted: Array
) -> None:
    """Also adds the squares or, if there is room for them, leaves the factors of the products."""
    for j in range(0, len(anchor), RUN):
        centre, firsts, squares = load(anchor, j, RUN), splat(0.0, RUN), splat(0.0, RUN)
        for place in range(len(queue)):
            gap = load(rows, (at(queue, place), j), RUN) - centre
            term = gap * at(shares, at(queue, place))
            firsts += term
            if len(weighted):
                store(gaps, (j // RUN, place, 0), gap)
                store(weighted, (place, j), term)
            else:
                squares = fma(term, gap, squares)
        store(out, (0, j), load(out, (0, j), RUN) + firsts)
        store(out, (1, j), load(out, (1, j), RUN) + squares)


@inline
def _add_products(gaps: Array, weighted: Array, length: int, out: Array) -> None:
    for i in range(0, len(out), _PANEL):
        for run in range(i // RUN, len(gaps)):
            products = fold(Product(DEPTH), splat(0.0, RUN), gaps[run], weighted, i, 1, weighted.shape[1], 0, length)
            for q in range(_PANEL):
                store(out, (i + q, run * RUN), load(out, (i + q, run * RUN), RUN) + products[q])
