"""Parts on the GPU: chunks that are on the device, and arrays on disk that are sent there."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from fastcluster_kernels import config_context
from fastcluster_nb import GaussianMixture, KMeans
from fastcluster_nb.parts import stored
from tests.samples import sample

X = sample("blobs", 150, 3)
MODELS = [
    KMeans(4, init=np.vstack([X[:3], [[1e3] * 3]]), max_iter=3),
    KMeans(3, init="k-means||", max_iter=2, random_state=0),
    GaussianMixture(2, covariance_type="diag", tol=0.5, random_state=0),
]


def centres(model):
    return model.means_ if hasattr(model, "means_") else model.cluster_centers_


@pytest.mark.parametrize("model", MODELS, ids=["given", "seeded", "mixture"])
def test_chunks_on_the_device_are_worked_on_there(model, cupy, caplog):
    on_host = da.from_array(X, (70, 3))
    with dask.config.set(scheduler="synchronous"):
        expected = clone(model).fit(on_host)
        with caplog.at_level("DEBUG", "fastcluster_kernels"):
            found = clone(model).fit(on_host.map_blocks(cupy.asarray, meta=X[:0]))
        chunks = dask.compute(*found.labels_.to_delayed())
        assert_array_equal(np.concatenate([chunk.get() for chunk in chunks]), expected.labels_)
    assert "prepare a part: gpu" in caplog.text
    assert_allclose(centres(found), centres(expected), rtol=1e-10)


@pytest.mark.parametrize("model", MODELS, ids=["given", "seeded", "mixture"])
def test_an_array_on_disk_goes_to_the_device_a_part_at_a_time(model, cupy, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "PART_BYTES", (1500, 1500))
    np.save(tmp_path / "X.npy", X)
    expected = clone(model).fit(on_disk := np.load(tmp_path / "X.npy", mmap_mode="r"))
    with config_context(backend="gpu"):
        found = clone(model).fit(on_disk)
    assert_array_equal(found.labels_, expected.labels_, strict=True)
    assert_allclose(centres(found), centres(expected), rtol=1e-10)
