"""k-medoids: PAM, FasterPAM, alternation and CLARA."""

from .kmedoids import KMedoids

__all__ = ["KMedoids"]
