"""The kernels of BIRCH's tree. They run on the CPU whatever backend is configured."""

from collections.abc import Iterator

import numpy as np

from . import inputs
from .arrays import Matrix
from .config import config_context
from .cpu.cf_tree import Entries, Nodes, Tree
from .dispatch import prepare
from .metrics import Metric

__all__ = ["Entries", "Nodes", "Tree", "as_entries"]

_BLOCK = 1 << 16  # Values.


def as_entries(X: Matrix) -> Iterator[Entries]:
    """Check dense or sparse rows, and make an entry of each, a block at a time."""
    with config_context(backend="cpu"):
        points = prepare(X, Metric("euclidean"))
    inputs.check_resolution(points.extremes.greatest)
    size = 1 + _BLOCK // points.n_features
    for begin in range(0, len(points), size):
        rows = points.dense(np.arange(begin, min(begin + size, len(points))))
        yield Entries(rows, np.empty((0, 0)), np.empty(0), np.empty(0), np.empty(0, np.int64))
