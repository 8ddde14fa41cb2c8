"""scikit-learn's own tests. Those of its estimators keep its indices, as an independent judge."""

from tests.scikit_learn.swap import CLUSTERING, INDICES, collected

TestBirch = collected("sklearn.cluster.tests.test_birch", CLUSTERING)
TestDBSCAN = collected("sklearn.cluster.tests.test_dbscan", CLUSTERING)
TestHDBSCAN = collected("sklearn.cluster.tests.test_hdbscan", CLUSTERING)
TestHierarchical = collected("sklearn.cluster.tests.test_hierarchical", CLUSTERING)
TestKMeans = collected("sklearn.cluster.tests.test_k_means", CLUSTERING)
TestMeanShift = collected("sklearn.cluster.tests.test_mean_shift", CLUSTERING)
TestOPTICS = collected("sklearn.cluster.tests.test_optics", CLUSTERING)
TestSpectral = collected("sklearn.cluster.tests.test_spectral", CLUSTERING)
TestGaussianMixture = collected("sklearn.mixture.tests.test_gaussian_mixture", CLUSTERING)
TestMixture = collected("sklearn.mixture.tests.test_mixture", CLUSTERING)
TestAllIndices = collected("sklearn.metrics.cluster.tests.test_common", INDICES)
TestExternalIndices = collected("sklearn.metrics.cluster.tests.test_supervised", INDICES)
TestInternalIndices = collected("sklearn.metrics.cluster.tests.test_unsupervised", INDICES)
