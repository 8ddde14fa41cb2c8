"""Divisive hierarchical clustering."""

from .diana import DIANA

__all__ = ["DIANA"]
