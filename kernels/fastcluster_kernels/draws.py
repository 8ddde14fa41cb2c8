"""Drawing rows by their chances, with the random numbers that NumPy's `choice` would use."""

import numpy as np

from .arrays import Array

AS_GOOD = 1 - 1e-12
"""The first trial of k-means++ that gains this share of the most is kept. Two rows that win only each other gain the
same, and the order of a sum must not choose between them."""


def drawn_rows(chances: Array, uniforms: Array | float) -> Array:
    """The row that each number in [0, 1) draws."""
    ends = chances.cumsum()
    return np.asarray((ends / ends[-1]).searchsorted(uniforms, side="right"))


def sampled_rows(chances: Array, k: int, random: np.random.RandomState, *, distinct: bool = True) -> Array:
    """The numbers of k rows. They are only `distinct` if enough rows have a chance."""
    shares = chances / chances.sum()
    return random.choice(len(shares), k, replace=not distinct or bool(np.count_nonzero(shares) < k), p=shares)
