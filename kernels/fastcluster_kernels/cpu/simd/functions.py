"""Elementary functions of float64 vectors, good to a few units in the last place."""

import math

import numpy as np

from ...arrays import Array
from ..compiler import inline
from .arithmetic import fma, reinterpret, rint, splat, sqrt, where
from .memory import at
from .vector import Vector

# Taylor series of f(x) / x in x², highest power first: sine to π/2, and arcsine to 1/2.
_SINE = np.array([(-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(11))])
_ARCSINE = np.array([math.comb(2 * n, n) / (4**n * (2 * n + 1)) for n in reversed(range(22))])
_EXPONENTIAL = np.array([1 / math.factorial(n) for n in reversed(range(14))])
_LOG2_START, _LOG2_REST = 0.693145751953125, 1.4286068203094173e-06  # Multiples of the start are exact.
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


@inline
def exponential(x: Vector) -> Vector:
    """eˣ, for x in [−708, 0]: a power of two, times a series in the remainder."""
    twos = rint(x * (1 / math.log(2)))
    rest, series = fma(twos, -_LOG2_REST, fma(twos, -_LOG2_START, x)), splat(0.0, x)
    for n in range(len(_EXPONENTIAL)):
        series = fma(series, rest, at(_EXPONENTIAL, n))
    # Adding 2⁵² leaves an integer in the low bits, and multiplying moves it up to the exponent.
    return series * reinterpret(reinterpret(twos + (2.0**52 + 1023), np.int64) * (1 << 52), np.float64)
