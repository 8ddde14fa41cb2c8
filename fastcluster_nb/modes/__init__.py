"""k-modes and k-prototypes: clustering of categories, and of categories beside numbers."""

from .kmodes import KModes
from .kprototypes import KPrototypes

__all__ = ["KModes", "KPrototypes"]
