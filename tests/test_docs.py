"""The examples in the manual and in docstrings run, their assertions hold, and the manual's links and names exist."""

import doctest
import re
from importlib import import_module

import pytest

import fastcluster_kernels
import fastcluster_nb
from tests.pages import PAGES, run_examples
from tests.processes import ROOT

NEEDING_MORE = ("gpu.md", "large-data.md")  # Their folders' tests run these, with a device and a cluster.
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("fastcluster_nb/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", [name for name in PAGES if "```python" in PAGES[name] and name not in NEEDING_MORE])
def test_page(name, tmp_path):
    run_examples(name, tmp_path)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    folder = ROOT if name == "README.md" else ROOT / "docs"
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name]):
        path = folder / (target or name)
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert anchor in ["", *(re.sub(r"[^\w -]", "", text).replace(" ", "-").lower() for text in headings)]


def test_the_api_page_has_every_public_name_and_only_real_methods():
    names = set(re.findall(r"`(?:\w+\.)?(\w+)`", PAGES["api.md"]))
    for module in (fastcluster_kernels, fastcluster_nb, fastcluster_nb.metrics, fastcluster_nb.plot):
        assert set(module.__all__) <= names
    for estimator, methods in re.findall(r"^\| \[`(\w+)`\]\S* \|([^|]*)\|", PAGES["api.md"], re.MULTILINE):
        assert all(hasattr(getattr(fastcluster_nb, estimator), name) for name in re.findall(r"\w+", methods))
