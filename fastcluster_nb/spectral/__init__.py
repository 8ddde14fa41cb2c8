"""Clustering by cutting a graph of affinities."""

from .estimator import SpectralClustering, spectral_clustering

__all__ = ["SpectralClustering", "spectral_clustering"]
