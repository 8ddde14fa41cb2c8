"""Divisive clustering: splinter groups leave a cluster one point at a time, with no matrix of distances."""

from .division import Division

__all__ = ["Division"]
