"""The least eigenpairs of L x = λ M x, for a graph's Laplacian L and the diagonal M of its vertices' masses."""

from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.graphs import Graph, combine, inner_products, residuals

from ..progress import Report
from .multigrid import Multigrid

MAX_ITER = 500
_ROUNDING = 1e-12  # The least residual that can be asked for, as a share of the greatest degree per mass.
_DEPENDENT = 1e-13  # The share of a squared length that is lost in rounding.
_SMOOTH = 0.1  # Eigenvectors below this eigenvalue vary so slowly that coarser graphs help to find them.


class Eigenpairs(NamedTuple):
    values: Array
    vectors: Array
    n_iter: int
    converged: bool


def lobpcg(graph: Graph, masses: Array, start: Array, count: int, tolerance: float, report: Report) -> Eigenpairs:
    """Knyazev (2001): the best vectors among the current ones, their last steps and their preconditioned residuals.

    `start` has some columns more than `count`. A residual must fall to `tolerance` × the lesser of the last wanted
    eigenvalue and its gap to the last spare one, since residual / gap bounds the error's angle.
    """
    space, multigrid = SearchSpace(graph, masses, start), Multigrid(graph, masses)
    floor, errors = _ROUNDING * (graph.degrees / masses).max(), start  # The space has made its own copy.
    is_fresh = False
    for iteration in range(1, MAX_ITER + 1):
        lengths, last = space.residuals(errors), space.values[count - 1]
        unsettled = lengths > max(tolerance * min(last, space.values[-1] - last), floor)
        report("eigenvectors", int(count - unsettled[:count].sum()), count)
        if not unsettled[:count].any():
            if is_fresh or graph.is_sparse:
                return Eigenpairs(space.values, space.vectors, iteration, True)
            space.refresh()  # The verdict must not rest on products that were only updated.
        else:
            shift = max(1e-3 * last, 10 * floor)
            if last < _SMOOTH:
                multigrid.cycle(errors, shift, space.directions)
            else:
                np.divide(errors, (graph.degrees + shift * masses)[:, None], out=space.directions)
            space.advance(unsettled)
        is_fresh = not unsettled[:count].any()
    return Eigenpairs(space.values, space.vectors, MAX_ITER, False)


class SearchSpace:
    """Three blocks, kept orthonormal under M as Hetmaniuk and Lehoucq (2006) do: vectors, steps and directions.

    A column that adds nothing to the others is zero, and not `_live`.
    """

    def __init__(self, graph: Graph, masses: Array, start: Array) -> None:
        self._graph, self._masses, self._ones, self._width = graph, masses, np.ones(len(graph)), start.shape[1]
        self._basis, self._images = np.zeros((3, *start.shape)), np.zeros((3, *start.shape))
        self._projected, self._live = np.zeros((3 * self._width,) * 2), np.zeros(3 * self._width, bool)
        self.vectors, _, self.directions = self._basis
        self.directions[:] = start
        self.advance(np.ones(self._width, bool))

    def residuals(self, out: Array) -> Array:
        """Write L x − λ M x for each vector, and return their lengths."""
        return residuals(self.vectors, self._images[0], self._masses, self.values, out)

    def refresh(self) -> None:
        """Multiply the vectors by L anew."""
        self._graph.times(self._graph.degrees, self.vectors, self._images[0])
        self._set_projection(0)

    def advance(self, wanted: Array) -> None:
        """Take in the wanted columns of `directions`, and move to the best vectors in the space (Rayleigh–Ritz)."""
        width, live = self._width, self._live
        live[2 * width :] = self._orthonormalise(wanted)
        self._graph.times(self._graph.degrees, self.directions, self._images[2])
        self._set_projection(2)
        values, ritz = np.linalg.eigh(self._projected[np.ix_(live, live)])
        best, rest = ritz[:, :width], ritz[:, width:]
        old = np.count_nonzero(live[:width])
        steps = rest @ np.linalg.qr(rest[old:].T @ best[old:, wanted])[0]
        factors, n_live = np.zeros((3 * width, 2 * width)), width + steps.shape[1]
        factors[live, :n_live] = np.hstack([best, steps])
        combine(self._basis, factors, self._basis[:2])
        if self._graph.is_sparse:  # Then a product costs less than an update.
            self._graph.times(self._graph.degrees, self.vectors, self._images[0])
        else:
            combine(self._images, factors, self._images[:2])
        self._projected[: 2 * width, : 2 * width] = factors.T @ self._projected @ factors
        self.values, self._live = values[:width], np.arange(3 * width) < n_live

    def _set_projection(self, block: int) -> None:
        columns = slice(block * self._width, (block + 1) * self._width)
        self._projected[:, columns] = products = inner_products(self._basis, self._images[block], self._ones)
        self._projected[columns] = products.T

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
