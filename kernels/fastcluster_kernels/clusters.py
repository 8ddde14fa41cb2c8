"""What the validity indices tell every backend of a partition, and what they get back."""

from typing import NamedTuple

from .arrays import Array, Labels


class Clusters(NamedTuple):
    """A partition with no empty cluster: each row's label, from 0 on, and each cluster's size."""

    labels: Labels
    sizes: Array


class Centroids(NamedTuple):
    """Each cluster's mean, and the mean squared distance of its rows from that."""

    centres: Array
    variances: Array


class MeanDistances(NamedTuple):
    """From some rows: to the other rows of their own cluster (0 if it has none), and to those of the nearest other."""

    own: Array
    other: Array
