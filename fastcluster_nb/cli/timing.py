"""The ``bench`` command: our fit beside scikit-learn's, on the user's rows."""

import sys
from contextlib import nullcontext
from importlib import import_module
from inspect import signature
from time import perf_counter
from typing import Any

import numpy as np
from rich.console import Console

from fastcluster_kernels import get_config
from fastcluster_kernels.arrays import Array
from fastcluster_nb import metrics
from fastcluster_nb.cli import jobs, reading, reports, summary
from fastcluster_nb.cli.options import Columns, Source
from fastcluster_nb.cli.parameters import flag

PATIENCE = 10  # Seconds. A fit that takes longer is not repeated.


def bench(job: jobs.Job, source: Source, columns: Columns, repeat: int, n_rows: int | None, as_json: bool) -> None:
    """Time the fit alone: reading the file and compiling do not count."""
    if job.k_values:
        raise ValueError("bench takes one k, not a range.")
    table = reading.read(source)
    data = jobs.prepare(job, table, source, columns)
    report = {"algorithm": job.algorithm.title} | reports.of_input(table, data.features, data.scaling)
    if n_rows and n_rows < len(data.X):
        rows = np.sort(np.random.default_rng(job.seed).choice(len(data.X), n_rows, replace=False))
        data, report["sample"] = data._replace(X=data.X[rows], y=None if data.y is None else data.y[rows]), n_rows

    model = jobs.estimator_for(job, data).set_params(verbose=0)
    with jobs.in_terms_of_options():
        _time("Warming up", model, data, 1)
    ours, our_labels = _time("fastcluster-nb", model, data, repeat)
    report |= {"fastcluster_nb_seconds": ours, "scikit_learn_seconds": None}
    try:
        n_threads = get_config()["n_threads"]
        with import_module("threadpoolctl").threadpool_limits(n_threads if n_threads > 0 else None):
            theirs, their_labels = _time("scikit-learn", _counterpart(job, n_threads), data, repeat)
    except (ValueError, TypeError, MemoryError) as error:
        report["remarks"] = {"scikit_learn_seconds": "not timed: " + (str(error).partition("\n")[0] or "out of memory")}
    else:
        agreement = metrics.adjusted_rand_score(their_labels, our_labels)
        report |= {"scikit_learn_seconds": theirs, "speed_up": theirs / ours, "agreement": agreement}
        report["remarks"] = {"agreement": "adjusted Rand index: 1 is the same clusters"}
    summary.show(f"{job.algorithm.title} on {source.path.name}: the time of a fit", report, as_json)


def _counterpart(job: jobs.Job, n_threads: int) -> Any:
    """scikit-learn's estimator of the same name, with the same parameters, seed and threads."""
    name = job.algorithm.estimator.__name__
    homes = [home for home in map(import_module, ("sklearn.cluster", "sklearn.mixture")) if hasattr(home, name)]
    if not homes:
        raise ValueError(f"it has no {job.algorithm.title}")
    takes = signature(estimator := getattr(homes[0], name)).parameters
    defaults = job.algorithm.estimator().get_params()
    if lacking := [each for each, value in job.parameters.items() if each not in takes and value != defaults[each]]:
        raise ValueError(f"its {name} has no {flag(lacking[0])}")
    parameters = job.parameters | {"random_state": job.seed, "n_jobs": n_threads, "copy": True}
    return estimator(**{each: value for each, value in parameters.items() if each in takes})


def _time(title: str, model: Any, data: jobs.Data, repeat: int) -> tuple[float, Array]:
    """The best time, and the labels."""
    times: list[float] = []
    with Console(stderr=True).status(title) if sys.stderr.isatty() else nullcontext():
        while len(times) < repeat and min(times, default=0) < PATIENCE:
            start = perf_counter()
            labels = model.fit_predict(data.X) if data.y is None else model.fit(data.X, data.y).predict(data.X)
            times.append(perf_counter() - start)
    return min(times), labels
