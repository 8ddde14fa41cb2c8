"""Who is near whom: the engine's index where it applies, and otherwise distances that are listed or computed in blocks."""

from .choice import Measure, Neighbourhoods

__all__ = ["Measure", "Neighbourhoods"]
