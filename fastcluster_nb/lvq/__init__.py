"""Learning vector quantisation: a classifier made of labelled prototypes."""

from .lvq import LVQ

__all__ = ["LVQ"]
