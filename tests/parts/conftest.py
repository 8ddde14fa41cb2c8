import pytest

from fastcluster_nb.parts import stored


@pytest.fixture
def small_parts(monkeypatch):
    """Arrays on disk come in parts of 8 kB."""
    monkeypatch.setattr(stored, "PART_BYTES", (8192, 8192))


@pytest.fixture(scope="session")
def cluster():
    """Two workers in this process, which share its compiled kernels."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    import dask

    with dask.config.set(scheduler=cluster.get), cluster.as_current():
        yield cluster
