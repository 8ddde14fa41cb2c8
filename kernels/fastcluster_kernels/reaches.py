"""How far a search has to look, on any backend."""

import math

from .metrics import Metric


def padded_radius(radius: float, metric: Metric) -> float:
    """Unit vectors round, which must not put a pair that is exactly on the boundary outside it."""
    return float(radius + {"cosine": 1e-15 * math.sqrt(min(radius, 2)), "haversine": 5e-16}.get(metric.name, 0))


def gaussian_window(bandwidth: float, n: int) -> tuple[float, float]:
    """The squared reach beyond the nearest point, and the decay per unit of it.

    Weights are relative to the nearest point's. Those left out sum to less than its rounding.
    """
    decay = -0.5 / bandwidth / bandwidth
    return (38 + math.log(n)) / -decay, decay


def grid_for(bandwidth: float) -> float:
    """A window is summed from the nearest multiple of this: far ones keep their digits, and equal ones mostly agree."""
    return 2.0 ** (math.frexp(bandwidth)[1] + 10) if bandwidth else 0.0
