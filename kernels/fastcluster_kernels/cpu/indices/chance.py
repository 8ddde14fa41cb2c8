"""What chance alone puts in a contingency table whose margins are fixed."""

import math

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..simd import maximum, minimum

_NEGLIGIBLE = 1e-20


def expected_surprises(row_sizes: Array, column_sizes: Array) -> tuple[float, float]:
    """The expectations of Σ cell · log(its row's size / cell), and of the same with its column's size.

    Sizes that repeat are taken once, and n items have fewer than √(2n) different sizes.
    """
    rows, columns = (np.array(np.unique(sizes, return_counts=True)) for sizes in (row_sizes, column_sizes))
    found, n, n_pairs = np.zeros((2, rows.shape[1])), int(row_sizes.sum()), rows.shape[1] * columns.shape[1]
    pool.run(_expect, rows.shape[1], 1000 * (n_pairs + math.sqrt(n * n_pairs)), rows, columns, n, found)
    return float(found[0].sum()), float(found[1].sum())


@inline
def _surprise(a: int, b: int, n: int) -> float:
    """E[x log(a / x)], where x counts the marked among a ≤ b items drawn from n, of which b are marked.

    Probabilities come by their ratios, outwards from the mode, so no factorial is ever rounded.
    """
    mode, rest = (a + 1) * (b + 1) // (n + 2), n - a - b
    weight = weighted = 0.0
    for step in (1, -1):
        x, p = mode, 1.0
        while p > _NEGLIGIBLE:  # At either end of the range a factor is zero.
            if step == 1 or x < mode:
                weight += p
                weighted += p * x * math.log1p((a - x) / maximum(x, 1))
            if step == 1:
                p *= (a - x) * (b - x) / ((x + 1) * (rest + x + 1))
            else:
                p *= x * (rest + x) / ((a - x + 1) * (b - x + 1))
            x += step
    return weighted / weight


@kernel
def _expect(tickets: Array, rows: Array, columns: Array, n: int, found: Array) -> None:
    """`rows` and `columns` have a line of sizes, and a line of how often each occurs."""
    for i in claimed(tickets):
        for j in range(columns.shape[1]):
            a, b, times = rows[0, i], columns[0, j], rows[1, i] * columns[1, j]
            less, more = minimum(a, b), maximum(a, b)
            surprise = times * _surprise(less, more, n)
            extra = times * (a * b / n) * math.log1p((more - less) / less)
            found[0, i] += surprise + extra * (a > b)
            found[1, i] += surprise + extra * (b > a)
