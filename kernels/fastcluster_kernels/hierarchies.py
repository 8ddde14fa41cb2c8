"""The kernels that build and cut hierarchies.

They run on the CPU whatever backend is configured. This stands apart from `dispatch` so that importing
the engine does not load them.
"""

from .cpu.serial.linkage import Merges, number_by_first_row, single_linkage, subtrees

__all__ = ["Merges", "number_by_first_row", "single_linkage", "subtrees"]
