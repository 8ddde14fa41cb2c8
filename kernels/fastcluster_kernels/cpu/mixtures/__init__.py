"""Expectation-maximisation: a block of rows gets its responsibilities, and gives up its moments while in cache."""

from .passes import moments, posterior

__all__ = ["moments", "posterior"]
