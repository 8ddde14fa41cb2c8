"""The names of the metrics."""

from numbers import Real
from typing import NamedTuple

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan", "chebyshev", "minkowski", "hamming", "haversine")
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev", "p": "minkowski"}
_POWERS = {1.0: "manhattan", 2.0: "euclidean", float("inf"): "chebyshev"}


class Metric(NamedTuple):
    """One of `METRICS`, with Minkowski's power."""

    name: str
    p: float = 2.0

    @property
    def is_euclidean(self) -> bool:
        """Whether it ranks distances as the Euclidean metric does, on the rows or on their directions."""
        return self.name in ("euclidean", "sqeuclidean", "cosine")


def is_known(metric: str) -> bool:
    return _ALIASES.get(metric, metric) in METRICS


def resolve(metric: str, p: float = 2.0) -> Metric:
    """The metric that a name or an alias stands for."""
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else None
    if name not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}; got {metric!r}.")
    if name != "minkowski":
        return Metric(name)
    if not (isinstance(p, Real) and p > 0):
        raise ValueError(f"p must be a positive number, got {p!r}.")
    return Metric(_POWERS.get(p, name), float(p))
