"""Optional packages: a benchmark that lacks one is skipped."""

from importlib.util import find_spec
from shutil import which

import pytest

_ELSEWHERE = {"Rscript": "apt-get install r-base-core r-recommended", "superkmeans": "pip install -e '.[bench-source]'"}


def is_installed(package: str) -> bool:
    """Of a package, or R. It is not imported, so it starts no threads here."""
    return (which if package == "Rscript" else find_spec)(package) is not None


def require(*packages: str) -> None:
    for package in packages:
        if not is_installed(package):
            how = _ELSEWHERE.get(package, "pip install -e '.[bench]'")
            pytest.skip(f"needs {package}: {how}")
