"""The space `Products` of search.cuh, whose squared distances are good to a relative 1e-12 and decide nothing."""

from typing import NamedTuple

import cupy

from ..arrays import Array
from .device import THREADS, Kernel
from .rows import Rows

_centre = Kernel("products.cu", "centre")


class Centred(NamedTuple):
    values: Array
    squares: Array
    n_steps: int

    @classmethod
    def of(cls, rows: Rows, origin: Array) -> Centred:
        n, n_steps = rows.n + -rows.n % THREADS, -(-rows.d // 4)
        centred = cls(cupy.empty((n, 4 * n_steps)), cupy.empty(n), n_steps)
        _centre(4 * n, rows, cupy.asarray(origin), centred)
        return centred


class Products(NamedTuple):
    """It serves one set of queries."""

    points: Rows
    centred_points: Centred
    centred_queries: Centred
