"""Lloyd's algorithm."""

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Dataset

from ..progress import Report, silent
from .partition import Partition, inertia, outcasts, rounded


def lloyd(
    data: Dataset, centres: Array, *, max_iter: int, tolerance: float, report: Report = silent
) -> tuple[Partition, int]:
    """Lloyd (1982): assign, average, repeat. Returns the partition and the number of iterations."""
    assignment = data.assignment(centres, passes=max_iter + 1)
    n_iter = 0
    while n_iter < max_iter:
        steps, centres, means = assignment.advance(centres, at_most=max_iter - n_iter, tolerance=tolerance)
        if means.n_empty:
            assignment.move(*outcasts(data, centres, assignment.labels, assignment.totals.counts))
            means = assignment.totals.means(centres, on_sphere=data.spherical)
        centres, n_iter = means.centres, n_iter + steps
        report("iterating", n_iter, max_iter)
        if means.squared_shift <= tolerance:  # It is exactly 0 once no label changes.
            break
    stored, centres = rounded(data, centres)
    assignment.advance(centres)
    labels = assignment.labels
    return Partition(stored, labels, inertia(data, centres, labels)), n_iter
