"""Rows on the device, as rows.cuh has them, and the passes that take each alone."""

from typing import NamedTuple

import cupy
import numpy as np

from .. import cpu
from ..arrays import Array
from ..placement import on_device, to_device
from ..points import Extremes
from .device import Kernel

_extremes, _inverse_lengths = Kernel("rows.cu", "extremes"), Kernel("rows.cu", "inverse_lengths")
_copy_rows = Kernel("rows.cu", "copy_rows")


class Rows(NamedTuple):
    values: Array
    factors: Array | None
    order: Array | None
    n: int
    d: int
    wide: bool

    @classmethod
    def of(cls, values: Array, factors: Array | None = None) -> Rows:
        """From a matrix on either side."""
        return cls(cupy.asarray(to_device(values), order="C"), factors, None, *values.shape, values.dtype == np.float64)  # type: ignore[call-arg]

    def listed(self, order: Array) -> Rows:
        """Some of the matrix's rows, with no copy."""
        return self._replace(order=int32s(order), n=len(order))

    def in_float64(self) -> Array:
        """A copy, scaled by the factors."""
        copy: Array = cupy.empty((self.n, self.d))
        _copy_rows(copy.size, self, copy)
        return copy


def int32s(values: Array) -> Array:
    """On the device. NumPy narrows what is on the host, so that less crosses the bus."""
    narrow: Array = cupy.asarray(values.astype(np.int32, copy=False), order="C")
    return narrow


def output(array: Array | None) -> tuple[Array | None, bool]:
    """The struct `Output`."""
    return array, array is not None and array.dtype == np.float64


def extremes(values: Array) -> Extremes:
    if not on_device(values):
        return cpu.extremes(values)
    found = cupy.asarray(np.array([2**64 - 1, 0], np.uint64))
    _extremes(min(values.size // 16 + 1, 1 << 17), Rows.of(values), found)
    low, high = (found.get() + np.array([1, 0], np.uint64)).view(np.float64).tolist()
    return Extremes(low or np.inf, high)


def inverse_lengths(rows: Rows) -> Array:
    factors: Array = cupy.empty(rows.n)
    _inverse_lengths(rows.n, rows, factors)
    return factors


def cut(values: Array | None, span: slice | Array) -> Array | None:
    """A part of an array that may be absent."""
    return None if values is None else values[span]
