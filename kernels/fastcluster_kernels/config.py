"""Which backend runs the kernels, and on how many threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any, Literal

type Backend = Literal["auto", "cpu", "gpu"]

_process: dict[str, Any] = {}
_context: ContextVar[dict[str, Any] | None] = ContextVar("fastcluster_config", default=None)


def _checked(backend: Any, n_threads: Any, source: str = "") -> dict[str, Any]:
    if backend not in (None, "auto", "cpu", "gpu"):
        raise ValueError(f"backend must be 'auto', 'cpu' or 'gpu', got {backend!r}{source}.")
    if n_threads is not None and not (isinstance(n_threads, Integral) and (int(n_threads) > 0 or n_threads == -1)):
        raise ValueError(f"n_threads must be a positive integer, or -1 for all cores, got {n_threads!r}{source}.")
    return {name: value for name, value in [("backend", backend), ("n_threads", n_threads)] if value is not None}


@cache
def _defaults(backend: str, threads: str) -> dict[str, Any]:
    return _checked(backend, None, " from FASTCLUSTER_NB_BACKEND") | _checked(
        None, int(threads) if threads.removeprefix("-").isdecimal() else threads, " from FASTCLUSTER_NB_THREADS"
    )


def get_config() -> dict[str, Any]:
    """The current `backend` and `n_threads`."""
    defaults = _defaults(os.getenv("FASTCLUSTER_NB_BACKEND") or "auto", os.getenv("FASTCLUSTER_NB_THREADS") or "-1")
    return defaults | _process | (_context.get() or {})


def set_config(*, backend: Backend | None = None, n_threads: int | None = None) -> None:
    """Change settings for the whole process. One left as None keeps its value.

    Parameters
    ----------
    backend : {"auto", "cpu", "gpu"}, optional
        Where kernels run. The default is `FASTCLUSTER_NB_BACKEND`, else "auto".
    n_threads : int, optional
        Threads per call; -1 is every core that affinity, the cgroup quota and `OMP_NUM_THREADS`
        allow. The default is `FASTCLUSTER_NB_THREADS`, else -1. Results do not depend on it.
    """
    _process.update(_checked(backend, n_threads))


@contextmanager
def config_context(*, backend: Backend | None = None, n_threads: int | None = None) -> Iterator[None]:
    """Override the settings of `set_config` inside a `with` block, for the calling thread alone."""
    token = _context.set((_context.get() or {}) | _checked(backend, n_threads))
    try:
        yield
    finally:
        _context.reset(token)
