"""A data set prepared for the GPU kernels. Host rows that would crowd the device stay put, and cross in blocks."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import cupy
import numpy as np
from numpy.typing import DTypeLike

from .. import points
from ..arrays import Array, Labels
from ..cpu.scan import amid
from ..gaussians import Gaussians, Moments, Posterior
from ..placement import on_device, take_rows, to_device
from ..points import Extremes, Spread
from . import mixtures
from .assignment import Assignment, Screen
from .device import Kernel, free_bytes
from .rows import Rows, cut, int32s, inverse_lengths
from .seeding import Seeding
from .totals import Totals

_BYTES_PER_ROW = 48  # Labels, weights and distances, which are on the device in any case.
_LARGEST_BLOCK = 1 << 28

_squared_distances = Kernel("rows.cu", "squared_distances")


class Points(points.Points):
    backend = "gpu"
    _amid = staticmethod(amid)

    def __init__(
        self, values: Array, factors: Array | None, weights: Array, extremes: Extremes, block_size: int
    ) -> None:
        super().__init__(values.shape, weights, extremes)
        self._values, self._factors, self._block_size = values, factors, block_size
        self.dtype, self.spherical = values.dtype, factors is not None
        self.device_weights: Array | None = cupy.asarray(weights) if len(weights) else None

    @classmethod
    def of(cls, matrix: Array, weights: Array | None, extremes: Extremes, *, spherical: bool) -> Self:
        n, weights = len(matrix), np.empty(0) if weights is None else weights
        if n >= np.iinfo(np.int32).max:
            raise ValueError("The GPU takes fewer than 2³¹ rows.")
        if not on_device(matrix) and matrix.nbytes + _BYTES_PER_ROW * n > 0.8 * (free := free_bytes()):
            block_size = max(1, min(free // 16, _LARGEST_BLOCK) // matrix[0].nbytes)
        else:
            matrix, block_size = to_device(matrix), n
        plain = cls(matrix, None, weights, extremes, block_size)
        if spherical:
            plain._factors = cupy.concatenate([inverse_lengths(rows) for _, rows in plain.blocks()])
            plain.spherical, plain.extremes = True, Extremes(0.0, 1.0)
            if extremes.least < 1e-300 and float(plain._factors.max()) == np.inf:
                raise ValueError("A row is too short for the GPU to find its direction: rescale it.")
        return plain

    @cached_property
    def rows(self) -> Rows:
        """All at once."""
        return Rows.of(self._values, self._factors)

    def blocks(self, most: int = 2**30) -> Iterator[tuple[slice, Rows]]:
        """The rows on the device, at most so many at a time."""
        size = min(self._block_size, most)
        for first in range(0, self._n, size):
            span = slice(first, first + size)
            yield span, Rows.of(self._values[span], cut(self._factors, span))

    def gathered(self, indices: Array) -> Rows:
        """A copy of some rows. Their numbers may be on either side."""
        factors = None if self._factors is None else take_rows(self._factors, indices)
        return Rows.of(take_rows(self._values, indices), factors)

    def _taken(self, indices: Array, weights: Array) -> Self:
        rows = self.gathered(indices)
        return type(self)(rows.values, rows.factors, weights, self.extremes, rows.n)

    def _have_directions(self) -> Array:
        return np.asarray(cupy.asnumpy(self._factors) > 0)

    def dense(self, indices: Array) -> Array:
        return np.asarray(cupy.asnumpy(self.gathered(indices).in_float64()))

    def nearest(self, centres: Array) -> Labels:
        labels: Labels = cupy.empty(self._n, np.int32)
        screen = Screen(self, centres)
        for span, rows in self.blocks():
            screen.label(rows, labels[span])
        return labels

    def squared_distances(self, centres: Array, labels: Labels) -> Array:
        squared: Array = cupy.empty(self._n)
        centres, labels = cupy.asarray(centres, order="C"), int32s(labels)
        for span, rows in self.blocks():
            _squared_distances(rows.n, rows, centres, labels[span], squared[span])
        return squared

    def weighted(self, values: Array) -> Array:
        return values if self.device_weights is None else values * self.device_weights

    def weighted_sum(self, values: Array) -> float:
        return float(self.weighted(values).sum())

    def spread(self) -> Spread:
        totals, labels = self.totals(1), cupy.zeros(self._n, np.int32)
        for span, rows in self.blocks():
            totals.transfer(rows, None, None, labels[span])
        mean = totals.means(self.origin[None], on_sphere=False).centres
        return Spread(self._n, mean[0], float(self.squared_distances(mean, labels).sum()))

    def assignment(self, centres: Array, *, passes: int, room: int | None = None) -> Assignment:
        return Assignment(self, len(centres))

    def seeding(self, k: int, n_trials: int) -> Seeding:
        return Seeding(self)

    def totals(self, k: int) -> Totals:
        return Totals(self, k)

    def moments(self, source: Gaussians | Array, anchors: Array, covariance_type: str) -> Moments:
        return mixtures.moments(self, source, anchors, covariance_type)

    def posterior(self, mixture: Gaussians, probabilities: DTypeLike | None = None) -> Posterior:
        return mixtures.posterior(self, mixture, probabilities)
