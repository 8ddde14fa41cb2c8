"""Steps that go one item at a time. They run on the CPU whatever the backend."""

from .condensed_tree import CondensedTree, condense, excess_of_mass, spread_down
from .linkage import Merges, number_by_first_row, single_linkage
from .steep_areas import xi_clusters

__all__ = [
    "CondensedTree",
    "Merges",
    "condense",
    "excess_of_mass",
    "number_by_first_row",
    "single_linkage",
    "spread_down",
    "xi_clusters",
]
