"""Every family of the sweep. A change to this list, or to a cost model, changes what a seed draws."""

from benchmarks.sweep import centres, hierarchies, indices, neighbourhoods, prototypes
from benchmarks.sweep.cases import Case
from benchmarks.workload import Workload

FAMILIES = [family for home in (centres, prototypes, neighbourhoods, hierarchies, indices) for family in home.FAMILIES]


def workload(case: Case) -> Workload:
    (family,) = (each for each in FAMILIES if each.name == case.family)
    return family.workload(case)
