"""Neighbourhood queries: a kd-tree, walked by a vector of queries at a time, with one visitor per question."""

from .index import Index

__all__ = ["Index"]
