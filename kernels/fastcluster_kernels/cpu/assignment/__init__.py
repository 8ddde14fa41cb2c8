"""Assignment: the nearest centre to each row."""

from .steps import Assignment, nearest

__all__ = ["Assignment", "nearest"]
