"""The kernels for weighted graphs, and for the blocks of vectors that their eigenproblems are solved on.

They run on the CPU whatever backend is configured. They take plain arrays, and check nothing.
"""

from .cpu.graphs import STRIP, Graph, Groups, combine, decay, inner_products, residuals, symmetrised
from .cpu.serial import number_by_first_row

__all__ = [
    "STRIP",
    "Graph",
    "Groups",
    "combine",
    "decay",
    "inner_products",
    "number_by_first_row",
    "residuals",
    "symmetrised",
]
