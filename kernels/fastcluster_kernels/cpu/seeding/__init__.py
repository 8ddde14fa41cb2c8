"""Greedy k-means++, on rows in one block or in many."""

from .share import Share
from .whole import Seeding

__all__ = ["Seeding", "Share"]
