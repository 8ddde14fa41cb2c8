"""Elementary functions of float64 vectors, good to a few units in the last place."""

import math

import numpy as np

from ...arrays import Array
from ..compiler import inline
from .arithmetic import fma, rint, splat, sqrt, where
from .memory import at
from .vector import Vector

# Taylor series of f(x) / x in x², highest power first: sine to π/2, and arcsine to 1/2.
_SINE = np.array([(-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(11))])
_ARCSINE = np.array([math.comb(2 * n, n) / (4**n * (2 * n + 1)) for n in reversed(range(22))])
_PI_REST = 1.2246467991473532e-16  # π − math.pi


@inline
def _odd_series(coefficients: Array, x: Vector) -> Vector:
    square = x * x
    fourth, even, odd = square * square, splat(0.0, x), splat(0.0, x)
    for n in range(len(coefficients)):  # Two interleaved Horner chains halve the latency.
        even, odd = fma(odd, fourth, at(coefficients, n)), even
    return x * fma(odd, square, even)


@inline
def sine_squared(x: Vector) -> Vector:
    """sin²x, for |x| ≤ 4π."""
    turns = rint(x * (1 / math.pi))
    sine = _odd_series(_SINE, fma(turns, -_PI_REST, fma(turns, -math.pi, x)))
    return sine * sine


@inline
def arcsine(x: Vector) -> Vector:
    """For x in [0, 1]. Above 1/2 it uses asin x = π/2 − 2 asin √((1 − x) / 2)."""
    small = x <= 0.5
    angle = _odd_series(_ARCSINE, where(small, x, sqrt((1 - x) * 0.5)))
    return where(small, angle, fma(angle, -2, math.pi / 2))
