"""The CPU backend. These names are what dispatch asks of every backend."""

from .pairwise import least_distances, pairwise
from .points import Points
from .pool import allowed_threads
from .scan import extremes, has_repeats
from .seeding import Share
from .slices import in_threads

__all__ = ["Points", "Share", "allowed_threads", "extremes", "has_repeats", "in_threads", "least_distances", "pairwise"]
