"""Who is near whom: the engine's index where it applies, else distances that are listed or computed in blocks."""

from .blockwise import BOOLEAN_METRICS
from .choice import Measure, MetricName, Neighbourhoods

__all__ = ["BOOLEAN_METRICS", "Measure", "MetricName", "Neighbourhoods"]
