"""What the validity indices tell every backend of a partition, and what they get back."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Labels


class Clusters(NamedTuple):
    """A partition with no empty cluster: each row's label, from 0 on, and each cluster's size."""

    labels: Labels
    sizes: Array

    def sorted(self) -> tuple[Array, Array, Array]:
        """The rows in the order of their clusters, where each cluster starts among them, and where each row is."""
        order = np.argsort(self.labels.astype(np.min_scalar_type(len(self.sizes))), kind="stable")  # Narrow is fast.
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return order, np.concatenate(([0], np.cumsum(self.sizes))), places


class ClusterMeans(NamedTuple):
    """Each cluster's mean, and the mean squared distance of its rows from that."""

    centres: Array
    variances: Array


class MeanDistances(NamedTuple):
    """From some rows: to the other rows of their own cluster (0 if it has none), and to those of the nearest other."""

    own: Array
    other: Array
