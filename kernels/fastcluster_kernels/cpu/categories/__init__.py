"""Rows of categories and numbers: their codes, their nearest prototypes, and each cluster's modes and means."""

from .codes import Codes, encode, number
from .nearest import Prototypes
from .records import Candidate, Frontier, Outcome, Records
from .tally import Tally

__all__ = ["Candidate", "Codes", "Frontier", "Outcome", "Prototypes", "Records", "Tally", "encode", "number"]
