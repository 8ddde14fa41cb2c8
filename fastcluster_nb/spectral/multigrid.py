"""Rough solutions of (L + shift × M) x = b, for a graph's Laplacian L and the diagonal M of its vertices' masses."""

from functools import cached_property

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.graphs import Graph, Groups, combine
from fastcluster_kernels.slices import each_slice

_DAMPING = 0.8
_BOOST = 1.8  # Steps between flat aggregates overstate the energy of a smooth vector.
_COARSEST = 96  # Vertices.


class Multigrid:
    """Aggregation multigrid with over-correction (Braess 1995). Coarser levels are built when first needed.

    A cycle overshoots by at most `_BOOST`, which is below 2. So two in a row never overshoot, only those are
    boosted, and the whole is positive definite.
    """

    def __init__(self, graph: Graph, masses: Array, allowance: float = np.inf) -> None:
        """A level is cycled twice if its size is within the allowance, so that the cost falls from level to level."""
        self.graph, self.masses, self._shift = graph, masses, np.nan
        self.is_cheap = graph.size <= allowance
        self._allowance = graph.size / 3 if self.is_cheap else allowance

    def cycle(self, b: Array, shift: float, out: Array) -> None:
        """A step of Jacobi's method, the smooth part of x from the coarser graph, and another step."""
        self._prepare(shift)
        (groups, coarser), x = self._coarser, np.empty_like(b)
        each_slice(lambda to, *parts: np.einsum("i,ij->ij", *parts, out=to), x, self._steps, b, cycles=2 * b.shape[1])
        self.graph.residual(self._diagonal, x, b, out)
        sums = groups.sums(out)
        correction = np.empty_like(sums)
        if coarser.is_last or coarser.is_cheap:
            coarser.solve(sums, shift, correction)
            groups.add_to(x, _BOOST, correction)
        else:
            coarser.cycle(sums, shift, correction)
            groups.add_to(x, 1.0, correction)
        self.graph.relax(self._diagonal, x, self._steps, b, out)

    def solve(self, b: Array, shift: float, out: Array) -> None:
        """Exactly on the last level, and otherwise by two cycles. Overwrites b."""
        self._prepare(shift)
        if len(self.graph) <= _COARSEST:
            combine(self._inverse[None], b, out[None])
        elif self.is_last:
            np.divide(b, self._diagonal[:, None], out=out)
        else:
            left = np.empty_like(b)
            self.cycle(b, shift, out)
            self.graph.residual(self._diagonal, out, b, left)
            self.cycle(left, shift, b)
            out += b

    @cached_property
    def is_last(self) -> bool:
        return len(self.graph) <= _COARSEST or not self.graph.degrees.any()

    def _prepare(self, shift: float) -> None:
        if shift != self._shift:
            self._diagonal = np.maximum(self.graph.degrees + shift * self.masses, 1e-290)
            self._shift, self._steps = shift, _DAMPING / self._diagonal
            if len(self.graph) <= _COARSEST:
                scales = np.outer(self._diagonal**-0.5, self._diagonal**-0.5)
                self._inverse = (
                    np.linalg.inv(np.eye(len(scales)) * (1 + 1e-14) - self.graph.to_array() * scales) * scales
                )

    @cached_property
    def _coarser(self) -> tuple[Groups, Multigrid]:
        groups = self.graph.aggregates()
        graph, masses = self.graph.contracted(groups), np.bincount(groups.labels, self.masses)
        return groups, Multigrid(graph, masses, self._allowance)
