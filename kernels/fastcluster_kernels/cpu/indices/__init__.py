"""The kernels of the validity indices."""

from .chance import expected_surprises
from .means import mean_distances
from .sparse import sparse_means
from .stored import means_of_stored

__all__ = ["expected_surprises", "mean_distances", "means_of_stored", "sparse_means"]
