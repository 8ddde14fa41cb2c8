"""BIRCH's tree of clustering features."""

from .entries import Features, Tree
from .growth import insert, leaf_features, merged_radii, new_tree, resized, tree_bytes, trimmed

__all__ = [
    "Features",
    "Tree",
    "insert",
    "leaf_features",
    "merged_radii",
    "new_tree",
    "resized",
    "tree_bytes",
    "trimmed",
]
