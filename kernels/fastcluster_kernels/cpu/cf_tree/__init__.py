"""BIRCH's tree of clustering features."""

from .entries import Entries
from .nodes import Nodes
from .tree import Tree

__all__ = ["Entries", "Nodes", "Tree"]
