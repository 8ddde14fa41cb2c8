"""Lloyd's algorithm."""

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Points

from ..progress import Report, silent
from .partition import Partition, inertia, outcasts, rounded


def lloyd(
    points: Points, centres: Array, *, max_iter: int, tolerance: float, report: Report = silent
) -> tuple[Partition, int]:
    """Lloyd (1982): assign, average, repeat. Returns the partition and the number of iterations."""
    assignment = points.assignment(centres, passes=max_iter + 1)
    for iteration in range(1, max_iter + 1):
        totals = assignment.update(centres)
        means = totals.means(centres, on_sphere=points.spherical)
        if means.n_empty:
            assignment.move(*outcasts(points, centres, assignment.labels, totals.counts))
            means = totals.means(centres, on_sphere=points.spherical)
        centres = means.centres
        report("iterating", iteration, max_iter)
        if means.squared_shift <= tolerance:  # It is exactly 0 once no label changes.
            break
    stored, centres = rounded(points, centres)
    labels = assignment.relabel(centres)
    return Partition(stored, labels, inertia(points, centres, labels)), iteration
