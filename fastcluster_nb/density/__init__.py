"""Density clustering: DBSCAN, HDBSCAN, OPTICS and mean shift."""

from .bandwidth import estimate_bandwidth, get_bin_seeds
from .dbscan import DBSCAN, dbscan
from .hdbscan import HDBSCAN
from .mean_shift import MeanShift, mean_shift
from .optics import OPTICS
from .reachability import cluster_optics_dbscan, cluster_optics_xi, compute_optics_graph

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "OPTICS",
    "MeanShift",
    "cluster_optics_dbscan",
    "cluster_optics_xi",
    "compute_optics_graph",
    "dbscan",
    "estimate_bandwidth",
    "get_bin_seeds",
    "mean_shift",
]
