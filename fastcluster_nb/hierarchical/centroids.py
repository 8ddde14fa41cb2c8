"""Ward, centroid and median linkage of rows, in linear memory."""

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.hierarchies import Centroids, Journal, Merges

from ..progress import Report

_FEW = 256  # Clusters. One tree serves for all their merges.


def ward(X: Array, report: Report) -> Merges:
    """Ward's method (1963), by rounds of reciprocal nearest neighbours (de Rham, 1980).

    No union is nearer to a cluster than both its parts were, so all mutual pairs can merge at once. Where a round
    finds few, as along a chain of growing gaps, pairs merge one at a time until half the clusters are left.
    """
    journal = Journal.of(len(X))
    clusters, expected = Centroids(X, "ward", journal), len(X) // 4
    while len(clusters) > 1:
        if clusters.worth_a_pass(3 * expected):
            expected = clusters.merge_mutual_pairs()
            report("merging", journal.n_merges, len(X) - 1)
        else:
            _halve(clusters, journal, report)
            expected = len(clusters) // 4
    return journal.by_height()


def closest_centroids(X: Array, method: str, report: Report) -> Merges:
    """Centroid linkage (Sokal and Michener, 1958) or median linkage (Gower, 1967).

    A union can be nearer than its parts were, so only the closest pair of all may merge, and heights can invert.
    """
    journal = Journal.of(len(X))
    clusters = Centroids(X, method, journal)
    if clusters.worth_a_pass(len(X)):
        clusters.find_partners()
    while len(clusters) > 1:
        _halve(clusters, journal, report)
    return journal.as_found()


def _halve(clusters: Centroids, journal: Journal, report: Report) -> None:
    for _ in clusters.merge_closest_pairs(len(clusters) // 2 if len(clusters) > _FEW else len(clusters) - 1):
        report("merging", journal.n_merges, len(journal.heights))
