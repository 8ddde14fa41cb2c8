"""Weighted graphs, dense or sparse: their Laplacians, searches and contractions."""

from .blocks import STRIP, combine, inner_products, residuals
from .graph import Graph
from .groups import Groups
from .weights import decay, symmetrised

__all__ = ["STRIP", "Graph", "Groups", "combine", "decay", "inner_products", "residuals", "symmetrised"]
