"""Who is near whom: the engine's index where it applies, else distances that are listed or computed in blocks."""

from .choice import Measure, Neighbourhoods

__all__ = ["Measure", "Neighbourhoods"]
