import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastcluster_kernels import config, config_context, get_config, pairwise_distances, set_config
from fastcluster_kernels.cpu import host, pool


def test_a_context_overrides_the_process_which_overrides_the_environment(monkeypatch):
    monkeypatch.setattr(config, "_process", {})
    monkeypatch.setenv("FASTCLUSTER_NB_THREADS", "5")
    monkeypatch.setenv("FASTCLUSTER_NB_BACKEND", "cpu")
    assert get_config() == {"backend": "cpu", "n_threads": 5}
    set_config(n_threads=4)
    with config_context(n_threads=3), config_context(backend="auto"), ThreadPoolExecutor() as other:
        assert get_config() == {"backend": "auto", "n_threads": 3}
        assert pool.threads_for(1e12) == 3
        assert other.submit(get_config).result() == {"backend": "cpu", "n_threads": 4}
    assert get_config() == {"backend": "cpu", "n_threads": 4}


@pytest.mark.parametrize("settings", [{"backend": "tpu"}, {"n_threads": 0}, {"n_threads": 1.5}])
def test_bad_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        set_config(**settings)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("FASTCLUSTER_NB_THREADS", "many")
    with pytest.raises(ValueError, match="FASTCLUSTER_NB_THREADS"):
        get_config()


def test_dispatch_gives_its_reason(caplog):
    with caplog.at_level(logging.DEBUG, "fastcluster_kernels"), config_context(backend="cpu"):
        pairwise_distances([[1.0]])
    assert "prepare X: cpu, because it was asked for" in caplog.messages


def test_openmp_limits_the_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    assert host.usable_cores() == 1


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_cgroup_quota(files, cores, tmp_path):
    for name, text in {"proc/self/cgroup": "0::/a/b", **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert host.cgroup_cores(tmp_path) == cores
