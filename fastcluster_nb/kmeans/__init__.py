"""k-means: Lloyd's algorithm, mini-batches and k-means++ seeding."""

from .functions import k_means, kmeans_plusplus
from .kmeans import KMeans
from .minibatch_kmeans import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans", "k_means", "kmeans_plusplus"]
