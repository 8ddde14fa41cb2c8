"""Ward, centroid and median linkage of rows, in linear memory: only the last few clusters get a matrix."""

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.hierarchies import Journal, Merges, Survivors

from ..progress import Report
from .matrices import finish


def ward(X: Array, report: Report) -> Merges:
    """Ward's method (1963), by rounds of reciprocal nearest neighbours (de Rham, 1980).

    No union is nearer to a cluster than both its parts were, so all mutual pairs can merge at once. Where a round
    finds few, as along a chain of growing gaps, pairs merge one at a time until half the clusters are left.
    """
    journal = Journal.of(len(X))
    clusters, expected = Survivors(X, "ward", journal), len(X) // 4
    while not clusters.suit_a_matrix():
        if clusters.worth_a_pass(3 * expected):
            expected = clusters.merge_mutual_pairs()
            report("merging", journal.n_merges, len(X) - 1)
        else:
            _halve(clusters, journal, report)
            expected = len(clusters) // 4
    return finish(*clusters.as_matrix(), "ward", journal, report)


def closest_centroids(X: Array, method: str, report: Report) -> Merges:
    """Centroid linkage (Sokal and Michener, 1958) or median linkage (Gower, 1967).

    A union can be nearer than its parts were, so only the closest pair of all may merge, and heights can invert.
    """
    journal = Journal.of(len(X))
    clusters = Survivors(X, method, journal)
    if not clusters.suit_a_matrix() and clusters.worth_a_pass(len(X)):
        clusters.find_partners()
    while not clusters.suit_a_matrix():
        _halve(clusters, journal, report)
    return finish(*clusters.as_matrix(), method, journal, report)


def _halve(clusters: Survivors, journal: Journal, report: Report) -> None:
    for _ in clusters.merge_closest_pairs(len(clusters) // 2):
        report("merging", journal.n_merges, len(journal.heights))
