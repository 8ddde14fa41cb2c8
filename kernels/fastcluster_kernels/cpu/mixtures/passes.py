"""Passes of a mixture over all rows. Responsibilities exist for one block at a time."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import Array
from ...gaussians import Gaussians, Moments, Posterior, check_log_likelihood, has_matrices
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..queues import STEP
from ..rows import DenseRows, read_only, transpose
from ..simd import LANES, allocate, at, convert, load_first, minimum, store
from .densities import BATCH, Densities, exponentiate, squared_distances
from .moments import RUN, MomentSums, add_moments

if TYPE_CHECKING:
    from ..points import Points

_CACHED = 1 << 15  # The responsibilities of a block.
_LONGEST_STRIPE = 3e8  # Cycles between chances for Ctrl-C.


class _PerRow(NamedTuple):
    """What a pass writes, or with no components what it reads. Any of these may be empty."""

    labels: Array
    log_densities: Array
    shares: Array
    narrow_shares: Array

    @classmethod
    def none(cls) -> _PerRow:
        return cls(np.empty(0, np.intp), np.empty(0), np.empty((0, 0)), np.empty((0, 0), np.float32))


def moments(points: Points, source: Gaussians | Array, anchors: Array, covariance_type: str) -> Moments:
    (k, d), components, given = anchors.shape, Densities.none(), _PerRow.none()
    if isinstance(source, Gaussians):
        components = Densities.of(source)
    elif source.ndim == 1:
        given = given._replace(labels=source.astype(np.intp))
    else:
        given = given._replace(shares=source)
    row_cost = 4 * d + k * components.pair_cost + 4 * (d * d / 8 if has_matrices(covariance_type) else d)
    stripe_bytes = 8 * (d + RUN) * (2 * k + (d + RUN) * {"full": k, "tied": 1}.get(covariance_type, 0))
    n_stripes = int(min(256, len(points) * row_cost / 4e5 + 1, max(2, points.rows.values.nbytes / 2 / stripe_bytes)))
    sums = MomentSums.blank(anchors, covariance_type, n_stripes)
    return sums.merged(covariance_type, d, _run(points, components, given, sums, k, row_cost, n_stripes))


def posterior(points: Points, mixture: Gaussians, probabilities: DTypeLike | None) -> Posterior:
    n, k, components = len(points), len(mixture.means), Densities.of(mixture)
    shares = np.empty((0 if probabilities is None else n, k), probabilities)
    out = _PerRow.none()._replace(labels=np.empty(n, np.intp), log_densities=np.empty(n))
    out = out._replace(shares=shares) if shares.dtype == np.float64 else out._replace(narrow_shares=shares)
    row_cost = 40 + 4 * points.n_features + k * components.pair_cost
    _run(points, components, out, MomentSums.blank(np.empty((0, 1)), "diag", 0), k, row_cost, 256)
    return Posterior(out.labels, out.log_densities, shares)


def _run(
    points: Points, components: Densities, per_row: _PerRow, sums: MomentSums, k: int, row_cost: float, n_stripes: int
) -> float:
    """Returns the log-likelihood. A stripe takes a run of rows in each round."""
    n, size = len(points), STEP * max(1, min(8, _CACHED // (STEP * k)))
    run = size * max(1, min(pool.blocks(n, size * n_stripes), int(_LONGEST_STRIPE / row_cost / size)))
    values, weights, logs = points.rows.values, read_only(points.given_weights), np.zeros(n_stripes)
    for first in range(0, n, run * n_stripes):
        count = min(n - first, run * n_stripes)
        job = values, weights, components, per_row, sums, logs
        pool.run(_pass, pool.blocks(count, run), count * row_cost, *job, k, first, run, size)
    return check_log_likelihood(logs.sum())


@kernel
def _pass(
    tickets: Array,
    values: Array,
    weights: Array,
    components: Densities,
    per_row: _PerRow,
    sums: MomentSums,
    logs: Array,
    k: int,
    first: int,
    run: int,
    size: int,
) -> None:
    (n, d), floor = values.shape, -700.0 if len(per_row.shares) + len(per_row.narrow_shares) else -100.0
    rows, tiles = allocate(np.float64, (size, d + -d % RUN)), allocate(np.float64, (size // LANES, d, LANES))
    shares, notes = allocate(np.float64, (k + BATCH, size + RUN)), allocate(np.float64, (4, size))
    for stripe in claimed(tickets):
        for begin in range(first + stripe * run, minimum(first + (stripe + 1) * run, n), size):
            count = minimum(size, n - begin)
            padded = count + -count % STEP
            for i in range(padded):
                notes[3, i] = 0.0 if i >= count else at(weights, begin + i) if len(weights) else 1.0
            if len(components.log_peaks):
                for t in range(padded // LANES):
                    transpose(DenseRows(values, logs[:0]), begin + t * LANES, tiles[t])
                squared_distances(components, tiles[: padded // LANES], shares)
                exponentiate(components.log_peaks, shares, padded, floor, notes)
                log_likelihood = 0.0
                for i in range(count):
                    log_likelihood += notes[1, i] * notes[3, i]
                    notes[3, i] /= notes[2, i]
                logs[stripe] += log_likelihood
                _write(per_row, begin, count, shares, notes)
            else:
                _read(per_row, begin, count, shares[:k])
            if len(sums.anchors):
                for i in range(padded):
                    for j in range(0, d, RUN):
                        row = load_first(values, (minimum(begin + i, n - 1), j), RUN, d - j)
                        store(rows, (i, j), convert(row, np.float64))
                add_moments(rows[:padded], shares, notes[3], sums, stripe)


@inline
def _write(out: _PerRow, begin: int, count: int, shares: Array, notes: Array) -> None:
    for i in range(count if len(out.labels) else 0):
        out.labels[begin + i], out.log_densities[begin + i], scale = notes[0, i], notes[1, i], 1 / notes[2, i]
        for c in range(out.shares.shape[1] if len(out.shares) else 0):
            out.shares[begin + i, c] = at(shares, (c, i)) * scale
        for c in range(out.narrow_shares.shape[1]):
            out.narrow_shares[begin + i, c] = at(shares, (c, i)) * scale


@inline
def _read(given: _PerRow, begin: int, count: int, shares: Array) -> None:
    for c in range(len(shares)):
        for i in range(shares.shape[1]):
            shares[c, i] = at(given.shares, (begin + i, c)) if i < count and len(given.shares) else 0.0
    for i in range(count if len(given.labels) else 0):
        shares[at(given.labels, begin + i), i] = 1
