"""The least eigenpairs of L x = λ M x, for a graph's Laplacian L and the diagonal M of its vertices' masses."""

from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.graphs import Graph, combine, inner_products, residuals
from fastcluster_kernels.slices import each_slice

from ..progress import Report
from .multigrid import Multigrid

_ROUNDING = 1e-12  # The least residual that can be asked for, as a share of the greatest degree per mass.
_DEPENDENT = 1e-13  # The share of a squared length that is lost in rounding.
_TIE = 1e-3  # No gap counts as a smaller share of its eigenvalue.
_SMOOTH = 0.2  # Only eigenvectors below this eigenvalue vary slowly enough to repay the dense products of a cycle.


class Eigenpairs(NamedTuple):
    values: Array
    vectors: Array
    converged: bool


class Goal(NamedTuple):
    """How many eigenpairs are wanted, how accurately, and within how many iterations."""

    n_pairs: int
    tolerance: float
    max_iter: int


def lobpcg(graph: Graph, masses: Array, start: Array, goal: Goal, report: Report) -> Eigenpairs:
    """Knyazev (2001): the best vectors among the current ones, their last steps and their preconditioned residuals.

    `start`, which is overwritten, has a few spare columns, and so has the result. A residual must fall to the
    tolerance × the gap between the last wanted eigenvalue and the last spare one: their ratio bounds its error.
    """
    space, multigrid = SearchSpace(graph, masses, start), Multigrid(graph, masses)
    floor, errors, k = _ROUNDING * (graph.degrees / masses).max(), start, goal.n_pairs
    for _ in range(goal.max_iter):
        lengths, last = space.residuals(errors), space.values[k - 1]
        gap = min(max(space.values[-1] - last, _TIE * last), last)
        unsettled = lengths > max(goal.tolerance * gap, floor)
        report("eigenvectors", int(k - unsettled[:k].sum()), k)
        if unsettled[:k].any() and last > floor / 100:  # Below that, all are null vectors up to rounding.
            shift = max(10 ** np.floor(np.log10(last) - 3), 10 * floor)  # Each new value sets up the levels anew.
            if graph.is_sparse or last < _SMOOTH:
                multigrid.cycle(errors, shift, space.directions)
            else:
                np.divide(errors, (graph.degrees + shift * masses)[:, None], out=space.directions)
            space.advance(unsettled)
        elif space.is_fresh:
            return Eigenpairs(space.values, space.vectors, True)
        else:
            space.refresh()  # The verdict must not rest on products that were only updated.
    return Eigenpairs(space.values, space.vectors, False)


class SearchSpace:
    """Three blocks, kept orthonormal under M as Hetmaniuk and Lehoucq (2006) do: vectors, steps and directions.

    A column that adds nothing to the others is zero, and not `_live`. `_images` are the blocks times L, and
    `_projected` is L within the space.
    """

    def __init__(self, graph: Graph, masses: Array, start: Array) -> None:
        self._graph, self._masses, self._ones, self._width = graph, masses, np.ones(len(graph)), start.shape[1]
        self._basis, self._images = np.zeros((3, *start.shape)), np.zeros((3, *start.shape))
        self._projected, self._live = np.zeros((3 * self._width,) * 2), np.zeros(3 * self._width, bool)
        self.vectors, _, self.directions = self._basis
        each_slice(np.copyto, self.directions, start, cycles=2 * self._width)
        self.advance(np.ones(self._width, bool))

    def residuals(self, out: Array) -> Array:
        """Write L x − λ M x for each vector, and return their lengths."""
        return residuals(self.vectors, self._images[0], self._masses, self.values, out)

    def refresh(self) -> None:
        """Multiply the vectors by L anew."""
        self._graph.times(self._graph.degrees, self.vectors, self._images[0])
        self.is_fresh = True

    def advance(self, wanted: Array) -> None:
        """Take in the wanted columns of `directions`, and move to the best vectors in the space (Rayleigh–Ritz)."""
        width, live = self._width, self._live
        live[2 * width :] = self._orthonormalise(wanted)
        self._graph.times(self._graph.degrees, self.directions, self._images[2])
        products = inner_products(self._basis, self._images[2], self._ones)
        self._projected[:, 2 * width :], self._projected[2 * width :] = products, products.T
        values, ritz = np.linalg.eigh(self._projected[np.ix_(live, live)])
        best, rest = ritz[:, :width], ritz[:, width:]
        old = np.count_nonzero(live[:width])
        steps = rest @ np.linalg.qr(rest[old:].T @ best[old:, wanted])[0]
        factors, n_live = np.zeros((3 * width, 2 * width)), width + steps.shape[1]
        factors[live, :n_live] = np.hstack([best, steps])
        combine(self._basis, factors, self._basis[:2])
        if self._graph.is_sparse:  # Then a product costs less than an update.
            self.refresh()
        else:
            combine(self._images, factors, self._images[:2])
            self.is_fresh = False
        self._projected[: 2 * width, : 2 * width] = factors.T @ self._projected @ factors
        self.values, self._live = values[:width], np.arange(3 * width) < n_live

    def _orthonormalise(self, wanted: Array) -> Array:
        """Make the wanted directions orthonormal to all else, and return which columns then hold one."""
        width = self._width
        for least in (-np.inf, _DEPENDENT, _DEPENDENT):  # What looks dependent at first may be a small, true step.
            products = inner_products(self._basis, self.directions, self._masses)
            taken = np.flatnonzero(wanted & (products[2 * width :].diagonal() > 0))
            overlaps, own = products[: 2 * width, taken], products[np.ix_(2 * width + taken, taken)]
            scales = own.diagonal()[:, None] ** -0.5
            spreads, axes = np.linalg.eigh(scales * (own - overlaps.T @ overlaps) * scales.T)
            kept = spreads > least
            whitening = scales * axes[:, kept] / np.sqrt(np.maximum(spreads[kept], _DEPENDENT))
            factors, wanted = np.zeros((3 * width, width)), np.arange(width) < kept.sum()
            factors[: 2 * width, wanted], factors[np.ix_(2 * width + taken, wanted)] = -overlaps @ whitening, whitening
            combine(self._basis, factors, self._basis[2:])
            if spreads[kept].min(initial=1) > 1e-4:  # Otherwise cancellation has left them askew.
                break
        return wanted
