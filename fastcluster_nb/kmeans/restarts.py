"""Restarts on a small input, whose passes are too short to share: each thread takes whole starts."""

from collections.abc import Callable, Iterator
from itertools import islice

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Dataset, Points, in_threads

from ..progress import Report, silent

Start = Callable[[Dataset], Array]
"""Gives initial centres among the rows. Its random numbers are drawn already, so any thread may call it."""


_SMALL = 1 << 22  # Rows × centres × features, with eight more of those for the upkeep of a row.
_AT_A_TIME = 32
_CYCLES = 2_000_000  # Of a start, at least.


def side_by_side[Result](
    descend: Callable[[Start, Dataset], Result], starts: Iterator[Start], data: Dataset, k: int, report: Report
) -> Iterator[Result]:
    """`descend` from each start, in order. A progress bar follows one start at a time."""
    is_small = len(data) * k * (data.n_features + 8) < _SMALL
    if not (is_small and isinstance(data, Points) and data.backend == "cpu" and report is silent):
        yield from (descend(start, data) for start in starts)
        return
    while some := list(islice(starts, _AT_A_TIME)):
        yield from in_threads(lambda start: descend(start, data.private()), some, _CYCLES * len(some))
