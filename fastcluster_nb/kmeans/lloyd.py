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
    n_iter = 0
    while n_iter < max_iter:
        steps, centres, means = assignment.advance(centres, at_most=max_iter - n_iter, tolerance=tolerance)
        if means.n_empty:
            assignment.move(*outcasts(points, centres, assignment.labels, assignment.totals.counts))
            means = assignment.totals.means(centres, on_sphere=points.spherical)
        centres, n_iter = means.centres, n_iter + steps
        report("iterating", n_iter, max_iter)
        if means.squared_shift <= tolerance:  # It is exactly 0 once no label changes.
            break
    stored, centres = rounded(points, centres)
    assignment.advance(centres)
    return Partition(stored, assignment.labels, inertia(points, centres, assignment.labels)), n_iter
