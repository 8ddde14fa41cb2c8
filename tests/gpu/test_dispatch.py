"""Which backend runs, what crosses the bus, and what happens when memory or a GPU is lacking."""

import logging
import re
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from typer.testing import CliRunner

import fastcluster_nb as nb
from fastcluster_kernels import assign, knn, pairwise_distances
from fastcluster_kernels.placement import to_device
from fastcluster_nb import config_context
from fastcluster_nb.cli.commands import app
from tests import processes
from tests.pages import run_examples
from tests.samples import sample

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = sample("blobs", 400, 40)


def test_auto_follows_the_data_and_gives_its_reason(cupy, caplog):
    with caplog.at_level(logging.DEBUG, "fastcluster_kernels"):
        assert isinstance(pairwise_distances(X[:5]), np.ndarray)
        assert isinstance(pairwise_distances(X=cupy.asarray(X[:5])), cupy.ndarray)
        with config_context(backend="cpu"):
            assert isinstance(knn(cupy.asarray(X), 2).indices, cupy.ndarray)
        with config_context(backend="gpu"):
            assert_array_equal(assign(sparse.csr_array(X), X[:3]).labels, assign(X, X[:3]).labels)
    reasons = {
        "cpu, because the data is on the host",
        "gpu, because the data is on the device",
        "cpu, because the rows are sparse",
    }
    assert reasons <= {message.partition(": ")[2] for message in caplog.messages}


class Tensor:
    """An array of another library, which speaks only DLPack."""

    def __init__(self, array):
        self.array, self.shape, self.__dlpack_device__ = array, array.shape, array.__dlpack_device__

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options) if hasattr(self.array, "__dlpack__") else self.array

    def __array_namespace__(self):
        return SimpleNamespace(from_dlpack=Tensor)


def test_another_librarys_tensor_is_used_in_place_and_its_type_comes_back(cupy):
    tensor = Tensor(cupy.asarray(X))
    model = nb.DBSCAN(9).fit(tensor)
    assert isinstance(model.labels_, Tensor)
    assert_array_equal(model.predict(tensor).array.get(), nb.DBSCAN(9).fit_predict(X))


def test_a_pytorch_tensor(cupy):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    labels = nb.KMeans(5, random_state=0).fit_predict(torch.tensor(X, device="cuda", requires_grad=True))
    assert labels.is_cuda
    assert_array_equal(labels.cpu(), nb.KMeans(5, random_state=0).fit_predict(X))


def test_layouts_types_and_bad_input(cupy):
    on_device, counts = cupy.asarray(X), X.astype(np.int16)
    assert_allclose(pairwise_distances(on_device.T[::2], X.T).get(), pairwise_distances(X.T[::2], X.T))
    assert_allclose(pairwise_distances(cupy.asarray(counts)[:9]).get(), pairwise_distances(counts[:9]))
    for data, message in [
        (X[0], "2 dimensions"),
        (X[:0], "at least one row"),
        (X * 1e300, "overflow"),
        (X * np.nan, "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            nb.KMeans().fit(cupy.asarray(data))
    with pytest.raises(ValueError, match="features"):
        nb.KMeans().fit(on_device).predict(on_device[:, :3])


@pytest.mark.parametrize(
    "estimator",
    [
        nb.KMeans(3, random_state=0),
        nb.GaussianMixture(2, covariance_type="diag", random_state=0),
        nb.DBSCAN(9),
        nb.HDBSCAN(),
        nb.MeanShift(seeds=X[:3]),
        nb.KMedoids(2, random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_data_crosses_the_bus_once_or_never(estimator, cupy, meter):
    with config_context(backend="gpu"):
        estimator.fit(X)
    assert X.nbytes <= meter.uploaded < 1.4 * X.nbytes
    on_device, meter.downloaded = cupy.asarray(X), 0
    estimator.fit(on_device)
    assert meter.downloaded < X.nbytes


@pytest.mark.parametrize(
    "estimator",
    [
        nb.KMeans(9, tol=0, random_state=0),
        nb.MiniBatchKMeans(3, batch_size=400, max_no_improvement=None, random_state=0),
        nb.GaussianMixture(3, tol=0, random_state=0),
        nb.MeanShift(bandwidth=0.2, seeds=np.full((1, 2), 0.01)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_iteration_waits_for_the_device_once(estimator, cupy, meter):
    on_device, waits = cupy.asarray(sample("uniform", 400, 2)), []
    for max_iter in (2, 5):
        meter.waits = 0
        assert estimator.set_params(max_iter=max_iter).fit(on_device).n_iter_ == max_iter
        waits.append(meter.waits)
    assert waits[1] - waits[0] == 3


@pytest.mark.parametrize(
    "estimator",
    [
        nb.KMeans(3, max_iter=3, random_state=0),
        nb.KMeans(3, max_iter=3, metric="cosine", random_state=0),
        nb.MiniBatchKMeans(3, batch_size=50, max_iter=1, random_state=0),
        nb.GaussianMixture(2, covariance_type="diag", max_iter=2, random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_host_data_larger_than_the_device_streams(estimator, limit_memory):
    large, weights = sample("blobs", 3001, 70), np.arange(3001) % 3
    expected = clone(estimator).fit(large, sample_weight=weights)
    limit_memory(large.nbytes // 2)
    with config_context(backend="gpu"):
        model = estimator.fit(large, sample_weight=weights)
        assert_array_equal(model.labels_, expected.labels_)
        assert model.score(large) == pytest.approx(expected.score(large), rel=1e-12)


def test_a_large_array_is_uploaded_whole(cupy):
    large = np.asfortranarray(sample("uniform", 70_000, 2))
    assert_array_equal(to_device(large).get(), large)


def test_too_little_memory_is_a_clear_error(limit_memory):
    limit_memory(X.nbytes // 2)
    with config_context(backend="gpu"), pytest.raises(MemoryError, match=r"too little free memory.*backend='cpu'"):
        nb.DBSCAN().fit(X)


ASK_FOR_A_GPU = """
import sys
import fastcluster_nb as nb
print(nb.KMeans(1).fit([[2.0]]).cluster_centers_, sys.modules.get("cupy"))
nb.set_config(backend="gpu")
for estimator in nb.KMeans(1), nb.OPTICS():
    try:
        estimator.fit([[2.0]] * 9)
    except RuntimeError as error:
        print(error)
"""


def test_without_cupy_or_a_device_auto_works_and_gpu_says_what_to_install():
    lines = processes.run("import sys; sys.modules['cupy'] = None" + ASK_FOR_A_GPU).splitlines()
    assert lines[0] == "[[2.]] None"
    assert ["gpu-cuda12 or gpu-cuda13" in line for line in lines[1:]] == [True, True]
    pytest.importorskip("cupy")
    lines = processes.run(ASK_FOR_A_GPU, CUDA_VISIBLE_DEVICES="").splitlines()
    assert lines[0] == "[[2.]] None"
    assert ["a driver" in line for line in lines[1:]] == [True, True]


def test_info_names_the_device_or_what_is_lacking(cupy):
    assert re.search(r"Threads +\d+\n.*\nGPU .*compute capability", CliRunner().invoke(app, ["info"]).output)
    printed = processes.run("from fastcluster_nb.cli.commands import info; info()", CUDA_VISIBLE_DEVICES="")
    assert re.search(r"numba +\d.*GPU +unavailable: ", printed, re.DOTALL)


def test_the_manual(cupy, tmp_path):
    run_examples("gpu.md", tmp_path)
