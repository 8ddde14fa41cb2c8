"""Optional packages: a benchmark that lacks one is skipped."""

from importlib.util import find_spec

import pytest


def require(*packages: str) -> None:
    """Skip unless the packages are installed. They are not imported, so none starts its threads here."""
    for package in packages:
        if find_spec(package) is None:
            pytest.skip(f"needs {package}: pip install -e '.[bench]'")
