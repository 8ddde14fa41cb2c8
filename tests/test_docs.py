"""The examples in the manual and in docstrings run, and their assertions hold."""

import doctest
import re
from importlib import import_module

import pytest

from tests.processes import ROOT

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})


@pytest.mark.parametrize(
    "module",
    ["kmeans.kmeans", "density.dbscan", "mixtures.gaussian_mixture", "medoids.kmedoids", "lvq.lvq", "selection"],
)
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"fastcluster_nb.{module}"))
    assert (failed, attempted > 0) == (0, True)
