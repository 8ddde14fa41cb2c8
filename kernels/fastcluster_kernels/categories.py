"""The kernels for rows that hold categories, with or without numbers beside them.

They run on the CPU whatever backend is configured. This stands apart from `dispatch` so that importing
the engine does not load them.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .arrays import Array
from .cpu.categories import Candidate, Codes, Frontier, Outcome, Prototypes, Records, Tally, encode, number

__all__ = [
    "Candidate",
    "Codes",
    "Frontier",
    "Outcome",
    "Prototypes",
    "Records",
    "Tally",
    "check_numbers",
    "number",
    "records",
]


def records(keys: Iterable[Array], n_categorical: int, numbers: Array, sample_weight: ArrayLike | None) -> Records:
    """Check rows, and code their categories.

    `keys` yields the categorical columns, a few side by side at a time, in any type whose bytes are equal
    just where the values are. `numbers` is float32 or float64, of shape (numeric columns, rows).
    """
    n = numbers.shape[1]
    if n >= np.iinfo(np.int32).max - 1024:
        raise ValueError("Categorical data must have fewer than 2³¹ rows.")
    weights = inputs.as_weights(sample_weight, n)
    greatest = check_numbers(numbers, "X", max(n, weights.sum()))
    inputs.check_resolution(greatest)
    inputs.check_weighted_resolution(weights.max(), greatest)
    return Records(encode(keys, n, n_categorical), np.ascontiguousarray(numbers), weights)


def check_numbers(numbers: Array, name: str, weight: float = 1) -> float:
    """Refuse numeric columns whose squared differences cannot be summed, and return their greatest magnitude."""
    greatest = float(np.maximum(numbers.max(initial=0), -numbers.min(initial=0)))
    inputs.check_magnitude(greatest, name, inputs.squarable(max(len(numbers), 1) * weight))
    return greatest
