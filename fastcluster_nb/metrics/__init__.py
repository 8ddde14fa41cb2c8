"""Validity indices: how well two labellings agree, and how well one fits its data."""

from .centroids import calinski_harabasz_score, davies_bouldin_score, sse
from .contingency import contingency_matrix
from .dunn import dunn_score
from .information import adjusted_mutual_info_score, normalized_mutual_info_score
from .pairs import adjusted_rand_score, fowlkes_mallows_score, pair_confusion_matrix, pair_jaccard_score, rand_score
from .silhouette import silhouette_samples, silhouette_score

__all__ = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "contingency_matrix",
    "davies_bouldin_score",
    "dunn_score",
    "fowlkes_mallows_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "pair_jaccard_score",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
    "sse",
]
