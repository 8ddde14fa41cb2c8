"""Greedy k-means++ seeding."""

import math

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import Points

from ..progress import Report, silent


def plusplus(
    points: Points, k: int, random: np.random.RandomState, n_trials: int | None = None, report: Report = silent
) -> Array:
    """Arthur and Vassilvitskii (2007): draw rows by squared distance, and keep the best of a few each time.

    Returns the rows' indices. Random numbers are used as scikit-learn uses them.
    """
    n_trials = n_trials or 2 + int(math.log(k))
    seeding = points.seeding(k, n_trials)
    seeding.draw(random.random_sample(1))
    seeding.accept(0)
    for done, uniforms in enumerate(random.random_sample((k - 1, n_trials)), start=1):
        report("seeding", done, k)
        seeding.draw(uniforms)
        seeding.accept(int(seeding.gains().argmax()))
    return seeding.chosen
