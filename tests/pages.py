"""The manual's pages, by name."""

import re
from contextlib import chdir

from tests.processes import ROOT

PAGES = {page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def run_examples(name, folder):
    with chdir(folder):
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[name], re.DOTALL)), {})
