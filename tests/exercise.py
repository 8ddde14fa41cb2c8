"""A short run through every kernel, for a process that compiles for another processor."""

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus as reference_plusplus

from fastcluster_kernels import knn, pairwise_distances
from fastcluster_kernels.cpu import host
from fastcluster_nb import KMeans, kmeans_plusplus
from tests import naive
from tests.samples import distinct_rows, sample


def exercise():
    for kind, d, k in [("lattice", 6, 150), ("far", 11, 70), ("blobs", 130, 100), ("uniform", 200, 7)]:
        X = sample(kind, 3000, d, np.float32)
        start = distinct_rows(X, k)
        for rows in [X, sparse.csr_array(X)] if kind == "lattice" else [X]:
            labels = KMeans(k, init=start, max_iter=8, tol=0).fit(rows).labels_
            assert np.array_equal(labels, naive.lloyd(X, start, 8)[1]), kind
        np.testing.assert_allclose(pairwise_distances(X[:99], start), naive.distances(X[:99], start), rtol=1e-5)
    seeds = kmeans_plusplus(X, 40, random_state=0)[1]
    assert np.array_equal(seeds, reference_plusplus(X.astype(np.float64), 40, random_state=0)[1])
    for rows in (X[:700], X[:700, :3]):
        D = naive.distances(rows, rows)
        assert np.array_equal(knn(rows, 6).indices, np.argsort(D, axis=1, kind="stable")[:, :6])
    print(host.VECTOR_BYTES, host.BYTE_PRODUCTS)
