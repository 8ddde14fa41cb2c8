"""The GPU backend beside PyTorch, CuPy and cuML, with the data on the device. Run `python -m benchmarks.gpu`."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

import fastcluster_nb as nb
from benchmarks import gpu_peers
from benchmarks.datasets import Array, blobs
from fastcluster_kernels import knn
from fastcluster_kernels.medoids import medoids
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_device, to_host

STEPS = 10


class Row(NamedTuple):
    """`ours(X)`, `peer(library, X)` and `cuml(module, X)` do the work; `agree` compares the first two's answers."""

    name: str
    X: Array
    ours: Callable[[Any], Any]
    peer: Callable[[gpu_peers.Library, Any], Any]
    agree: Callable[[Array, Array], bool]
    cuml: Callable[[Any, Any], Any] | None = None


def is_close(ours: Array, theirs: Array) -> bool:
    """The peers work in float32 and by dot products, so a few of their decisions differ."""
    return bool(np.mean(np.isclose(ours, theirs, rtol=0.02, atol=0.02)) > 0.95)


def kmeans(X: Array, k: int) -> Row:
    options = {"n_clusters": k, "init": X[:k], "max_iter": STEPS, "tol": 0, "n_init": 1}
    return Row(
        f"{STEPS} k-means iterations, k={k}",
        X,
        lambda X: nb.KMeans(**options).fit(X).cluster_centers_,
        lambda lib, X: gpu_peers.lloyd(lib, X, X[:k], STEPS),
        is_close,
        lambda cuml, X: cuml.KMeans(**options | {"tol": 1e-30}).fit(X),
    )


def mixture(X: Array, k: int) -> Row:
    unit = np.tile(np.eye(X.shape[1]), (k, 1, 1))
    start = {"weights_init": np.full(k, 1 / k), "means_init": X[:k], "precisions_init": unit}
    return Row(
        f"{STEPS} EM iterations, full, k={k}",
        X,
        lambda X: nb.GaussianMixture(k, tol=0, max_iter=STEPS, **start).fit(X).means_,
        lambda lib, X: gpu_peers.em(lib, X, X[:k], lib.xp.asarray(unit, **beside(lib, X)), STEPS),
        is_close,
    )


def beside(lib: gpu_peers.Library, X: Any) -> dict[str, Any]:
    return {"device": X.device} if lib.xp.__name__ == "torch" else {}


def nearest(X: Array) -> Row:
    return Row(
        "10 nearest neighbours",
        X,
        lambda X: knn(X, 10).indices,
        lambda lib, X: gpu_peers.knn(lib, X, 10),
        lambda ours, theirs: np.mean(np.sort(ours) == np.sort(theirs)) > 0.95,
        lambda cuml, X: cuml.NearestNeighbors(n_neighbors=10).fit(X).kneighbors(X),
    )


def dbscan(X: Array, eps: float) -> Row:
    return Row(
        f"DBSCAN, eps={eps}",
        X,
        lambda X: nb.DBSCAN(eps, min_samples=10).fit(X).core_sample_indices_,
        lambda lib, X: gpu_peers.core_rows(lib, X, eps, 10),
        lambda ours, theirs: len(np.setxor1d(ours, np.flatnonzero(theirs))) < 0.01 * len(theirs),
        lambda cuml, X: cuml.DBSCAN(eps=eps, min_samples=10).fit(X),
    )


def distance_sums(X: Array) -> Row:
    def ours(X: Any) -> Array:
        return medoids(X, Metric("euclidean"), 1).totals()

    return Row("sums of distances", X, ours, gpu_peers.distance_sums, is_close)


def rows(scale: float) -> Iterator[Row]:
    def data(n: int, d: int, dtype: type = np.float32) -> Array:
        return blobs(max(int(n * scale), 300), d, 16, dtype)

    yield kmeans(data(1_000_000, 128), max(2, int(1024 * scale)))
    yield kmeans(data(20_000_000, 16), max(2, int(64 * scale)))
    yield mixture(data(1_000_000, 16, np.float64), max(2, int(16 * scale)))
    yield nearest(data(200_000, 3))
    yield nearest(data(100_000, 64))
    yield dbscan(data(200_000, 3), 0.3)
    yield dbscan(data(100_000, 32), 5)
    yield distance_sums(data(50_000, 50))


def timed(work: Callable[..., Any], *args: Any, wait: Callable[[], None], rounds: int) -> tuple[Any, float]:
    """The answer of a warm-up, and the median seconds of the rounds after it."""
    answer, times = work(*args), []
    for _ in range(rounds):
        wait()
        start = time.perf_counter()
        work(*args)
        wait()
        times.append(time.perf_counter() - start)
    return to_host(answer), float(np.median(times))


def report(peers: Sequence[str], wait: Callable[[], None], scale: float = 1, rounds: int = 3) -> Iterator[str]:
    """The table. The CPU and the GPU from the host show where `backend="auto"` should move data."""
    yield "| Workload | Ours | Input read | Fastest peer | Its time | Ratio | Ours from the host | Our CPU |"
    for row in rows(scale):
        on_device, times = to_device(row.X), {}
        with nb.config_context(backend="gpu"):
            answer, ours = timed(row.ours, on_device, wait=wait, rounds=rounds)
            from_host = timed(row.ours, row.X, wait=wait, rounds=1)[1]
        for lib in map(gpu_peers.library, peers):
            X = row.X if lib.xp is np else lib.xp.from_dlpack(on_device)
            theirs, times[lib.xp.__name__] = timed(row.peer, lib, X, wait=wait, rounds=rounds)
            assert row.agree(answer, theirs), f"{row.name}: {lib.xp.__name__} disagrees"
        if row.cuml and find_spec("cuml"):
            times["cuML"] = timed(row.cuml, import_module("cuml"), on_device, wait=wait, rounds=rounds)[1]
        peer, cpu = min(times, key=times.__getitem__), timed(row.ours, row.X, wait=wait, rounds=1)[1]
        rate = f"{STEPS * row.X.nbytes / ours / 1e9:.0f} GB/s" if "iterations" in row.name else ""
        cells = [f"{row.name}, {row.X.shape} {row.X.dtype}", f"{ours:.4f} s", rate, peer, f"{times[peer]:.4f} s"]
        yield f"| {' | '.join(cells)} | {times[peer] / ours:.2f}× | {from_host:.4f} s | {cpu:.4f} s |"


def main() -> None:
    import cupy

    warnings.filterwarnings("ignore", "Best performing")
    wait, block = cupy.cuda.Device().synchronize, cupy.random.random(1 << 27)
    seconds = timed(cupy.copyto, cupy.empty_like(block), block, wait=wait, rounds=9)[1]
    print(f"A copy reads and writes {2 * block.nbytes / seconds / 1e9:.0f} GB/s.")
    for line in report([name for name in ("cupy", "torch") if find_spec(name)], wait):
        print(line, flush=True)


if __name__ == "__main__":
    main()
