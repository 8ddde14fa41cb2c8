"""How coarse a screen a search can afford, judged on a few leaves of its tree."""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from .. import host
from ..screens.choice import MOST_IN_SHORTS
from ..simd.bytewise import PAIRED
from .spaces import SCREENED_LEAF

if TYPE_CHECKING:
    from ..points import Points

_FEWEST_IN_SHORTS = 24
_FEWEST_IN_BYTES, _BYTE_ERROR = (64, 0.04) if PAIRED else (32, 0.02)  # For a near pair, per squared length.
_BYTE_SLACK = 1.75 * _BYTE_ERROR  # For any pair, per unit of √2 ‖x‖‖y‖ − x·y: see the byte screen.
_MOST_IN_DOUBT = 0.03  # Of all pairs. Measuring more again costs what bytes save.
_N_STRANGERS = 128


def fewest_bits(points: Points, order: Array, n_queries: int) -> int:
    """Of a screen that is much faster than float32 here, and fine enough to tell apart the points of a leaf."""
    n, d = len(order), points.n_features
    if not host.BYTE_PRODUCTS or not _FEWEST_IN_SHORTS <= d <= MOST_IN_SHORTS or min(n, n_queries) < 4 * SCREENED_LEAF:
        return 32
    chosen = np.unique(np.linspace(0, n // SCREENED_LEAF - 1, min(16, n // (8 * SCREENED_LEAF) + 1)).astype(int))
    positions = SCREENED_LEAF * chosen[:, None] + np.arange(SCREENED_LEAF)
    leaves = points.dense(order[positions].ravel()).reshape(*positions.shape, d)
    squares, firsts = np.square(leaves[:, 1:] - leaves[:, :1]).sum(axis=2), leaves[:, 0] - points.origin
    nearest = squares.min(axis=1, where=squares > 0, initial=squares.max())

    def tells_apart(error: float) -> bool:
        return bool(np.mean(error * np.square(firsts).sum(axis=1) < np.median(squares, axis=1) - nearest) > 0.6)

    if d >= _FEWEST_IN_BYTES and tells_apart(_BYTE_ERROR):
        strangers = points.dense(order[np.arange(_N_STRANGERS) * n // _N_STRANGERS]) - points.origin
        if _share_in_doubt(firsts, strangers, nearest[:, None]) < _MOST_IN_DOUBT:
            return 8
    return 16 if tells_apart(2e-4 * np.sqrt(d)) else 32


def _share_in_doubt(X: Array, Y: Array, reach: Array) -> float:
    """The share of these pairs of centred rows that are out of reach, but that bytes could not rule out.

    In many dimensions distances crowd together, and so that can be a large share however few are wanted.
    """
    x_squares, y_squares = np.square(X).sum(axis=1)[:, None], np.square(Y).sum(axis=1)
    products = np.einsum("ij,kj->ik", X, Y)
    beyond = x_squares + y_squares - 2 * products - reach
    errors = _BYTE_SLACK * (np.sqrt(2 * x_squares) * np.sqrt(y_squares) - products)
    return float(np.mean((beyond > 0) & (beyond < errors)))
