"""Steps that go one item at a time. They run on the CPU whatever the backend."""

from .codebook import Codebook
from .condensed_tree import CondensedTree, condense, excess_of_mass, spread_down
from .distinct import distinct_rows
from .linkage import Merges, link_tree, number_by_first_row, single_linkage
from .lvq_rules import Glvq, Lvq1, Lvq3, Olvq1, Rule, Schedule, teach
from .steep_areas import xi_clusters

__all__ = [
    "Codebook",
    "CondensedTree",
    "Glvq",
    "Lvq1",
    "Lvq3",
    "Merges",
    "Olvq1",
    "Rule",
    "Schedule",
    "condense",
    "distinct_rows",
    "excess_of_mass",
    "link_tree",
    "number_by_first_row",
    "single_linkage",
    "spread_down",
    "teach",
    "xi_clusters",
]
