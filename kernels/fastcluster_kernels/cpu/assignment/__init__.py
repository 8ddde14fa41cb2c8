"""Assignment: the nearest centre to each row."""

from .once import nearest
from .steps import Assignment

__all__ = ["Assignment", "nearest"]
