import shutil
from collections import namedtuple
from pathlib import Path

import numba
import pytest

import fastcluster_kernels
from tests.processes import finish, run, start

CALL = """
from numba.core import event
with event.install_recorder("numba:run_pass") as passes:
    from fastcluster_kernels import pairwise_distances
    assert not passes.buffer, "the import compiled something"
    print(pairwise_distances([[0.0]], [[3.0]], "manhattan").item(), "compiled" if passes.buffer else "cached")
"""


@pytest.fixture
def engine(tmp_path):
    """A copy of the engine with no cache."""
    source = Path(fastcluster_kernels.__file__).parent
    return shutil.copytree(source, tmp_path / "site" / source.name, ignore=shutil.ignore_patterns("__pycache__"))


def test_six_cold_processes_then_a_damaged_file(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = [finish(process) for process in [start(CALL, **cache) for _ in range(6)]]
    assert {output.split()[0] for output in outputs} == {"3.0"}
    assert run(CALL, **cache) == "3.0 cached"
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(path.read_bytes()[:1000])
    assert run(CALL, **cache) == "3.0 compiled"


def test_an_edited_callee_is_never_stale(engine):
    options = {"path": [engine.parent], "NUMBA_CACHE_DIR": ""}
    assert run(CALL, **options) == "3.0 compiled"
    formulas = engine / "cpu" / "formulas.py"
    formulas.write_text(formulas.read_text().replace("sums + absolute(", "sums + 2 * absolute("))
    assert run(CALL, **options) == "6.0 compiled"


def test_nowhere_to_write(engine, tmp_path):
    # Files in the folders' places stop root too, as permissions would not.
    (engine / "cpu" / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    options = {"path": [engine.parent], "NUMBA_CACHE_DIR": "", "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    assert run(CALL, **options) == "3.0 compiled"
    home.unlink()
    assert [run(CALL, **options), run(CALL, **options)] == ["3.0 compiled", "3.0 cached"]


def test_a_later_process_fits_without_compiling():
    fit = """
    import numpy as np
    from numba.core import event
    from fastcluster_nb import KMeans
    with event.install_recorder("numba:run_pass") as passes:
        KMeans(3).fit(np.random.default_rng(0).random((200, 4)))
    print(len(passes.buffer))
    """
    run(fit)
    assert run(fit) == "0"


def test_the_engine_needs_neither_scikit_learn_nor_scipy():
    assert run("import sys; sys.modules['sklearn'] = sys.modules['scipy'] = None\n" + CALL).startswith("3.0")


def test_our_methods_do_not_hide_fields_of_other_peoples_tuples():
    theirs = namedtuple("Theirs", "score step")(2.0, 3)
    assert numba.njit(lambda record: record.score * record.step)(theirs) == 6
