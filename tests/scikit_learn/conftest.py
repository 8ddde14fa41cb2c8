"""The fixtures that scikit-learn's tests ask for, and what is expected of each test."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.scikit_learn.failures import FAILURES

THEIRS = Path(__file__).with_name("test_theirs.py")

# Cases that could reach our code but do not: their parameter is something that we lack, or they skip themselves.
NOT_OURS = re.compile(
    r"[\[-](FeatureAgglomeration|(completeness|homogeneity|mutual_info|v_measure)_score)"
    r"|(mixture_n_iter|n_samples_error)\[estimator1"  # BayesianGaussianMixture
    r"|test_symmetric_non_symmetric_union|array_api"
)


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


@pytest.fixture
def global_random_seed():
    return 42


def pytest_configure(config):
    for mark in ("no_check_spmatrix", "thread_unsafe"):
        config.addinivalue_line("markers", f"{mark}: one of scikit-learn's, with no effect here")
    config.addinivalue_line("filterwarnings", r"ignore:(?s)Passing a non-Collection iterable.*test_theirs")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.path != THEIRS or not NOT_OURS.search(item.name)]
    for item in items:
        for pattern, failure in FAILURES.items() if item.path == THEIRS else ():
            if re.fullmatch(rf"({pattern})(\[.*])?", item.name):
                error = pytest.RaisesExc(match=re.escape(failure.error))
                item.add_marker(pytest.mark.xfail(reason=repr(failure), raises=error, strict=True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test of theirs passes only if it has called our code."""
    if item.path != THEIRS:
        return (yield)

    def watch(frame, event, _):
        if frame.f_globals.get("__name__", "").startswith("fastcluster_nb"):
            sys.setprofile(None)

    sys.setprofile(watch)
    try:
        result = yield
        if sys.getprofile() is watch:
            pytest.fail("This test called none of our code.")
        return result
    finally:
        sys.setprofile(None)
