"""Optional packages: a benchmark that lacks one is skipped."""

from importlib.util import find_spec
from shutil import which

import pytest


def require(*packages: str) -> None:
    """Skip unless the packages, or R, are installed. They are not imported, so none starts its threads here."""
    for package in packages:
        if package == "Rscript":
            if which(package) is None:
                pytest.skip("needs Rscript: apt-get install r-base-core r-recommended")
        elif find_spec(package) is None:
            pytest.skip(f"needs {package}: pip install -e '.[bench]'")
