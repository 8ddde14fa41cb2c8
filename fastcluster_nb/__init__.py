"""The classic clustering algorithms, exact and fast, behind scikit-learn's interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastcluster_kernels import config_context, get_config, set_config

    from .kmeans import KMeans, MiniBatchKMeans, k_means, kmeans_plusplus

__version__ = "0.1.0"
__all__ = ["KMeans", "MiniBatchKMeans", "config_context", "get_config", "k_means", "kmeans_plusplus", "set_config"]

# Each name is imported when first used, so that the command line's help does not wait for Numba.
_HOMES = {
    "fastcluster_kernels": ("config_context", "get_config", "set_config"),
    "fastcluster_nb.kmeans": ("KMeans", "MiniBatchKMeans", "k_means", "kmeans_plusplus"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
