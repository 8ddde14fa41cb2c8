"""Agglomerative clustering, and what can be asked of any hierarchy."""

from .agglomerative import AgglomerativeClustering
from .functions import linkage, ward_tree
from .trees import cut_tree

__all__ = ["AgglomerativeClustering", "cut_tree", "linkage", "ward_tree"]
