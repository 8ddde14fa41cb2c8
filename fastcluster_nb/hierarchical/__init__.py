"""Agglomerative clustering, and what can be asked of any hierarchy."""

from .trees import cut_tree

__all__ = ["cut_tree"]
