"""k-means‖, the seeding for data on which each pass is dear."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Dataset, Points, prepare
from fastcluster_kernels.draws import drawn_rows
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host

from ..parts import PartedPoints
from ..parts.sampling import drawn_parts
from ..progress import Report, silent
from .plusplus import chosen_by, draws, plusplus

_ROUNDS, _OVERSAMPLING = 5, 2


class _Cover(NamedTuple):
    """Per row of a part: its squared distance to the nearest candidate, and which that is."""

    closest: Array
    owner: Array


def drawn_seeds(
    data: Dataset, k: int, random: np.random.RandomState, report: Report = silent, *, in_few_passes: bool = False
) -> Callable[[Dataset], Array]:
    """Draw the random numbers now. The result gives the indices of k rows of the data, later and on any thread.

    That is by k-means‖ on Dask, or on disk if asked, and otherwise by k-means++.
    """
    if isinstance(data, PartedPoints) and (in_few_passes or not data.parts.is_local):
        rows = scalable(data, k, random, report)
        return lambda _: rows
    return partial(chosen_by, draws(k, random), report=report)


def scalable(data: PartedPoints, k: int, random: np.random.RandomState, report: Report = silent) -> Array:
    """Bahmani et al. (2012): draw many candidates a round by squared distance, then choose k by the rows that they win.

    A round makes a fixed number of draws, so that the result does not depend on how the rows are cut into parts.
    """
    rows = data.sample(1, random)
    candidates = data.dense(rows)
    covers, n_rounds = data.each(partial(_covered, candidates, 0)).held(), 0
    while n_rounds < _ROUNDS or len(rows) < _OVERSAMPLING * k:
        report("seeding", min(n_rounds := n_rounds + 1, _ROUNDS), _ROUNDS)
        if not (masses := np.array(data.each(_mass, covers).gathered())).any():  # Every row is a candidate.
            break
        owners, within = drawn_parts(masses, random.random_sample(_OVERSAMPLING * k))
        drawn, centres = data.asked(_drawn, owners, within, covers)
        drawn, firsts = np.unique(drawn, return_index=True)
        covers = data.each(partial(_covered, centres[firsts], len(rows)), covers).held()
        rows, candidates = np.append(rows, drawn), np.vstack([candidates, centres[firsts]])
    weights = data.each(partial(_weights_won, len(rows)), covers).reduced(operator.add)
    return np.asarray(rows[plusplus(prepare(candidates, Metric("euclidean"), weights), k, random)])


def _covered(candidates: Array, first: int, points: Points, before: _Cover | None = None) -> _Cover:
    """With more candidates, which are numbered from `first`."""
    labels, squared = points.assign(candidates)
    closest, owner = to_host(squared), to_host(labels) + np.int32(first)
    if before is not None:
        np.copyto(owner, before.owner, where=before.closest <= closest)
        np.minimum(closest, before.closest, out=closest)
    return _Cover(closest, owner)


def _mass(points: Points, cover: _Cover) -> float:
    return float((points.eligibility * cover.closest).sum())


def _drawn(points: Points, cover: _Cover, uniforms: Array) -> tuple[Array, Array]:
    rows = drawn_rows(points.eligibility * cover.closest, uniforms)
    return points.first_row + rows, points.dense(rows)


def _weights_won(n_candidates: int, points: Points, cover: _Cover) -> Array:
    return np.bincount(cover.owner, points.eligibility, n_candidates)
