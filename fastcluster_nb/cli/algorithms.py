"""The algorithms that have a command. All else about each is read from its estimator, once the command is run."""

from importlib import import_module
from typing import Any, Literal, NamedTuple

Reads = Literal["numbers", "categories", "both"]


class Algorithm(NamedTuple):
    title: str
    home: str  # the estimator, under `fastcluster_nb`
    finds: str
    reads: Reads = "numbers"

    @property
    def streams(self) -> bool:
        """Whether it fits rows that stay on disk."""
        return any(ALGORITHMS[name] == self for name in STREAMING)

    @property
    def distributes(self) -> bool:
        """Whether it fits rows that stay on a Dask cluster."""
        return any(ALGORITHMS[name] == self for name in DISTRIBUTED)

    @property
    def estimator(self) -> Any:
        module, _, name = self.home.rpartition(".")
        return getattr(import_module(f"fastcluster_nb.{module}"), name)


ALGORITHMS = {
    "kmeans": Algorithm("k-means", "kmeans.KMeans", "k round clusters"),
    "minibatch-kmeans": Algorithm("Mini-batch k-means", "kmeans.MiniBatchKMeans", "k-means from batches of rows"),
    "kmedoids": Algorithm("k-medoids", "medoids.KMedoids", "k typical rows, under any metric"),
    "kmodes": Algorithm("k-modes", "modes.KModes", "k clusters of categories", "categories"),
    "kprototypes": Algorithm("k-prototypes", "modes.KPrototypes", "k clusters of numbers and text", "both"),
    "gaussian-mixture": Algorithm("Gaussian mixture", "mixtures.GaussianMixture", "k overlapping ellipsoids"),
    "dbscan": Algorithm("DBSCAN", "density.DBSCAN", "dense regions of any shape, and noise"),
    "hdbscan": Algorithm("HDBSCAN", "density.HDBSCAN", "regions of varying density, and noise"),
    "optics": Algorithm("OPTICS", "density.OPTICS", "valleys in an ordering by density"),
    "mean-shift": Algorithm("Mean shift", "density.MeanShift", "the peaks of the density"),
    "agglomerative": Algorithm("AGNES", "hierarchical.AgglomerativeClustering", "a hierarchy, by merging"),
    "diana": Algorithm("DIANA", "divisive.DIANA", "a hierarchy, by splitting"),
    "birch": Algorithm("BIRCH", "birch.Birch", "clusters of subclusters found in one pass"),
    "spectral": Algorithm("Spectral clustering", "spectral.SpectralClustering", "the parts of a graph"),
    "lvq": Algorithm("LVQ", "lvq.LVQ", "prototypes of the classes in a target column"),
}
STREAMING = ("kmeans", "minibatch-kmeans", "kmodes", "gaussian-mixture", "birch")
DISTRIBUTED = ("kmeans", "kmodes", "gaussian-mixture", "dbscan")


def algorithm_of(model: Any) -> Algorithm:
    return next(each for each in ALGORITHMS.values() if each.home.endswith(f".{type(model).__name__}"))
