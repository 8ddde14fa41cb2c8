"""Rows of categories and numbers: their codes, their nearest prototypes, and each cluster's modes and means."""

from .codes import encode, number
from .nearest import Prototypes
from .records import Frontier, Records
from .tally import Tally

__all__ = ["Frontier", "Prototypes", "Records", "Tally", "encode", "number"]
