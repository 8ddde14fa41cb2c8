"""Expectation-maximisation for Gaussian mixtures."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Dataset, Points
from fastcluster_kernels.gaussians import Gaussians, Moments, factors_of, has_matrices

from ..progress import Report, silent

_EPS = np.finfo(np.float64).eps
_DYING = 1e-6  # Rows.
_TOO_FAR = 1e5  # A squared shift of this many variances costs five digits of them.


class Estimate(NamedTuple):
    """A mixture as the kernels take it, and the covariances that its factors whiten."""

    mixture: Gaussians
    covariances: Array


class Family(NamedTuple):
    """The covariances that are allowed: their type, and what each feature's variance gains."""

    covariance_type: str
    floor: Array


class Run(NamedTuple):
    """`bounds` has the mean log-likelihood before each update."""

    estimate: Estimate
    bounds: list[float]
    converged: bool


def em(
    data: Dataset,
    estimate: Estimate,
    family: Family,
    *,
    max_iter: int,
    tol: float,
    bound: float,
    report: Report = silent,
) -> Run:
    """Dempster, Laird and Rubin (1977): share the rows among the components, refit each to its share, repeat."""
    bounds: list[float] = []
    while len(bounds) < max_iter:
        previous = bound
        estimate, bound = refitted(partial(data.moments, estimate.mixture), estimate.mixture.means, family)
        bounds.append(bound)
        report("iterating", len(bounds), max_iter)
        if abs(bound - previous) < tol:
            return Run(estimate, bounds, True)
    return Run(estimate, bounds, False)


def refitted(measure: Callable[[Array, str], Moments], anchors: Array, family: Family) -> tuple[Estimate, float]:
    """The M-step, and the mean log-likelihood. `measure(anchors, covariance_type)` makes a pass over the rows.

    Moments are taken about anchors near the means. Where a mean turns out to be far off, they are taken again.
    """
    kind = family.covariance_type
    for _ in range(4):
        moments = measure(anchors, kind)
        counts = moments.counts + 10 * _EPS
        # As in scikit-learn, what the counts gain draws a dying component to the origin. Others would only lose digits.
        pulls = np.where(counts < _DYING, 10 * _EPS / counts, 0)[:, None] * anchors
        shifts = moments.firsts / counts[:, None]
        covariances, lost = _covariances(moments, shifts if kind == "tied" else shifts - pulls, counts, family)
        anchors = anchors + shifts - pulls
        if (lost <= _TOO_FAR * _variances(covariances, kind)).all():
            break
    if kind == "spherical":
        covariances = covariances.mean(axis=1)
    mixture = Gaussians(kind, counts / counts.sum(), anchors, _whitening(covariances, family))
    return Estimate(mixture, covariances), moments.log_likelihood / float(moments.counts.sum())


def _covariances(moments: Moments, shifts: Array, counts: Array, family: Family) -> tuple[Array, Array]:
    """The covariances about anchors + shifts, and the part of each variance that moving there cancelled."""
    kind, halfway = family.covariance_type, moments.firsts - moments.counts[:, None] / 2 * shifts
    if kind == "full":
        moved, counts = halfway[:, :, None] * shifts[:, None], counts[:, None, None]
    elif kind == "tied":
        moved, counts = np.einsum("ci,cj->ij", halfway, shifts), counts.sum()
    else:
        moved, counts = halfway * shifts, counts[:, None]
    moved = moved + (moved.mT if has_matrices(kind) else moved)
    covariances = (moments.seconds - moved) / counts
    variances = _variances(covariances, kind)
    variances[...] = np.maximum(variances, 0) + family.floor
    return covariances, _variances(moved / counts, kind)


def _variances(covariances: Array, covariance_type: str) -> Array:
    """A view that can be written to."""
    return np.einsum("...ii->...i", covariances) if has_matrices(covariance_type) else covariances


def _whitening(covariances: Array, family: Family) -> Array:
    """With a floor, only rounding can make a matrix indefinite: its variances then grow by as much."""
    kind = family.covariance_type
    try:
        return factors_of(covariances, kind)
    except np.linalg.LinAlgError:
        if kind == "full":
            return np.array([_whitening(each, family._replace(covariance_type="tied")) for each in covariances])
    for growth in 10.0 ** np.arange(-14, -5) if kind == "tied" and family.floor.all() else ():
        _variances(covariances, kind)[...] *= 1 + growth
        with suppress(np.linalg.LinAlgError):
            return factors_of(covariances, kind)
    raise ValueError(
        "Fitting the mixture model failed because some components have ill-defined empirical covariance (for instance "
        "caused by singleton or collapsed samples). Try to decrease the number of components, increase reg_covar, or "
        "scale the input data. The default reg_covar prevents this."
    )


def default_floor(data: Dataset, covariance_type: str) -> Array:
    """1e-6 × min(1, each feature's variance), and 1e-6 for a constant feature that has a variance to itself."""
    anchor = data.dense(np.array([-data.fold(_heaviest, max)[1] if data.is_weighted else 0]))
    count, firsts, seconds, _ = data.fold(partial(_moments_about, anchor), Moments.merged)
    variances = (seconds / count - np.square(firsts / count))[0]
    floors, varies = 1e-6 * variances.clip(1e-300, 1), variances > 0
    return np.where(varies, floors, floors[varies].mean() if covariance_type == "spherical" and varies.any() else 1e-6)


def _heaviest(points: Points) -> tuple[float, int]:
    """The greatest weight, and minus the first row that has it."""
    return float(points.weights.max()), -(points.first_row + int(points.weights.argmax()))


def _moments_about(anchor: Array, points: Points) -> Moments:
    return points.moments(np.zeros(len(points), np.int32), anchor, "diag")
