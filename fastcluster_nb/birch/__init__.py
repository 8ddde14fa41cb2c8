"""BIRCH: one pass sums the rows up as subclusters, and another method clusters those."""

from .birch import Birch

__all__ = ["Birch"]
