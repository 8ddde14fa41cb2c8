"""k-medoids: what a swap would change, for a vector of candidates at a time."""

from .medoids import Medoids

__all__ = ["Medoids"]
