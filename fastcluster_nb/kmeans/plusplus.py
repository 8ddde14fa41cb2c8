"""Greedy k-means++ seeding."""

import math

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Dataset

from ..progress import Report, silent


def plusplus(
    data: Dataset, k: int, random: np.random.RandomState, n_trials: int | None = None, report: Report = silent
) -> Array:
    """Arthur and Vassilvitskii (2007): draw rows by squared distance, and keep the best of a few each time.

    Returns the rows' indices. Random numbers are used as scikit-learn uses them.
    """
    return chosen_by(draws(k, random, n_trials), data, report)


def draws(k: int, random: np.random.RandomState, n_trials: int | None = None) -> Array:
    """A line for each centre, with a number in [0, 1) for each trial."""
    uniforms = np.empty((k, n_trials or 2 + int(math.log(k))))
    uniforms[0], uniforms[1:] = random.random_sample(), random.random_sample(uniforms[1:].shape)
    return uniforms


def chosen_by(uniforms: Array, data: Dataset, report: Report = silent) -> Array:
    k, seeding = len(uniforms), data.seeding(*uniforms.shape)
    while (done := len(seeding.chosen)) < k:
        report("seeding", done, k)
        seeding.extend(uniforms[done:])
    return seeding.chosen
