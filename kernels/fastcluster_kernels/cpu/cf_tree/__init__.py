"""BIRCH's tree of clustering features."""

from .entries import Entries
from .tree import Tree

__all__ = ["Entries", "Tree"]
