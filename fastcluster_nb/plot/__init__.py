"""Pictures of clusterings. Each function draws on `ax`, or on a new figure, and returns the `Axes`."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("Plots need matplotlib: install it, or fastcluster-nb's extra 'plot'.") from error

from .curves import k_distances, reachability, selection, silhouettes
from .points import clusters
from .trees import dendrogram

__all__ = ["clusters", "dendrogram", "k_distances", "reachability", "selection", "silhouettes"]
