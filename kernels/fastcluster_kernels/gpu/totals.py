"""Exact weighted sums of the rows in each cluster, in the fixed point of totals.cu."""

import math
from typing import TYPE_CHECKING

import cupy
import numpy as np

from ..arrays import Array, Labels
from ..cpu import totals as on_host
from ..points import Means
from .device import Kernel
from .rows import Rows, cut, int32s

if TYPE_CHECKING:
    from .points import Points

_LIMB_BITS = 27
_WEIGHT, _COUNT = -2, -1
_LEAST_UNIT_COORDINATE = 2.0**-100  # A unit row's coordinates keep all their digits down to here.
_SPREAD = 1 << 15  # Sums are copied until there are this many for threads to add to.

_transfer, _average = Kernel("totals.cu", "transfer"), Kernel("totals.cu", "average")


class Totals:
    def __init__(self, points: Points, k: int) -> None:
        d, (least, greatest) = points.n_features, points.extremes
        weights = points.given_weights
        lightest, heaviest = weights.min(initial=1, where=weights > 0), weights.max(initial=1)
        lowest = max(math.floor(math.log2(min(least or _LEAST_UNIT_COORDINATE, 1)) + math.log2(lightest)) - 54, -1074)
        n_limbs = (math.ceil(math.log2(max(greatest, 1)) + math.log2(heaviest)) + 1 - lowest) // _LIMB_BITS + 1
        n_copies = max(1, min(_SPREAD // (k * (d + 2)), len(points) // 256, 32))
        self._limbs, self._bases = cupy.zeros((n_copies, k, d + 2, n_limbs), np.uint64), cupy.zeros((k, d + 2))
        self._struct = self._limbs, n_copies, k, d, n_limbs, lowest
        self._fetched: Array | None = None

    @property
    def weights(self) -> Array:
        return self._table()[:, _WEIGHT]

    @property
    def counts(self) -> Array:
        return self._table()[:, _COUNT]

    def transfer(self, rows: Rows, weights: Array | None, old: Labels | None, new: Labels) -> None:
        """Move the rows whose label has changed; with no old labels, add them."""
        lanes, self._fetched = min(32, 1 << rows.d.bit_length() - 1), None
        _transfer(rows.n * lanes, rows, weights, old, new, lanes, self._struct)

    def add(self, points: Points, labels: Labels, losses: Array) -> float:
        for span, rows in points.blocks():
            self.transfer(rows, cut(points.device_weights, span), None, labels[span])
        both = cupy.concatenate([self._averages().ravel(), points.weighted(losses).sum().reshape(1)]).get()
        self._fetched = both[:-1].reshape(self._bases.shape)  # One wait serves for the means too.
        return float(both[-1])

    def restart(self, clusters: Array, centres: Array, weights: Array) -> None:
        if len(clusters):
            self._limbs[:, int32s(clusters)], self._fetched = 0, None
            bases = np.column_stack([centres * weights[:, None], weights, weights > 0])
            self._bases[int32s(clusters)] = cupy.asarray(bases)

    def means(self, previous: Array, *, on_sphere: bool) -> Means:
        means, is_full = self._table()[:, :_WEIGHT], (self.counts > 0) & (self.weights > 0)
        lengths = is_full * (np.sqrt(np.square(means).sum(axis=1)) if on_sphere else 1.0)
        centres = np.divide(means, lengths[:, None], out=previous.copy(), where=lengths[:, None] > 0)
        return Means(centres, float(np.square(centres - previous).sum()), int(np.count_nonzero(~is_full)))

    def portable(self) -> on_host.Totals:
        means = self._table()[:, :_WEIGHT]
        totals, full = on_host.Totals(0, means.shape[1], len(means)), np.flatnonzero(self.counts)
        totals.restart(full, means[full], self.weights[full], self.counts[full])
        return totals

    def merged(self, other: on_host.Totals) -> on_host.Totals:
        return self.portable().merged(other)

    def _averages(self) -> Array:
        out: Array = cupy.empty(self._bases.shape)
        _average(out.size, self._struct, self._bases, out)
        return out

    def _table(self) -> Array:
        if self._fetched is None:
            self._fetched = cupy.asnumpy(self._averages())
        return self._fetched
