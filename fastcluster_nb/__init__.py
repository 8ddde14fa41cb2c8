"""The classic clustering algorithms, exact and fast, behind scikit-learn's interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastcluster_kernels import config_context, get_config, set_config

    from . import metrics
    from .birch import Birch
    from .density import (
        DBSCAN,
        HDBSCAN,
        OPTICS,
        MeanShift,
        cluster_optics_dbscan,
        cluster_optics_xi,
        compute_optics_graph,
        dbscan,
        estimate_bandwidth,
        get_bin_seeds,
        mean_shift,
    )
    from .divisive import DIANA
    from .hierarchical import AgglomerativeClustering, cut_tree, linkage, ward_tree
    from .kmeans import KMeans, MiniBatchKMeans, k_means, kmeans_plusplus
    from .lvq import LVQ
    from .medoids import KMedoids
    from .mixtures import GaussianMixture
    from .modes import KModes, KPrototypes
    from .saving import load, save
    from .selection import select_k
    from .spectral import SpectralClustering, spectral_clustering

__version__ = "0.1.0"
__all__ = [
    "DBSCAN",
    "DIANA",
    "HDBSCAN",
    "LVQ",
    "OPTICS",
    "AgglomerativeClustering",
    "Birch",
    "GaussianMixture",
    "KMeans",
    "KMedoids",
    "KModes",
    "KPrototypes",
    "MeanShift",
    "MiniBatchKMeans",
    "SpectralClustering",
    "cluster_optics_dbscan",
    "cluster_optics_xi",
    "compute_optics_graph",
    "config_context",
    "cut_tree",
    "dbscan",
    "estimate_bandwidth",
    "get_bin_seeds",
    "get_config",
    "k_means",
    "kmeans_plusplus",
    "linkage",
    "load",
    "mean_shift",
    "metrics",
    "save",
    "select_k",
    "set_config",
    "spectral_clustering",
    "ward_tree",
]

# Each name is imported when first used, so that the command line's help does not wait for Numba.
_FAMILIES = (
    "kmeans",
    "mixtures",
    "density",
    "medoids",
    "modes",
    "lvq",
    "hierarchical",
    "divisive",
    "birch",
    "spectral",
    "selection",
    "saving",
)
_HOMES = ("fastcluster_kernels", *(f"{__name__}.{family}" for family in _FAMILIES))


def __getattr__(name: str) -> Any:
    if name in ("metrics", "plot"):
        return import_module(f".{name}", __name__)
    for home in map(import_module, _HOMES if name in __all__ else ()):
        if name in home.__all__:
            return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
